//! Speech to text, by OpenAI's transcriptions or a server that is compatible with them.

use std::{collections::BTreeMap, env, time::Duration};

use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde_json::Value;
use toolcell::{Host, Result, net::error_chain};
use toolcell_agent::Provider;

use crate::config::{Settings, base_url, config_error, read_secret};

const OPENAI: &str = "https://api.openai.com/v1";

const DEFAULT_MODEL: &str = "gpt-transcribe";

const TIMEOUT: Duration = Duration::from_mins(2);

/// The one key of `[providers.NAME]` that tells whether the provider can transcribe.
#[derive(Deserialize)]
struct ProviderTable {
    api: String,
}

/// The ending and the media type under which a file of this name is sent. Servers tell the format
/// by these, and nothing else of the name is sent.
fn format_of(name: &str) -> (String, &'static str) {
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending).to_lowercase();
    let media_type = match ending.as_str() {
        "ogg" | "oga" | "opus" => return ("ogg".into(), "audio/ogg"),
        "mp3" | "mpeg" | "mpga" => "audio/mpeg",
        "m4a" => "audio/mp4",
        "mp4" => "video/mp4",
        "flac" => "audio/flac",
        "wav" => "audio/wav",
        "webm" => "audio/webm",
        other if !other.is_empty() && other.chars().all(|c| c.is_ascii_alphanumeric()) => {
            "application/octet-stream"
        }
        _ => return ("mp3".into(), "audio/mpeg"),
    };
    (ending, media_type)
}

/// The provider of the chat's `model`, if that is named as one of OpenAI's.
fn openai_provider(settings: &Settings) -> Option<&'static str> {
    let (provider, _) = settings.model.as_ref()?.trim().split_once('/')?;
    let names = ["openai", "openai-responses", "openai-chat"];
    names.into_iter().find(|name| name.eq_ignore_ascii_case(provider))
}

pub(crate) struct Transcriber {
    server: Provider,
    model: String,
}

impl Transcriber {
    /// By default, sound goes only to the server that gets the chat's text already. A key goes only
    /// to the server that it was set for.
    pub(crate) async fn from_config(host: &Host, settings: &Settings) -> Result<Option<Self>> {
        let key = read_secret(host, "transcription_key", &settings.transcription_key).await?;
        let Settings { transcription_model: model, transcription_url: url, .. } = settings;
        let is_asked_for = model.is_some() || url.is_some() || key.is_some();
        let provider = match openai_provider(settings) {
            Some(provider) => provider,
            None if is_asked_for => "openai",
            None => return Ok(None),
        };
        let tables: BTreeMap<String, ProviderTable> =
            host.configuration().table("providers")?.unwrap_or_default();
        let table = tables.iter().find(|(name, _)| name.eq_ignore_ascii_case(provider));
        let model = model.as_deref().unwrap_or(DEFAULT_MODEL);
        let model = model.strip_prefix("openai/").unwrap_or(model);
        let name = format!("{provider}/{model}");

        let server = match (url, table) {
            (Some(url), _) => {
                let url = base_url("transcription_url", url)?;
                if url == OPENAI && key.is_none() {
                    return Err(config_error(
                        "this `transcription_url` needs a `transcription_key`",
                    ));
                }
                Provider::new(&name, Some(&url), key.as_deref())
            }
            (None, Some((table, _))) if key.is_some() => {
                return Err(config_error(format_args!(
                    "beside [providers.{table}], `transcription_key` needs a `transcription_url` that says which server it is for"
                )));
            }
            (None, Some((table, config))) if config.api.eq_ignore_ascii_case("anthropic") => {
                if !is_asked_for {
                    return Ok(None);
                }
                return Err(config_error(format_args!(
                    "the API of [providers.{table}] has no transcriptions; give `transcription_url`"
                )));
            }
            (None, None) if key.is_some() => {
                let url = env::var("OPENAI_BASE_URL").ok().filter(|url| !url.trim().is_empty());
                Provider::new(&name, url.as_deref(), key.as_deref())
            }
            (None, _) => Provider::from_config(host, &name),
        };
        let server =
            server.map_err(|error| config_error(format_args!("can't transcribe: {error}")))?;
        Ok(Some(Self { server, model: model.into() }))
    }

    pub(crate) async fn transcribe(&self, name: &str, sound: Vec<u8>) -> Result<String, String> {
        let describe = |error: reqwest::Error| error_chain(&error.without_url());
        let (ending, media_type) = format_of(name);
        let file = Part::bytes(sound).file_name(format!("speech.{ending}"));
        let form = Form::new()
            .text("model", self.model.clone())
            .text("response_format", "json")
            .part("file", file.mime_str(media_type).map_err(describe)?);
        let request = self.server.post(&["audio", "transcriptions"]).await;
        let request = request.map_err(|error| error.to_string())?;
        let request = request.timeout(TIMEOUT).multipart(form);
        let response = request.send().await.map_err(describe)?;
        if !response.status().is_success() {
            return Err(format!("the transcription server has answered {}", response.status()));
        }
        let answer: Value =
            serde_json::from_slice(&response.bytes().await.map_err(describe)?).unwrap_or_default();
        match answer["text"].as_str().map(str::trim) {
            Some("") => Err("no words were heard".into()),
            Some(text) => Ok(text.into()),
            None => Err("the transcription server's answer has no `text`".into()),
        }
    }
}
