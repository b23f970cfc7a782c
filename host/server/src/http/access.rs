//! Who a token stands for, and what they may do outside a tool.

use std::{collections::HashMap, env, sync::Arc};

use axum::http::{HeaderMap, StatusCode, header};
use sha2::{Digest, Sha256};
use toolcell::{
    Access, Error, ErrorKind, Host, Member, Sandbox,
    layers::{HostExt, check_name, suggestion},
};
use toolcell_agent::Sessions;

use super::{
    config::{Members, Settings, Token},
    error::{Failure, Result},
    oidc::Issuer,
    quota::Quota,
};

const VARIABLE: &str = "TOOLCELL_TOKEN";
const SHORTEST: usize = 16;

#[derive(Clone)]
pub(super) struct Identity {
    pub(super) tenant: Arc<str>,
    pub(super) member: Option<Arc<Member>>,
}

pub(super) struct Keys {
    /// By SHA-256, so that the time of a lookup tells nothing of a token.
    known: HashMap<String, Identity>,
    issuer: Option<Issuer>,
    members: Members,
    /// The operator's, which no issuer can name.
    own_tenant: Arc<str>,
    pub(super) made: Option<String>,
}

fn digest(token: &str) -> String {
    Sha256::digest(token.trim()).iter().map(|byte| format!("{byte:02x}")).collect()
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
    pub(super) fn new(
        host: &Host,
        settings: &Settings,
        members: Members,
    ) -> toolcell::Result<Self> {
        let unusable = |why| Error::new(ErrorKind::Config, why);
        let issuer = settings
            .oidc
            .clone()
            .map(Issuer::new)
            .transpose()
            .map_err(|why| unusable(format!("[server.oidc]: {why}")))?;
        let mut keys = Self {
            known: HashMap::new(),
            issuer,
            members,
            own_tenant: host.state().1.as_str().into(),
            made: None,
        };
        let own = Identity { tenant: Arc::clone(&keys.own_tenant), member: None };
        if env::var_os(VARIABLE).is_some_and(|token| !token.is_empty()) {
            keys.known.insert(digest_of_variable(VARIABLE).map_err(unusable)?, own.clone());
        }
        for (number, token) in (1..).zip(&settings.tokens) {
            keys.add(token)
                .map_err(|why| unusable(format!("[[server.tokens]], number {number}: {why}")))?;
        }
        if keys.known.is_empty() && keys.issuer.is_none() {
            let token = keys.made.insert(format!("tc_{:032x}", rand::random::<u128>()));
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
        let find = |name: &str| {
            let nearest = || suggestion(name, self.members.keys().map(String::as_str));
            self.members
                .get(name)
                .cloned()
                .ok_or_else(|| format!("the config has no [members.{name:.100}]{}", nearest()))
        };
        Ok(Identity { tenant: tenant.into(), member: member.map(find).transpose()? })
    }

    pub(super) async fn identify(&self, headers: &HeaderMap) -> Result<Identity> {
        let refused = |why: &str| Failure::new(StatusCode::UNAUTHORIZED, why);
        let given = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) = given
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| refused("send a token, as `Authorization: Bearer TOKEN`"))?;
        match (self.known.get(&digest(token)), &self.issuer) {
            (Some(identity), _) => Ok(identity.clone()),
            (None, None) => Err(refused("the token is not one of this server's")),
            (None, Some(issuer)) => {
                let (tenant, member) = issuer.verify(token.trim()).await?;
                self.identity(&tenant, member.as_deref())
                    .ok()
                    .filter(|identity| identity.tenant != self.own_tenant)
                    .ok_or_else(|| {
                        Failure::denied(
                            "the token names a tenant or a member that this server can't have",
                        )
                    })
            }
        }
    }
}

/// Who makes a request. All that a handler touches comes from here, and so is the tenant's.
#[derive(Clone)]
pub(super) struct Caller {
    pub(super) host: Host,
    pub(super) sessions: Sessions,
    pub(super) tenant: Arc<str>,
    pub(super) member: Option<Arc<Member>>,
    pub(super) quota: Arc<Quota>,
}

impl Caller {
    pub(super) fn need(&self, access: Access) -> Result<()> {
        match &self.member {
            Some(member) if !member.may_use_files(access) => Err(Failure::denied(format!(
                "the member `{}` may not {access} files",
                member.name()
            ))),
            _ => Ok(()),
        }
    }

    pub(super) async fn sandbox(&self, name: &str, access: Access) -> Result<Sandbox> {
        self.need(access)?;
        Ok(self.host.sandbox().name(name).get().await?)
    }
}
