//! The plugins inside the binary. They differ from a stranger's only in their default grants.

use super::Source;

/// The name of the shell, as a plugin, a tool and a command.
pub(crate) const SHELL: &str = "bash";

pub(crate) struct Bundled {
    pub(crate) name: &'static str,
    wasm: &'static [u8],
    /// Taken at build time, so that finding the compiled code reads none of `wasm`.
    digest: [u8; 32],
    /// What its `describe` returns, committed so that listing the tools compiles nothing.
    pub(crate) description: &'static str,
    /// Its keys under `[plugins.NAME]`, unless the operator sets them.
    pub(crate) defaults: &'static str,
}

impl Bundled {
    pub(crate) fn source(&self) -> Source {
        Source::Bytes(self.wasm.into(), self.digest.into())
    }
}

macro_rules! bundled {
    ($name:literal, $defaults:literal) => {
        Bundled {
            name: $name,
            wasm: include_bytes!(concat!(env!("OUT_DIR"), "/toolcell_", $name, ".wasm")),
            digest: *include_bytes!(concat!(env!("OUT_DIR"), "/toolcell_", $name, ".digest")),
            description: include_str!(concat!("../../../../plugins/", $name, "/tools.json")),
            defaults: $defaults,
        }
    };
}

pub(crate) static BUNDLED: [Bundled; 3] = [
    bundled!("files", "files = 'write'"),
    bundled!("store", "stores = ['memory']"),
    bundled!("bash", "files = 'write' \n tools = ['*'] \n commands = ['*'] \n timeout = 120"),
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
                bundled.source(),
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
