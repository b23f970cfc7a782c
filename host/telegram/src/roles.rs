//! What a member may do, and which model answers them.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;
use toolcell::{
    Access, Host, Member, Result,
    layers::{HostPattern, Members, RuleNames, suggestion},
};

use crate::config::unusable;

const MEMBER: &str = "member";
const ADMIN: &str = "admin";
/// The role of a turn that acts for no member, and the name that it goes by in refusals.
pub(crate) const NOBODY: &str = "nobody";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Role {
    model: Option<String>,
    edit_chats: Option<bool>,
    approve: Option<bool>,
    files: Option<Access>,
    tools: Option<Vec<String>>,
    stores: Option<Vec<String>>,
    hosts: Option<Vec<HostPattern>>,
    connections: Option<Vec<String>>,
}

impl Role {
    fn over(self, base: Self) -> Self {
        Self {
            model: self.model.or(base.model),
            edit_chats: self.edit_chats.or(base.edit_chats),
            approve: self.approve.or(base.approve),
            files: self.files.or(base.files),
            tools: self.tools.or(base.tools),
            stores: self.stores.or(base.stores),
            hosts: self.hosts.or(base.hosts),
            connections: self.connections.or(base.connections),
        }
    }
}

pub(crate) struct Roles {
    by_name: BTreeMap<String, Role>,
    members: Members,
}

/// Someone's rights at one moment.
pub(crate) struct Standing {
    pub(crate) member: Arc<Member>,
    pub(crate) model: Option<String>,
    pub(crate) may_edit_chats: bool,
    may_approve: bool,
}

impl Standing {
    /// Why they may not decide on a call of this tool, if they may not.
    pub(crate) fn why_not_decide(&self, tool: &str) -> Option<&'static str> {
        if !self.may_approve {
            Some("None of your roles may decide on calls.")
        } else if !self.member.may_use_files(Access::Write) {
            Some("Only a member who may change files decides on calls.")
        } else if !self.member.may_call(tool) {
            Some("You may not use this tool, and so may not decide on its calls.")
        } else {
            None
        }
    }
}

impl Roles {
    pub(crate) fn new(host: &Host, mut configured: BTreeMap<String, Role>) -> Result<Self> {
        let all = || Some(vec!["*".to_owned()]);
        let usual = Role {
            approve: Some(true),
            files: Some(Access::Write),
            tools: all(),
            stores: all(),
            hosts: Some(Vec::from_iter("*".parse())),
            ..Role::default()
        };
        let mut take = |name| configured.remove(name).unwrap_or_default();
        let (member, admin, nobody) = (take(MEMBER), take(ADMIN), take(NOBODY));
        let admin =
            admin.over(Role { edit_chats: Some(true), connections: all(), ..usual.clone() });
        let member = member.over(usual);
        // A model is chosen by the first role that names one, so it is not handed down.
        let base = Role { model: None, ..member.clone() };
        let others = configured.into_iter().map(|(name, role)| (name, role.over(base.clone())));
        let built_in = [(MEMBER, member), (ADMIN, admin), (NOBODY, nobody)]
            .map(|(name, role)| (name.into(), role));
        Ok(Self { by_name: others.chain(built_in).collect(), members: Members::of(host)? })
    }

    pub(crate) fn check(&self, role: &str) -> Result<()> {
        let nearest = || suggestion(role, self.by_name.keys().map(String::as_str));
        let missing = || {
            unusable(format_args!(
                "there is no role `{role:.100}`; add [telegram.roles.{role:.100}]{}",
                nearest()
            ))
        };
        self.by_name.get(role).map(drop).ok_or_else(missing)
    }

    /// Refuses a role or a member that names a tool, a store or a connection that does not exist.
    pub(crate) fn check_names(&self, names: &RuleNames) -> Result<()> {
        // Other roles take from `member`, so its mistakes are reported under its own name.
        for (name, role) in self.by_name.get_key_value(MEMBER).into_iter().chain(&self.by_name) {
            let rights = Member::new(name)
                .tools(role.tools.iter().flatten())
                .stores(role.stores.iter().flatten())
                .connections(role.connections.iter().flatten());
            names
                .check_member(&rights)
                .map_err(|why| unusable(format_args!("the role `{name}`: {why}")))?;
        }
        self.members.check(names)
    }

    pub(crate) fn models(&self) -> impl Iterator<Item = &str> {
        self.by_name.values().filter_map(|role| role.model.as_deref())
    }

    /// Whether the config has `[members.NAME]`.
    pub(crate) fn knows(&self, name: &str) -> bool {
        self.members.get(name).is_ok()
    }

    /// A role that has left the config gives nothing.
    pub(crate) fn standing(&self, name: &str, roles: &[String]) -> Standing {
        let names = roles.iter().map(String::as_str).chain(roles.is_empty().then_some(MEMBER));
        let roles = Vec::from_iter(names.filter_map(|role| self.by_name.get(role)));
        let union = |list: fn(&Role) -> &Option<Vec<String>>| {
            Vec::from_iter(roles.iter().flat_map(|role| list(role)).flatten().cloned())
        };
        let of_roles = |_| {
            let member = Member::new(name)
                .files(roles.iter().filter_map(|role| role.files).max().unwrap_or_default());
            let member = member.hosts(
                roles.iter().flat_map(|role| &role.hosts).flatten().map(ToString::to_string),
            );
            member
                .tools(union(|role| &role.tools))
                .stores(union(|role| &role.stores))
                .connections(union(|role| &role.connections))
                .into()
        };
        Standing {
            member: self.members.get(name).unwrap_or_else(of_roles),
            model: roles
                .iter()
                .copied()
                .chain(self.by_name.get(MEMBER))
                .find_map(|role| role.model.clone()),
            may_edit_chats: roles.iter().any(|role| role.edit_chats == Some(true)),
            may_approve: roles.iter().any(|role| role.approve == Some(true)),
        }
    }

    pub(crate) fn nobody(&self) -> Standing {
        self.standing(NOBODY, &[NOBODY.into()])
    }
}
