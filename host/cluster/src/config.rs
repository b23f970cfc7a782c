//! `[cluster]`.

use std::{num::NonZeroUsize, time::Duration};

use serde::Deserialize;
use toolcell::{
    Config, Error, ErrorKind, Host, Result,
    config::{Secret, Size, Time},
};

/// The name of the config's table.
pub(crate) const TABLE: &str = "cluster";

pub(crate) const SHORTEST_LOST_AFTER: Duration = Duration::from_secs(1);

/// docs/cluster.md says what each means.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) temporal: String,
    pub(crate) namespace: String,
    queue: Option<String>,
    pub(crate) bucket: String,
    pub(crate) endpoint: Option<String>,
    pub(crate) region: Option<String>,
    pub(crate) use_role: bool,
    pub(crate) steps: NonZeroUsize,
    pub(crate) cache_size: Size,
    pub(crate) lost_after: Time,
    pub(crate) tidy_every: Time,
    pub(crate) access_key: Option<Secret>,
    pub(crate) secret_key: Option<Secret>,
    pub(crate) session_token: Option<Secret>,
    temporal_key: Option<Secret>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            temporal: String::new(),
            namespace: "default".into(),
            queue: None,
            bucket: String::new(),
            endpoint: None,
            region: None,
            use_role: false,
            steps: const { NonZeroUsize::new(256).unwrap() },
            cache_size: Size(1 << 30),
            lost_after: Time(Duration::from_secs(15)),
            tidy_every: Time(Duration::from_hours(6)),
            access_key: None,
            secret_key: None,
            session_token: None,
            temporal_key: None,
        }
    }
}

impl Settings {
    pub(crate) fn read(config: &Config) -> Result<Self> {
        let Some(cluster) = config.table::<Self>(TABLE)? else {
            return Err(unusable("the config has no such table; docs/cluster.md shows one"));
        };
        if cluster.lost_after.0 < SHORTEST_LOST_AFTER {
            return Err(unusable(
                "`lost_after` must be at least a second, or every pause would look like a loss",
            ));
        }
        if cluster.tidy_every.0 < cluster.lost_after.0 {
            return Err(unusable(
                "`tidy_every` must be longer than any call, and at the least `lost_after`",
            ));
        }
        if cluster.queue.as_ref().is_some_and(|queue| queue.trim().is_empty()) {
            return Err(unusable("`queue` is blank; name one, or leave it out"));
        }
        cluster.temporal_url()?;
        Ok(cluster)
    }

    pub(crate) fn of(host: &Host) -> Result<Self> {
        Self::read(host.configuration())
    }

    pub(crate) fn temporal_key(&self, config: &Config) -> Result<Option<String>> {
        read_secret(config, "temporal_key", &self.temporal_key)
    }

    pub(crate) fn temporal_url(&self) -> Result<url::Url> {
        let given = self.temporal.trim();
        let url = if given.contains("://") {
            given.parse()
        } else {
            format!("http://{given}").parse::<url::Url>()
        };
        url.ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()) && url.path() == "/" && url.username().is_empty())
            .ok_or_else(|| unusable(r#"`temporal` needs Temporal's address, like "127.0.0.1:7233", or for TLS "https://HOST:7233""#))
    }

    /// The bucket's name, and what all keys begin with.
    pub(crate) fn bucket(&self) -> Result<(&str, &str)> {
        let rest = self
            .bucket
            .trim()
            .split_at_checked("s3://".len())
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("s3://"));
        let parts = rest.map(|(_, rest)| rest.split_once('/').unwrap_or((rest, "")));
        let is_valid =
            |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c));
        parts
            .map(|(name, prefix)| (name, prefix.trim_matches('/')))
            .filter(|(name, prefix)| !name.is_empty() && is_valid(name) && is_valid(prefix))
            .ok_or_else(|| unusable(r#"`bucket` needs to be like "s3://NAME" or "s3://NAME/PREFIX", of letters, digits, `.`, `_` and `-`"#))
    }

    /// Temporal's task queue. By default each bucket has its own, so that two clusters take none of
    /// each other's work.
    pub(crate) fn queue(&self) -> Result<String> {
        let (name, prefix) = self.bucket()?;
        Ok(self
            .queue
            .clone()
            .unwrap_or_else(|| format!("toolcell/{name}/{prefix}").trim_end_matches('/').into()))
    }
}

/// Reads anew the secret under `key`, if the table has that key.
pub(crate) fn read_secret(
    config: &Config,
    key: &str,
    secret: &Option<Secret>,
) -> Result<Option<String>> {
    let Some(secret) = secret else { return Ok(None) };
    match config.secret(secret) {
        Ok(value) => Ok(Some(value.text.trim().into())),
        Err(error) => Err(unusable(format_args!("`{key}`: {error}")).with_source(error)),
    }
}

pub(crate) fn unusable(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Config, format!("[cluster]: {why}"))
}
