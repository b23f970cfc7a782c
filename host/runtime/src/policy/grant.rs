//! What a call may reach: what its tool requests, the operator allows, and its tenant and member may have.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use toolcell_sandbox::PathRules;

use super::{Access, Member, Permission, Rights, TenantRights};
use crate::{Remedy, Result, error::Hints, names::includes_tool};

/// So that a guest can't fill the log by asking in a loop.
const LOGGED_REFUSALS: u64 = 100;

/// The tool that a grant is for: what it requests, and what the operator allows its plugin.
pub(crate) struct Grantee {
    pub(crate) tool: String,
    pub(crate) plugin: String,
    /// The plugin's table in the config.
    pub(crate) table: String,
    pub(crate) read_only: bool,
    pub(crate) requests: Rights,
    pub(crate) allowed: Rights,
}

/// The rights of one call.
#[derive(Clone)]
pub(crate) struct Grant {
    grantee: Arc<Grantee>,
    tenant: Option<Arc<TenantRights>>,
    member: Option<Arc<Member>>,
    /// The tools of the agent that makes the call, if that agent does not have all of them.
    pub(crate) only: Option<Arc<[String]>>,
    /// How many refusals the outermost call has had.
    refusals: Arc<AtomicU64>,
    /// The grant of the call that this one is inside.
    caller: Option<Arc<Self>>,
    /// A replay can reach nothing real, so the operator has no say in it.
    pub(crate) is_replay: bool,
    hints: Hints,
}

/// Names the tenant or the member, if one of them lacks `permission`.
pub(crate) fn who_refuses(
    tenant: Option<&TenantRights>,
    member: Option<&Member>,
    permission: Permission<'_>,
) -> Option<String> {
    if let Some(tenant) = tenant.filter(|tenant| !permission.is_met_by(&tenant.rights)) {
        return Some(format!("the tenant `{}`", tenant.name));
    }
    let member = member.filter(|member| !permission.is_met_by(&member.rights))?;
    Some(format!("the member `{}`", member.name))
}

impl Grant {
    pub(crate) fn new(
        grantee: Arc<Grantee>,
        tenant: Option<Arc<TenantRights>>,
        member: Option<Arc<Member>>,
        hints: Hints,
    ) -> Self {
        Self {
            grantee,
            tenant,
            member,
            only: None,
            refusals: Arc::default(),
            caller: None,
            is_replay: false,
            hints,
        }
    }

    pub(crate) fn for_callee(&self, grantee: Arc<Grantee>) -> Self {
        Self { grantee, caller: Some(self.clone().into()), ..self.clone() }
    }

    pub(crate) fn paths(&self) -> Option<&Arc<PathRules>> {
        if self.is_replay { None } else { self.grantee.allowed.paths.as_ref() }
    }

    pub(crate) fn member(&self) -> Option<&str> {
        self.member.as_ref().map(|member| member.name.as_str())
    }

    /// The name of this tool or of the nearest of its callers, if one is read-only.
    fn read_only_tool(&self) -> Option<&str> {
        if self.grantee.read_only {
            return Some(&self.grantee.tool);
        }
        self.caller.as_ref()?.read_only_tool()
    }

    /// Checks something that the guest has tried to do, and logs a refusal.
    pub(crate) fn check(&self, need: Permission<'_>) -> Result<(), String> {
        self.check_quietly(need).inspect_err(|why| self.log(why))
    }

    /// As [`Self::check`], for a call of another tool. The writes of another program pass no check
    /// of ours, so a read-only caller may not call a tool that `writes_elsewhere`.
    pub(crate) fn check_call(&self, callee: &str, writes_elsewhere: bool) -> Result<(), String> {
        self.check(Permission::Call(callee))?;
        match self.read_only_tool() {
            Some(caller) if writes_elsewhere => {
                Err(format!("the tool `{caller}` is declared read-only, and `{callee}` may write"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn log(&self, refusal: &str) {
        if self.refusals.fetch_add(1, Relaxed) < LOGGED_REFUSALS {
            tracing::info!(target: "denied", "{refusal}");
        }
    }

    /// A refusal says whose it is, and what would lift it.
    pub(crate) fn check_quietly(&self, need: Permission<'_>) -> Result<(), String> {
        let tool = &*self.grantee;
        // What the operator has given a plugin by name is part of that plugin.
        if let (Permission::Call(callee), Some(only)) = (need, &self.only)
            && need.is_left_to_caller(&tool.allowed)
            && !includes_tool(only, callee)
        {
            return Err(format!("`{callee}` is not among this agent's `tools`"));
        }
        let writes = matches!(need, Permission::Files(Access::Write) | Permission::WriteStore(_));
        let refuser = who_refuses(self.tenant.as_deref(), self.member.as_deref(), need);
        let (requested, allowed) = (
            need.is_requested_by(&tool.requests),
            self.is_replay || need.is_allowed_by(&tool.allowed),
        );
        let read_only = self.read_only_tool().filter(|_| writes);
        if requested && allowed && refuser.is_none() && read_only.is_none() {
            let caller = self.caller.as_ref().filter(|_| need.is_left_to_caller(&tool.allowed));
            return caller.map_or(Ok(()), |caller| caller.check_quietly(need));
        }
        let (plugin, (operation, key, value)) = (&tool.plugin, need.describe());
        let line = if key == "files" {
            format!("{key} = \"{value}\"")
        } else {
            format!("{key} = [\"{value}\"]")
        };
        let why = match refuser {
            Some(who) => format!("{who} may not"),
            None if let Some(tool) = read_only => {
                format!("the tool `{tool}` is declared read-only")
            }
            None if !requested => format!("its tool `{}` does not request `{line}`", tool.tool),
            None if need.is_denied_by(&tool.allowed) => "its policy denies that".into(),
            None => {
                let stores = &tool.allowed.stores;
                let has = if key == "stores" && !stores.is_empty() {
                    format!("it may use {}; ", stores.join(", "))
                } else {
                    String::new()
                };
                let remedy = Remedy::Grant { plugin: plugin.clone(), key: key.into(), value };
                let flag = self.hints.command_for(&remedy).map(|flag| format!(", or {flag}"));
                format!(
                    "{has}the operator can allow it with `{line}` under [{}] in the config{}",
                    tool.table,
                    flag.unwrap_or_default()
                )
            }
        };
        Err(format!("the plugin `{plugin}` may not {operation}: {why}"))
    }
}
