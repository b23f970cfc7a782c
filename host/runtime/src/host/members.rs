//! `[members.NAME]` of the host's config.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;

use crate::{
    Error, Result,
    config::parse_toml,
    host::{Host, RuleNames},
    names::suggestion,
    policy::{Access, HostPattern, Member},
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tables {
    members: BTreeMap<String, Rights>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rights {
    files: Access,
    tools: Vec<String>,
    stores: Vec<String>,
    hosts: Vec<HostPattern>,
    connections: Vec<String>,
}

/// The config's members.
pub struct Members(BTreeMap<String, Arc<Member>>);

impl Members {
    /// Reads them.
    pub fn of(host: &Host) -> Result<Self> {
        let member = |(name, Rights { files, tools, stores, hosts, connections })| {
            let member = Member::new(&name)
                .files(files)
                .tools(tools)
                .stores(stores)
                .connections(connections);
            let member = member.hosts(hosts.iter().map(ToString::to_string));
            (name, Member { is_configured: true, ..member }.into())
        };
        let (text, origin) = &host.config.source;
        Ok(Self(parse_toml::<Tables>(text, origin)?.members.into_iter().map(member).collect()))
    }

    /// Refuses a member whose rights name a tool, a store or a connection that does not exist.
    pub fn check(&self, names: &RuleNames) -> Result<()> {
        self.0.iter().try_for_each(|(name, member)| {
            let checked = names.check_member(member);
            checked.map_err(|why| Error::config(format!("[members.{name}]: {why}")))
        })
    }

    /// Brings a saved member up to date. If they came from a config, they get the rights that this
    /// config gives them, or none if it no longer has them. Any other member stays as saved.
    pub fn current(&self, saved: Arc<Member>) -> Arc<Member> {
        if !saved.is_configured {
            return saved;
        }
        let removed = || Member { is_configured: true, ..Member::new(saved.name()) }.into();
        self.0.get(saved.name()).cloned().unwrap_or_else(removed)
    }

    /// The error suggests another.
    pub fn get(&self, name: &str) -> Result<Arc<Member>, String> {
        let nearest = || suggestion(name, self.0.keys().map(String::as_str));
        self.0
            .get(name)
            .cloned()
            .ok_or_else(|| format!("the config has no [members.{name:.100}]{}", nearest()))
    }
}
