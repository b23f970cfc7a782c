//! The tools as one caller is told of them, and what is said of a tool that does not exist.

use crate::{
    Error, ErrorKind, Result,
    call::{Caller, Services, ToolSource},
    names::{includes, names_tool, suggestion},
    net::{Connection, SCHEME},
    plugin::{FETCH, Skills, Tool},
    policy::HostPattern,
};

/// The listed tools that `caller` may call. `fetch` says where it can go, and `read_skill` names
/// `skills`.
pub(crate) fn list_tools(services: &Services, caller: &Caller, skills: &Skills) -> Vec<Tool> {
    let tools = services.registry.current();
    let callable = tools.listed.iter().filter(|tool| caller.may_call(tool));
    let described = callable.map(|tool| {
        if tool.plugin() == FETCH { describe_fetch(services, caller, tool) } else { tool.clone() }
    });
    described.filter_map(|tool| skills.describe(tool)).collect()
}

fn describe_fetch(services: &Services, caller: &Caller, fetch: &Tool) -> Tool {
    let allowed = &fetch.0.plugin.allowed;
    let tenant = caller.tenant_rights().map(|tenant| &tenant.rights);
    let mut text = String::from("\n\nIt can reach only:");
    for Connection { name, url, .. } in services.network.visible_to(caller.connections()) {
        if includes(&allowed.connections, name)
            && tenant.is_none_or(|tenant| includes(&tenant.connections, name))
        {
            text += &format!(
                "\n- {url}, also written {SCHEME}://{name}. Its credentials are added for you."
            );
        }
    }
    let tenant_hosts =
        tenant.map(|tenant| &tenant.hosts).filter(|hosts| !hosts.contains(&HostPattern::ANY));
    for host in &allowed.hosts {
        match (host, tenant_hosts) {
            (&HostPattern::ANY, Some(hosts)) => {
                text.extend(hosts.iter().map(|host| format!("\n- {host}")))
            }
            (&HostPattern::ANY, None) => text += "\n- any public host",
            (host, _) => text += &format!("\n- {host}"),
        }
    }
    fetch.also_described(&text)
}

/// Finds one of the host's tools, or else one that `source` has.
pub(crate) async fn find_tool(
    services: &Services,
    caller: &Caller,
    source: Option<&dyn ToolSource>,
    name: &str,
) -> Result<Tool> {
    if let Some(tool) = services.tool(name) {
        return Ok(tool);
    }
    if let Some(source) = source {
        let candidates = source.candidates(name).await?;
        if let Some(tool) = candidates.iter().find(|tool| names_tool(name, tool.name())) {
            return Ok(tool.clone());
        }
        let nearest = suggestion(name, candidates.iter().map(Tool::name));
        if !nearest.is_empty() {
            return Err(no_tool_named(name, &nearest));
        }
    }
    Err(unknown_tool(services, caller, name))
}

/// Says why the tool is missing, or suggests another, or lists them all.
pub(crate) fn unknown_tool(services: &Services, caller: &Caller, name: &str) -> Error {
    if let Some(why) = services.registry.current().unlisted.get(name) {
        return no_tool_named(name, &format!(": {why}"));
    }
    let listed = list_tools(services, caller, &services.skills);
    let names: Vec<_> = listed.iter().map(Tool::name).collect();
    let nearest = suggestion(name, names.iter().copied());
    if nearest.is_empty() {
        return no_tool_named(name, &format!("; the tools are {}", names.join(", ")));
    }
    no_tool_named(name, &nearest)
}

fn no_tool_named(name: &str, hint: &str) -> Error {
    Error::new(ErrorKind::UnknownTool, format!("there is no tool named `{name:.100}`{hint}"))
}
