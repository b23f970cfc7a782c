//! The Bot API. The token is in every URL, so no URL leaves this module, and no text with it.

pub(crate) mod message;
mod rich;
mod shared;
pub(crate) mod types;

use std::{fmt, io, time::Duration};

use axum::body::Bytes;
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
use toolcell::{Result, layers::causes};

use crate::config::{base_url, unusable};

/// How long Telegram keeps a poll open. Any request may take half a minute more.
pub(crate) const LONG_POLL: Duration = Duration::from_secs(30);

/// How long a file may take to arrive, in either direction.
pub(crate) const TRANSFER: Duration = Duration::from_mins(5);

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
pub(crate) struct Failure {
    /// None if there was no answer.
    pub(crate) status: Option<u16>,
    pub(crate) why: String,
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

impl Failure {
    /// How long to wait after the last of so many failures in a row.
    pub(crate) fn pause(&self, failures: u32) -> Duration {
        let backoff = Duration::from_millis(250 << failures.min(7));
        self.parameters.retry_after.map_or(backoff, |seconds| {
            Duration::from_secs(seconds.into()).max(Duration::from_millis(250))
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.why)
    }
}

impl std::error::Error for Failure {}

impl Api {
    pub(crate) fn new(url: &str, token: String) -> Result<Self> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        if !token.split_once(':').is_some_and(|(id, secret)| {
            [id, secret].iter().all(|part| !part.is_empty() && part.chars().all(is_plain))
        }) {
            return Err(unusable("`token` must be as @BotFather gives it, like 123456:ABC-def"));
        }
        let client = Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10));
        let client = client.build().map_err(|error| unusable(causes(&error)))?;
        Ok(Self { client, url: base_url("api_url", url)?, token })
    }

    /// The part of the token that is no secret.
    pub(crate) fn bot(&self) -> &str {
        self.token.split(':').next().unwrap_or_default()
    }

    pub(crate) fn masked(&self, text: &str) -> String {
        text.replace(&self.token[self.bot().len() + 1..], "[token]")
    }

    fn failure(&self, status: Option<u16>, why: impl fmt::Display) -> Failure {
        Failure {
            status,
            why: format!("{:.500}", self.masked(&why.to_string())),
            ..Failure::default()
        }
    }

    fn broken(&self, error: reqwest::Error) -> Failure {
        self.failure(None, format_args!("can't reach Telegram: {}", causes(&error.without_url())))
    }

    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        parameters: Value,
    ) -> Result<T, Failure> {
        let request = self.post(method).header(CONTENT_TYPE, "application/json");
        self.send(method, request.body(parameters.to_string()).timeout(LONG_POLL * 2)).await
    }

    pub(crate) async fn upload(
        &self,
        method: &str,
        parameters: &Value,
        file: &InputFile,
    ) -> Result<Value, Failure> {
        let mut form = Form::new();
        for (name, value) in parameters.as_object().into_iter().flatten() {
            form = form
                .text(name.clone(), value.as_str().map_or_else(|| value.to_string(), String::from));
        }
        let part = Part::stream_with_length(file.content.clone(), file.content.len() as u64);
        let form = form.part(file.field, part.file_name(file.name.clone()));
        self.send(method, self.post(method).multipart(form).timeout(TRANSFER)).await
    }

    fn post(&self, method: &str) -> RequestBuilder {
        self.client.post(format!("{}/bot{}/{method}", self.url, self.token))
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: &str,
        request: RequestBuilder,
    ) -> Result<T, Failure> {
        let response = request.send().await.map_err(|error| self.broken(error))?;
        let status = response.status().as_u16();
        match serde_json::from_slice(&response.bytes().await.map_err(|error| self.broken(error))?) {
            Ok(Answer { result: Some(result), .. }) => Ok(result),
            Ok(Answer { error_code, description, parameters, .. }) => Err(Failure {
                parameters,
                ..self.failure(
                    error_code.or(Some(status)),
                    format_args!("{method} failed: {description}"),
                )
            }),
            Err(_) => Err(self.failure(
                Some(status),
                format_args!("{method} got a {status} that is not of the Bot API"),
            )),
        }
    }

    pub(crate) async fn download(&self, file_id: &str) -> Result<impl AsyncRead + Unpin, Failure> {
        let mut failures = 0;
        let file: Value = loop {
            match self.call("getFile", json!({ "file_id": file_id })).await {
                Err(failure)
                    if matches!(failure.status, None | Some(429 | 500..))
                        && failures < 3
                        && failure.pause(failures) <= LONG_POLL * 2 =>
                {
                    tokio::time::sleep(failure.pause(failures)).await;
                    failures += 1;
                }
                answer => break answer?,
            }
        };
        let path = file["file_path"]
            .as_str()
            .ok_or_else(|| self.failure(None, "Telegram has no path for the file"))?;
        let request = self
            .client
            .get(format!("{}/file/bot{}/{path}", self.url, self.token))
            .timeout(TRANSFER);
        let response = request.send().await.map_err(|error| self.broken(error))?;
        if !response.status().is_success() {
            return Err(
                self.failure(None, format_args!("Telegram has answered {}", response.status()))
            );
        }
        let next = async |mut response: Response| {
            Ok(response.chunk().await?.map(|chunk| (chunk, response)))
        };
        Ok(StreamReader::new(Box::pin(
            stream::try_unfold(response, next)
                .map_err(|error| io::Error::other(self.broken(error))),
        )))
    }
}
