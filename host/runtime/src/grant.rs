//! What a call may reach: what its tool requests, the operator allows, and its member may have.

use std::{net::SocketAddr, sync::Arc};

use serde::{Deserialize, Deserializer, de};

use crate::Tool;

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

/// One party's say. In a list, `*` stands for everything.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Rights {
    pub(crate) files: Access,
    pub(crate) stores: Vec<String>,
    pub(crate) hosts: Vec<String>,
}

fn includes(list: &[String], name: &str) -> bool {
    list.iter().any(|listed| listed == "*" || listed == name)
}

fn names(names: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

/// Someone on whose behalf a call is made. Their rights narrow the call's, and never widen them.
///
/// A new member has no rights. In each list, `"*"` stands for everything.
///
/// ```
/// # use toolcell::{Access, Member};
/// let reviewer = Member::new("reviewer").tools(["*"]).files(Access::Read).stores(["memory"]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Member {
    name: String,
    tools: Vec<String>,
    rights: Rights,
}

impl Member {
    /// `name` appears in refusals.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), tools: Vec::new(), rights: Rights::default() }
    }

    /// The tools that they may call.
    pub fn tools(self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { tools: names(tools), ..self }
    }

    /// What their calls may do with files.
    pub fn files(mut self, access: Access) -> Self {
        self.rights.files = access;
        self
    }

    /// The stores that their calls may use.
    pub fn stores(mut self, stores: impl IntoIterator<Item: Into<String>>) -> Self {
        self.rights.stores = names(stores);
        self
    }

    /// The addresses, as `IP:PORT`, that their calls may connect to.
    pub fn hosts(mut self, hosts: impl IntoIterator<Item: Into<String>>) -> Self {
        self.rights.hosts = names(hosts);
        self
    }
}

/// Something that a guest wants to do.
#[derive(Clone, Copy)]
pub(crate) enum Need<'a> {
    Files(Access),
    ReadStore(&'a str),
    WriteStore(&'a str),
    Connect(SocketAddr),
}

impl Need<'_> {
    fn is_met_by(self, rights: &Rights) -> bool {
        match self {
            Self::Files(access) => rights.files >= access,
            Self::ReadStore(store) | Self::WriteStore(store) => includes(&rights.stores, store),
            Self::Connect(address) => includes(&rights.hosts, &address.to_string()),
        }
    }

    /// The operation in words, and the key and value that allow it.
    fn describe(self) -> (String, &'static str, String) {
        let brief = |store: &str| format!("{:.128}", store.escape_debug().to_string());
        match self {
            Self::Files(Access::Write) => ("write files".into(), "files", "write".into()),
            Self::Files(_) => ("read files".into(), "files", "read".into()),
            Self::ReadStore(store) => {
                (format!("read the store `{}`", brief(store)), "stores", brief(store))
            }
            Self::WriteStore(store) => {
                (format!("write to the store `{}`", brief(store)), "stores", brief(store))
            }
            Self::Connect(address) => {
                (format!("connect to {address}"), "hosts", address.to_string())
            }
        }
    }
}

/// The rights of one call.
#[derive(Clone)]
pub(crate) struct Grant {
    pub(crate) tool: Tool,
    pub(crate) member: Option<Arc<Member>>,
}

impl Grant {
    pub(crate) fn check_tool(&self) -> Result<(), String> {
        match &self.member {
            Some(member) if !includes(&member.tools, self.tool.name()) => {
                Err(format!("the member `{}` may not call `{}`", member.name, self.tool.name()))
            }
            _ => Ok(()),
        }
    }

    /// A refusal says whose it is, and what would lift it.
    pub(crate) fn check(&self, need: Need<'_>) -> Result<(), String> {
        let tool = &self.tool.0;
        let writes = matches!(need, Need::Files(Access::Write) | Need::WriteStore(_));
        let refusing_member = self.member.as_ref().filter(|member| !need.is_met_by(&member.rights));
        let (requested, allowed) =
            (need.is_met_by(&tool.requests), need.is_met_by(&tool.plugin.allowed));
        if requested && allowed && refusing_member.is_none() && !(writes && tool.read_only) {
            return Ok(());
        }
        let (plugin, (operation, key, value)) = (&tool.plugin.name, need.describe());
        let line = if key == "files" {
            format!("{key} = \"{value}\"")
        } else {
            format!("{key} = [\"{value}\"]")
        };
        let why = match refusing_member {
            Some(member) => format!("the member `{}` may not", member.name),
            None if writes && tool.read_only => {
                format!("its tool `{}` is declared read-only", tool.name)
            }
            None if !requested => format!("its tool `{}` does not request `{line}`", tool.name),
            None => {
                let stores = &tool.plugin.allowed.stores;
                let has = if key == "stores" && !stores.is_empty() {
                    format!("it may use {}; ", stores.join(", "))
                } else {
                    String::new()
                };
                format!(
                    "{has}the operator can allow it with `{line}` under [plugins.{plugin}] in the config, or --grant {plugin}.{key}={value}"
                )
            }
        };
        Err(format!("the plugin `{plugin}` may not {operation}: {why}"))
    }
}
