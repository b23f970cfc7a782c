//! Tokens that an OpenID provider has signed.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, decode, decode_header, jwk::Jwk};
use parking_lot::Mutex;
use reqwest::{Client, Url};
use serde_json::Value;
use tokio::time::Instant;
use toolcell::layers::causes;

use super::{
    config::Oidc,
    error::{Failure, Result},
};

/// A key that has been withdrawn is trusted for this long at most, while the set can be fetched.
const FRESH_FOR: Duration = Duration::from_mins(5);

/// Anyone can send a token of an unknown key, so the set is not fetched more often than this.
const PAUSE: Duration = Duration::from_secs(1);

/// Each key with its id, and when they were fetched.
type KeySet = (Vec<(Option<String>, DecodingKey)>, Instant);

pub(super) struct Issuer {
    config: Oidc,
    client: Client,
    keys: Mutex<Option<Arc<KeySet>>>,
    last_attempt: tokio::sync::Mutex<Option<Instant>>,
}

impl Issuer {
    pub(super) fn new(config: Oidc) -> Result<Self, String> {
        let url = Url::parse(&config.jwks_url).map_err(|error| format!("`jwks_url`: {error}"))?;
        let builder = match (url.scheme(), url.host_str().is_some_and(super::guard::is_loopback)) {
            ("http", true) => Client::builder().no_proxy().tls_certs_only([]),
            ("https", _) => Client::builder().https_only(true),
            _ => return Err("`jwks_url` must be https, unless it is on loopback".into()),
        };
        let client =
            builder.timeout(Duration::from_secs(5)).build().map_err(|error| causes(&error))?;
        Ok(Self { config, client, keys: Mutex::default(), last_attempt: Default::default() })
    }

    /// The tenant and the member that a token names.
    pub(super) async fn verify(&self, token: &str) -> Result<(String, Option<String>)> {
        let refused = |why: &dyn std::fmt::Display| {
            Failure::new(StatusCode::UNAUTHORIZED, format!("the token is refused: {why}"))
        };
        let header = decode_header(token)
            .map_err(|_| refused(&"it is neither one of this server's nor a JWT"))?;
        let fits = |(id, key): &&(Option<String>, DecodingKey)| {
            (header.kid.is_none() || *id == header.kid) && key.family() == header.alg.family()
        };
        let known = self.keys.lock().clone().filter(|set| set.0.iter().any(|key| fits(&key)));
        let set = match known {
            // One request fetches them anew, and the others don't wait for it.
            Some(set) if set.1.elapsed() < FRESH_FOR || self.last_attempt.try_lock().is_err() => {
                set
            }
            _ => self.refresh().await?,
        };
        let Oidc { issuer, audience, tenant_claim, member_claim, .. } = &self.config;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[issuer]);
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        (validation.validate_nbf, validation.leeway) = (true, 30);
        let attempts =
            set.0.iter().filter(fits).map(|(_, key)| decode::<Value>(token, key, &validation));
        let decoded = attempts
            .reduce(Result::or)
            .ok_or_else(|| refused(&"its key is not among the issuer's"))?;
        let claims = decoded.map_err(|error| refused(&error))?.claims;
        let claim = |name: &String| {
            claims[name]
                .as_str()
                .map(String::from)
                .ok_or_else(|| refused(&format_args!("it has no claim `{name}`")))
        };
        Ok((claim(tenant_claim)?, member_claim.as_ref().map(claim).transpose()?))
    }

    /// If the set can't be fetched, the last one stands.
    async fn refresh(&self) -> Result<Arc<KeySet>> {
        let mut last_attempt = self.last_attempt.lock().await;
        if last_attempt.is_none_or(|last| last.elapsed() >= PAUSE) {
            match self.fetch().await {
                Ok(set) => *self.keys.lock() = Some(set.into()),
                Err(error) => tracing::warn!(
                    "can't fetch the keys of {}: {}",
                    self.config.issuer,
                    causes(&*error)
                ),
            }
            *last_attempt = Some(Instant::now());
        }
        self.keys.lock().clone().ok_or_else(|| {
            Failure::new(StatusCode::SERVICE_UNAVAILABLE, "the issuer's keys can't be fetched")
        })
    }

    /// Keys of unknown kinds, and shared secrets, are passed over.
    async fn fetch(&self) -> Result<KeySet, Box<dyn std::error::Error + Send + Sync>> {
        let body = self
            .client
            .get(&self.config.jwks_url)
            .send()
            .await?
            .error_for_status()?
            .bytes()
            .await?;
        let set: Value = serde_json::from_slice(&body)?;
        let keys = set["keys"]
            .as_array()
            .ok_or("it has no list `keys`")?
            .iter()
            .filter(|key| key["use"] != "enc")
            .filter_map(|key| {
                let jwk: Jwk = serde_json::from_value(key.clone()).ok()?;
                let key = DecodingKey::from_jwk(&jwk)
                    .ok()
                    .filter(|key| key.family() != AlgorithmFamily::Hmac)?;
                Some((jwk.common.key_id, key))
            });
        Ok((keys.collect(), Instant::now()))
    }
}
