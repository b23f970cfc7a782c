//! The headers that a user has set for a provider, and the secrets in them.

use std::borrow::Cow;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use toolcell::Result;

use super::{Api, Endpoint, config_error};

/// A shorter secret is a placeholder, and likely to be a common word.
const MIN_SECRET: usize = 8;

/// The value of a header that has one of these in its name is a secret.
const SECRET_WORDS: [&str; 5] = ["auth", "cookie", "key", "secret", "token"];

/// The HTTP client sets these, and another value would garble the request.
const RESERVED: [&str; 4] = ["content-length", "content-type", "host", "transfer-encoding"];

#[derive(Clone, Default)]
pub(super) struct Headers {
    pub(super) map: HeaderMap,
    secrets: Vec<String>,
}

impl Headers {
    pub(super) fn set_key(&mut self, endpoint: &Endpoint, key: &str) -> Result<()> {
        let key = key.trim();
        let set = match endpoint.api {
            Api::Anthropic => self.set("x-api-key", key),
            Api::Chat | Api::Responses => self.set("authorization", &format!("Bearer {key}")),
        };
        set.map_err(|_| {
            config_error(format!(
                "the key ({}) has a control character in it",
                endpoint.key_setting
            ))
        })
    }

    /// Replaces a header of the same name. The error quotes neither a value nor a name that is
    /// not valid, since that may be a misplaced secret.
    pub(super) fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let name = HeaderName::try_from(name.trim())
            .map_err(|_| "a header's name may have only letters, digits and `-`")?;
        if RESERVED.contains(&name.as_str()) {
            return Err(format!("the header `{name}` can't be set"));
        }
        let value = value.trim();
        let mut encoded = HeaderValue::try_from(value)
            .map_err(|_| format!("the header `{name}` has a control character in it"))?;
        if SECRET_WORDS.iter().any(|word| name.as_str().contains(word)) {
            encoded.set_sensitive(true);
            // Without a scheme such as `Bearer`.
            self.add_secret(value.rsplit(' ').next().unwrap_or(value));
        }
        self.map.insert(name, encoded);
        Ok(())
    }

    pub(super) fn add_secret(&mut self, secret: &str) {
        if secret.len() >= MIN_SECRET {
            self.secrets.push(secret.into());
        }
    }

    /// Servers quote a key that they refuse.
    pub(super) fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for secret in &self.secrets {
            if text.contains(secret) {
                text = text.replace(secret, "[secret]").into();
            }
        }
        text
    }
}
