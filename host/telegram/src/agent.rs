//! The channel's two agents: the one that answers, and the one that decides whether it should.

use std::sync::Arc;

use toolcell_agent::Agent;

use crate::{
    config::{AGENT, ROUTER, Settings},
    prompt::{PROMPT, ROUTER_PROMPT},
    tools::{self, BotSlot},
};

/// The agent `telegram`, for other [`Sessions`](toolcell_agent::Sessions) than the channel's. A
/// config that has `[agents.telegram]` needs it there too. The channel's tools refuse its calls.
pub fn agent() -> Agent {
    main_agent(&Settings::default(), &Arc::default())
}

pub(crate) fn main_agent(settings: &Settings, bot: &BotSlot) -> Agent {
    let prompt = match &settings.instructions {
        Some(instructions) => format!("{PROMPT}\n\n{instructions}"),
        None => PROMPT.into(),
    };
    let mut agent = Agent::new(AGENT).prompt(prompt);
    for tool in tools::all(bot) {
        agent = agent.native_tool(tool);
    }
    if let Some(model) = &settings.model {
        agent = agent.model(model);
    }
    agent
}

pub(crate) fn router() -> Agent {
    Agent::new(ROUTER).prompt(ROUTER_PROMPT).tools(Vec::<String>::new()).max_turns(1)
}
