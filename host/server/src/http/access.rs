//! Who a token stands for.

use std::{collections::HashMap, env, sync::Arc, time::SystemTime};

use axum::http::{HeaderMap, StatusCode, header};
use toolcell::{
    Error, ErrorKind, Host, Member,
    layers::{Account, HostExt, Members, check_name},
};

use super::{
    config::{Settings, Token},
    error::{Failure, Result},
    oidc::Issuer,
};
use crate::tenants::{PREFIX, digest};

const VARIABLE: &str = "TOOLCELL_TOKEN";
const ADMIN_VARIABLE: &str = "TOOLCELL_ADMIN_TOKEN";
const SHORTEST: usize = 16;

pub(super) enum Bearer {
    /// Manages tenants, and is none.
    Admin,
    /// With its tenant's account, if that was read with the token.
    Of(Identity, Option<Account>),
}

/// Whom a request's token stands for.
#[derive(Clone)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Identity {
    pub tenant: Arc<str>,
    pub member: Option<Arc<Member>>,
}

pub(super) struct Keys {
    /// By SHA-256, so that the time of a lookup tells nothing of a token.
    known: HashMap<String, Identity>,
    admin: Option<String>,
    issuer: Option<Issuer>,
    /// Whose state has the tokens that were made for tenants.
    host: Host,
    members: Members,
    /// The operator's, which no issuer can name.
    own_tenant: Arc<str>,
    pub(super) made: Option<String>,
}

fn digest_of_variable(name: &str) -> Result<String, String> {
    match env::var(name) {
        Ok(token) if token.trim().len() >= SHORTEST => Ok(digest(&token)),
        Ok(_) => {
            Err(format!("the token in {name} is too short; give it {SHORTEST} characters or more"))
        }
        Err(_) => Err(format!("the variable {name} is not set")),
    }
}

impl Keys {
    pub(super) fn new(host: &Host, settings: &Settings) -> toolcell::Result<Self> {
        let unusable = |why| Error::new(ErrorKind::Config, why);
        let issuer = settings
            .oidc
            .clone()
            .map(Issuer::new)
            .transpose()
            .map_err(|why| unusable(format!("[server.oidc]: {why}")))?;
        let is_set = |name| env::var_os(name).is_some_and(|token| !token.is_empty());
        let mut keys = Self {
            known: HashMap::new(),
            admin: is_set(ADMIN_VARIABLE)
                .then(|| digest_of_variable(ADMIN_VARIABLE))
                .transpose()
                .map_err(unusable)?,
            issuer,
            host: host.clone(),
            members: Members::of(host)?,
            own_tenant: host.state().1.as_str().into(),
            made: None,
        };
        let own = Identity { tenant: Arc::clone(&keys.own_tenant), member: None };
        if is_set(VARIABLE) {
            keys.known.insert(digest_of_variable(VARIABLE).map_err(unusable)?, own.clone());
        }
        for (number, token) in (1..).zip(&settings.tokens) {
            keys.add(token)
                .map_err(|why| unusable(format!("[[server.tokens]], number {number}: {why}")))?;
        }
        if keys.admin.as_ref().is_some_and(|admin| keys.known.contains_key(admin)) {
            return Err(unusable(format!(
                "{ADMIN_VARIABLE} is the same token as a tenant's; give it another"
            )));
        }
        if keys.known.is_empty() && keys.issuer.is_none() && keys.admin.is_none() {
            let token = keys.made.insert(format!("{PREFIX}{:032x}", rand::random::<u128>()));
            keys.known.insert(digest(token), own);
        }
        Ok(keys)
    }

    fn add(&mut self, Token { env, sha256, tenant, member }: &Token) -> Result<(), String> {
        let digest = match (env, sha256.as_deref().map(str::trim)) {
            (Some(name), None) => digest_of_variable(name)?,
            (None, Some(hex)) if hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()) => hex.to_lowercase(),
            _ => return Err("give either `env`, the variable that holds the token, or `sha256`, its digest in hex".into()),
        };
        let identity = self.identity(tenant, member.as_deref())?;
        self.known
            .insert(digest, identity)
            .map_or(Ok(()), |_| Err("it is the same token as another".into()))
    }

    fn identity(&self, tenant: &str, member: Option<&str>) -> Result<Identity, String> {
        check_name("tenant", tenant).map_err(|error| error.to_string())?;
        Ok(Identity {
            tenant: tenant.into(),
            member: member.map(|name| self.members.get(name)).transpose()?,
        })
    }

    pub(super) async fn identify(&self, headers: &HeaderMap) -> Result<Bearer> {
        let refused = |why: &str| Failure::new(StatusCode::UNAUTHORIZED, why);
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) = given
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| refused("send a token, as `Authorization: Bearer TOKEN`"))?;
        let (token, digest) = (token.trim(), digest(token));
        if self.admin.as_ref() == Some(&digest) {
            return Ok(Bearer::Admin);
        }
        if let Some(identity) = self.known.get(&digest) {
            return Ok(Bearer::Of(identity.clone(), None));
        }
        let unknown = || refused("the token is not one of this server's");
        let ((tenant, member), account) = match &self.issuer {
            _ if token.starts_with(PREFIX) => {
                let (made, account) = self
                    .host
                    .state()
                    .0
                    .find_token(&digest)
                    .await
                    .map_err(Error::from)?
                    .ok_or_else(unknown)?;
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
                if made.expires_at.is_some_and(|end| u128::from(end) <= now) {
                    return Err(refused("the token has expired"));
                }
                ((made.tenant, made.member), Some(account))
            }
            Some(issuer) => (Box::pin(issuer.verify(token)).await?, None),
            None => return Err(unknown()),
        };
        let identity = self
            .identity(&tenant, member.as_deref())
            .ok()
            .filter(|identity| identity.tenant != self.own_tenant);
        identity.map(|identity| Bearer::Of(identity, account)).ok_or_else(|| {
            Failure::denied("the token names a tenant or a member that this server can't have")
        })
    }
}
