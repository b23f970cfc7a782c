//! The address to which Telegram posts updates, and the secret that it sends with them.

use toolcell::{Host, Result};

use crate::{
    api::is_token_char,
    config::{Settings, base_url, config_error, read_secret},
};

pub(crate) const WEBHOOK_PATH: &str = "/telegram/webhook";

pub(crate) struct Webhook {
    pub(crate) url: String,
    pub(crate) secret: String,
}

impl Webhook {
    /// Returns `None` if the config has no webhook, in which case the bot polls.
    pub(crate) async fn from_config(host: &Host, settings: &Settings) -> Result<Option<Self>> {
        let secret = read_secret(host, "webhook_secret", &settings.webhook_secret).await?;
        match (&settings.webhook_url, secret) {
            (None, None) => Ok(None),
            (Some(url), Some(secret)) if is_valid_secret(&secret) => {
                base_url("webhook_url", url)?;
                Ok(Some(Self { url: url.trim().into(), secret }))
            }
            _ => Err(config_error(
                "`webhook_url` goes with a `webhook_secret` of up to 256 letters, digits, `_` and `-`",
            )),
        }
    }

    /// It compares hashes, since `blake3` does that in constant time.
    pub(crate) fn has_secret(&self, secret: &[u8]) -> bool {
        blake3::hash(secret) == blake3::hash(self.secret.as_bytes())
    }
}

fn is_valid_secret(secret: &str) -> bool {
    (1..=256).contains(&secret.len()) && secret.chars().all(is_token_char)
}
