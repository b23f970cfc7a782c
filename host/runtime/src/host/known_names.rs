//! Finds misspelt names in rules.

use std::collections::BTreeSet;

use crate::{
    Error, Result,
    host::Host,
    names::{publishable, suggestion},
    plugin::Tool,
    policy::Member,
};

/// The tools, stores and connections that a rule can name, such as a member's rights or an agent's
/// list of tools. A misspelt name would silently match nothing, so a program checks its rules when
/// it starts.
///
/// Each check accepts `*`, and fails as [`Config`](crate::ErrorKind::Config) with the nearest name.
#[derive(Clone, Debug)]
pub struct KnownNames {
    host: Host,
    tools: BTreeSet<String>,
    mcp_servers: BTreeSet<String>,
}

impl KnownNames {
    /// Collects the host's names, including those of bundled tools that the config leaves unusable.
    pub fn of(host: &Host) -> Self {
        let current = host.services.registry.current();
        let tools = current.by_name.keys().chain(current.unlisted.keys()).cloned().collect();
        Self { host: host.clone(), tools, mcp_servers: BTreeSet::new() }
    }

    /// Adds a tool that the host does not have, such as a subagent.
    pub fn add_tool(&mut self, tool: &Tool) {
        self.tools.insert(tool.name().into());
    }

    /// Adds any `CONNECTION__TOOL`, since a server's tools are known only once it has listed them.
    pub fn add_mcp_server(&mut self, connection: &str) {
        self.mcp_servers.insert(format!("{connection}__"));
    }

    /// Checks the name of a tool.
    pub fn check_tool(&self, rule: &str) -> Result<()> {
        if rule == "*"
            || self.tools.contains(&publishable(rule))
            || self.mcp_servers.iter().any(|prefix| rule.starts_with(prefix))
        {
            return Ok(());
        }
        let hint = match self.host.tool(rule) {
            Ok(shortened) => format!("; it is published as `{}`", shortened.name()),
            Err(_) if let Some((server, _)) = rule.split_once("__") => {
                format!(", and `{server:.100}` is not among the agents' `mcp_servers`")
            }
            Err(_) => suggestion(rule, self.tools.iter().map(String::as_str)),
        };
        Err(Error::config(format!("there is no tool named `{rule:.100}`{hint}")))
    }

    /// Checks the name of a store, which needs a table in the config or a plugin that may use it.
    pub fn check_store(&self, rule: &str) -> Result<()> {
        let current = self.host.services.registry.current();
        let granted = current.by_name.values().flat_map(|tool| &tool.0.plugin.allowed.stores);
        let configured = self.host.services.backends.named.iter().filter(|name| *name != "*");
        let known: BTreeSet<_> = granted.chain(configured).map(String::as_str).collect();
        if rule == "*" || known.contains("*") || known.contains(rule) {
            return Ok(());
        }
        Err(Error::config(format!(
            "no plugin may use a store `{rule:.100}`, and the config has no [stores.{rule:.100}]{}",
            suggestion(rule, known)
        )))
    }

    /// Checks the name of a connection, which may be one that only tenants have.
    pub fn check_connection(&self, rule: &str) -> Result<()> {
        if rule == "*" || self.host.services.can_use_connection(rule) {
            return Ok(());
        }
        let known = self.host.services.network.connection_names();
        Err(Error::config(format!(
            "there is no connection `{rule:.100}`{}",
            suggestion(rule, known)
        )))
    }

    /// Checks all the names in the rights of the config's [`members`](crate::Config::members).
    pub fn check_members(&self) -> Result<()> {
        let config = self.host.configuration();
        for name in config.members.keys() {
            let checked = self.check_member(&*config.member(name)?);
            checked.map_err(|error| error.about(format_args!("[members.{name}]")))?;
        }
        Ok(())
    }

    /// Checks all the names in a member's rights.
    pub fn check_member(&self, Member { rights, .. }: &Member) -> Result<()> {
        rights.tools.iter().try_for_each(|name| self.check_tool(name))?;
        rights.stores.iter().try_for_each(|name| self.check_store(name))?;
        rights.connections.iter().try_for_each(|name| self.check_connection(name))
    }
}
