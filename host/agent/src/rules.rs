//! Checks that each name in an agent's `tools` and `approve` stands for a tool. A misspelt one
//! would guard nothing.

use std::collections::BTreeMap;

use toolcell::{
    Error, ErrorKind, Host, KnownNames, Result, Tool,
    names::{names_tool, suggestion},
};

use crate::{agent::Agent, config::Agents};

/// Collects the names of the host's tools, and of those that only `holders` have.
pub(crate) fn names<'a>(
    host: &Host,
    agents: &Agents,
    holders: impl IntoIterator<Item = &'a Agent>,
) -> KnownNames {
    let mut names = KnownNames::of(host);
    for agent in holders {
        let native = agent.native_tools.iter().flatten().cloned();
        for tool in native.chain(subagents(agent, agents).map(Agent::as_tool)) {
            names.add_tool(&host.adopt(tool));
        }
        for connection in agent.mcp_server_names() {
            names.add_mcp_server(connection);
        }
    }
    names
}

fn subagents<'a>(agent: &'a Agent, agents: &'a Agents) -> impl Iterator<Item = &'a Agent> {
    let names = agent.subagent_names().iter();
    names.filter_map(|name| agents.get(name)).map(|agent| &**agent)
}

/// Lists `agent` and every agent that it can reach through subagents.
fn with_all_subagents<'a>(agent: &'a Agent, agents: &'a Agents) -> Vec<&'a Agent> {
    let mut found = BTreeMap::new();
    let mut pending = vec![agent];
    while let Some(agent) = pending.pop() {
        if found.insert(&agent.name, agent).is_none() {
            pending.extend(subagents(agent, agents));
        }
    }
    found.into_values().collect()
}

fn rules(agent: &Agent) -> impl Iterator<Item = (&'static str, &String)> {
    let tools = agent.tools.iter().flat_map(|rules| rules.iter());
    let approve = agent.approve.iter().flat_map(|rules| rules.iter());
    tools.map(|rule| ("tools", rule)).chain(approve.map(|rule| ("approve", rule)))
}

fn refused(agent: &Agent, key: &str, why: &str) -> Error {
    Error::new(ErrorKind::Config, format!("`{key}` of the agent `{}`: {why}", agent.name))
}

/// Checks every name, except those of MCP servers' tools, which are not known yet.
pub(crate) fn check(host: &Host, agents: &Agents) -> Result<()> {
    for agent in agents.values() {
        let own = names(host, agents, [&**agent]);
        // An agent's `approve` also applies to its subagents, so it may name their tools.
        let with_inner = names(host, agents, with_all_subagents(agent, agents));
        for (key, rule) in rules(agent) {
            let known = if key == "approve" { &with_inner } else { &own };
            known.check_tool(rule).map_err(|error| refused(agent, key, &error.to_string()))?;
        }
    }
    Ok(())
}

/// Checks the names of one MCP server's tools, now that it has listed them.
pub(crate) fn check_listed(agent: &Agent, connection: &str, listed: &[Tool]) -> Result<()> {
    let names = || listed.iter().map(Tool::name);
    for (key, rule) in rules(agent) {
        if agent.server_of(rule) == Some(connection) && !names().any(|name| names_tool(rule, name))
        {
            let nearest = suggestion(rule, names());
            let why = format!("the MCP server `{connection}` lists no tool `{rule:.100}`{nearest}");
            return Err(refused(agent, key, &why));
        }
    }
    Ok(())
}
