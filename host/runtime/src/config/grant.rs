//! Parses a grant that is written as one line: `KEY=VALUE`, or `PLUGIN.KEY=VALUE`.

use toml::{Table, Value};

use super::{
    PluginConfig,
    tree::{self, Node},
};
use crate::{Error, Remedy, Result, names::suggestion};

/// The keys whose values are lists.
const LISTS: [&str; 7] = ["stores", "hosts", "connections", "tools", "commands", "env", "replaces"];

/// Parses `KEY=VALUE`.
pub(crate) fn parse_grant(grant: &str) -> Result<PluginConfig> {
    parse_pair(grant).map_err(|error| about_grant(error, grant))
}

/// Parses `PLUGIN.KEY=VALUE`, where the plugin is one of those `known`. A known name may itself have
/// a dot, as `skills.NAME` and `stores.NAME` do.
pub(crate) fn parse_plugin_grant<'a>(
    grant: &str,
    known: &[&'a str],
) -> Result<(&'a str, PluginConfig)> {
    let invalid = |why: String| about_grant(Error::config(why), grant);
    let path = grant.split_once('=').map(|(path, _)| path.trim());
    let Some((first, _)) = path.and_then(|path| path.split_once('.')) else {
        return Err(invalid("write it as PLUGIN.KEY=VALUE, such as report.files=write".into()));
    };
    for plugin in known {
        if let Some(pair) =
            grant.trim().strip_prefix(plugin).and_then(|rest| rest.strip_prefix('.'))
        {
            return Ok((plugin, parse_pair(pair).map_err(|error| about_grant(error, grant))?));
        }
    }
    let nearest = suggestion(first, known.iter().copied());
    Err(invalid(format!("the plugins are {:.1000}, and not `{first}`{nearest}", known.join(", "))))
}

fn about_grant(error: Error, grant: &str) -> Error {
    error.about(format_args!("the grant `{grant}`"))
}

fn parse_pair(pair: &str) -> Result<PluginConfig> {
    let Some((key, value)) = pair.split_once('=') else {
        return Err(Error::config("write it as KEY=VALUE, such as files=write"));
    };
    let key = key.trim();
    if key == "source" {
        let error = Error::config("a grant can't name a plugin's file");
        return Err(error.with_remedy(Remedy::AddPlugin));
    }
    let value = parse_value(key, value.trim());
    let table = match key.split_once('.') {
        Some((key, inner)) => single(key, single(inner, value).into()),
        None => single(key, value),
    };
    let config = tree::parse(&table.to_string()).and_then(|root| Node::table(root).read());
    config.map_err(|fault| Error::config(fault.to_string()))
}

/// A shell has usually removed the quotes, so a value that is not TOML is taken as text, and the
/// items of a list need only commas between them.
fn parse_value(key: &str, text: &str) -> Value {
    let parsed = text.parse::<Value>();
    if !LISTS.contains(&key) {
        return parsed.unwrap_or_else(|_| text.into());
    }
    if let Ok(list @ Value::Array(_)) = parsed {
        return list;
    }
    let items = text.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(text);
    Value::Array(items.split(',').map(|item| item.trim().trim_matches('"').into()).collect())
}

fn single(key: &str, value: Value) -> Table {
    Table::from_iter([(key.to_owned(), value)])
}
