//! The Bot API. The token is in every URL, so no URL leaves this module, and errors have it masked.

pub(crate) mod message;
mod rich;
mod shared;
pub(crate) mod types;

use std::{fmt, io, time::Duration};

use axum::body::Bytes;
use backon::{ExponentialBuilder, Retryable};
use futures_util::{TryStreamExt, stream};
use reqwest::{
    Client, RequestBuilder, Response,
    header::CONTENT_TYPE,
    multipart::{Form, Part},
    redirect,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;
use toolcell::{Result, net::error_chain};

use crate::config::{base_url, config_error};

/// How long Telegram keeps a poll open.
pub(crate) const LONG_POLL: Duration = Duration::from_secs(30);

/// How long a file may take to arrive, in either direction.
pub(crate) const TRANSFER_TIMEOUT: Duration = Duration::from_mins(5);

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_mins(1);

const MIN_RETRY_DELAY: Duration = Duration::from_millis(250);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(32);

/// How often the path of a file is asked for again. A turn waits meanwhile.
const DOWNLOAD_RETRIES: usize = 3;

/// A file to send, as the parameter `field` of a method.
pub(crate) struct InputFile {
    pub(crate) field: &'static str,
    pub(crate) name: String,
    pub(crate) content: Bytes,
}

pub(crate) struct Api {
    client: Client,
    url: String,
    token: String,
}

#[derive(Debug, Default)]
pub(crate) struct ApiError {
    /// `None` if there was no answer.
    pub(crate) status: Option<u16>,
    pub(crate) message: String,
    pub(crate) parameters: Parameters,
}

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Parameters {
    retry_after: Option<u32>,
    pub(crate) migrate_to_chat_id: Option<i64>,
}

#[derive(Deserialize)]
struct Answer<T> {
    result: Option<T>,
    error_code: Option<u16>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    parameters: Parameters,
}

impl ApiError {
    /// How long to wait before the next attempt: what Telegram asks for, or else the `backoff`.
    pub(crate) fn delay(&self, backoff: Option<Duration>) -> Duration {
        let asked = self.parameters.retry_after.map(|seconds| Duration::from_secs(seconds.into()));
        asked.or(backoff).unwrap_or_default().max(MIN_RETRY_DELAY)
    }
}

/// The delays between attempts at a request. They double, and never run out.
pub(crate) fn backoff() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(MIN_RETRY_DELAY)
        .with_max_delay(MAX_RETRY_DELAY)
        .without_max_times()
}

/// Whether a character can be in a bot's token or a webhook's secret.
pub(crate) fn is_token_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}

impl Api {
    pub(crate) fn new(url: &str, token: String) -> Result<Self> {
        let is_valid = |part: &str| !part.is_empty() && part.chars().all(is_token_char);
        if !token.split_once(':').is_some_and(|(id, secret)| is_valid(id) && is_valid(secret)) {
            return Err(config_error(
                "`token` must be as @BotFather gives it, like 123456:ABC-def",
            ));
        }
        let client =
            Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
        let client = client.build().map_err(|error| config_error(error_chain(&error)))?;
        Ok(Self { client, url: base_url("api_url", url)?, token })
    }

    /// The part of the token that is no secret.
    pub(crate) fn bot_id(&self) -> &str {
        self.token.split(':').next().unwrap_or_default()
    }

    pub(crate) fn mask_token(&self, text: &str) -> String {
        text.replace(&self.token[self.bot_id().len() + 1..], "[token]")
    }

    fn error(&self, status: Option<u16>, why: impl fmt::Display) -> ApiError {
        ApiError {
            status,
            message: format!("{:.500}", self.mask_token(&why.to_string())),
            ..ApiError::default()
        }
    }

    fn network_error(&self, error: reqwest::Error) -> ApiError {
        self.error(
            None,
            format_args!("can't reach Telegram: {}", error_chain(&error.without_url())),
        )
    }

    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        parameters: Value,
    ) -> Result<T, ApiError> {
        let request = self.post(method).header(CONTENT_TYPE, "application/json");
        self.send(method, request.body(parameters.to_string()).timeout(REQUEST_TIMEOUT)).await
    }

    pub(crate) async fn upload(
        &self,
        method: &str,
        parameters: &Value,
        file: &InputFile,
    ) -> Result<Value, ApiError> {
        let mut form = Form::new();
        for (name, value) in parameters.as_object().into_iter().flatten() {
            form = form
                .text(name.clone(), value.as_str().map_or_else(|| value.to_string(), String::from));
        }
        let part = Part::stream_with_length(file.content.clone(), file.content.len() as u64);
        let form = form.part(file.field, part.file_name(file.name.clone()));
        self.send(method, self.post(method).multipart(form).timeout(TRANSFER_TIMEOUT)).await
    }

    fn post(&self, method: &str) -> RequestBuilder {
        self.client.post(format!("{}/bot{}/{method}", self.url, self.token))
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: &str,
        request: RequestBuilder,
    ) -> Result<T, ApiError> {
        let response = request.send().await.map_err(|error| self.network_error(error))?;
        let status = response.status().as_u16();
        match serde_json::from_slice(
            &response.bytes().await.map_err(|error| self.network_error(error))?,
        ) {
            Ok(Answer { result: Some(result), .. }) => Ok(result),
            Ok(Answer { error_code, description, parameters, .. }) => Err(ApiError {
                parameters,
                ..self.error(
                    error_code.or(Some(status)),
                    format_args!("{method} failed: {description}"),
                )
            }),
            Err(_) => Err(self.error(
                Some(status),
                format_args!("{method} got a {status} that is not of the Bot API"),
            )),
        }
    }

    pub(crate) async fn download(&self, file_id: &str) -> Result<impl AsyncRead + Unpin, ApiError> {
        let file: Value = (|| self.call("getFile", json!({ "file_id": file_id })))
            .retry(backoff().with_max_times(DOWNLOAD_RETRIES))
            .when(|error| matches!(error.status, None | Some(429 | 500..)))
            .adjust(|error, backoff| {
                let delay = error.delay(Some(backoff?));
                (delay <= REQUEST_TIMEOUT).then_some(delay)
            })
            .await?;
        let path = file["file_path"]
            .as_str()
            .ok_or_else(|| self.error(None, "Telegram has no path for the file"))?;
        let request = self
            .client
            .get(format!("{}/file/bot{}/{path}", self.url, self.token))
            .timeout(TRANSFER_TIMEOUT);
        let response = request.send().await.map_err(|error| self.network_error(error))?;
        if !response.status().is_success() {
            return Err(
                self.error(None, format_args!("Telegram has answered {}", response.status()))
            );
        }
        let next = async |mut response: Response| {
            Ok(response.chunk().await?.map(|chunk| (chunk, response)))
        };
        Ok(StreamReader::new(Box::pin(
            stream::try_unfold(response, next)
                .map_err(|error| io::Error::other(self.network_error(error))),
        )))
    }
}
