//! What a call may reach: what its tool requests, the operator allows, and its tenant and member may have.

mod member;
mod members;
mod names;
mod need;
mod rights;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use toolcell_sandbox::PathRules;

pub use self::{
    member::Member,
    members::Members,
    names::{RuleNames, includes_tool, names_tool},
    rights::Access,
};
pub(crate) use self::{
    need::Need,
    rights::{Rights, includes},
};
use crate::{Error, Tool, lent::denied, native::External, tenant::Tenancy};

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

    /// As [`Self::check`]. Another program's writes pass no check of ours, so for a read-only
    /// caller the call itself is refused.
    pub(crate) fn check_call(&self, callee: &Tool) -> Result<(), String> {
        self.check(Need::Call(callee.name()))?;
        match (callee.external(), self.read_only_tool()) {
            (Some(External::Writes), Some(caller)) => Err(format!(
                "the tool `{}` is declared read-only, and `{}` may write",
                caller.name(),
                callee.name()
            )),
            _ => Ok(()),
        }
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
            && !includes_tool(only, callee)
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
