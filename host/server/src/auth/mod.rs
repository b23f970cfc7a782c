//! Authentication: finds out whom a bearer token stands for.

mod identity;
mod oidc;

use std::{collections::HashMap, env, net::IpAddr};

use axum::http::{HeaderMap, StatusCode, header};
use toolcell::{Error, ErrorKind, Host, Tenants};

pub use self::identity::Identity;
use self::oidc::Issuer;
use crate::{
    config::{Settings, TokenConfig},
    error::{HttpError, Result},
};

const TOKEN_VARIABLE: &str = "TOOLCELL_TOKEN";
const ADMIN_TOKEN_VARIABLE: &str = "TOOLCELL_ADMIN_TOKEN";
const MIN_TOKEN_LENGTH: usize = 16;

pub(crate) enum Bearer {
    /// The admin manages tenants, and is no tenant.
    Admin,
    /// The host is the tenant's, already admitted, if finding the token has read the tenant too.
    Caller(Identity, Option<Host>),
}

pub(crate) struct Authenticator {
    /// The tokens of the config and the environment. They are kept by their SHA-256, so that the
    /// time of a lookup tells nothing about a token.
    known: HashMap<String, Identity>,
    admin_digest: Option<String>,
    issuer: Option<Issuer>,
    host: Host,
    /// The token that was made because the config and the environment give no way in.
    pub(crate) made_token: Option<String>,
}

impl Authenticator {
    pub(crate) fn new(host: &Host, settings: &Settings) -> toolcell::Result<Self> {
        let mut this = Self {
            known: HashMap::new(),
            admin_digest: None,
            issuer: None,
            host: host.clone(),
            made_token: None,
        };
        if let Some(config) = &settings.oidc {
            let issuer = Issuer::new(config.clone());
            this.issuer =
                Some(issuer.map_err(|why| config_error(format!("[server.oidc]: {why}")))?);
        }
        if is_set(ADMIN_TOKEN_VARIABLE) {
            this.admin_digest = Some(digest_of_variable(ADMIN_TOKEN_VARIABLE)?);
        }
        let operator = Identity::new(host.tenant_name(), None, None);
        if is_set(TOKEN_VARIABLE) {
            this.known.insert(digest_of_variable(TOKEN_VARIABLE)?, operator.clone());
        }
        for (number, token) in (1..).zip(&settings.tokens) {
            this.add(token).map_err(|error| {
                config_error(format!("[[server.tokens]], number {number}: {error}"))
            })?;
        }
        if this.admin_digest.as_ref().is_some_and(|admin| this.known.contains_key(admin)) {
            return Err(config_error(format!(
                "{ADMIN_TOKEN_VARIABLE} is the same token as a tenant's; give it another"
            )));
        }
        if this.known.is_empty() && this.issuer.is_none() && this.admin_digest.is_none() {
            let token = format!("{}{:032x}", Tenants::TOKEN_PREFIX, rand::random::<u128>());
            this.known.insert(Tenants::token_digest(&token), operator);
            this.made_token = Some(token);
        }
        Ok(this)
    }

    fn add(&mut self, token: &TokenConfig) -> toolcell::Result<()> {
        let digest = match (&token.env, token.sha256.as_deref().map(str::trim)) {
            (Some(variable), None) => digest_of_variable(variable)?,
            (None, Some(text)) if hex::decode_to_slice(text, &mut [0; 32]).is_ok() => {
                text.to_lowercase()
            }
            _ => {
                return Err(config_error(
                    "give either `env`, the variable that holds the token, or `sha256`, its digest in hex",
                ));
            }
        };
        let identity =
            self.identity(&token.tenant, token.user.as_deref(), token.member.as_deref())?;
        if self.known.insert(digest, identity).is_some() {
            return Err(config_error("it is the same token as another"));
        }
        Ok(())
    }

    /// Fails if a name is malformed, or if the config has no such member.
    fn identity(
        &self,
        tenant: &str,
        user: Option<&str>,
        member: Option<&str>,
    ) -> toolcell::Result<Identity> {
        let host = self.host.tenant(tenant)?;
        if let Some(user) = user {
            host.as_user(user)?;
        }
        let member = member.map(|name| self.host.configuration().member(name)).transpose()?;
        Ok(Identity::new(tenant, user, member))
    }

    pub(crate) async fn authenticate(&self, headers: &HeaderMap) -> Result<Bearer> {
        let Some(token) = bearer_token(headers) else {
            return Err(unauthenticated("send a token, as `Authorization: Bearer TOKEN`"));
        };
        let digest = Tenants::token_digest(token);
        if self.admin_digest.as_ref() == Some(&digest) {
            return Ok(Bearer::Admin);
        }
        if let Some(identity) = self.known.get(&digest) {
            return Ok(Bearer::Caller(identity.clone(), None));
        }
        let unknown = || unauthenticated("the token is not one of this server's");
        if token.starts_with(Tenants::TOKEN_PREFIX) {
            let (made, host) =
                self.host.tenants().authenticate(token).await?.ok_or_else(unknown)?;
            if made.is_expired() {
                return Err(unauthenticated("the token has expired"));
            }
            let identity =
                self.claimed_identity(&made.tenant, made.user.as_deref(), made.member.as_deref())?;
            return Ok(Bearer::Caller(identity, Some(host)));
        }
        let issuer = self.issuer.as_ref().ok_or_else(unknown)?;
        let claims = Box::pin(issuer.verify(token)).await?;
        let identity = self.claimed_identity(
            &claims.tenant,
            claims.user.as_deref(),
            claims.member.as_deref(),
        )?;
        Ok(Bearer::Caller(identity, None))
    }

    /// The identity of a token that the operator has not written down. Such a token can't name the
    /// operator's own tenant.
    fn claimed_identity(
        &self,
        tenant: &str,
        user: Option<&str>,
        member: Option<&str>,
    ) -> Result<Identity> {
        match self.identity(tenant, user, member) {
            Ok(identity) if tenant != self.host.tenant_name() => Ok(identity),
            _ => Err(HttpError::denied(
                "the token names a tenant, a user or a member that this server can't have",
            )),
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}

fn digest_of_variable(variable: &str) -> toolcell::Result<String> {
    let Ok(token) = env::var(variable) else {
        return Err(config_error(format!("the variable {variable} is not set")));
    };
    if token.trim().len() < MIN_TOKEN_LENGTH {
        return Err(config_error(format!(
            "the token in {variable} is too short; give it {MIN_TOKEN_LENGTH} characters or more"
        )));
    }
    Ok(Tenants::token_digest(&token))
}

fn config_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message.into())
}

fn unauthenticated(message: impl Into<String>) -> HttpError {
    HttpError::new(StatusCode::UNAUTHORIZED, message)
}

/// Parses the host of a URL as an address. One of IPv6 is in brackets there.
pub(crate) fn parse_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || parse_address(host).is_some_and(|ip| ip.is_loopback())
}
