//! Models behind Anthropic's Messages API, and OpenAI's Responses and Chat Completions.
//!
//! Each API has a directory, which encodes a request and decodes an answer from its events.
//! [`attempts`] makes the request until it has an answer, or nothing more can help.

mod anthropic;
mod api;
mod attempts;
mod chat;
mod config;
mod decoder;
mod endpoint;
mod exchange;
mod failure;
mod files;
mod headers;
mod limits;
mod reasoning;
mod registry;
mod responses;
mod stop;
mod truncation;
mod wire;

use std::{
    borrow::Cow,
    env, fmt,
    sync::{Arc, atomic::AtomicBool},
};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use toolcell::{Error, ErrorKind, Host, Result};

pub use self::wire::{Finding, RecordedAnswer, Wire};
use self::{
    api::Api,
    attempts::Attempts,
    config::ProviderConfig,
    decoder::{Decoded, StreamDecoder},
    endpoint::Endpoint,
    failure::{Recovery, ResponseFailure},
    headers::Headers,
    limits::LimitsCache,
};
pub(crate) use self::{registry::Providers, wire::Replay};
use crate::{Answer, Model, Request};

/// A model of Anthropic, of OpenAI, or of a server that imitates either. Answers are streamed, and
/// a request that fails for a temporary reason is made again. Clones share their connections.
#[derive(Clone)]
pub struct Provider {
    /// The full name, such as `openai/NAME`.
    name: Arc<str>,
    model: Arc<str>,
    endpoint: Arc<Endpoint>,
    credentials: Credentials,
    limits: Arc<LimitsCache>,
    /// Whether the server has said that it takes `max_tokens` only as `max_completion_tokens`.
    has_renamed_max_tokens: Arc<AtomicBool>,
}

#[derive(Clone)]
enum Credentials {
    Fixed(Arc<Headers>),
    /// The credentials under `[providers.TABLE]`, for this host's tenant.
    Config {
        host: Host,
        table: Arc<ProviderConfig>,
    },
}

fn config_error(why: String) -> Error {
    Error::new(ErrorKind::Config, why)
}

fn no_model(name: &str) -> Error {
    config_error(format!(
        "there is no model `{name:.100}`; name one as openai/NAME or anthropic/NAME"
    ))
}

/// Splits a model's name into its provider and the provider's own name for it.
fn split(name: &str) -> Result<(&str, &str)> {
    let parts = name.trim().split_once('/').filter(|(_, model)| !model.is_empty());
    parts.ok_or_else(|| no_model(name))
}

fn api_of(name: &str) -> Result<Api> {
    Api::from_setting(split(name)?.0).ok_or_else(|| no_model(name))
}

impl Provider {
    /// `name` is `anthropic/NAME`, `openai-responses/NAME`, `openai-chat/NAME` or `openai/NAME`. The
    /// last uses the Responses API at OpenAI's own address, and Chat Completions at any other.
    ///
    /// A base URL means what it does to the vendor's SDK: OpenAI's ends in `/v1`, and Anthropic's
    /// does not. Without one it is the vendor's.
    pub fn new(name: &str, base_url: Option<&str>, api_key: Option<&str>) -> Result<Self> {
        api_of(name)?;
        let endpoint = Endpoint::new(split(name)?.0, base_url, None)?;
        let mut headers = Headers::default();
        if let Some(key) = api_key {
            headers.set_key(&endpoint, key)?;
        }
        Ok(Self { credentials: Credentials::Fixed(headers.into()), ..Self::at(name, endpoint)? })
    }

    /// As [`new`](Self::new), from `OPENAI_BASE_URL` and `OPENAI_API_KEY`, or from
    /// `ANTHROPIC_BASE_URL`, `ANTHROPIC_CUSTOM_HEADERS`, and `ANTHROPIC_API_KEY` or
    /// `ANTHROPIC_AUTH_TOKEN`. Only the vendor's own server needs a key.
    pub fn from_env(name: &str) -> Result<Self> {
        let api = api_of(name)?;
        let variable =
            |ending| env::var(api.variable(ending)).ok().filter(|value| !value.trim().is_empty());
        let in_variable =
            |ending, why: String| config_error(format!("{}: {why}", api.variable(ending)));
        let key = variable("API_KEY");
        let mut provider = Self::new(name, variable("BASE_URL").as_deref(), key.as_deref())?;
        let mut has_key = key.is_some();
        if api == Api::Anthropic {
            if !has_key && let Some(token) = variable("AUTH_TOKEN") {
                provider
                    .set_header("authorization", &format!("Bearer {}", token.trim()))
                    .map_err(|why| in_variable("AUTH_TOKEN", why))?;
                has_key = true;
            }
            let custom = variable("CUSTOM_HEADERS").unwrap_or_default();
            for line in custom.lines().filter(|line| !line.trim().is_empty()) {
                let header = line.split_once(':').ok_or("write each line as `Name: value`".into());
                header
                    .and_then(|(name, value)| provider.set_header(name, value))
                    .map_err(|why| in_variable("CUSTOM_HEADERS", why))?;
            }
        }
        if provider.endpoint.is_vendor && !has_key {
            return Err(config_error(format!(
                "`{name}` needs a key: set {}, or {} for a server that needs none",
                api.variable("API_KEY"),
                api.variable("BASE_URL")
            )));
        }
        Ok(provider)
    }

    /// Finds a model as a session would. `name` is `PROVIDER/NAME`, where the provider is a table
    /// under `[providers]` in the host's config, or else one that [`from_env`](Self::from_env) knows.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config) if there is no such provider, or it lacks a key.
    pub fn from_config(host: &Host, name: &str) -> Result<Self> {
        Providers::new(host.configuration())?.get(host, name)
    }

    /// Sends a header with each request, in place of any other of that name.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self> {
        self.set_header(name, value).map_err(config_error)?;
        Ok(self)
    }

    /// Makes a provider that has no credentials yet.
    fn at(name: &str, endpoint: Endpoint) -> Result<Self> {
        Ok(Self {
            name: name.trim().into(),
            model: split(name)?.1.into(),
            endpoint: endpoint.into(),
            credentials: Credentials::Fixed(Arc::default()),
            limits: Arc::default(),
            has_renamed_max_tokens: Arc::default(),
        })
    }

    fn set_header(&mut self, name: &str, value: &str) -> Result<(), String> {
        match &mut self.credentials {
            Credentials::Fixed(headers) => Arc::make_mut(headers).set(name, value),
            Credentials::Config { table, .. } => {
                Err(format!("set it under [providers.{}]", table.name))
            }
        }
    }

    async fn headers(&self) -> Result<Cow<'_, Headers>> {
        Ok(match &self.credentials {
            Credentials::Fixed(headers) => Cow::Borrowed(headers),
            Credentials::Config { host, table } => {
                Cow::Owned(table.headers(host, &self.endpoint).await?)
            }
        })
    }

    /// Starts a request for something other than an answer, such as a transcription. It goes to
    /// `path` below the base URL, with the provider's key and headers.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config) if a secret of the config can't be read.
    pub fn post<'a>(&'a self, path: &'a [&str]) -> BoxFuture<'a, Result<reqwest::RequestBuilder>> {
        Box::pin(async move {
            let headers = self.headers().await?;
            let client = self.endpoint.client().map_err(|failure| config_error(failure.why))?;
            Ok(client.post(self.endpoint.url(path)).headers(headers.map.clone()))
        })
    }

    /// Whether the model is one of Anthropic's, there or behind a gateway.
    fn is_claude(&self) -> bool {
        self.endpoint.api == Api::Anthropic
            && (self.endpoint.is_vendor || self.model.to_ascii_lowercase().contains("claude"))
    }
}

#[async_trait]
impl Model for Provider {
    async fn answer(&self, request: Request) -> Result<Answer> {
        let headers = self.headers().await?;
        let limits = self.limits.get(&self.endpoint, &self.model, &headers).await;
        Attempts::new(self, &request, &headers, limits).run().await
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("api", &self.endpoint.api)
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
