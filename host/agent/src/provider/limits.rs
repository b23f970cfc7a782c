//! Asks a provider how much a model can read and write.

use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode, Url};
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use super::{Api, Endpoint, Headers, anthropic};

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_LIST: usize = 16 << 20;

/// How long a server's answer is cached, and how long a failure to get one is.
const ANSWER_TTL: Duration = Duration::from_mins(10);
const FAILURE_TTL: Duration = Duration::from_secs(30);

/// OpenAI's API tells no limits. Its current models read at least this much, and cost more past it.
const OPENAI_CONTEXT_WINDOW: u32 = 272_000;

/// Where servers' lists of models have the context window: vLLM, llama.cpp, OpenRouter and others.
const CONTEXT_WINDOW_FIELDS: [&str; 6] = [
    "/max_model_len",
    "/meta/n_ctx",
    "/max_input_tokens",
    "/context_length",
    "/context_window",
    "/max_context_length",
];

/// A model's limits, in tokens. Each is `None` if the provider does not report it.
#[derive(Clone, Copy, Default)]
pub(super) struct Limits {
    pub(super) context_window: Option<u32>,
    pub(super) max_tokens: Option<u32>,
}

/// One model's limits, and when to ask again.
#[derive(Default)]
pub(super) struct LimitsCache(Mutex<Option<(Limits, Instant)>>);

impl LimitsCache {
    /// This never fails, since the request for an answer will say what is wrong with the server.
    pub(super) async fn get(&self, endpoint: &Endpoint, model: &str, headers: &Headers) -> Limits {
        let mut cached = self.0.lock().await;
        let known = match *cached {
            Some((limits, expiry)) if Instant::now() < expiry => return limits,
            Some((limits, _)) => limits,
            None => Limits::default(),
        };
        let (limits, ttl) = match Box::pin(look_up(endpoint, model, headers)).await {
            Some(limits) => (limits, ANSWER_TTL),
            None => (known, FAILURE_TTL),
        };
        *cached = Some((limits, Instant::now() + ttl));
        limits
    }
}

async fn look_up(endpoint: &Endpoint, model: &str, headers: &Headers) -> Option<Limits> {
    if endpoint.api == Api::Anthropic {
        let info = get(endpoint, endpoint.url(&["v1", "models", model]), headers).await?;
        return Some(Limits {
            context_window: tokens(&info["max_input_tokens"]),
            max_tokens: tokens(&info["max_tokens"]),
        });
    }
    if endpoint.is_vendor {
        return Some(Limits { context_window: Some(OPENAI_CONTEXT_WINDOW), max_tokens: None });
    }
    let list = get(endpoint, endpoint.url(&["models"]), headers).await?;
    let info = match list["data"].as_array().map_or(&[][..], Vec::as_slice) {
        // llama.cpp serves its one model under any name.
        [only] => Some(only),
        all => all.iter().find(|info| info["id"] == model),
    };
    let context_window =
        CONTEXT_WINDOW_FIELDS.iter().find_map(|field| tokens(info?.pointer(field)?));
    Some(Limits { context_window, max_tokens: None })
}

/// The context that Ollama has loaded a model with. It knows that only while the model is loaded.
pub(super) async fn of_ollama(endpoint: &Endpoint, model: &str, headers: &Headers) -> Option<u32> {
    let url = endpoint.url(&[""]).join("../api/ps").ok()?;
    let loaded = Box::pin(get(endpoint, url, headers)).await?;
    let tagged = if model.contains(':') { model.into() } else { format!("{model}:latest") };
    let is_it = |info: &&Value| {
        info["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(&tagged))
    };
    tokens(&loaded["models"].as_array()?.iter().find(is_it)?["context_length"])
}

fn tokens(number: &Value) -> Option<u32> {
    number.as_u64()?.try_into().ok().filter(|tokens| *tokens > 0)
}

/// Returns `Null` if the server has no such document, and `None` if asking later may succeed.
async fn get(endpoint: &Endpoint, url: Url, headers: &Headers) -> Option<Value> {
    let mut request = endpoint.client().ok()?.get(url).timeout(LOOKUP_TIMEOUT);
    if endpoint.api == Api::Anthropic {
        request = request.header(anthropic::VERSION_HEADER, anthropic::VERSION);
    }
    read_json(request.headers(headers.map.clone())).await
}

async fn read_json(request: RequestBuilder) -> Option<Value> {
    let mut response = request.send().await.ok()?;
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED => {
            return Some(Value::Null);
        }
        _ => return None,
    }
    let mut body = Vec::new();
    while body.len() < MAX_LIST
        && let Some(chunk) = response.chunk().await.ok()?
    {
        body.extend_from_slice(&chunk);
    }
    Some(serde_json::from_slice(&body).unwrap_or_default())
}
