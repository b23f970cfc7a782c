//! Models behind OpenAI's chat completions and Anthropic's messages.

mod anthropic;
mod assembly;
mod exchange;
mod failure;
mod files;
mod openai;

use std::{env, fmt, sync::OnceLock, time::Duration};

use async_trait::async_trait;
use reqwest::{Client, Url, header::HeaderValue};
use toolcell::{Error, ErrorKind, Result};

pub(crate) use self::{
    assembly::{Assembly, Step},
    failure::{Failure, Remedy},
};
use crate::{Answer, File, Model, Request};

/// A provider that asks for a longer wait than this has failed.
const LONGEST_WAIT: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    OpenAi,
    Anthropic,
}

impl Api {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        [Self::OpenAi, Self::Anthropic]
            .into_iter()
            .find(|api| api.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }

    /// Its address as its SDK takes one, and what the SDK adds to that.
    fn base_url(self) -> (&'static str, &'static str) {
        match self {
            Self::OpenAi => ("https://api.openai.com/v1", "/chat/completions"),
            Self::Anthropic => ("https://api.anthropic.com", "/v1/messages"),
        }
    }

    fn variable(self, ending: &str) -> String {
        format!("{}_{ending}", self.name().to_uppercase())
    }
}

/// A model behind OpenAI's chat completions, a server that is compatible with them, or Anthropic's
/// messages. Answers are streamed, and what may pass is tried again.
pub struct Provider {
    api: Api,
    model: String,
    url: Url,
    is_vendor: bool,
    /// A header's name, and the secret in it.
    credential: Option<(&'static str, String)>,
    client: OnceLock<Result<Client, String>>,
}

fn unusable(why: String) -> Error {
    Error::new(ErrorKind::Config, why)
}

fn split(name: &str) -> Result<(Api, &str)> {
    let parts = name.trim().split_once('/').filter(|(_, model)| !model.is_empty());
    let parts = parts.and_then(|(api, model)| Some((Api::parse(api)?, model)));
    parts.ok_or_else(|| {
        unusable(format!(
            "there is no model `{name:.100}`; name one as openai/NAME or anthropic/NAME"
        ))
    })
}

impl Provider {
    /// `name` is `openai/NAME` or `anthropic/NAME`. A base URL means what it does to the vendor's
    /// SDK: OpenAI's ends in `/v1`, and Anthropic's does not. Without one it is the vendor's.
    pub fn new(name: &str, base_url: Option<&str>, api_key: Option<&str>) -> Result<Self> {
        let (api, model) = split(name)?;
        let (vendor, path) = api.base_url();
        let base = base_url.unwrap_or(vendor).trim().trim_end_matches('/');
        let mut url = Url::parse(base)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                unusable(format!(
                    "the base URL of `{name}` ({}) must be like {vendor}",
                    api.variable("BASE_URL")
                ))
            })?;
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
        let header = if api == Api::Anthropic { "x-api-key" } else { "authorization" };
        let provider = Self {
            api,
            model: model.into(),
            url,
            is_vendor: base == vendor,
            credential: None,
            client: OnceLock::new(),
        };
        api_key.into_iter().try_fold(provider, |provider, key| provider.authorized(header, key))
    }

    /// As [`new`](Self::new), from `OPENAI_BASE_URL` and `OPENAI_API_KEY`, or `ANTHROPIC_BASE_URL`
    /// and `ANTHROPIC_API_KEY` or `ANTHROPIC_AUTH_TOKEN`. Only the vendor's own server needs a key.
    pub fn from_env(name: &str) -> Result<Self> {
        let api = split(name)?.0;
        let variable =
            |ending| env::var(api.variable(ending)).ok().filter(|value| !value.trim().is_empty());
        let provider =
            Self::new(name, variable("BASE_URL").as_deref(), variable("API_KEY").as_deref())?;
        match variable("AUTH_TOKEN").filter(|_| api == Api::Anthropic) {
            _ if provider.credential.is_some() => Ok(provider),
            Some(token) => provider.authorized("authorization", &token),
            None if !provider.is_vendor => Ok(provider),
            None => Err(unusable(format!(
                "`{name}` needs a key: set {}, or {} for a server that needs none",
                api.variable("API_KEY"),
                api.variable("BASE_URL")
            ))),
        }
    }

    fn authorized(self, header: &'static str, key: &str) -> Result<Self> {
        match HeaderValue::from_str(key.trim()) {
            Ok(_) => Ok(Self { credential: Some((header, key.trim().into())), ..self }),
            Err(_) => Err(unusable(format!(
                "the key ({}) has a control character in it",
                self.api.variable("API_KEY")
            ))),
        }
    }

    fn encode(&self, request: &Request, refused: &[File]) -> Vec<u8> {
        let messages = files::fit(&request.messages, self.api, refused);
        match self.api {
            Api::OpenAi => openai::encode(&self.model, request, &messages, self.is_vendor),
            Api::Anthropic => anthropic::encode(&self.model, request, &messages),
        }
    }
}

#[async_trait]
impl Model for Provider {
    async fn answer(&self, request: Request) -> Result<Answer> {
        let known = request.tap.refused_files.lock().clone();
        let (mut retries, mut refused, mut suspects) = (0, known.clone(), None);
        loop {
            let mut has_emitted = false;
            let failure = match self
                .exchange(&request, self.encode(&request, &refused), &mut has_emitted)
                .await
            {
                Ok(answer) => {
                    *request.tap.refused_files.lock() = refused;
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            if !failure.is_told {
                request.tap.track.broken(&failure.why);
            }
            let why = format!("{}/{} failed: {}", self.api.name(), self.model, failure.why);
            if !has_emitted
                && failure.is_about_files()
                && let Some(files) =
                    suspects.get_or_insert_with(|| files::suspects(&request.messages, &known)).pop()
            {
                request
                    .tap
                    .notice(format!("{why}; trying again without {} of its files", files.len()));
                refused = [&known[..], &files].concat();
                continue;
            }
            let wait = match failure.remedy {
                Remedy::Compact if !has_emitted => {
                    return Err(Error::new(ErrorKind::ContextFull, why));
                }
                Remedy::Retry(asked) if !has_emitted && retries < request.retries => {
                    asked.unwrap_or_else(|| back_off(retries))
                }
                _ if retries == 0 => return Err(Error::new(ErrorKind::Model, why)),
                _ => {
                    return Err(Error::new(
                        ErrorKind::Model,
                        format!("{why} (after {} attempts)", retries + 1),
                    ));
                }
            };
            if wait > LONGEST_WAIT {
                return Err(Error::new(
                    ErrorKind::Model,
                    format!("{why}; it asks for a wait of {} s", wait.as_secs()),
                ));
            }
            request.tap.notice(format!("{why}; trying again in {:.1} s", wait.as_secs_f64()));
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }
}

/// From half a second up to half a minute, less up to a quarter so that sessions spread out.
fn back_off(retries: u32) -> Duration {
    Duration::from_millis(500 << retries.min(6)).mul_f64(rand::random_range(0.75..1.0))
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("api", &self.api)
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
