//! The person behind a call.

use serde::{Deserialize, Deserializer, Serialize};

use super::{Access, Grants, Rights};
use crate::names::{includes, includes_tool};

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
///
/// With serde it is an object that has `name`, and a key for each of those methods.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[must_use]
pub struct Member {
    pub(crate) name: String,
    /// Whether they are one of the config's `[members]`, whose rights can be looked up again.
    #[serde(default, rename = "configured", skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_configured: bool,
    #[serde(flatten, deserialize_with = "with_every_command")]
    pub(crate) rights: Rights,
}

fn with_every_command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Rights, D::Error> {
    Ok(Rights { commands: names(["*"]), ..Rights::deserialize(deserializer)? })
}

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        if self.is_configured && other.is_configured {
            return self.name == other.name;
        }
        (&self.name, self.rights.files) == (&other.name, other.rights.files)
            && self.rights.lists().eq(other.rights.lists())
    }
}

impl Member {
    /// Makes a member without rights. Refusals mention `name`.
    pub fn new(name: impl Into<String>) -> Self {
        // Every member may run every command, since a command has no more rights than its caller.
        let rights = Rights { commands: names(["*"]), ..Rights::default() };
        Self { name: name.into(), is_configured: false, rights }
    }

    /// Makes one of the config's `[members]`.
    pub(crate) fn configured(name: &str, grants: Grants) -> Self {
        Self { is_configured: true, ..Self::new(name).grants(grants) }
    }

    /// Their name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether their [`tools`](Self::tools) include this one.
    pub fn may_call(&self, tool: &str) -> bool {
        includes_tool(&self.rights.tools, tool)
    }

    /// Whether their [`files`](Self::files) allow this much.
    pub fn may_use_files(&self, access: Access) -> bool {
        self.rights.files >= access
    }

    /// Whether their [`stores`](Self::stores) include this one.
    pub fn may_use_store(&self, store: &str) -> bool {
        includes(&self.rights.stores, store)
    }

    pub(crate) fn may_use_connection(&self, connection: &str) -> bool {
        includes(&self.rights.connections, connection)
    }

    /// Replaces each of their rights that `grants` sets.
    pub fn grants(mut self, grants: Grants) -> Self {
        grants.apply_to(&mut self.rights);
        self
    }

    /// The tools that they may call, directly or from inside another.
    pub fn tools(mut self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        self.rights.tools = names(tools);
        self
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

    /// The hosts that their calls may reach, written as in the config. One that is malformed
    /// allows nothing, and is logged. To get an error instead, parse each as a
    /// [`HostPattern`](crate::HostPattern) and use [`grants`](Self::grants).
    pub fn hosts(mut self, hosts: impl IntoIterator<Item: Into<String>>) -> Self {
        let parse = |host: String| host.parse().inspect_err(|why| tracing::warn!("{why}")).ok();
        self.rights.hosts = names(hosts).into_iter().filter_map(parse).collect();
        self
    }

    /// The connections whose credentials their calls may use.
    pub fn connections(mut self, connections: impl IntoIterator<Item: Into<String>>) -> Self {
        self.rights.connections = names(connections);
        self
    }
}
