//! The tools and the system prompt of one turn, for the member that the turn acts for.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use serde_json::json;
use toolcell::{Host, Member, Result, Skills, Tool};

use super::{RunContext, deferred};
use crate::{
    agent::{Agent, Workspace},
    attachment::{self, TurnAttachments},
    machine::Order,
    mcp::{self, ServerTools},
    rules,
    thread::{SandboxChoice, Thread},
    util::quoted,
};

pub(super) const READ_SKILL: &str = "read_skill";

/// A tool that the model may call.
pub(super) struct Offer {
    pub(super) tool: Tool,
    pub(super) kind: OfferKind,
}

/// How a call of an [`Offer`] is made.
pub(super) enum OfferKind {
    /// The host makes the call. This includes the tools of MCP servers.
    Tool {
        runs_alone: bool,
    },
    Subagent(Arc<Agent>),
    /// One of the two tools through which the model reaches the deferred ones.
    StandIn,
}

/// What a turn's toolbox depends on.
#[derive(Clone)]
pub(super) struct Turn {
    pub(super) number: u64,
    pub(super) member: Option<Arc<Member>>,
    pub(super) attachments: Option<TurnAttachments>,
}

impl Turn {
    pub(super) fn new(
        context: &RunContext,
        thread: &Thread,
        number: u64,
        member: Option<Arc<Member>>,
    ) -> Self {
        let member = member.map(|saved| context.session.host.configuration().current_member(saved));
        if let Some(caller) = &context.options.caller {
            return Self { number, member, attachments: caller.attachments.clone() };
        }
        let name = member.as_deref().map(Member::name);
        let own = thread.attachments.iter().filter(|(sender, _)| sender.as_deref() == name);
        let ids: Vec<_> = own.map(|(_, id)| id.clone()).collect();
        let attachments = (!ids.is_empty())
            .then(|| TurnAttachments { reader: context.session.reader(member.as_deref()), ids });
        Self { number, member, attachments }
    }
}

pub(super) struct Toolbox {
    /// The tools that the model is shown.
    pub(super) offers: Vec<Offer>,
    /// The tools that it may also call, but that a request has no room for.
    pub(super) deferred: Vec<Offer>,
    /// The tools of MCP servers among both, for the calls inside a call.
    pub(super) mcp_tools: Arc<Vec<Tool>>,
    /// The names of the tools that a call may call from inside. `None` allows all.
    pub(super) callable: Option<Arc<[String]>>,
    pub(super) system: Option<Arc<str>>,
    /// The directory that calls see at `/attachments`.
    pub(super) attachments: Option<PathBuf>,
}

impl Toolbox {
    pub(super) async fn assemble(context: &RunContext, turn: &Turn) -> Result<Self> {
        let RunContext { services, session, agent, .. } = context;
        let host = &session.host;
        let (tools, skills) = host_tools(context).await?;
        let attachments = match &turn.attachments {
            Some(attachments) => services.attachments.update_view(attachments).await?,
            None => None,
        };
        let mut offers = agent_offers(context, tools, attachments.is_some())?;
        let mut allowed: Vec<_> = offers.iter().map(|offer| offer.tool.clone()).collect();
        retain_callable(host, turn, &mut allowed)?;
        let allowed: HashSet<_> = allowed.iter().map(Tool::name).collect();
        offers.retain(|offer| allowed.contains(offer.tool.name()));

        let servers = mcp_servers(context, turn, &offers).await?;
        let mcp_tools: Vec<_> = servers.iter().flat_map(|server| server.tools.clone()).collect();
        offers.extend(mcp_tools.iter().map(|tool| offer_tool(context, tool.clone())));
        let callable = agent.tools.as_ref().map(|named| {
            named.iter().cloned().chain(mcp_tools.iter().map(|tool| tool.name().into())).collect()
        });

        let system = system_prompt(context, &mut offers, &skills, &servers)?;
        let deferred = deferred::defer(host, &mut offers, &servers);
        if !deferred.is_empty() {
            context.events.notice_once(format!(
                "a request holds up to {} tools, so the model reaches {} of its tools through `{}`; the agent's `tools` can name fewer",
                deferred::MAX_TOOLS,
                deferred.len(),
                deferred::FIND
            ));
        }
        Ok(Self { offers, deferred, mcp_tools: mcp_tools.into(), callable, system, attachments })
    }

    pub(super) fn find(&self, name: &str) -> Option<&Offer> {
        self.offers.iter().chain(&self.deferred).find(|offer| offer.tool.name() == name)
    }

    /// Says whether a call of this tool may run beside others.
    pub(super) fn order(&self, name: &str) -> Order {
        let runs_alone = match self.find(name).map(|offer| &offer.kind) {
            Some(OfferKind::Tool { runs_alone }) => *runs_alone,
            Some(OfferKind::StandIn) => name == deferred::CALL,
            Some(OfferKind::Subagent(agent)) => {
                agent.sandbox.unwrap_or_default() == Workspace::Inherit
            }
            None => false,
        };
        if runs_alone { Order::Writes } else { Order::Reads }
    }
}

/// Lists the host's tools and skills, including those of the sandbox. An empty sandbox adds
/// nothing, so it is not made just for this.
async fn host_tools(context: &RunContext) -> Result<(Vec<Tool>, Skills)> {
    let session = &context.session;
    let starts_empty = matches!(session.header.sandbox, SandboxChoice::Own { fork_of: None, .. });
    if starts_empty && context.opened_sandbox().is_none() {
        return Ok((session.host.tools()?, session.host.skills()));
    }
    let sandbox = context.sandbox().await?;
    Ok((sandbox.tools().await?, sandbox.skills().await?))
}

/// Narrows the host's `tools` to the agent's, and adds its own tools, those for attachments, and
/// its subagents.
fn agent_offers(
    context: &RunContext,
    mut tools: Vec<Tool>,
    has_attachments: bool,
) -> Result<Vec<Offer>> {
    let RunContext { services, session, agent, own_tools, .. } = context;
    tools.retain(|tool| own_tools.iter().all(|own| own.name() != tool.name()));
    tools.extend(own_tools.iter().cloned());
    tools.retain(|tool| agent.has_tool(tool.name()));
    // These are offered before any attachment has come, since a tool that is added later changes
    // the prefix of the requests. A subagent has all its attachments from the start.
    if context.options.caller.is_none() || has_attachments {
        let names = attachment::TOOLS.iter().filter(|name| has_attachment_tool(context, name));
        tools.extend(names.filter_map(|name| session.host.tool(name).ok()));
    }
    let mut offers: Vec<_> = tools.into_iter().map(|tool| offer_tool(context, tool)).collect();
    if context.depth() < services.settings.max_depth {
        for name in agent.subagent_names() {
            let subagent = services.agent(name)?;
            let tool = session.host.adopt(subagent.as_tool());
            offers.push(Offer { tool, kind: OfferKind::Subagent(subagent) });
        }
    }
    Ok(offers)
}

/// Removes the tools that the tenant or the turn's member may not call.
fn retain_callable(host: &Host, turn: &Turn, tools: &mut Vec<Tool>) -> Result<()> {
    if let Some(member) = &turn.member {
        tools.retain(|tool| member.may_call(tool.name()));
    }
    host.retain_callable(tools)
}

fn offer_tool(context: &RunContext, tool: Tool) -> Offer {
    // Hooks are called one at a time, and that includes the hooks of the calls inside a call.
    let calls_hooks = context.services.hooks.is_some() && tool.may_call_tools();
    let runs_alone = tool.may_write() || calls_hooks;
    Offer { tool, kind: OfferKind::Tool { runs_alone } }
}

/// An agent that is sent a file may look at it, unless the agent has no tools at all. A subagent
/// whose sandbox will be removed may neither promote nor discard one.
fn has_attachment_tool(context: &RunContext, tool: &str) -> bool {
    let is_subagent = context.options.caller.is_some();
    let only_reads = [attachment::LIST, attachment::READ].contains(&tool);
    if only_reads && !is_subagent {
        return context.agent.tools.as_ref().is_none_or(|tools| !tools.is_empty());
    }
    let is_temporary = is_subagent && !context.session.header.sandbox.is_given();
    (only_reads || !is_temporary) && context.agent.has_tool(tool)
}

/// Lists the agent's MCP servers, each with those of its tools that the turn has beside `others`.
async fn mcp_servers(
    context: &RunContext,
    turn: &Turn,
    others: &[Offer],
) -> Result<Vec<ServerTools>> {
    let RunContext { session, agent, events, .. } = context;
    let names = agent.mcp_server_names();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let listed = context.mcp_servers.offers(&session.host, names, turn.member.as_ref(), events);
    let mut servers = Box::pin(listed).await;
    let mut taken = session.host.tool_names();
    taken.extend(others.iter().map(|offer| offer.tool.name().to_owned()));
    for ServerTools { connection, tools, .. } in &mut servers {
        rules::check_listed(agent, connection, tools)?;
        tools.retain(|tool| agent.has_mcp_tool(connection, tool.name()));
        retain_callable(&session.host, turn, tools)?;
        for tool in tools.extract_if(.., |tool| !taken.insert(tool.name().into())) {
            events.notice_once(format!(
                "`{}` of the MCP server `{connection}` is left out, since another tool has that name",
                tool.name()
            ));
        }
    }
    Ok(servers)
}

/// Adds the skills and the MCP servers' instructions to the agent's prompt.
///
/// The list of skills moves there from the description of `read_skill`. If the agent has no prompt,
/// the list stays in the description.
fn system_prompt(
    context: &RunContext,
    offers: &mut [Offer],
    skills: &Skills,
    servers: &[ServerTools],
) -> Result<Option<Arc<str>>> {
    let mut blocks = Vec::new();
    if let Some(prompt) = context.agent.prompt.as_ref().and_then(|prompt| prompt.0.as_deref()) {
        blocks.push(prompt.to_owned());
        if let Some(reader) = offers.iter_mut().find(|offer| offer.tool.name() == READ_SKILL) {
            reader.tool = context.session.host.tool(READ_SKILL)?;
            blocks.push(skills_block(skills));
        }
    }
    blocks.extend(mcp::instructions(servers));
    Ok((!blocks.is_empty()).then(|| blocks.join("\n\n").into()))
}

fn skills_block(skills: &Skills) -> String {
    let lines: Vec<_> = skills
        .iter()
        .filter(|skill| !skill.is_user_only())
        .map(|skill| quoted(&json!({ "name": skill.name(), "description": skill.description() })))
        .collect();
    format!(
        "<skills>\n{}\n</skills>\nWhen a task matches one of these skills, call {READ_SKILL} first and follow what it says.",
        lines.join("\n")
    )
}
