//! What a call may reach: what its tool requests, the operator allows, and its tenant and member may have.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use toolcell_sandbox::PathRules;

use crate::{
    Error, Tool,
    lent::denied,
    net::{Connection, Destination, HostPattern, Reach, reach},
    tenant::Tenancy,
};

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

/// As the config writes it.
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

/// One party's say. In a list, `*` stands for everything.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Rights {
    pub(crate) files: Access,
    pub(crate) stores: Vec<String>,
    pub(crate) hosts: Vec<HostPattern>,
    pub(crate) connections: Vec<String>,
    pub(crate) tools: Vec<String>,
    pub(crate) commands: Vec<String>,
    /// These two narrow the others, and are only ever the operator's.
    #[serde(skip)]
    pub(crate) denied_hosts: Vec<HostPattern>,
    #[serde(skip)]
    pub(crate) paths: Option<Arc<PathRules>>,
}

impl Rights {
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

pub(crate) fn includes(list: &[String], name: &str) -> bool {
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
#[derive(Clone, Debug, Deserialize, Serialize)]
#[must_use]
pub struct Member {
    name: String,
    #[serde(flatten)]
    rights: Rights,
}

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.rights.files) == (&other.name, other.rights.files)
            && self.rights.lists().eq(other.rights.lists())
    }
}

impl Member {
    /// `name` appears in refusals.
    pub fn new(name: impl Into<String>) -> Self {
        // A command has no more rights than the call that runs it.
        Self { name: name.into(), rights: Rights { commands: names(["*"]), ..Rights::default() } }
    }

    /// Their name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether their [`tools`](Self::tools) include this one.
    pub fn may_call(&self, tool: &str) -> bool {
        includes(&self.rights.tools, tool)
    }

    /// Whether their [`files`](Self::files) allow this much.
    pub fn may_use_files(&self, access: Access) -> bool {
        self.rights.files >= access
    }

    /// Whether their [`stores`](Self::stores) include this one.
    pub fn may_use_store(&self, store: &str) -> bool {
        includes(&self.rights.stores, store)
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
    /// allows nothing, and is logged.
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

/// Something that a guest wants to do.
#[derive(Clone, Copy)]
pub(crate) enum Need<'a> {
    Files(Access),
    ReadStore(&'a str),
    WriteStore(&'a str),
    Connect(Destination<'a>),
    Connection(&'a Connection),
    Call(&'a str),
    Run(&'a str),
}

impl Need<'_> {
    fn is_met_by(self, rights: &Rights) -> bool {
        match self {
            Self::Files(access) => rights.files >= access,
            Self::ReadStore(store) | Self::WriteStore(store) => includes(&rights.stores, store),
            Self::Connect(to) => rights.hosts.iter().any(|pattern| pattern.covers(to)),
            Self::Connection(connection) => includes(&rights.connections, &connection.name),
            Self::Call(tool) => includes(&rights.tools, tool),
            Self::Run(command) => includes(&rights.commands, command),
        }
    }

    /// A tool that asks for a host has asked for the connections to it.
    fn is_requested_by(self, rights: &Rights) -> bool {
        self.is_met_by(rights)
            || matches!(self, Self::Connection(connection) if connection.is_covered_by(&rights.hosts))
    }

    fn is_denied_by(self, rights: &Rights) -> bool {
        matches!(self, Self::Connect(to) if rights.denied_hosts.iter().any(|pattern| pattern.covers(to)))
    }

    /// Only the operator says which private addresses may be reached.
    fn is_allowed_by(self, rights: &Rights) -> bool {
        match self {
            Self::Connect(to) => {
                rights.hosts.iter().any(|pattern| pattern.admits(to)) && !self.is_denied_by(rights)
            }
            _ => self.is_met_by(rights),
        }
    }

    /// Whether `rights` meet this by a `*` that stands for what the caller may.
    fn is_left_to_caller(self, rights: &Rights) -> bool {
        match self {
            Self::Call(tool) => !rights.tools.iter().any(|listed| listed == tool),
            Self::Run(command) => !rights.commands.iter().any(|listed| listed == command),
            _ => false,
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
            Self::Connect(to @ Destination { name: Some(_), ip: Some(ip), .. })
                if reach(ip) != Reach::Public =>
            {
                let address = Destination { name: None, ..to };
                (
                    format!("connect to {to}, whose address {ip} is not public"),
                    "hosts",
                    address.to_string(),
                )
            }
            Self::Connect(to) => (format!("connect to {to}"), "hosts", to.to_string()),
            Self::Connection(Connection { name, .. }) => {
                (format!("use the connection `{name}`"), "connections", name.clone())
            }
            Self::Call(tool) => (format!("call `{tool}`"), "tools", tool.into()),
            Self::Run(command) => (format!("run `{command}`"), "commands", command.into()),
        }
    }
}

/// So that a guest can't fill the log by asking in a loop.
const LOGGED_REFUSALS: u64 = 100;

/// The rights of one call.
#[derive(Clone)]
pub(crate) struct Grant {
    pub(crate) tool: Tool,
    member: Option<Arc<Member>>,
    pub(crate) tenancy: Option<Arc<Tenancy>>,
    /// The tools of the agent that makes it, if that has not all.
    pub(crate) only: Option<Arc<[String]>>,
    /// How many the top call has had.
    refusals: Arc<AtomicU64>,
    /// That of the call that this one is inside.
    caller: Option<Arc<Self>>,
    /// A replay can reach nothing real, so the operator has no say in it.
    pub(crate) is_replay: bool,
}

impl Grant {
    pub(crate) fn new(
        tool: Tool,
        tenancy: Option<Arc<Tenancy>>,
        member: Option<Arc<Member>>,
    ) -> Result<Self, Error> {
        let grant = Self::unchecked(tool, tenancy, member);
        match grant.who_refuses(Need::Call(grant.tool.name())) {
            Some(who) => Err(denied(format!("{who} may not call `{}`", grant.tool.name()))),
            None => Ok(grant),
        }
    }

    pub(crate) fn unchecked(
        tool: Tool,
        tenancy: Option<Arc<Tenancy>>,
        member: Option<Arc<Member>>,
    ) -> Self {
        Self {
            tool,
            member,
            tenancy,
            only: None,
            refusals: Arc::default(),
            caller: None,
            is_replay: false,
        }
    }

    /// The tenant or the member, if one of them may not.
    fn who_refuses(&self, need: Need<'_>) -> Option<String> {
        let tenant = self.tenancy.as_ref().filter(|tenancy| !need.is_met_by(&tenancy.rights));
        let member = self.member.as_ref().filter(|member| !need.is_met_by(&member.rights));
        (tenant.map(|tenancy| format!("the tenant `{}`", tenancy.name)))
            .or_else(|| Some(format!("the member `{}`", member?.name)))
    }

    pub(crate) fn for_callee(&self, tool: Tool) -> Self {
        Self {
            tool,
            member: self.member.clone(),
            tenancy: self.tenancy.clone(),
            only: self.only.clone(),
            refusals: Arc::clone(&self.refusals),
            caller: Some(self.clone().into()),
            is_replay: self.is_replay,
        }
    }

    pub(crate) fn paths(&self) -> Option<&Arc<PathRules>> {
        self.tool.0.plugin.allowed.paths.as_ref().filter(|_| !self.is_replay)
    }

    pub(crate) fn member(&self) -> Option<&str> {
        self.member.as_ref().map(|member| member.name.as_str())
    }

    /// This tool or the nearest of its callers, if one is read-only.
    fn read_only_tool(&self) -> Option<&Tool> {
        let own = Some(&self.tool).filter(|tool| tool.is_read_only());
        own.or_else(|| self.caller.as_ref()?.read_only_tool())
    }

    /// For something that the guest has tried to do.
    pub(crate) fn check(&self, need: Need<'_>) -> Result<(), String> {
        self.judge(need).inspect_err(|why| self.log(why))
    }

    pub(crate) fn log(&self, refusal: &str) {
        if self.refusals.fetch_add(1, Relaxed) < LOGGED_REFUSALS {
            tracing::info!(target: "denied", "{refusal}");
        }
    }

    /// A refusal says whose it is, and what would lift it.
    pub(crate) fn judge(&self, need: Need<'_>) -> Result<(), String> {
        let tool = &self.tool.0;
        // What the operator has given a plugin by name is part of that plugin.
        if let (Need::Call(callee), Some(only)) = (need, &self.only)
            && need.is_left_to_caller(&tool.plugin.allowed)
            && !includes(only, callee)
        {
            return Err(format!("`{callee}` is not among this agent's `tools`"));
        }
        let writes = matches!(need, Need::Files(Access::Write) | Need::WriteStore(_));
        let refuser = self.who_refuses(need);
        let (requested, allowed) = (
            need.is_requested_by(&tool.requests),
            self.is_replay || need.is_allowed_by(&tool.plugin.allowed),
        );
        let read_only = self.read_only_tool().filter(|_| writes);
        if requested && allowed && refuser.is_none() && read_only.is_none() {
            let caller =
                self.caller.as_ref().filter(|_| need.is_left_to_caller(&tool.plugin.allowed));
            return caller.map_or(Ok(()), |caller| caller.judge(need));
        }
        let (plugin, (operation, key, value)) = (&tool.plugin.name, need.describe());
        let line = if key == "files" {
            format!("{key} = \"{value}\"")
        } else {
            format!("{key} = [\"{value}\"]")
        };
        let why = match refuser {
            Some(who) => format!("{who} may not"),
            None if let Some(tool) = read_only => {
                format!("the tool `{}` is declared read-only", tool.name())
            }
            None if !requested => format!("its tool `{}` does not request `{line}`", tool.name),
            None if need.is_denied_by(&tool.plugin.allowed) => "its policy denies that".into(),
            None => {
                let stores = &tool.plugin.allowed.stores;
                let has = if key == "stores" && !stores.is_empty() {
                    format!("it may use {}; ", stores.join(", "))
                } else {
                    String::new()
                };
                format!(
                    "{has}the operator can allow it with `{line}` under [{}] in the config, or --grant {plugin}.{key}={value}",
                    tool.plugin.table()
                )
            }
        };
        Err(format!("the plugin `{plugin}` may not {operation}: {why}"))
    }
}
