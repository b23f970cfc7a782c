//! The limits on what calls and sandboxes may use.

use std::sync::Arc;

use serde::Deserialize;

use super::values::{Size, Time};

/// A limit, with the key that set it.
#[derive(Clone)]
pub(crate) struct Limit<T> {
    pub(crate) limit: T,
    pub(crate) key: Arc<str>,
}

/// Declares [`Limits`] with its defaults. The limits under `state` are enforced by
/// `toolcell-sandbox`, which has their defaults.
macro_rules! limits {
    (
        host { $($(#[$doc:meta])* $name:ident: $type:ty = $default:expr,)* }
        state { $($(#[$state_doc:meta])* $state:ident: $state_type:ty,)* }
    ) => {
        /// The config's `[limits]`. An error that a limit causes names the limit in
        /// [`limit_key`](crate::Error::limit_key).
        #[derive(Clone, Debug, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Limits {
            $($(#[$doc])* pub $name: $type,)*
            $($(#[$state_doc])* pub $state: $state_type,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                let state = toolcell_sandbox::Limits::default();
                Self { $($name: $default,)* $($state: state.$state.into(),)* }
            }
        }

        impl Limits {
            pub(crate) fn for_state(&self) -> toolcell_sandbox::Limits {
                toolcell_sandbox::Limits { $($state: self.$state.into(),)* }
            }
        }
    };
}

limits! {
    host {
        /// A call's running time, without compiling and waiting.
        timeout: Time = Time::secs(30),
        /// A guest's memories, summed with those of the tools and commands that it calls.
        memory: Size = Size::mib(256),
        /// The processes that one call has spawned, and that have not ended.
        processes: u32 = 64,
        /// A guest's open resources.
        handles: u32 = 256,
        /// What a tool prints and logs.
        log: Size = Size::mib(1),
        /// A call's arguments, as JSON text.
        arguments: Size = Size::mib(16),
        /// How deeply the arguments nest.
        argument_depth: u32 = 64,
        /// The JSON values in the arguments, at any depth.
        argument_values: u64 = 200_000,
        /// A call's result or error, and a command's output.
        result: Size = Size::mib(64),
        /// The text that a model gets without a spill.
        spill_threshold: Size = Size::kib(32),
        /// The file of a plugin or a command.
        component: Size = Size::mib(128),
        /// The wait for a plugin to compile.
        compile_timeout: Time = Time::secs(300),
        /// The calls that run at once. Further calls wait.
        concurrent_calls: u32 = 64,
        /// An HTTP exchange, or a pause in a download.
        http_timeout: Time = Time::secs(30),
        /// A whole download.
        download_timeout: Time = Time::secs(120),
        /// The request bodies that a guest is sending at once.
        http_request: Size = Size::mib(64),
        /// A response body, once it is decompressed.
        http_response: Size = Size::gib(1),
    }
    state {
        /// A call's wait for its turn.
        queue_wait: Time,
        /// A sandbox's own content, with the host's versions of what it changed.
        sandbox_size: Size,
        /// A sandbox's own files, directories and symlinks.
        sandbox_entries: u64,
        /// The removed and moved files that one step copies into the history.
        history_copy: Size,
        /// The length of a path.
        path_length: Size,
        /// The levels in a path.
        path_depth: u64,
        /// A store's key.
        store_key: Size,
        /// A store's value.
        store_value: Size,
        /// What one call writes to stores.
        store_batch: Size,
        /// All of a tenant's spills. The oldest are removed first.
        spill_size: Size,
        /// How long a spill is kept.
        spill_ttl: Time,
        /// How long the outcome of a named call is kept.
        named_call_ttl: Time,
    }
}

/// Refuses values with which the host could not work.
pub(crate) fn check_limits(limits: &Limits) -> Result<(), String> {
    let ranges = [
        // A spill's preview and its note must fit below the threshold.
        ("spill_threshold", limits.spill_threshold.0, 1 << 10..=1 << 30),
        // The JSON parser gives up at 128, and MCP wraps the arguments in a few levels more.
        ("argument_depth", limits.argument_depth.into(), 1..=120),
        ("concurrent_calls", limits.concurrent_calls.into(), 1..=4096),
        ("processes", limits.processes.into(), 1..=256),
        ("handles", limits.handles.into(), 8..=1 << 20),
        ("path_depth", limits.path_depth, 2..=2048),
    ];
    match ranges.iter().find(|(_, value, range)| !range.contains(value)) {
        Some((key, value, range)) => Err(format!(
            "limits.{key} is {value}, but must be from {} to {}",
            range.start(),
            range.end()
        )),
        None => Ok(()),
    }
}
