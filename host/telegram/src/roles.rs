//! What a member may do, and which model answers them.

use std::{collections::BTreeMap, sync::Arc};

use toolcell::{Access, Grants, Host, KnownNames, Member, Result, names::suggestion};

use crate::config::{Role, config_error};

const MEMBER: &str = "member";
const ADMIN: &str = "admin";
/// The role of a turn that acts for no member, and the name that it goes by in refusals.
pub(crate) const NOBODY: &str = "nobody";

pub(crate) struct Roles {
    by_name: BTreeMap<String, Role>,
    /// Its config has the `[members]`.
    host: Host,
}

/// The rights and the model that all of someone's roles add up to, at one moment.
pub(crate) struct EffectiveRole {
    pub(crate) member: Arc<Member>,
    pub(crate) model: Option<String>,
    pub(crate) may_edit_chats: bool,
    may_approve: bool,
}

impl EffectiveRole {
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
    pub(crate) fn new(host: &Host, mut configured: BTreeMap<String, Role>) -> Self {
        let all = || Some(vec!["*".to_owned()]);
        let defaults = Role {
            approve: Some(true),
            files: Some(Access::Write),
            tools: all(),
            stores: all(),
            hosts: Some("*".parse().into_iter().collect()),
            ..Role::default()
        };
        let mut take = |name| configured.remove(name).unwrap_or_default();
        let member = take(MEMBER);
        let admin = take(ADMIN);
        let nobody = take(NOBODY);
        let admin = admin.with_defaults(Role {
            edit_chats: Some(true),
            connections: all(),
            ..defaults.clone()
        });
        let member = member.with_defaults(defaults);
        // The first of a member's roles that names a model chooses it, so no role inherits one.
        let base = Role { model: None, ..member.clone() };
        let others =
            configured.into_iter().map(|(name, role)| (name, role.with_defaults(base.clone())));
        let built_in = [(MEMBER, member), (ADMIN, admin), (NOBODY, nobody)]
            .map(|(name, role)| (name.into(), role));
        Self { by_name: others.chain(built_in).collect(), host: host.clone() }
    }

    pub(crate) fn check(&self, role: &str) -> Result<()> {
        if self.by_name.contains_key(role) {
            return Ok(());
        }
        let nearest = suggestion(role, self.by_name.keys().map(String::as_str));
        Err(config_error(format_args!(
            "there is no role `{role:.100}`; add [telegram.roles.{role:.100}]{nearest}"
        )))
    }

    /// Refuses a role or a member that names a tool, a store or a connection that does not exist.
    pub(crate) fn check_names(&self, names: &KnownNames) -> Result<()> {
        // Other roles inherit from `member`. It goes first, so that its mistakes get its own name.
        for (name, role) in self.by_name.get_key_value(MEMBER).into_iter().chain(&self.by_name) {
            let rights = Member::new(name)
                .tools(role.tools.iter().flatten())
                .stores(role.stores.iter().flatten())
                .connections(role.connections.iter().flatten());
            names
                .check_member(&rights)
                .map_err(|why| config_error(format_args!("the role `{name}`: {why}")))?;
        }
        names.check_members()
    }

    pub(crate) fn models(&self) -> impl Iterator<Item = &str> {
        self.by_name.values().filter_map(|role| role.model.as_deref())
    }

    /// Whether the config has `[members.NAME]`.
    pub(crate) fn is_configured_member(&self, name: &str) -> bool {
        self.host.configuration().member(name).is_ok()
    }

    /// Adds up the roles of the member `name`. A role that has left the config gives nothing, and
    /// `[members.NAME]` in the config replaces the roles' rights.
    pub(crate) fn effective(&self, name: &str, role_names: &[String]) -> EffectiveRole {
        let default = self.by_name.get(MEMBER);
        let roles: Vec<&Role> = if role_names.is_empty() {
            default.into_iter().collect()
        } else {
            role_names.iter().filter_map(|role| self.by_name.get(role)).collect()
        };
        EffectiveRole {
            member: self
                .host
                .configuration()
                .member(name)
                .unwrap_or_else(|_| combine(name, &roles).into()),
            model: roles.iter().copied().chain(default).find_map(|role| role.model.clone()),
            may_edit_chats: roles.iter().any(|role| role.edit_chats == Some(true)),
            may_approve: roles.iter().any(|role| role.approve == Some(true)),
        }
    }

    pub(crate) fn nobody(&self) -> EffectiveRole {
        self.effective(NOBODY, &[NOBODY.into()])
    }
}

/// A member who has every right that one of the roles gives.
fn combine(name: &str, roles: &[&Role]) -> Member {
    let union = |list: fn(&Role) -> &Option<Vec<String>>| {
        Some(roles.iter().flat_map(|role| list(role)).flatten().cloned().collect())
    };
    Member::new(name).grants(Grants {
        files: Some(roles.iter().filter_map(|role| role.files).max().unwrap_or_default()),
        hosts: Some(roles.iter().flat_map(|role| &role.hosts).flatten().cloned().collect()),
        tools: union(|role| &role.tools),
        stores: union(|role| &role.stores),
        connections: union(|role| &role.connections),
    })
}
