//! A Wassette policy as a plugin's grants. A rule that can't be enforced refuses the whole file.

use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use ipnet::IpNet;
use serde::Deserialize;
use serde_json::Value;
use toolcell_sandbox::PathRules;

use super::{PluginConfig, decode_file};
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

/// Each rule, with whether it allows.
fn each<T>(rules: Option<Rules<T>>) -> impl Iterator<Item = (bool, T)> {
    let (allow, deny) = rules.map(|rules| (rules.allow, rules.deny)).unwrap_or_default();
    let marked =
        |allows, rules: Option<Vec<T>>| rules.into_iter().flatten().map(move |rule| (allows, rule));
    marked(true, allow).chain(marked(false, deny))
}

pub(crate) fn read_policy(file: &Path) -> Result<String> {
    let bytes = fs::read(file).map_err(|error| {
        Error::config(format!("can't read the policy {}: {error}", file.display()))
    })?;
    decode_file(&bytes, file.display())
}

impl PluginConfig {
    /// Adds what its one policy grants, once all its other grants are known.
    pub(crate) fn adopt_own_policy(&mut self) -> Result<()> {
        let Some(file) = self.policy.clone() else {
            return self.installed_policy.take().map_or(Ok(()), |yaml| self.adopt_policy(&yaml));
        };
        self.adopt_policy(&read_policy(&file)?).map_err(|error| error.about(file.display()))
    }

    /// What a policy allows, for whoever is to approve it.
    pub(crate) fn allowed_by(yaml: &str) -> Result<Vec<String>> {
        let mut own = Self::default();
        own.adopt_policy(yaml)?;
        let paths = own.paths.unwrap_or_default();
        let verb = |path| if paths.writable.contains(path) { "write" } else { "read" };
        let files = paths.readable.iter().map(|path| format!("{} fs://{path}", verb(path)));
        let hosts = own.hosts.iter().flatten().map(|host| format!("hosts={host}"));
        let variables = own.env.iter().flatten().map(|name| format!("env={name}"));
        let memory = own.memory.map(|size| format!("memory={} MiB", size.0.div_ceil(1 << 20)));
        Ok(files.chain(hosts).chain(variables).chain(memory).collect())
    }

    pub(crate) fn adopt_policy(&mut self, yaml: &str) -> Result<()> {
        let malformed = |why: &dyn std::fmt::Display| {
            Error::config(format!(
                "it is not a policy: {}",
                why.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ")
            ))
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
        let Permissions { storage, network, environment, others } = permissions.unwrap_or_default();
        let (mut refused, mut paths) = (Vec::new(), PathRules::default());
        let mut note = |section: &str, allows, rule: &str, adopted: Result<(), &str>| {
            let list = if allows { "allow" } else { "deny" };
            refused.extend(
                adopted.err().map(|why| format!("permissions.{section}.{list} `{rule}`: {why}")),
            );
        };
        each(storage).for_each(|(allows, rule)| {
            note("storage", allows, &rule.uri, add_path(&mut paths, allows, &rule))
        });
        let has_others = self.hosts.iter().flatten().next().is_some();
        for (allows, rule) in each(network) {
            let (Network::Host(text) | Network::Cidr(text)) = &rule;
            note("network", allows, text, self.add_host(allows, &rule, has_others));
        }
        for (allows, Variable { key }) in each(environment) {
            let is_single_name = allows && !key.is_empty() && !key.contains(['*', '=']);
            note(
                "environment",
                allows,
                &key,
                is_single_name
                    .then(|| self.env.get_or_insert_default().push(key.clone()))
                    .ok_or("only single names can be allowed"),
            );
        }
        others.iter().for_each(|(key, value)| {
            self.add_other(&format!("permissions.{key}"), value, &mut refused)
        });
        if !refused.is_empty() {
            return Err(Error::config(format!(
                "toolcell can't enforce these rules; change or remove them:\n  {}",
                refused.join("\n  ")
            )));
        }
        if !paths.readable.is_empty() {
            self.files.get_or_insert(if paths.writable.is_empty() {
                Access::Read
            } else {
                Access::Write
            });
        } else if self.files.is_some() {
            // The config's own grant, less what the policy denies.
            (paths.readable, paths.writable) = (vec!["/".into()], vec!["/".into()]);
        }
        self.files.get_or_insert(Access::None);
        self.paths = Some(Arc::new(paths));
        Ok(())
    }

    /// `has_others` is whether hosts are granted outside the policy.
    fn add_host(
        &mut self,
        allows: bool,
        rule: &Network,
        has_others: bool,
    ) -> Result<(), &'static str> {
        // To deny everything only says what holds anyway of all that is not allowed.
        let deny_all = if has_others {
            Err("the plugin's `hosts` grant more than the policy")
        } else {
            Ok(())
        };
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
        if allows { self.hosts.get_or_insert_default() } else { &mut self.denied_hosts }
            .push(pattern.map_err(|_| "it is not a host")?);
        Ok(())
    }

    /// Takes the limit on memory, and refuses whatever else is set.
    fn add_other(&mut self, key: &str, value: &Value, refused: &mut Vec<String>) {
        match value {
            Value::Null => {}
            _ if ["permissions.resources.limits.memory", "permissions.resources.memory"]
                .contains(&key) =>
            {
                match memory(value) {
                    Some(bytes) => {
                        self.memory =
                            Some(Size(bytes.min(self.memory.map_or(u64::MAX, |own| own.0))))
                    }
                    None => refused.push(format!("{key}: {value} is not a size such as \"512Mi\"")),
                }
            }
            Value::Object(inner)
                if key.starts_with("permissions.resources") || inner.is_empty() =>
            {
                inner.iter().for_each(|(name, value)| {
                    self.add_other(&format!("{key}.{name}"), value, refused)
                });
            }
            _ if key.ends_with(".cpu") => {
                refused.push(format!("{key}: a call is bounded by its `timeout`, not by a share"))
            }
            _ => refused.push(format!("{key}: toolcell has nothing like it")),
        }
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
    let names = Vec::from_iter(path.split('/').filter(|name| !matches!(*name, "" | ".")));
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
