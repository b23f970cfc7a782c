//! The tools and the system prompt of one turn, for the member that it acts for.

use std::{path::PathBuf, sync::Arc};

use serde_json::json;
use toolcell::{
    Member, Result, Skills, Tool,
    layers::{HostExt, TenantExt, may_call_tools, may_write, names_tool},
};

use super::{Runner, deferred, subagent};
use crate::{
    Agent, Workspace,
    attachment::{self, Holding},
    machine::Order,
    rules,
    thread::{Place, Thread},
    upstream::{self, Offer},
    util::quoted,
};

const READ_SKILL: &str = "read_skill";

pub(super) enum Kind {
    /// Of the host, or of an MCP server.
    Tool {
        runs_alone: bool,
    },
    Subagent(Arc<Agent>),
    /// One of the two that stand in for the deferred tools.
    StandIn,
}

pub(super) struct Toolbox {
    /// What the model is shown.
    pub(super) offers: Vec<(Tool, Kind)>,
    /// What it may call besides, for which a request has no room.
    pub(super) deferred: Vec<(Tool, Kind)>,
    /// Those of both that are MCP servers', for the calls inside a call.
    pub(super) mcp_tools: Arc<Vec<Tool>>,
    pub(super) system: Option<Arc<str>>,
    pub(super) attachments: Option<PathBuf>,
    /// What a call may call from inside, if not all.
    pub(super) callable: Option<Arc<[String]>>,
}

/// What a turn's toolbox depends on.
#[derive(Clone)]
pub(super) struct Turn {
    pub(super) number: u64,
    pub(super) member: Option<Arc<Member>>,
    pub(super) attachments: Option<Holding>,
}

impl Turn {
    pub(super) fn new(
        runner: &Runner,
        thread: &Thread,
        number: u64,
        member: Option<Arc<Member>>,
    ) -> Self {
        let member = member.map(|saved| runner.session.sessions.shared.members.current(saved));
        let name = member.as_ref().map(|member| member.name());
        let own = thread.attachments.iter().filter(|(member, _)| member.as_deref() == name);
        let ids = Vec::from_iter(own.map(|(_, id)| id.clone()));
        let attachments = match &runner.options.caller {
            Some(caller) => caller.attachments.clone(),
            None => (!ids.is_empty())
                .then(|| Holding { owner: runner.session.owner(member.as_deref()), ids }),
        };
        Self { number, member, attachments }
    }
}

impl Toolbox {
    pub(super) fn find(&self, name: &str) -> Option<&(Tool, Kind)> {
        self.offers.iter().chain(&self.deferred).find(|(tool, _)| tool.name() == name)
    }

    pub(super) fn order(&self, name: &str) -> Order {
        match self.find(name) {
            Some((_, Kind::Tool { runs_alone: true })) => Order::Writes,
            Some((_, Kind::StandIn)) if name == deferred::CALL => Order::Writes,
            Some((_, Kind::Subagent(agent)))
                if agent.sandbox.unwrap_or_default() == Workspace::Inherit =>
            {
                Order::Writes
            }
            _ => Order::Reads,
        }
    }
}

impl Runner {
    /// The one that the turn's model was shown, or its like after a restart.
    pub(super) async fn toolbox(&self, turn: &Turn) -> Result<Arc<Toolbox>> {
        let mut last = self.toolbox.lock().await;
        if let Some((_, toolbox)) = last.as_ref().filter(|(number, _)| *number == turn.number) {
            return Ok(Arc::clone(toolbox));
        }
        let toolbox = Arc::new(self.assemble(turn).await?);
        *last = Some((turn.number, Arc::clone(&toolbox)));
        Ok(toolbox)
    }

    pub(super) async fn fresh_toolbox(&self, turn: &Turn) -> Result<Arc<Toolbox>> {
        *self.toolbox.lock().await = None;
        self.toolbox(turn).await
    }

    async fn assemble(&self, turn: &Turn) -> Result<Toolbox> {
        let (sessions, agent) = (&self.session.sessions, &self.agent);
        let host = &sessions.host;
        let (mut tools, skills) = match self.session.header.place {
            Place::Own { fork_of: None, .. } if self.opened().is_none() => {
                (host.tools()?, host.skills())
            }
            _ => {
                let sandbox = self.sandbox().await?;
                (sandbox.tools().await?, sandbox.skills().await?)
            }
        };
        let attachments = match &turn.attachments {
            Some(holding) => sessions.shared.vault.view(holding.clone()).await?,
            None => None,
        };
        tools.retain(|tool| self.own_tools.iter().all(|own| own.name() != tool.name()));
        tools.extend(self.own_tools.iter().cloned());
        tools.retain(|tool| agent.has_tool(tool.name()));
        // From the first turn on, since a tool that is added later changes the prefix of the
        // requests. A subagent has all its attachments from the start.
        if self.options.caller.is_none() || attachments.is_some() {
            let offered = attachment::TOOLS.iter().filter(|name| self.offers_for_attachments(name));
            tools.extend(offered.filter_map(|name| host.tool(name).ok()));
        }
        let mut offers = Vec::from_iter(tools.into_iter().map(|tool| self.offer(tool)));
        if self.depth() < sessions.shared.settings.max_depth {
            for name in agent.subagents.iter().flat_map(|names| names.iter()) {
                let callee = sessions.agent(name)?;
                offers.push((host.adopt(subagent::as_tool(&callee)), Kind::Subagent(callee)));
            }
        }
        let tenancy = host.tenancy()?;
        let may_call = |tool: &Tool| {
            tenancy.iter().all(|tenancy| tenancy.may_call(tool.name()))
                && turn.member.iter().all(|member| member.may_call(tool.name()))
        };
        offers.retain(|(tool, _)| may_call(tool));
        let servers = match &agent.mcp_servers {
            Some(names) => Box::pin(self.mcp_offers(names, turn, &offers, may_call)).await?,
            None => Vec::new(),
        };
        let mcp_tools = Vec::from_iter(servers.iter().flat_map(|server| server.tools.clone()));
        offers.extend(mcp_tools.iter().map(|tool| self.offer(tool.clone())));

        let mut system = agent.prompt.as_ref().and_then(|prompt| prompt.0.clone());
        let reader = offers.iter_mut().find(|(tool, _)| tool.name() == READ_SKILL);
        // Without a prompt to move to, the list stays in the tool's description.
        if let Some((prompt, (reader, _))) = system.as_mut().zip(reader) {
            *reader = host.tool(READ_SKILL)?;
            *prompt = format!("{prompt}\n\n{}", skills_block(&skills)).into();
        }
        if let Some(instructions) = upstream::instructions(&servers) {
            let parts = system.as_deref().into_iter().chain([instructions.as_str()]);
            system = Some(Vec::from_iter(parts).join("\n\n").into());
        }
        let callable = agent.tools.as_ref().map(|named| {
            named.iter().cloned().chain(mcp_tools.iter().map(|tool| tool.name().into())).collect()
        });
        let deferred = deferred::defer(host, &mut offers, &servers);
        if !deferred.is_empty() {
            let notice = format!(
                "a request holds up to {} tools, so the model reaches {} of its tools through `{}`; the agent's `tools` can name fewer",
                deferred::MAX_TOOLS,
                deferred.len(),
                deferred::FIND
            );
            self.upstreams.tell_once(&self.tap, notice);
        }
        Ok(Toolbox { offers, deferred, mcp_tools: mcp_tools.into(), system, attachments, callable })
    }

    fn offer(&self, tool: Tool) -> (Tool, Kind) {
        // Hooks are called one at a time, also those for the calls inside a call.
        let calls_hooks = self.session.sessions.shared.hooks.is_some() && may_call_tools(&tool);
        let runs_alone = may_write(&tool) || calls_hooks;
        (tool, Kind::Tool { runs_alone })
    }

    /// The agent's MCP servers, each with those of its tools that the turn has beside `others`.
    async fn mcp_offers(
        &self,
        connections: &[String],
        turn: &Turn,
        others: &[(Tool, Kind)],
        may_call: impl Fn(&Tool) -> bool,
    ) -> Result<Vec<Offer>> {
        let sessions = &self.session.sessions;
        let mut servers =
            self.upstreams.offers(sessions, connections, turn.member.as_ref(), &self.tap).await;
        let mut taken = sessions.host.tool_names();
        taken.extend(others.iter().map(|(tool, _)| tool.name().to_owned()));
        for Offer { connection, tools, .. } in &mut servers {
            rules::check_listed(&self.agent, connection, tools)?;
            tools.retain(|tool| {
                self.agent.has_upstream_tool(connection, tool.name()) && may_call(tool)
            });
            for tool in tools.extract_if(.., |tool| !taken.insert(tool.name().into())) {
                let notice = format!(
                    "`{}` of the MCP server `{connection}` is left out, since another tool has that name",
                    tool.name()
                );
                self.upstreams.tell_once(&self.tap, notice);
            }
        }
        Ok(servers)
    }

    /// Whoever is sent a file may look at it, unless they have no tools at all. A subagent whose
    /// files will be dropped decides nothing about it.
    fn offers_for_attachments(&self, tool: &str) -> bool {
        let (is_subagent, only_looks) =
            (self.options.caller.is_some(), [attachment::LIST, attachment::READ].contains(&tool));
        match self.session.header.place {
            Place::Own { .. } if is_subagent && !only_looks => false,
            _ if only_looks && !is_subagent => {
                self.agent.tools.as_ref().is_none_or(|tools| !tools.is_empty())
            }
            _ => self.agent.has_tool(tool),
        }
    }

    /// Warns of those of the agent's tools that the config leaves unusable.
    pub(super) fn check_tools(&self) {
        let named = self.agent.tools.iter().flat_map(|tools| tools.iter());
        for name in
            named.filter(|name| !["*", READ_SKILL].contains(&name.as_str()) && !name.contains("__"))
        {
            if !self.own_tools.iter().any(|own| names_tool(name, own.name()))
                && !self.agent.subagents.iter().any(|subagents| subagents.contains(name))
                && let Err(error) = self.session.sessions.host.tool(name)
            {
                self.tap.notice(format!(
                    "the agent `{}` goes without one of its `tools`: {error}",
                    self.agent.name
                ));
            }
        }
    }

    pub(super) fn depth(&self) -> u8 {
        self.options.caller.as_ref().map_or(0, |caller| caller.depth)
    }
}

fn skills_block(skills: &Skills) -> String {
    let lines = skills
        .iter()
        .filter(|skill| !skill.is_user_only())
        .map(|skill| quoted(&json!({ "name": skill.name(), "description": skill.description() })));
    format!(
        "<skills>\n{}\n</skills>\nWhen a task matches one of these skills, call {READ_SKILL} first and follow what it says.",
        Vec::from_iter(lines).join("\n")
    )
}
