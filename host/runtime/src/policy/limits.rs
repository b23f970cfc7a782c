//! `[limits]`.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;

use super::values::{Size, Time};

/// A limit, with the key that set it.
#[derive(Clone)]
pub(crate) struct Limit<T> {
    pub(crate) limit: T,
    pub(crate) key: Arc<str>,
}

/// docs/configuration.md says what each bounds.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    pub(crate) timeout: Time,
    pub(crate) memory: Size,
    pub(crate) handles: u32,
    pub(crate) log: Size,
    pub(crate) arguments: Size,
    pub(crate) argument_depth: u32,
    pub(crate) argument_values: u64,
    pub(crate) result: Size,
    pub(crate) spill_threshold: Size,
    pub(crate) component: Size,
    pub(crate) compile_timeout: Time,
    pub(crate) concurrent_calls: u32,
    pub(crate) queue_wait: Time,
    pub(crate) http_timeout: Time,
    pub(crate) download_timeout: Time,
    pub(crate) http_request: Size,
    pub(crate) http_response: Size,
    sandbox_size: Size,
    sandbox_entries: u64,
    history_copy: Size,
    path_length: Size,
    path_depth: u64,
    pub(crate) store_key: Size,
    pub(crate) store_value: Size,
    store_batch: Size,
    spill_size: Size,
    spill_ttl: Time,
    named_call_ttl: Time,
}

impl Default for Limits {
    fn default() -> Self {
        let state = toolcell_sandbox::Limits::default();
        Self {
            timeout: Time(Duration::from_secs(30)),
            memory: Size(256 << 20),
            handles: 256,
            log: Size(1 << 20),
            arguments: Size(16 << 20),
            argument_depth: 64,
            argument_values: 200_000,
            result: Size(64 << 20),
            spill_threshold: Size(32 << 10),
            component: Size(128 << 20),
            compile_timeout: Time(Duration::from_secs(300)),
            concurrent_calls: 64,
            queue_wait: Time(state.queue_wait),
            http_timeout: Time(Duration::from_secs(30)),
            download_timeout: Time(Duration::from_secs(120)),
            http_request: Size(64 << 20),
            http_response: Size(1 << 30),
            sandbox_size: Size(state.sandbox_size),
            sandbox_entries: state.sandbox_entries,
            history_copy: Size(state.history_copy),
            path_length: Size(state.path_length),
            path_depth: state.path_depth,
            store_key: Size(state.store_key),
            store_value: Size(state.store_value),
            store_batch: Size(state.store_batch),
            spill_size: Size(state.spill_size),
            spill_ttl: Time(state.spill_ttl),
            named_call_ttl: Time(state.named_call_ttl),
        }
    }
}

impl Limits {
    /// Refuses values with which the host could not work.
    pub(crate) fn check(&self) -> Result<(), String> {
        let ranges = [
            // A preview and its note must fit.
            ("spill_threshold", self.spill_threshold.0, 1 << 10..=1 << 30),
            // The JSON parser gives up at 128, and MCP wraps the arguments in a few levels more.
            ("argument_depth", self.argument_depth.into(), 1..=120),
            ("concurrent_calls", self.concurrent_calls.into(), 1..=4096),
            ("handles", self.handles.into(), 8..=1 << 20),
            ("path_depth", self.path_depth, 2..=2048),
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

    pub(crate) fn of_state(&self) -> toolcell_sandbox::Limits {
        toolcell_sandbox::Limits {
            sandbox_size: self.sandbox_size.0,
            sandbox_entries: self.sandbox_entries,
            history_copy: self.history_copy.0,
            path_length: self.path_length.0,
            path_depth: self.path_depth,
            store_key: self.store_key.0,
            store_value: self.store_value.0,
            store_batch: self.store_batch.0,
            spill_size: self.spill_size.0,
            spill_ttl: self.spill_ttl.0,
            named_call_ttl: self.named_call_ttl.0,
            queue_wait: self.queue_wait.0,
        }
    }
}
