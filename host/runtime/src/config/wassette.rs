//! Translates a Wassette policy into a plugin's grants.
//!
//! If one rule can't be enforced, the whole policy is refused.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use ipnet::IpNet;
use serde::Deserialize;
use serde_json::Value;
use toolcell_sandbox::PathRules;

use super::{PluginConfig, text::read_file};
use crate::{
    Error, Result,
    policy::{Access, HostPattern, Size},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Policy {
    version: Value,
    #[serde(default, rename = "description")]
    _description: Value,
    permissions: Option<Permissions>,
}

#[derive(Default, Deserialize)]
struct Permissions {
    storage: Option<Rules<Storage>>,
    network: Option<Rules<Network>>,
    environment: Option<Rules<Variable>>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules<T> {
    allow: Option<Vec<T>>,
    deny: Option<Vec<T>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Storage {
    uri: String,
    access: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Network {
    Host(String),
    Cidr(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Variable {
    key: String,
}

/// Returns each rule, with `true` if it allows and `false` if it denies.
fn each<T>(rules: Option<Rules<T>>) -> impl Iterator<Item = (bool, T)> {
    let (allow, deny) = rules.map(|rules| (rules.allow, rules.deny)).unwrap_or_default();
    let allow = allow.into_iter().flatten().map(|rule| (true, rule));
    allow.chain(deny.into_iter().flatten().map(|rule| (false, rule)))
}

pub(crate) fn read_policy(file: &Path) -> Result<String> {
    read_file(file, "the policy")
}

/// Adds to `plugin` what its policy grants. Call it once, after all other grants have been merged.
pub(crate) fn apply_policy(plugin: &mut PluginConfig) -> Result<()> {
    if let Some(file) = plugin.policy.clone() {
        apply(plugin, &read_policy(&file)?).map_err(|error| error.about(file.display()))
    } else if let Some(yaml) = plugin.installed_policy.take() {
        apply(plugin, &yaml)
    } else {
        Ok(())
    }
}

/// Lists what a Wassette policy allows, for a person to approve: `read fs://docs`,
/// `hosts=example.com:443` and so on.
///
/// # Errors
/// [`Config`](crate::ErrorKind::Config) if `yaml` is not a policy, or has rules that toolcell can't
/// enforce.
pub fn describe_policy(yaml: &str) -> Result<Vec<String>> {
    let mut plugin = PluginConfig::default();
    apply(&mut plugin, yaml)?;
    let paths = plugin.paths.unwrap_or_default();
    let verb = |path| if paths.writable.contains(path) { "write" } else { "read" };
    let files = paths.readable.iter().map(|path| format!("{} fs://{path}", verb(path)));
    let hosts = plugin.hosts.iter().flatten().map(|host| format!("hosts={host}"));
    let variables = plugin.env.iter().flatten().map(|name| format!("env={name}"));
    let memory = plugin.memory.map(|size| format!("memory={} MiB", size.0.div_ceil(1 << 20)));
    Ok(files.chain(hosts).chain(variables).chain(memory).collect())
}

fn parse(yaml: &str) -> Result<Permissions> {
    let malformed = |why: &dyn std::fmt::Display| {
        // The YAML parser's message goes on with an excerpt of the file.
        let why = why.to_string();
        let first_line = why.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Error::config(format!("it is not a policy: {first_line}"))
    };
    let tree: Value = serde_saphyr::from_str(yaml).map_err(|error| malformed(&error))?;
    if tree.is_null() {
        return Err(malformed(&r#"it is empty; one that allows nothing is `version: "1.0"`"#));
    }
    let Policy { version, permissions, .. } =
        serde_json::from_value(tree).map_err(|error| malformed(&error))?;
    if version.to_string().trim_matches('"').split('.').next() != Some("1") {
        return Err(Error::config(format!(
            "the policy has version {version}, and this toolcell reads 1.x"
        )));
    }
    Ok(permissions.unwrap_or_default())
}

fn apply(plugin: &mut PluginConfig, yaml: &str) -> Result<()> {
    let Permissions { storage, network, environment, others } = parse(yaml)?;
    let mut refused = Vec::new();
    let mut refuse = |section: &str, allows, rule: &str, why: &str| {
        let list = if allows { "allow" } else { "deny" };
        refused.push(format!("permissions.{section}.{list} `{rule}`: {why}"));
    };
    let mut paths = PathRules::default();
    for (allows, rule) in each(storage) {
        if let Err(why) = add_path(&mut paths, allows, &rule) {
            refuse("storage", allows, &rule.uri, why);
        }
    }
    let has_others = plugin.hosts.as_ref().is_some_and(|hosts| !hosts.is_empty());
    for (allows, rule) in each(network) {
        if let Err(why) = add_host(plugin, allows, &rule, has_others) {
            let (Network::Host(text) | Network::Cidr(text)) = &rule;
            refuse("network", allows, text, why);
        }
    }
    for (allows, Variable { key }) in each(environment) {
        if allows && !key.is_empty() && !key.contains(['*', '=']) {
            plugin.env.get_or_insert_default().push(key);
        } else {
            refuse("environment", allows, &key, "only single names can be allowed");
        }
    }
    for (key, value) in &others {
        add_other(plugin, &format!("permissions.{key}"), value, &mut refused);
    }
    if !refused.is_empty() {
        return Err(Error::config(format!(
            "toolcell can't enforce these rules; change or remove them:\n  {}",
            refused.join("\n  ")
        )));
    }
    if !paths.readable.is_empty() {
        let access = if paths.writable.is_empty() { Access::Read } else { Access::Write };
        plugin.files.get_or_insert(access);
    } else if plugin.files.is_some() {
        // The policy allows no path, so the config's grant holds wherever the policy denies nothing.
        paths.readable = vec!["/".into()];
        paths.writable = vec!["/".into()];
    }
    plugin.files.get_or_insert(Access::None);
    plugin.paths = Some(Arc::new(paths));
    Ok(())
}

/// `has_others` is whether hosts are granted outside the policy.
fn add_host(
    plugin: &mut PluginConfig,
    allows: bool,
    rule: &Network,
    has_others: bool,
) -> Result<(), &'static str> {
    // Whatever is not allowed is denied anyway, so a rule that denies everything adds nothing.
    let deny_all =
        if has_others { Err("the plugin's `hosts` grant more than the policy") } else { Ok(()) };
    let pattern = match rule {
        Network::Host(all) if !allows && all == "*" => return deny_all,
        Network::Cidr(range) => {
            match range.parse::<IpNet>().map_err(|_| "it is not a range such as 10.0.0.0/8")? {
                all if !allows && all.prefix_len() == 0 => return deny_all,
                _ => range.parse(),
            }
        }
        Network::Host(host) => {
            let (port, rest) = match host.split_once("://") {
                Some(("https", rest)) => ("443", rest),
                Some(("http", rest)) => ("80", rest),
                Some(_) => return Err("only http and https have a known port"),
                None => ("*", host.as_str()),
            };
            let rest = rest.trim_end_matches('/');
            if rest.contains('/') {
                return Err("a path can't be enforced on a host; a connection can");
            }
            format!("{rest}:{port}").parse().or_else(|_| rest.parse::<HostPattern>())
        }
    };
    let pattern = pattern.map_err(|_| "it is not a host")?;
    if allows {
        plugin.hosts.get_or_insert_default().push(pattern);
    } else {
        plugin.denied_hosts.push(pattern);
    }
    Ok(())
}

/// Takes the limit on memory, and refuses whatever else is set.
fn add_other(plugin: &mut PluginConfig, key: &str, value: &Value, refused: &mut Vec<String>) {
    match value {
        Value::Null => {}
        _ if ["permissions.resources.limits.memory", "permissions.resources.memory"]
            .contains(&key) =>
        {
            match memory(value) {
                Some(bytes) => {
                    plugin.memory =
                        Some(Size(bytes.min(plugin.memory.map_or(u64::MAX, |own| own.0))))
                }
                None => refused.push(format!("{key}: {value} is not a size such as \"512Mi\"")),
            }
        }
        Value::Object(inner) if key.starts_with("permissions.resources") || inner.is_empty() => {
            for (name, value) in inner {
                add_other(plugin, &format!("{key}.{name}"), value, refused);
            }
        }
        _ if key.ends_with(".cpu") => {
            refused.push(format!("{key}: a call is bounded by its `timeout`, not by a share"))
        }
        _ => refused.push(format!("{key}: toolcell has nothing like it")),
    }
}

fn add_path(
    paths: &mut PathRules,
    allows: bool,
    Storage { uri, access }: &Storage,
) -> Result<(), &'static str> {
    let path = uri.strip_prefix("fs://").ok_or("it does not start with fs://")?;
    let path =
        path.strip_suffix("**").filter(|dir| dir.is_empty() || dir.ends_with('/')).unwrap_or(path);
    if path.contains('*') || path.split('/').any(|name| name == "..") {
        return Err("a path can have no `..`, and no wildcard but a last `/**`");
    }
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    let path = [if path.starts_with('/') { "/" } else { "" }, &names.join("/")].concat();
    let has = |wanted: &str| access.iter().any(|kind| kind.eq_ignore_ascii_case(wanted));
    if access.is_empty()
        || access.iter().any(|kind| !["read", "write"].contains(&kind.to_lowercase().as_str()))
    {
        return Err(r#"`access` is ["read"] or ["read", "write"]"#);
    }
    match (allows, has("read"), has("write")) {
        (true, false, _) => return Err("what can be written can be read, so allow both"),
        (true, true, writes) => {
            paths.writable.extend(writes.then(|| path.clone()));
            paths.readable.push(path);
        }
        (false, true, _) => paths.hidden.push(path),
        (false, false, _) => paths.read_only.push(path),
    }
    Ok(())
}

/// A number is MiB. Text is bytes, unless it ends in `Ki`, `Mi`, `Gi` or `Ti`.
fn memory(value: &Value) -> Option<u64> {
    let units = [("Ki", 10), ("Mi", 20), ("Gi", 30), ("Ti", 40), ("", 0)];
    let (count, shift) = match value.as_str() {
        Some(text) => units
            .into_iter()
            .find_map(|(unit, shift)| Some((text.strip_suffix(unit)?.parse().ok()?, shift)))?,
        None => (value.as_u64()?, 20),
    };
    u64::checked_mul(count, 1 << shift).filter(|&bytes| bytes > 0)
}
