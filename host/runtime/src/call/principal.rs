//! Who is asking.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use toolcell_sandbox::{Tenant, Usage};

use super::ownership::check_user_name;
use crate::{
    Error, Result,
    call::{Services, TenantPolicy},
    net::{Connection, Egress},
    plugin::Tool,
    policy::{Access, Grant, Grantee, Member, Permission, TenantRights, who_refuses},
};

/// For this long after it is read, a tenant's policy counts as current. That spares a request from
/// reading it at each step, and is too short for the tenant to be removed meanwhile.
const POLICY_LIFE: Duration = Duration::from_micros(500);

/// Whom a handle acts for.
#[derive(Clone, Default)]
pub(crate) struct Principal {
    pub(crate) tenant: Tenant,
    /// The role, whose rights narrow the tenant's.
    pub(crate) member: Option<Arc<Member>>,
    /// The person, who owns what the handle makes.
    pub(crate) user: Option<Arc<str>>,
    /// Whether rights bind all that the handle does. If not, the handle is the operator's, and
    /// they bind only its calls.
    pub(crate) is_restricted: bool,
    /// The tenant's policy and the time of reading it, if the handle was made with one.
    admitted: Option<(Arc<TenantPolicy>, Instant)>,
}

impl Principal {
    pub(crate) fn operator(tenant: Tenant) -> Self {
        Self { tenant, ..Self::default() }
    }

    /// Restricts it. `policy` is its tenant's, and has just been read.
    pub(crate) fn admitted(&self, policy: Option<Arc<TenantPolicy>>) -> Self {
        let admitted = policy.map(|policy| (policy, Instant::now()));
        Self { is_restricted: true, admitted, ..self.clone() }
    }

    /// A member with no user is the user of that name.
    pub(crate) fn as_member(&self, member: Arc<Member>) -> Result<Self> {
        let narrowed =
            if self.user.is_some() { self.clone() } else { self.as_user(member.name())? };
        narrowed.for_call(Some(member))
    }

    pub(crate) fn as_user(&self, user: &str) -> Result<Self> {
        check_user_name(user)?;
        if let Some(own) = self.user.as_deref().filter(|own| *own != user) {
            return Err(Error::denied(format!("the user `{own}` may not act as `{user}`")));
        }
        Ok(Self { is_restricted: true, user: Some(user.into()), ..self.clone() })
    }

    /// Adds the member that a single call names. A call can't swap the handle's member for another.
    pub(crate) fn for_call(&self, member: Option<Arc<Member>>) -> Result<Self> {
        match (&self.member, member) {
            (Some(own), Some(other)) if *own != other => Err(Error::denied(format!(
                "the member `{}` may not act as `{}`",
                own.name(),
                other.name()
            ))),
            (None, member) => Ok(Self { member, ..self.clone() }),
            (Some(_), _) => Ok(self.clone()),
        }
    }

    /// Of two principals, the one that the other could be narrowed to.
    pub(crate) fn narrower<'a>(&'a self, other: &'a Self) -> Option<&'a Self> {
        if other.includes(self) { Some(self) } else { self.includes(other).then_some(other) }
    }

    fn includes(&self, other: &Self) -> bool {
        self.tenant == other.tenant
            && (!self.is_restricted || other.is_restricted)
            && (self.member.is_none() || self.member == other.member)
            && (self.user.is_none() || self.user == other.user)
    }

    fn fresh_policy(&self) -> Option<Arc<TenantPolicy>> {
        let (policy, read_at) = self.admitted.as_ref()?;
        (read_at.elapsed() <= POLICY_LIFE).then(|| Arc::clone(policy))
    }
}

/// A principal with its tenant's policy, as that is at the start of one operation.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) tenant: Tenant,
    pub(crate) member: Option<Arc<Member>>,
    /// `None` for the tenant `local`, for a tenant that has nothing yet, and where the operator acts.
    pub(crate) policy: Option<Arc<TenantPolicy>>,
    /// What ownership allows of the sandbox, and of the stores, that the operation is for.
    pub(crate) file_share: Access,
    pub(crate) store_share: Access,
}

impl Caller {
    /// Reads the tenant's policy. A tenant that is being removed is refused.
    pub(crate) async fn fetch(services: &Services, principal: &Principal) -> Result<Self> {
        if let Some(policy) = principal.fresh_policy() {
            return Ok(Self::new(principal, Some(policy)));
        }
        let policy = match services.state.fetch_account(&principal.tenant).await? {
            Some(account) => Some(services.tenant_policy(&principal.tenant, account)?),
            None => None,
        };
        Ok(Self::new(principal, policy))
    }

    /// As [`Self::fetch`], for code that can't wait. In a cluster this blocks, unless the tenant's
    /// account has been read a moment ago.
    pub(crate) fn identify(services: &Services, principal: &Principal) -> Result<Self> {
        let mut policy = principal.fresh_policy();
        if policy.is_none()
            && !principal.tenant.is_local()
            && let Some(account) = services.state.recent_account(&principal.tenant)?
        {
            policy = Some(services.tenant_policy(&principal.tenant, account)?);
        }
        Ok(Self::new(principal, policy))
    }

    pub(crate) fn new(principal: &Principal, policy: Option<Arc<TenantPolicy>>) -> Self {
        Self {
            tenant: principal.tenant.clone(),
            member: principal.member.clone(),
            policy,
            file_share: Access::Write,
            store_share: Access::Write,
        }
    }

    pub(crate) fn tenant_rights(&self) -> Option<&Arc<TenantRights>> {
        self.policy.as_ref().map(|policy| &policy.rights)
    }

    /// The tenant's own connections.
    pub(crate) fn connections(&self) -> &[Connection] {
        self.policy.as_ref().map_or(&[], |policy| &policy.connections)
    }

    /// Names the tenant or the member, if one of them lacks `permission`.
    pub(crate) fn who_refuses(&self, permission: Permission<'_>) -> Option<String> {
        who_refuses(self.tenant_rights().map(Arc::as_ref), self.member.as_deref(), permission)
    }

    /// Refuses what the user's shares of the sandbox and its project leave out.
    pub(crate) fn check_share(&self, permission: Permission<'_>) -> Result<(), String> {
        let why = match permission {
            Permission::Files(Access::Write) | Permission::WriteStore(_)
                if self.file_share < Access::Write =>
            {
                "the sandbox is shared for reading only"
            }
            Permission::ReadStore(_) | Permission::WriteStore(_)
                if self.store_share == Access::None =>
            {
                "the sandbox's project is not shared, so its stores can't be used"
            }
            Permission::WriteStore(_) if self.store_share < Access::Write => {
                "the sandbox's project is shared for reading only"
            }
            _ => return Ok(()),
        };
        Err(why.into())
    }

    pub(crate) fn may_call(&self, tool: &Tool) -> bool {
        self.who_refuses(Permission::Call(tool.name())).is_none()
    }

    pub(crate) fn grant(&self, grantee: Arc<Grantee>, services: &Services) -> Grant {
        Grant::new(grantee, self.tenant_rights().cloned(), self.member.clone(), services.hints)
    }

    pub(crate) fn egress(&self, grant: Grant, services: &Services) -> Egress {
        Egress::new(
            Arc::clone(&services.network),
            services.runner.engine.shared_limits(),
            grant,
            self.tenant.clone(),
            self.policy.as_ref().map(|policy| Arc::clone(&policy.connections)),
        )
    }

    /// Adds to the tenant's usage.
    pub(crate) fn count(&self, services: &Services, usage: Usage) {
        if let Some(policy) = &self.policy
            && usage != Usage::default()
        {
            services.state.count(policy.account.id, usage);
        }
    }
}

pub(crate) fn bytes_in(bytes: usize) -> Usage {
    Usage { bytes_in: bytes as u64, ..Usage::default() }
}

pub(crate) fn bytes_out(bytes: usize) -> Usage {
    Usage { bytes_out: bytes as u64, ..Usage::default() }
}
