//! Verifies tokens that an OpenID provider has signed.

use std::{fmt::Display, sync::Arc, time::Duration};

use axum::http::StatusCode;
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation, decode, decode_header, jwk::Jwk,
};
use parking_lot::Mutex;
use reqwest::{Client, Url};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;
use toolcell::net::error_chain;

use super::{is_loopback, unauthenticated};
use crate::{
    config::OidcConfig,
    error::{HttpError, Result},
};

/// While the issuer can be reached, a key that it has withdrawn is trusted for this long at most.
const MAX_KEY_AGE: Duration = Duration::from_mins(5);

/// Anyone can send a token with an unknown key, so the keys are not fetched more often than this.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(1);

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

/// By how many seconds the issuer's clock may differ from ours.
const CLOCK_LEEWAY: u64 = 30;

/// Whom a valid token names. It has a user, a member or both, and so is never the tenant's own.
pub(super) struct Claims {
    pub(super) tenant: String,
    pub(super) user: Option<String>,
    pub(super) member: Option<String>,
}

struct Key {
    id: Option<String>,
    key: DecodingKey,
}

struct KeySet {
    keys: Vec<Key>,
    fetched_at: Instant,
}

impl KeySet {
    /// The keys that may have signed a token with this header.
    fn candidates(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        self.keys
            .iter()
            .filter(|key| header.kid.is_none() || key.id == header.kid)
            .map(|key| &key.key)
            .filter(|key| key.family() == header.alg.family())
    }
}

pub(super) struct Issuer {
    config: OidcConfig,
    client: Client,
    keys: Mutex<Option<Arc<KeySet>>>,
    /// When the last fetch ended. It is locked while one is under way.
    last_fetch: tokio::sync::Mutex<Option<Instant>>,
}

impl Issuer {
    pub(super) fn new(config: OidcConfig) -> Result<Self, String> {
        let url = Url::parse(&config.jwks_url).map_err(|error| format!("`jwks_url`: {error}"))?;
        let builder = match url.scheme() {
            "https" => Client::builder().https_only(true),
            "http" if url.host_str().is_some_and(is_loopback) => {
                Client::builder().no_proxy().tls_certs_only([])
            }
            _ => return Err("`jwks_url` must be https, unless it is on loopback".into()),
        };
        let client = builder.timeout(FETCH_TIMEOUT).build().map_err(|error| error_chain(&error))?;
        Ok(Self { config, client, keys: Mutex::default(), last_fetch: Default::default() })
    }

    pub(super) async fn verify(&self, token: &str) -> Result<Claims> {
        let header = decode_header(token)
            .map_err(|_| refused("it is neither one of this server's nor a JWT"))?;
        let keys = self.keys_for(&header).await?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.config.issuer]);
        validation.set_audience(&[&self.config.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_LEEWAY;
        let attempts = keys.candidates(&header).map(|key| decode::<Value>(token, key, &validation));
        match attempts.reduce(Result::or) {
            Some(Ok(decoded)) => self.read_claims(&decoded.claims),
            Some(Err(error)) => Err(refused(error)),
            None => Err(refused("its key is not among the issuer's")),
        }
    }

    fn read_claims(&self, claims: &Value) -> Result<Claims> {
        let required = |name: &str| match claims[name].as_str() {
            Some(value) => Ok(value.to_owned()),
            None => Err(refused(format_args!("it has no claim `{name}`"))),
        };
        let tenant = required(&self.config.tenant_claim)?;
        let member = self.config.member_claim.as_deref().map(required).transpose()?;
        // A subject is unique only within its issuer, whose URL can have no `#`.
        let user = match &claims["sub"] {
            Value::String(subject) if !subject.is_empty() => {
                Some(format!("{}#{subject}", self.config.issuer))
            }
            Value::Null if member.is_some() => None,
            // Tokens that name nobody can't be told apart, so they are all one user.
            Value::Null => Some(format!("{}#", self.config.issuer)),
            _ => return Err(refused("its claim `sub` is empty, or is no string")),
        };
        Ok(Claims { tenant, user, member })
    }

    async fn keys_for(&self, header: &Header) -> Result<Arc<KeySet>> {
        let known = self.keys.lock().clone();
        if let Some(keys) = known
            && keys.candidates(header).next().is_some()
            // Once the keys are old, one request fetches them, and the others don't wait for it.
            && (keys.fetched_at.elapsed() < MAX_KEY_AGE || self.last_fetch.try_lock().is_err())
        {
            return Ok(keys);
        }
        self.refresh().await
    }

    /// If the keys can't be fetched, the last ones stay in use.
    async fn refresh(&self) -> Result<Arc<KeySet>> {
        let mut last_fetch = self.last_fetch.lock().await;
        if last_fetch.is_none_or(|last| last.elapsed() >= MIN_FETCH_INTERVAL) {
            match self.fetch().await {
                Ok(keys) => *self.keys.lock() = Some(keys.into()),
                Err(error) => tracing::warn!(
                    "can't fetch the keys of {}: {}",
                    self.config.issuer,
                    error_chain(&*error)
                ),
            }
            *last_fetch = Some(Instant::now());
        }
        self.keys.lock().clone().ok_or_else(|| {
            HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "the issuer's keys can't be fetched")
        })
    }

    async fn fetch(&self) -> Result<KeySet, Box<dyn std::error::Error + Send + Sync>> {
        let response = self.client.get(&self.config.jwks_url).send().await?.error_for_status()?;
        let set: Value = serde_json::from_slice(&response.bytes().await?)?;
        let keys = set["keys"].as_array().ok_or("it has no list `keys`")?;
        Ok(KeySet { keys: keys.iter().filter_map(parse_key).collect(), fetched_at: Instant::now() })
    }
}

/// Returns `None` for a key of an unknown kind, a key for encryption, and a shared secret.
fn parse_key(json: &Value) -> Option<Key> {
    if json["use"] == "enc" {
        return None;
    }
    let jwk = Jwk::deserialize(json).ok()?;
    let key = DecodingKey::from_jwk(&jwk).ok()?;
    (key.family() != AlgorithmFamily::Hmac).then_some(Key { id: jwk.common.key_id, key })
}

fn refused(reason: impl Display) -> HttpError {
    unauthenticated(format!("the token is refused: {reason}"))
}
