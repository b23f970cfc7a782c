//! Speech to text, by OpenAI's transcriptions or a server that is compatible with them.

use std::{env, time::Duration};

use reqwest::{
    Client, RequestBuilder,
    multipart::{Form, Part},
};
use serde_json::Value;
use toolcell::{
    Host, Result,
    layers::{HostExt, causes},
};

use crate::config::{Settings, base_url, unusable};

const OPENAI: &str = "https://api.openai.com/v1";

const DEFAULT_MODEL: &str = "gpt-transcribe";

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

pub(crate) struct Transcriber {
    url: String,
    key: Option<String>,
    model: String,
}

impl Transcriber {
    /// Unasked, sound goes only to a server that the chat's text goes to already.
    pub(crate) async fn of(host: &Host, settings: &Settings) -> Result<Option<Self>> {
        let key = host.telegram_secret("transcription_key").await.map_err(unusable)?;
        let Settings { transcription_model: model, transcription_url: url, .. } = settings;
        let provider = settings.model.as_ref().and_then(|model| model.split_once('/'));
        let talks_to_openai = provider.is_some_and(|(provider, _)| {
            ["openai", "openai-responses", "openai-chat"]
                .contains(&provider.to_lowercase().as_str())
        });
        if !talks_to_openai && model.is_none() && url.is_none() && key.is_none() {
            return Ok(None);
        }
        let variable = |name| {
            env::var(name)
                .ok()
                .map(|value| value.trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        // OpenAI's key is not for another server.
        let key = key.or_else(|| variable("OPENAI_API_KEY").filter(|_| url.is_none()));
        let url = base_url(
            "transcription_url",
            &url.clone().or_else(|| variable("OPENAI_BASE_URL")).unwrap_or(OPENAI.into()),
        )?;
        if url == OPENAI && key.is_none() {
            return Err(unusable(
                "transcription needs a key: set OPENAI_API_KEY or `transcription_key`, or give `transcription_url`",
            ));
        }
        let model = model.as_deref().unwrap_or(DEFAULT_MODEL);
        Ok(Some(Self {
            url: url + "/audio/transcriptions",
            key,
            model: model.strip_prefix("openai/").unwrap_or(model).into(),
        }))
    }

    pub(crate) async fn transcribe(
        &self,
        client: &Client,
        name: &str,
        sound: Vec<u8>,
    ) -> Result<String, String> {
        let broken = |error: reqwest::Error| causes(&error.without_url());
        let (ending, media_type) = format_of(name);
        let file = Part::bytes(sound).file_name(format!("speech.{ending}"));
        let form = Form::new()
            .text("model", self.model.clone())
            .text("response_format", "json")
            .part("file", file.mime_str(media_type).map_err(broken)?);
        let request = client.post(&self.url).timeout(Duration::from_mins(2)).multipart(form);
        let response = self
            .key
            .iter()
            .fold(request, RequestBuilder::bearer_auth)
            .send()
            .await
            .map_err(broken)?;
        if !response.status().is_success() {
            return Err(format!("the transcription server has answered {}", response.status()));
        }
        let answer: Value =
            serde_json::from_slice(&response.bytes().await.map_err(broken)?).unwrap_or_default();
        match answer["text"].as_str().map(str::trim) {
            Some("") => Err("no words were heard".into()),
            text => text
                .map(String::from)
                .ok_or_else(|| "the transcription server's answer has no `text`".into()),
        }
    }
}
