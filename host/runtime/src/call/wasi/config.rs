//! `wasi:config`: the plugin's `config` table, and the host's variables that it is granted.

use std::collections::BTreeMap;

use serde_json::Value;
use wasmtime::{
    Result,
    component::{ComponentType, Linker, Lower},
};

use super::Guest;
use crate::wasm::CONFIG_INTERFACES;

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the functions' type has it, and they never fail")]
enum Unavailable {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    for name in CONFIG_INTERFACES {
        let mut instance = linker.instance(name)?;
        instance.func_wrap("get", |store, (key,): (String,)| {
            Ok((Ok::<_, Unavailable>(values(store.data()).remove(&key)),))
        })?;
        instance.func_wrap("get-all", |store, (): ()| {
            Ok((Ok::<_, Unavailable>(values(store.data()).into_iter().collect::<Vec<_>>()),))
        })?;
    }
    Ok(())
}

/// Text as it is, and any other value as JSON.
fn values(guest: &Guest) -> BTreeMap<String, String> {
    let Some(context) = &guest.context else { return BTreeMap::new() };
    let table: BTreeMap<String, Value> =
        serde_json::from_str(context.config(&guest.plugin)).unwrap_or_default();
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    table
        .into_iter()
        .map(|(key, value)| (key, text(value)))
        .chain(context.granted_variables())
        .collect()
}
