//! An agent: a prompt, a model and tools, under a name.

use std::{num::NonZeroU32, sync::Arc};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, json};
use toolcell::{NativeTool, names::includes_tool};

/// What a session runs as, and what another may call as a subagent.
///
/// Its methods are the keys of `[agents.NAME]` in the config, and a key that the config has
/// replaces what is set here.
///
/// ```
/// # use toolcell_agent::Agent;
/// let reviewer = Agent::new("reviewer")
///     .prompt("Review the change that you are told of. Don't edit anything.")
///     .tools(["read_file", "grep", "glob"])
///     .model("anthropic/claude-sonnet-5-6");
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Agent {
    #[serde(skip)]
    pub(crate) name: String,
    pub(crate) prompt: Option<Prompt>,
    pub(crate) description: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) tools: Option<Arc<[String]>>,
    pub(crate) approve: Option<Arc<[String]>>,
    pub(crate) subagents: Option<Arc<[String]>>,
    pub(crate) mcp_servers: Option<Arc<[String]>>,
    pub(crate) sandbox: Option<Workspace>,
    pub(crate) max_turns: Option<NonZeroU32>,
    pub(crate) parallel: Option<bool>,
    pub(crate) context_window: Option<NonZeroU32>,
    pub(crate) max_tokens: Option<NonZeroU32>,
    pub(crate) options: Option<Arc<Map<String, Value>>>,
    #[serde(skip)]
    pub(crate) native_tools: Option<Vec<NativeTool>>,
}

/// The sandbox that an agent works in when it is called as a subagent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Workspace {
    /// The sandbox of its caller.
    #[default]
    Inherit,
    /// A copy of its caller's sandbox, which is removed when it ends.
    Fork,
    /// An empty sandbox, which is removed when it ends.
    Own,
}

impl<'de> Deserialize<'de> for Workspace {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.to_lowercase().as_str() {
            "inherit" => Ok(Self::Inherit),
            "fork" => Ok(Self::Fork),
            "own" => Ok(Self::Own),
            other => Err(de::Error::custom(format!(
                r#"sandbox is "inherit", "fork" or "own", not "{other}""#
            ))),
        }
    }
}

/// An agent's system prompt, or `None` if it is switched off.
#[derive(Clone, Debug)]
pub(crate) struct Prompt(pub(crate) Option<Arc<str>>);

impl<'de> Deserialize<'de> for Prompt {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(Some(text.replace("\r\n", "\n").into()))),
            Value::Bool(false) => Ok(Self(None)),
            _ => Err(de::Error::custom("prompt is text, or false for none")),
        }
    }
}

fn names(names: impl IntoIterator<Item: Into<String>>) -> Option<Arc<[String]>> {
    Some(names.into_iter().map(Into::into).collect())
}

impl Agent {
    /// Describes an agent. `name` has up to 48 letters, digits, `_` and `-`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Its system prompt, to which the skills are added. It needs this, not blank, or
    /// [`no_prompt`](Self::no_prompt).
    pub fn prompt(self, prompt: impl Into<Arc<str>>) -> Self {
        Self { prompt: Some(Prompt(Some(prompt.into()))), ..self }
    }

    /// Switches the system prompt off.
    pub fn no_prompt(self) -> Self {
        Self { prompt: Some(Prompt(None)), ..self }
    }

    /// When to use it, for the agents that have it as a subagent.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// `PROVIDER/NAME`, as in `anthropic/NAME`, or the name of a
    /// [model of yours](crate::SessionsBuilder::model). A subagent without one has its caller's.
    pub fn model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Those of the host's tools that it may call, from the shell too. Default: all. Naming some of
    /// an MCP server's leaves out its others.
    pub fn tools(self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { tools: names(tools), ..self }
    }

    /// Adds a function that only this agent has as a tool, in place of any of the host's of that
    /// name. The shell can't call it, and it can call no other. [`tools`](Self::tools) and a
    /// member's apply to it too.
    pub fn native_tool(mut self, tool: NativeTool) -> Self {
        self.native_tools.get_or_insert_default().push(tool);
        self
    }

    /// The tools whose calls wait for [approval](crate::Session::approve), and which no
    /// plugin or shell can call.
    pub fn approve(self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { approve: names(tools), ..self }
    }

    /// The agents that it may call, each as a tool of that name.
    pub fn subagents(self, agents: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { subagents: names(agents), ..self }
    }

    /// Connections of the config that are MCP servers. Their tools are offered as
    /// `CONNECTION__TOOL`, unless the turn's member may not use the connection.
    pub fn mcp_servers(self, connections: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { mcp_servers: names(connections), ..self }
    }

    /// Where it works as a subagent.
    pub fn sandbox(self, sandbox: Workspace) -> Self {
        Self { sandbox: Some(sandbox), ..self }
    }

    /// How many turns it may take over one message: at least 1. Default: 100.
    pub fn max_turns(self, turns: u32) -> Self {
        Self { max_turns: Some(at_least_one(turns)), ..self }
    }

    /// Whether calls that only read may run side by side, as they do by default. Those that write
    /// keep the model's order either way.
    pub fn parallel(self, parallel: bool) -> Self {
        Self { parallel: Some(parallel), ..self }
    }

    /// How many tokens its model's context holds. Older turns are compacted at four fifths of
    /// that, or when the provider says that it is full. Default: the model's own if the provider
    /// tells it, 272,000 at OpenAI, and else 128,000.
    pub fn context_window(self, tokens: u32) -> Self {
        Self { context_window: Some(at_least_one(tokens)), ..self }
    }

    /// The most tokens of one answer. Default: the model's own limit.
    pub fn max_tokens(self, tokens: u32) -> Self {
        Self { max_tokens: Some(at_least_one(tokens)), ..self }
    }

    /// A further field for each request, such as `temperature` or `thinking`.
    pub fn option(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        Arc::make_mut(self.options.get_or_insert_default()).insert(name.into(), value.into());
        self
    }

    /// Fills in the settings that this agent lacks from `base`.
    pub(crate) fn over(self, base: Self) -> Self {
        macro_rules! merged {
            ($($key:ident),*) => { Self { name: self.name, $($key: self.$key.or(base.$key)),* } };
        }
        merged!(
            prompt,
            description,
            model,
            tools,
            approve,
            subagents,
            mcp_servers,
            sandbox,
            max_turns,
            parallel,
            context_window,
            max_tokens,
            options,
            native_tools
        )
    }

    /// Returns its context window, given the one that the model's provider has reported.
    pub(crate) fn window(&self, of_model: Option<u32>) -> u64 {
        self.context_window.map(u32::from).or(of_model).unwrap_or(128_000).into()
    }

    /// An agent has all of an MCP server's tools, unless its `tools` names some of them.
    pub(crate) fn has_mcp_tool(&self, connection: &str, name: &str) -> bool {
        let mut rules = self.tools.iter().flat_map(|tools| tools.iter());
        self.has_tool(name) || !rules.any(|rule| self.server_of(rule) == Some(connection))
    }

    /// Finds which of its MCP servers a name of the form `CONNECTION__TOOL` refers to.
    pub(crate) fn server_of(&self, rule: &str) -> Option<&str> {
        crate::mcp::server_of(self.mcp_servers.as_deref()?, rule)
    }

    pub(crate) fn subagent_names(&self) -> &[String] {
        self.subagents.as_deref().unwrap_or_default()
    }

    pub(crate) fn mcp_server_names(&self) -> &[String] {
        self.mcp_servers.as_deref().unwrap_or_default()
    }

    /// Describes the agent to a model that may call it as a subagent. The tool itself never runs:
    /// the session makes the call, so that no sandbox is locked meanwhile.
    pub(crate) fn as_tool(&self) -> NativeTool {
        let files = match self.sandbox.unwrap_or_default() {
            Workspace::Inherit => "It works on the same files as you.",
            Workspace::Fork => {
                "It works on a copy of your files, and its changes to them are dropped."
            }
            Workspace::Own => "It has none of your files, and you get none of its.",
        };
        let about = match &self.description {
            Some(description) => description.clone(),
            None => format!("Hand a task to the agent {}.", self.name),
        };
        let description = format!(
            "{about}\n\nThis is another agent. It sees nothing of this conversation, and you get its final answer. {files}"
        );
        let prompt = json!({ "type": "string", "description": "The whole task, with all that it needs to know." });
        let schema =
            json!({ "type": "object", "properties": { "prompt": prompt }, "required": ["prompt"] });
        NativeTool::new(&self.name, description, schema, |_| async {
            Err("only a session can call a subagent".into())
        })
    }

    pub(crate) fn needs_approval(&self, name: &str) -> bool {
        self.approve.as_ref().is_some_and(|rules| includes_tool(rules, name))
    }

    pub(crate) fn has_tool(&self, name: &str) -> bool {
        self.tools.as_ref().is_none_or(|rules| includes_tool(rules, name))
    }
}

pub(crate) fn at_least_one(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN)
}
