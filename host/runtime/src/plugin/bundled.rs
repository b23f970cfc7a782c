//! The plugins inside the binary. They differ from other plugins only in their default grants.

use std::{borrow::Cow, str::SplitWhitespace};

use super::Source;
use crate::{
    Error, ErrorKind, Result,
    config::{COMMAND, FILES, PluginConfig, REDIS},
    policy::{Access, Time},
};

/// The name of the shell, as a plugin, a tool and a command.
pub(crate) const SHELL: &str = "bash";

/// The name of a plugin and its tool, which is listed only if it is granted somewhere to go.
pub(crate) const FETCH: &str = "fetch";

/// The name of a plugin whose tools are never listed: a session offers them when it has attachments.
pub(crate) const ATTACHMENTS: &str = "attachments";

/// A bundled plugin that has tools.
pub(crate) struct Bundled {
    pub(crate) name: &'static str,
    /// Sets its default grants. Each key of `[plugins.NAME]` replaces the default for that key.
    grant: fn(&mut PluginConfig),
}

impl Bundled {
    pub(super) fn defaults(&self) -> PluginConfig {
        let mut defaults = PluginConfig::default();
        (self.grant)(&mut defaults);
        defaults
    }
}

const LONG_TIMEOUT: Time = Time::secs(120);

pub(crate) static BUNDLED: [Bundled; 5] = [
    Bundled { name: "files", grant: |plugin| plugin.files = Some(Access::Write) },
    Bundled { name: "store", grant: |plugin| plugin.stores = Some(vec!["memory".into()]) },
    Bundled {
        name: SHELL,
        grant: |plugin| {
            plugin.files = Some(Access::Write);
            plugin.tools = Some(vec!["*".into()]);
            plugin.commands = Some(vec!["*".into()]);
            plugin.timeout = Some(LONG_TIMEOUT);
        },
    },
    Bundled {
        name: FETCH,
        grant: |plugin| {
            plugin.files = Some(Access::Write);
            plugin.timeout = Some(LONG_TIMEOUT);
        },
    },
    Bundled {
        name: ATTACHMENTS,
        grant: |plugin| {
            plugin.files = Some(Access::Write);
            plugin.stores = Some(vec![ATTACHMENTS.into()]);
        },
    },
];

pub(super) fn is_bundled(plugin: &str) -> bool {
    BUNDLED.iter().any(|bundled| bundled.name == plugin)
}

/// Looks up the bundled plugins' files by name, as `toolcell_guests::file` does.
#[derive(Clone, Copy)]
pub(crate) struct Bundle(pub(crate) fn(&str) -> Option<&'static [u8]>);

impl Default for Bundle {
    fn default() -> Self {
        cfg_select! {
            feature = "bundled" => { Self(toolcell_guests::file) }
            _ => { Self(|_| None) }
        }
    }
}

impl Bundle {
    pub(crate) fn source(self, plugin: &str) -> Option<Source> {
        let wasm = self.0(&format!("{plugin}.wasm"))?;
        let digest = blake3::Hash::from_slice(self.0(&format!("{plugin}.blake3"))?).ok()?;
        Some(Source::Bytes(Cow::Borrowed(wasm), digest))
    }

    /// What the plugin's `describe` returns. It is stored so that listing tools compiles nothing.
    pub(crate) fn description(self, plugin: &str) -> Option<&'static [u8]> {
        self.0(&format!("{plugin}.json"))
    }

    /// Each group of commands: its name, its program, and the names that the program answers to.
    pub(crate) fn commands(self) -> Vec<(&'static str, Source, SplitWhitespace<'static>)> {
        let index = self.0("commands.txt").and_then(|index| str::from_utf8(index).ok());
        let parse = |line: &'static str| {
            let (group, names) = line.split_once(':')?;
            Some((group, self.source(&format!("command-{group}"))?, names.split_whitespace()))
        };
        index.unwrap_or_default().lines().filter_map(parse).collect()
    }

    /// Returns `None` if `name` is not one of the bundled store backends.
    pub(crate) fn backend(self, name: &str) -> Option<Result<Source>> {
        if ![FILES, REDIS, COMMAND].contains(&name) {
            return None;
        }
        let missing = || Error::new(ErrorKind::NotSupported, NOT_BUNDLED);
        Some(self.source(&format!("backend-{name}")).ok_or_else(missing))
    }
}

pub(crate) const NOT_BUNDLED: &str =
    "this build has no bundled plugins; build toolcell with the cargo feature `bundled`";
