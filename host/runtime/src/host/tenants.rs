//! Finding tenants, by name or by one of their tokens.

use std::time::SystemTime;

use futures_util::future::BoxFuture;
use sha2::{Digest, Sha256};
use toolcell_sandbox as sandbox;

use crate::{
    Result,
    call::{Principal, require_operator},
    host::{Host, Tenant},
};

/// The tenants of a host. It comes from [`Host::tenants`], and refuses a narrowed handle.
///
/// Tenants live in the state, so every process that shares the state follows a change at once.
///
/// ```
/// # use toolcell::{Access, Grants};
/// # async fn example(host: toolcell::Host) -> toolcell::Result<()> {
/// let acme = host.tenants().get("acme")?;
/// acme.create(Grants { files: Some(Access::Read), ..Grants::default() }).await?;
/// let (_, secret) = acme.create_token(None, None, None).await?;
///
/// let (token, as_acme) = host.tenants().authenticate(&secret).await?.expect("it was just made");
/// assert!(!token.is_expired() && as_acme.sandbox().file("a", "").create().await.is_err());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Tenants {
    host: Host,
}

/// What is known of a tenant's bearer token. Its secret is never stored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Token {
    /// Names it, for [revoking](Tenant::revoke_token) it.
    pub id: String,
    /// The name of its tenant.
    pub tenant: String,
    /// The user that its bearer acts for. Without one, that is the user of the member's name.
    pub user: Option<String>,
    /// The member of the config whose rights its bearer should get.
    pub member: Option<String>,
    /// In milliseconds since 1970.
    pub created_at: u64,
    /// In milliseconds since 1970, or `None` if it never expires.
    pub expires_at: Option<u64>,
}

impl Token {
    /// Whether its time is up.
    pub fn is_expired(&self) -> bool {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        self.expires_at.is_some_and(|end| u128::from(end) <= now)
    }

    pub(super) fn from_stored(stored: sandbox::Token) -> Self {
        let sandbox::Token { id, tenant, user, member, created_at, expires_at } = stored;
        Self { id, tenant, user, member, created_at, expires_at }
    }
}

impl Tenants {
    /// What the secret of every token starts with.
    pub const TOKEN_PREFIX: &str = "tc_";

    pub(super) fn new(host: Host) -> Self {
        Self { host }
    }

    /// The SHA-256 of a token's secret, in hex. This is all that is stored of the secret.
    pub fn token_digest(secret: &str) -> String {
        hex::encode(Sha256::digest(secret.trim()))
    }

    /// The tenant of that name, which need not exist yet.
    ///
    /// # Errors
    /// [`Invalid`](crate::ErrorKind::Invalid) for a malformed name.
    pub fn get(&self, name: &str) -> Result<Tenant> {
        self.authorize()?;
        Ok(Tenant::new(self.host.tenant(name)?))
    }

    /// The names of up to `limit` tenants, in order and starting after `after`.
    pub fn list<'a>(&'a self, after: &'a str, limit: u32) -> BoxFuture<'a, Result<Vec<String>>> {
        Box::pin(async move {
            self.authorize()?;
            Ok(self.host.services.state.tenants(after, limit).await?)
        })
    }

    /// Finds the token that has this secret, and returns it with an [admitted](Host::admit) handle
    /// for its tenant. The caller must still refuse a token that [has expired](Token::is_expired),
    /// and narrow the handle to the token's user and member.
    ///
    /// # Errors
    /// [`Denied`](crate::ErrorKind::Denied) if its tenant is being removed.
    pub fn authenticate<'a>(
        &'a self,
        secret: &'a str,
    ) -> BoxFuture<'a, Result<Option<(Token, Host)>>> {
        Box::pin(async move {
            self.authorize()?;
            let services = &self.host.services;
            let found = services.state.find_token(&Self::token_digest(secret)).await?;
            let Some((token, account)) = found else { return Ok(None) };
            let tenant = sandbox::Tenant::new(&token.tenant)?;
            let policy = services.tenant_policy(&tenant, account)?;
            let host = self.host.acting_as(Principal::operator(tenant).admitted(Some(policy)));
            Ok(Some((Token::from_stored(token), host)))
        })
    }

    fn authorize(&self) -> Result<()> {
        require_operator(&self.host.principal, "manage tenants")
    }
}
