//! The rights of one call.
//!
//! A call may do something only if its tool requests it, the operator allows it, and neither its
//! tenant nor its member lacks the right.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use toolcell_sandbox::PathRules;

use super::{Access, Member, Permission, Rights, TenantRights};
use crate::{Remedy, Result, error::Hints, names::includes_tool};

/// How many refusals of one call are logged, so that a guest can't fill the log.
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
    /// A replay can reach nothing real, so it needs nothing from the operator.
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

    /// As [`Self::check`], without logging. A refusal says who refuses, and what would lift it.
    pub(crate) fn check_quietly(&self, need: Permission<'_>) -> Result<(), String> {
        let tool = &*self.grantee;
        // A tool that the operator has granted by name counts as part of the plugin, so the agent's
        // list of tools does not apply to it.
        if let (Permission::Call(callee), Some(only)) = (need, &self.only)
            && need.is_left_to_caller(&tool.allowed)
            && !includes_tool(only, callee)
        {
            return Err(format!("`{callee}` is not among this agent's `tools`"));
        }
        if let Some(why) = self.why_not(need) {
            let (operation, ..) = need.describe();
            return Err(format!("the plugin `{}` may not {operation}: {why}", tool.plugin));
        }
        match &self.caller {
            Some(caller) if need.is_left_to_caller(&tool.allowed) => caller.check_quietly(need),
            _ => Ok(()),
        }
    }

    /// Returns the first reason for which this call may not do what `need` says.
    fn why_not(&self, need: Permission<'_>) -> Option<String> {
        let tool = &*self.grantee;
        if let Some(who) = who_refuses(self.tenant.as_deref(), self.member.as_deref(), need) {
            return Some(format!("{who} may not"));
        }
        if matches!(need, Permission::Files(Access::Write) | Permission::WriteStore(_))
            && let Some(read_only) = self.read_only_tool()
        {
            return Some(format!("the tool `{read_only}` is declared read-only"));
        }
        if !need.is_requested_by(&tool.requests) {
            let (_, key, value) = need.describe();
            let line = config_line(key, &value);
            return Some(format!("its tool `{}` does not request `{line}`", tool.tool));
        }
        if self.is_replay || need.is_allowed_by(&tool.allowed) {
            return None;
        }
        if need.is_denied_by(&tool.allowed) {
            return Some("its policy denies that".into());
        }
        Some(self.how_to_allow(need))
    }

    fn how_to_allow(&self, need: Permission<'_>) -> String {
        let Grantee { plugin, table, allowed, .. } = &*self.grantee;
        let (_, key, value) = need.describe();
        let mut text = String::new();
        if key == "stores" && !allowed.stores.is_empty() {
            text += &format!("it may use {}; ", allowed.stores.join(", "));
        }
        let line = config_line(key, &value);
        text += &format!("the operator can allow it with `{line}` under [{table}] in the config");
        let remedy = Remedy::Grant { plugin: plugin.clone(), key: key.into(), value };
        if let Some(flag) = self.hints.command_for(&remedy) {
            text += &format!(", or {flag}");
        }
        text
    }
}

fn config_line(key: &str, value: &str) -> String {
    if key == "files" { format!("{key} = \"{value}\"") } else { format!("{key} = [\"{value}\"]") }
}
