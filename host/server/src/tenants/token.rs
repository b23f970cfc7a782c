//! The tokens that are made for a tenant. Only their digests are kept.

use std::time::{Duration, SystemTime};

use serde::Serialize;
use sha2::{Digest, Sha256};
use toolcell::{
    Error, ErrorKind, Result,
    layers::{self, HostExt, Members, TenantExt},
};
use utoipa::ToSchema;

use super::Tenant;

pub(crate) const PREFIX: &str = "tc_";

/// Past this, a time can't be written down.
const LONGEST: Duration = Duration::from_hours(100 * 365 * 24);

#[derive(Serialize, ToSchema)]
pub struct Token {
    /// For revoking it.
    pub id: String,
    /// The token itself, only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    pub member: Option<String>,
    pub created_at: u64,
    pub expires_at: Option<u64>,
}

impl From<layers::Token> for Token {
    fn from(layers::Token { id, member, created_at, expires_at, .. }: layers::Token) -> Self {
        Self { id, token: None, member, created_at, expires_at }
    }
}

pub(crate) fn digest(token: &str) -> String {
    Sha256::digest(token.trim()).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Tenant {
    /// `member` is one of the config's.
    pub async fn make_token(
        &self,
        member: Option<String>,
        life: Option<Duration>,
    ) -> Result<Token> {
        let invalid = |why| Error::new(ErrorKind::Invalid, why);
        self.host.account()?;
        if let Some(name) = &member {
            Members::of(&self.host)?.get(name).map_err(invalid)?;
        }
        if life.is_some_and(|life| life.is_zero() || life > LONGEST) {
            return Err(invalid("a token's life must be above zero, and at most 100 years".into()));
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let (secret, id) = (
            format!("{PREFIX}{:032x}", rand::random::<u128>()),
            format!("{:016x}", rand::random::<u64>()),
        );
        let [created_at, expires_at] =
            [now, now + life.unwrap_or_default()].map(|time| time.as_millis() as u64);
        let token = layers::Token {
            user: None,
            id,
            tenant: self.name().into(),
            member,
            created_at,
            expires_at: life.and(Some(expires_at)),
        };
        match self.host.state().0.add_token(digest(&secret), token.clone()).await? {
            true => Ok(Token { token: Some(secret), ..token.into() }),
            false => Err(Error::new(
                ErrorKind::Conflict,
                format!("the tenant `{}` is being removed", self.name()),
            )),
        }
    }

    /// Up to `limit`, in the order of their ids.
    pub async fn tokens(&self, after: &str, limit: u32) -> Result<Vec<Token>> {
        let ((state, tenant), _) = (self.host.state(), self.host.account()?);
        Ok(state.tokens(tenant, after, limit).await?.into_iter().map(Token::from).collect())
    }

    pub async fn revoke(&self, id: &str) -> Result<()> {
        let ((state, tenant), _) = (self.host.state(), self.host.account()?);
        match state.remove_token(tenant, id).await? {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::NotFound,
                format!("the tenant `{tenant}` has no token with the id `{id:.16}`"),
            )),
        }
    }
}
