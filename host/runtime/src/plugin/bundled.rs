//! The plugins inside the binary. They differ from a stranger's only in their default grants.

use crate::Access;

pub(crate) struct Bundled {
    pub(crate) name: &'static str,
    pub(crate) wasm: &'static [u8],
    /// What its `describe` returns, committed so that listing the tools compiles nothing.
    pub(crate) description: &'static str,
    pub(crate) files: Access,
    pub(crate) stores: &'static [&'static str],
}

macro_rules! bundled {
    ($name:literal, $files:expr, $stores:expr) => {
        Bundled {
            name: $name,
            wasm: include_bytes!(concat!(env!("OUT_DIR"), "/toolcell_", $name, ".wasm")),
            description: include_str!(concat!("../../../../plugins/", $name, "/tools.json")),
            files: $files,
            stores: $stores,
        }
    };
}

pub(crate) static BUNDLED: [Bundled; 2] =
    [bundled!("files", Access::Write, &[]), bundled!("store", Access::None, &["memory"])];

#[cfg(test)]
mod tests {
    use std::{env, fs, path::PathBuf};

    use serde_json::Value;

    use super::*;
    use crate::{
        config::{Limits, PluginConfig},
        engine::{Cache, Engine},
        plugin::Plugin,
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
            let plugin =
                Plugin::new(bundled.name, bundled.wasm.into(), &PluginConfig::default(), &limits);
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
