//! What a tool requests, or what the operator, a tenant or a member allows.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use toolcell_sandbox::PathRules;

use super::HostPattern;

/// How much of a sandbox's files may be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Access {
    /// Nothing.
    #[default]
    None,
    /// Reading.
    Read,
    /// Reading and writing.
    Write,
}

impl<'de> Deserialize<'de> for Access {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.to_lowercase().as_str() {
            "none" => Ok(Self::None),
            "read" => Ok(Self::Read),
            "write" => Ok(Self::Write),
            other => Err(de::Error::custom(format!(
                r#"files is "none", "read" or "write", not "{other}""#
            ))),
        }
    }
}

/// Writes `none`, `read` or `write`, as the config does.
impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Read => "read",
            Self::Write => "write",
        })
    }
}

impl Serialize for Access {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The rights of one party. In a list, `*` stands for everything.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Rights {
    pub(crate) files: Access,
    pub(crate) stores: Vec<String>,
    pub(crate) hosts: Vec<HostPattern>,
    pub(crate) connections: Vec<String>,
    pub(crate) tools: Vec<String>,
    pub(crate) commands: Vec<String>,
    /// This field and `paths` narrow the others. They come only from a Wassette policy.
    #[serde(skip)]
    pub(crate) denied_hosts: Vec<HostPattern>,
    #[serde(skip)]
    pub(crate) paths: Option<Arc<PathRules>>,
}

impl Rights {
    /// Allows everything.
    pub(crate) fn all() -> Self {
        let all = || vec!["*".to_owned()];
        Self {
            files: Access::Write,
            stores: all(),
            hosts: vec![HostPattern::ANY],
            connections: all(),
            tools: all(),
            commands: all(),
            ..Self::default()
        }
    }

    /// Each item of its lists, with that list's key.
    pub(crate) fn lists(&self) -> impl Iterator<Item = (&'static str, String)> {
        let Self { stores, connections, tools, commands, .. } = self;
        let named = [
            ("stores", stores),
            ("connections", connections),
            ("tools", tools),
            ("commands", commands),
        ];
        let named = named
            .into_iter()
            .flat_map(|(key, list)| list.iter().map(move |item| (key, item.clone())));
        named.chain(self.hosts.iter().map(|host| ("hosts", host.to_string())))
    }

    pub(crate) fn has_network(&self) -> bool {
        !self.hosts.is_empty() || !self.connections.is_empty()
    }
}
