//! The plugins inside the binary. They differ from a stranger's only in their default grants.

use std::borrow::Cow;

use super::Source;
use crate::{
    Error, ErrorKind, Result,
    config::{COMMAND, FILES, REDIS},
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
    /// Its keys under `[plugins.NAME]`, unless the operator sets them.
    pub(crate) defaults: &'static str,
}

pub(crate) static BUNDLED: [Bundled; 5] = [
    Bundled { name: "files", defaults: "files = 'write'" },
    Bundled { name: "store", defaults: "stores = ['memory']" },
    Bundled {
        name: SHELL,
        defaults: "files = 'write' \n tools = ['*'] \n commands = ['*'] \n timeout = 120",
    },
    Bundled { name: FETCH, defaults: "files = 'write' \n timeout = 120" },
    Bundled { name: ATTACHMENTS, defaults: "files = 'write' \n stores = ['attachments']" },
];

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
