//! What requests to S3 are signed with.

use std::{env, fmt, sync::Arc};

use async_trait::async_trait;
use object_store::{
    CredentialProvider,
    aws::{AmazonS3Builder, AwsCredential},
};
use toolcell::{Result, layers::ClusterConfig};

use crate::config::{Settings, unusable};

/// A builder that has the credentials of `[cluster]`, and nothing else yet.
pub(crate) fn builder(config: &ClusterConfig, settings: &Settings) -> Result<AmazonS3Builder> {
    let given = ["access_key", "secret_key", "session_token"].map(|key| config.secret(key));
    match (given, settings.use_role) {
        ([Some(_), Some(_), _], false) => {
            Ok(AmazonS3Builder::new().with_credentials(Arc::new(Keys(config.clone()))))
        }
        ([None, None, None], true) => Ok(AmazonS3Builder::from_env()),
        _ => Err(unusable(
            r#"give access_key = "${AWS_ACCESS_KEY_ID}" and secret_key = "${AWS_SECRET_ACCESS_KEY}", with a session_token if they have one, or else use_role = true for the machine's own credentials"#,
        )),
    }
}

/// The config's keys. They are read for each request, so that files with them can be replaced.
struct Keys(ClusterConfig);

impl Keys {
    async fn read(&self) -> Result<AwsCredential> {
        let key_id = self.0.current_secret("access_key").await?.unwrap_or_default();
        let secret_key = self.0.current_secret("secret_key").await?.unwrap_or_default();
        let token = self.0.current_secret("session_token").await?;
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
        self.read().await.map(Arc::new).map_err(unreadable)
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keys(..)")
    }
}
