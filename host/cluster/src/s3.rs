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
use toolcell::{
    Config, Result,
    layers::{Bucket, Listed, RemoteSettings, Reply, When},
};

use crate::{
    config::{Settings, unusable},
    credentials, root_cause,
};

/// Well inside a call's time, so that an outage fails a call as one and not as a timeout.
const RETRY_FOR: Duration = Duration::from_secs(2);
const REQUEST_TIME: Duration = Duration::from_secs(20);

struct S3 {
    store: Arc<AmazonS3>,
    /// The same, without retries.
    once: Arc<AmazonS3>,
    /// Empty, or with a slash at its end.
    prefix: String,
}

pub(crate) fn open(
    config: &Config,
    settings: Settings,
) -> Result<(Box<dyn Bucket>, RemoteSettings)> {
    let (name, prefix) = settings.bucket()?;
    let builder = credentials::builder(config, &settings)?;
    let endpoint = settings.endpoint.as_deref().map(|endpoint| {
        let url = url::Url::parse(endpoint.trim())
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()) && url.has_host());
        url.ok_or_else(|| unusable(r#"`endpoint` needs to be a URL, like "http://127.0.0.1:8333""#))
    });
    let endpoint = endpoint.transpose()?;
    let client = ClientOptions::new()
        .with_allow_http(endpoint.as_ref().is_some_and(|url| url.scheme() == "http"))
        .with_connect_timeout(RETRY_FOR)
        .with_timeout(REQUEST_TIME);
    let backoff = BackoffConfig {
        init_backoff: Duration::from_millis(50),
        max_backoff: RETRY_FOR / 4,
        base: 2.0,
    };
    let builder =
        builder.with_bucket_name(name).with_client_options(client).with_disable_bulk_delete(true);
    let builder = endpoint
        .iter()
        .fold(builder, |builder, url| builder.with_endpoint(url.as_str().trim_end_matches('/')));
    let region = settings.region.clone().or_else(|| env::var("AWS_REGION").ok());
    let builder = region.into_iter().fold(builder, AmazonS3Builder::with_region);
    let build = |builder: AmazonS3Builder, max_retries| {
        let retries =
            RetryConfig { backoff: backoff.clone(), max_retries, retry_timeout: RETRY_FOR };
        builder.with_retry(retries).build().map(Arc::new).map_err(unusable)
    };
    let store = build(builder.clone(), 8)?;
    // So that a role's credentials are renewed once for both, and with retries.
    let once = build(builder.with_credentials(Arc::clone(store.credentials())), 0)?;
    let prefix = if prefix.is_empty() {
        String::new()
    } else {
        format!("{}/", Path::parse(prefix).map_err(unusable)?)
    };
    let Settings { cache_size, lost_after, tidy_every, .. } = settings;
    let own = RemoteSettings {
        cache_size: cache_size.0,
        lost_after: lost_after.0,
        tidy_every: tidy_every.0,
    };
    Ok((Box::new(S3 { store, once, prefix }), own))
}

impl S3 {
    fn at(&self, key: &str) -> (Arc<AmazonS3>, Path) {
        (Arc::clone(&self.store), format!("{}{key}", self.prefix).into())
    }
}

/// S3 answers 404 for a bucket that is not there as for a key.
fn is_absent(error: &Error) -> bool {
    matches!(error, Error::NotFound { .. }) && !error.to_string().contains("NoSuchBucket")
}

/// The library's own text has the URL, its settings and the whole response in it.
fn explain(error: Error) -> String {
    let text = error.to_string();
    let code =
        text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
    match (&error, code) {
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

const NO_ETAG: &str = "it gives no ETag, which conditional writes need";

impl Bucket for S3 {
    fn get(&self, key: &str) -> Reply<Option<(Bytes, String)>> {
        let (store, path) = self.at(key);
        Box::pin(async move {
            let found = match store.get(&path).await {
                Err(error) if is_absent(&error) => return Ok(None),
                found => found.map_err(explain)?,
            };
            let version = found.meta.e_tag.clone().ok_or(NO_ETAG)?;
            Ok(Some((found.bytes().await.map_err(explain)?, version)))
        })
    }

    fn put(&self, key: &str, bytes: Bytes, when: When) -> Reply<Option<String>> {
        let (store, path) = self.at(key);
        let store = if matches!(when, When::Always) { store } else { Arc::clone(&self.once) };
        let mode = match when {
            When::Always => PutMode::Overwrite,
            When::Absent => PutMode::Create,
            When::Version(version) => {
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
        let (store, path) = self.at(key);
        Box::pin(async move {
            store
                .delete(&path)
                .await
                .or_else(|error| if is_absent(&error) { Ok(()) } else { Err(explain(error)) })
        })
    }

    fn list(&self, dir: &str, after: &str, limit: usize) -> Reply<Vec<Listed>> {
        let (store, dir) = (Arc::clone(&self.store), format!("{}{dir}/", self.prefix));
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
                (options.offset, options.page_token) = (None, Some(token));
            }
            Ok(found)
        })
    }
}
