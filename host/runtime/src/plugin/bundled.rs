//! The plugins inside the binary. They differ from a stranger's only in their default grants.

use std::borrow::Cow;

use super::Source;
use crate::config::{COMMAND, FILES, REDIS};

/// The name of the shell, as a plugin, a tool and a command.
pub(crate) const SHELL: &str = "bash";

/// The name of a plugin and its tool, which is listed only if it is granted somewhere to go.
pub(crate) const FETCH: &str = "fetch";

/// The name of a plugin whose tools are never listed: a session offers them when it has attachments.
pub(crate) const ATTACHMENTS: &str = "attachments";

/// The digest is taken at build time, so that finding the compiled code reads none of the component.
macro_rules! embedded {
    ($name:literal) => {
        Source::Bytes(
            Cow::Borrowed(include_bytes!(concat!(env!("OUT_DIR"), "/toolcell_", $name, ".wasm"))),
            (*include_bytes!(concat!(env!("OUT_DIR"), "/toolcell_", $name, ".digest"))).into(),
        )
    };
}

pub(crate) struct Bundled {
    pub(crate) name: &'static str,
    pub(crate) source: fn() -> Source,
    /// What its `describe` returns, committed so that listing the tools compiles nothing.
    pub(crate) description: &'static str,
    /// Its keys under `[plugins.NAME]`, unless the operator sets them.
    pub(crate) defaults: &'static str,
}

macro_rules! bundled {
    ($name:literal, $defaults:literal) => {
        Bundled {
            name: $name,
            source: || embedded!($name),
            description: include_str!(concat!("../../../../plugins/", $name, "/tools.json")),
            defaults: $defaults,
        }
    };
}

pub(crate) fn backend(name: &str) -> Option<Source> {
    match name {
        FILES => Some(embedded!("backend_files")),
        REDIS => Some(embedded!("backend_redis")),
        COMMAND => Some(embedded!("backend_command")),
        _ => None,
    }
}

pub(crate) static BUNDLED: [Bundled; 5] = [
    bundled!("files", "files = 'write'"),
    bundled!("store", "stores = ['memory']"),
    bundled!("bash", "files = 'write' \n tools = ['*'] \n commands = ['*'] \n timeout = 120"),
    bundled!("fetch", "files = 'write' \n timeout = 120"),
    bundled!("attachments", "files = 'write' \n stores = ['attachments']"),
];

#[cfg(test)]
mod tests {
    use std::{env, fs, path::PathBuf};

    use serde_json::Value;

    use super::*;
    use crate::{
        config::{Limits, PluginConfig},
        engine::{Cache, Engine},
        plugin::{Plugin, Role},
    };

    #[tokio::test]
    async fn committed_descriptions_are_what_the_plugins_return() {
        let limits = Limits::default();
        let engine = Engine::new(
            limits.clone(),
            Cache::new(env::var_os("TOOLCELL_CACHE").map(PathBuf::from)),
            None,
        );
        for bundled in &BUNDLED {
            let plugin = Plugin::new(
                bundled.name,
                Role::Tools,
                (bundled.source)(),
                &PluginConfig::default(),
                &limits,
            );
            let actual: Value =
                serde_json::from_str(&engine.describe(&plugin).await.unwrap()).unwrap();
            if env::var_os("TOOLCELL_BLESS").is_some() {
                fs::write(
                    format!("../../plugins/{}/tools.json", bundled.name),
                    format!("{actual:#}\n"),
                )
                .unwrap();
            } else {
                let committed: Value = serde_json::from_str(bundled.description).unwrap();
                assert_eq!(actual, committed, "run `make descriptions`");
            }
        }
    }
}
