//! A bucket of S3, or of whatever speaks its protocol.

use std::{env, sync::Arc, time::Duration};

use bytes::Bytes;
use object_store::{
    BackoffConfig, ClientOptions, Error, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
    UpdateVersion,
    aws::{AmazonS3, AmazonS3Builder},
    list::{PaginatedListOptions, PaginatedListStore},
    path::Path,
};
use toolcell::{Config, Result};
use url::Url;

use super::{BucketClient, Listed, Precondition, Reply, credentials};
use crate::{
    config::{Settings, unusable},
    root_cause,
};

/// How long a request is retried. It is well inside a call's time, so that an outage fails a call as
/// an outage and not as a timeout.
const RETRY_TIMEOUT: Duration = Duration::from_secs(2);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

const NO_ETAG: &str = "it gives no ETag, which conditional writes need";

pub(crate) struct S3 {
    store: Arc<AmazonS3>,
    /// A client for the same bucket that never retries, for conditional writes.
    without_retries: Arc<AmazonS3>,
    /// What all keys begin with. It is empty, or ends in a slash.
    prefix: String,
}

impl S3 {
    pub(crate) fn new(config: &Config, settings: &Settings) -> Result<Self> {
        let (name, prefix) = settings.bucket()?;
        let mut builder = credentials::builder(config, settings)?
            .with_bucket_name(name)
            .with_disable_bulk_delete(true);
        let mut options =
            ClientOptions::new().with_connect_timeout(RETRY_TIMEOUT).with_timeout(REQUEST_TIMEOUT);
        if let Some(endpoint) = &settings.endpoint {
            let url = parse_endpoint(endpoint)?;
            options = options.with_allow_http(url.scheme() == "http");
            builder = builder.with_endpoint(url.as_str().trim_end_matches('/'));
        }
        if let Some(region) = settings.region.clone().or_else(|| env::var("AWS_REGION").ok()) {
            builder = builder.with_region(region);
        }
        builder = builder.with_client_options(options);
        let store = build(builder.clone(), 8)?;
        // Both clients share one provider, so that a role's credentials are renewed once, with retries.
        let without_retries = build(builder.with_credentials(Arc::clone(store.credentials())), 0)?;
        let prefix = if prefix.is_empty() {
            String::new()
        } else {
            format!("{}/", Path::parse(prefix).map_err(unusable)?)
        };
        Ok(Self { store, without_retries, prefix })
    }

    fn path(&self, key: &str) -> Path {
        format!("{}{key}", self.prefix).into()
    }
}

fn parse_endpoint(text: &str) -> Result<Url> {
    match Url::parse(text.trim()) {
        Ok(url) if ["http", "https"].contains(&url.scheme()) && url.has_host() => Ok(url),
        _ => Err(unusable(r#"`endpoint` needs to be a URL, like "http://127.0.0.1:8333""#)),
    }
}

fn build(builder: AmazonS3Builder, max_retries: usize) -> Result<Arc<AmazonS3>> {
    let backoff = BackoffConfig {
        init_backoff: Duration::from_millis(50),
        max_backoff: RETRY_TIMEOUT / 4,
        base: 2.0,
    };
    let retries = RetryConfig { backoff, max_retries, retry_timeout: RETRY_TIMEOUT };
    builder.with_retry(retries).build().map(Arc::new).map_err(unusable)
}

/// The `<Code>` of S3's response. The library has the response only as part of its error's text.
fn error_code(error: &Error) -> Option<String> {
    let text = error.to_string();
    let (_, rest) = text.split_once("<Code>")?;
    Some(rest.split_once('<')?.0.to_owned())
}

/// S3 answers 404 for a missing bucket as well as for a missing key.
fn is_absent(error: &Error) -> bool {
    matches!(error, Error::NotFound { .. }) && error_code(error).as_deref() != Some("NoSuchBucket")
}

/// A short reason. The library's own text has the URL, its settings and the whole response in it.
fn explain(error: Error) -> String {
    match (&error, error_code(&error).as_deref()) {
        (Error::NotFound { .. }, _) | (_, Some("NoSuchBucket")) => {
            "it does not exist; make it, or mend `bucket` under [cluster]".into()
        }
        (_, Some(code @ ("ExpiredToken" | "InvalidToken" | "TokenRefreshRequired"))) => {
            format!("it refuses the session token ({code}); renew the credentials under [cluster]")
        }
        (_, Some("InvalidAccessKeyId")) => {
            "it refuses the credentials under [cluster] (InvalidAccessKeyId); a temporary key needs its `session_token`".into()
        }
        (Error::PermissionDenied { .. } | Error::Unauthenticated { .. }, code) => {
            format!(
                "it refuses the credentials under [cluster] ({:.100})",
                code.unwrap_or("no reason given")
            )
        }
        (_, Some(code)) => format!("it says {code:.100}"),
        (_, None) => format!("{:.300}", root_cause(&error).to_string()),
    }
}

impl BucketClient for S3 {
    fn get(&self, key: &str) -> Reply<Option<(Bytes, String)>> {
        let store = Arc::clone(&self.store);
        let path = self.path(key);
        Box::pin(async move {
            let found = match store.get(&path).await {
                Err(error) if is_absent(&error) => return Ok(None),
                found => found.map_err(explain)?,
            };
            let version = found.meta.e_tag.clone().ok_or(NO_ETAG)?;
            Ok(Some((found.bytes().await.map_err(explain)?, version)))
        })
    }

    fn put(&self, key: &str, bytes: Bytes, condition: Precondition) -> Reply<Option<String>> {
        let is_conditional = !matches!(condition, Precondition::Always);
        let store = Arc::clone(if is_conditional { &self.without_retries } else { &self.store });
        let path = self.path(key);
        let mode = match condition {
            Precondition::Always => PutMode::Overwrite,
            Precondition::Absent => PutMode::Create,
            Precondition::Version(version) => {
                PutMode::Update(UpdateVersion { e_tag: Some(version), version: None })
            }
        };
        Box::pin(async move {
            match store.put_opts(&path, bytes.into(), mode.into()).await {
                Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => Ok(None),
                written => Ok(Some(written.map_err(explain)?.e_tag.ok_or(NO_ETAG)?)),
            }
        })
    }

    fn delete(&self, key: &str) -> Reply<()> {
        let store = Arc::clone(&self.store);
        let path = self.path(key);
        Box::pin(async move {
            match store.delete(&path).await {
                Err(error) if !is_absent(&error) => Err(explain(error)),
                _ => Ok(()),
            }
        })
    }

    fn list(&self, dir: &str, after: &str, limit: usize) -> Reply<Vec<Listed>> {
        let store = Arc::clone(&self.store);
        let dir = format!("{}{dir}/", self.prefix);
        let mut options = PaginatedListOptions {
            offset: (!after.is_empty()).then(|| format!("{dir}{after}")),
            ..Default::default()
        };
        Box::pin(async move {
            let mut found = Vec::new();
            while found.len() < limit {
                options.max_keys = Some((limit - found.len()).min(1000));
                let page =
                    store.list_paginated(Some(&dir), options.clone()).await.map_err(explain)?;
                found.extend(page.result.objects.iter().filter_map(|object| {
                    let name = object.location.as_ref().strip_prefix(&dir)?.into();
                    Some(Listed {
                        name,
                        size: object.size,
                        written_at: object.last_modified.timestamp_millis(),
                    })
                }));
                let Some(token) = page.page_token else { break };
                options.offset = None;
                options.page_token = Some(token);
            }
            Ok(found)
        })
    }
}
