//! What requests to S3 are signed with.

use std::{env, fmt, sync::Arc};

use async_trait::async_trait;
use object_store::{
    CredentialProvider,
    aws::{AmazonS3Builder, AwsCredential},
};
use toolcell::{Config, Result};

use crate::config::{Settings, read_secret, unusable};

/// A builder that has the credentials of `[cluster]`, and nothing else yet.
pub(super) fn builder(config: &Config, settings: &Settings) -> Result<AmazonS3Builder> {
    let given = [&settings.access_key, &settings.secret_key, &settings.session_token];
    match (given, settings.use_role) {
        ([Some(_), Some(_), _], false) => {
            let keys = Keys { config: config.clone(), settings: settings.clone() };
            // A missing secret should stop the start.
            keys.secrets()?;
            Ok(AmazonS3Builder::new().with_credentials(Arc::new(keys)))
        }
        ([None, None, None], true) => Ok(AmazonS3Builder::from_env()),
        _ => Err(unusable(
            r#"give access_key = "${AWS_ACCESS_KEY_ID}" and secret_key = "${AWS_SECRET_ACCESS_KEY}", with a session_token if they have one, or else use_role = true for the machine's own credentials"#,
        )),
    }
}

/// The config's keys. They are read for each request, so that files with them can be replaced.
struct Keys {
    config: Config,
    settings: Settings,
}

impl Keys {
    /// Returns the access key, the secret key and the session token.
    fn secrets(&self) -> Result<(String, String, Option<String>)> {
        let Self { config, settings } = self;
        Ok((
            read_secret(config, "access_key", &settings.access_key)?.unwrap_or_default(),
            read_secret(config, "secret_key", &settings.secret_key)?.unwrap_or_default(),
            read_secret(config, "session_token", &settings.session_token)?,
        ))
    }

    fn read(&self) -> Result<AwsCredential> {
        let (key_id, secret_key, token) = self.secrets()?;
        let token = token.or_else(|| token_in_environment(&key_id));
        // Both go into headers, and the library panics at what no header can hold.
        if key_id.contains(char::is_control)
            || token.iter().any(|token| token.contains(char::is_control))
        {
            return Err(unusable("`access_key` and `session_token` must each be one line of text"));
        }
        Ok(AwsCredential { key_id, secret_key, token })
    }
}

/// The environment's session token belongs to the environment's key. With any other, S3 refuses it.
fn token_in_environment(key_id: &str) -> Option<String> {
    let variable = |name| env::var(name).ok().map(|value| value.trim().to_owned());
    if variable("AWS_ACCESS_KEY_ID")? != key_id {
        return None;
    }
    variable("AWS_SESSION_TOKEN").filter(|token| !token.is_empty())
}

#[async_trait]
impl CredentialProvider for Keys {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let unreadable =
            |error| object_store::Error::Generic { store: "S3", source: Box::new(error) };
        self.read().map(Arc::new).map_err(unreadable)
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keys(..)")
    }
}
