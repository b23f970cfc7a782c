//! `[members.NAME]` of the host's config.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use toolcell::{
    Access, Host, Member, Result,
    layers::{HostExt, HostPattern, suggestion},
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
            (name, member.hosts(hosts.iter().map(ToString::to_string)).into())
        };
        Ok(Self(host.config::<Tables>()?.members.into_iter().map(member).collect()))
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
