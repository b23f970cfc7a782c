//! What a provider's failure is, and what may help.

use std::time::{Duration, SystemTime};

use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

/// How vendors and compatible servers say that the context is too long, in lower case.
const TOO_LONG: [&str; 9] = [
    "context_length_exceeded",
    "context length",
    "context limit",
    "context size",
    "context window",
    "exceed_context_size",
    "exceeds the maximum number of tokens",
    "prompt is too long",
    "request_too_large",
];

/// The types and codes of the errors that another attempt would meet again.
const LASTING: [&str; 7] = [
    "insufficient_quota",
    "billing_error",
    "invalid_request_error",
    "authentication_error",
    "permission_error",
    "not_found_error",
    "invalid_api_key",
];

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    None,
    /// After the time that the provider has asked for, if it has.
    Retry(Option<Duration>),
    Compact,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Failure {
    pub(crate) why: String,
    pub(crate) remedy: Remedy,
    /// Whether an event has said so, and so a recording does.
    pub(crate) is_told: bool,
}

impl Failure {
    pub(crate) fn passing(why: String) -> Self {
        Self { why, remedy: Remedy::Retry(None), is_told: false }
    }

    pub(crate) fn lasting(why: String) -> Self {
        Self { why, remedy: Remedy::None, is_told: false }
    }

    /// The error that an event, or the body of a response, tells of.
    pub(crate) fn in_event(event: &Value) -> Option<Self> {
        let error = match event {
            Value::Array(list) => return list.first().and_then(Self::in_event),
            _ if !event["error"].is_null() && event["error"] != false && event["error"] != "" => {
                &event["error"]
            }
            _ if event["type"] == "error" || event["object"] == "error" => event,
            _ => return None,
        };
        let message = error["message"]
            .as_str()
            .or(error.as_str())
            .map_or_else(|| error.to_string(), Into::into);
        let labels =
            Vec::from_iter([&error["code"], &error["type"]].into_iter().filter_map(Value::as_str));
        let why = match labels.first() {
            Some(label) => format!("{message:.2000} ({label:.100})"),
            None => format!("{message:.2000}"),
        };
        let status = error["code"]
            .as_u64()
            .and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        let remedy = match () {
            _ if is_too_long(&why) || labels.iter().any(|label| is_too_long(label)) => {
                Remedy::Compact
            }
            _ if labels.iter().any(|label| LASTING.contains(label)) => Remedy::None,
            _ if status.is_some_and(|status| !may_pass(status)) => Remedy::None,
            _ => Remedy::Retry(None),
        };
        Some(Self { why, remedy, is_told: true })
    }

    pub(crate) fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let told = serde_json::from_str(body).ok().and_then(|body| Self::in_event(&body));
        let Self { why, remedy, is_told } =
            told.unwrap_or_else(|| Self::passing(format!("{:.500}", body.trim())));
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let seconds = |text: &str, unit: f64| {
            Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok()
        };
        let until = |date| {
            Some(
                httpdate::parse_http_date(date)
                    .ok()?
                    .duration_since(SystemTime::now())
                    .unwrap_or_default(),
            )
        };
        let wait = header("retry-after-ms").and_then(|text| seconds(text, 0.001));
        let wait = wait.or_else(|| {
            header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text)))
        });
        let remedy = match header("x-should-retry") {
            _ if status == StatusCode::PAYLOAD_TOO_LARGE => Remedy::Compact,
            _ if status != StatusCode::TOO_MANY_REQUESTS
                && (remedy == Remedy::Compact || is_too_long(&why)) =>
            {
                Remedy::Compact
            }
            _ if body.contains("\"insufficient_quota\"") => Remedy::None,
            Some("false") => Remedy::None,
            Some("true") => Remedy::Retry(wait),
            _ if may_pass(status) => Remedy::Retry(wait),
            _ => Remedy::None,
        };
        Self {
            why: format!("HTTP {}: {why}", status.as_u16()).trim_end_matches([':', ' ']).into(),
            remedy,
            is_told,
        }
    }

    /// Whether it may be a refusal of an image or a PDF: too large, damaged, or more than the model can take.
    pub(crate) fn is_about_files(&self) -> bool {
        let why = self.why.to_lowercase();
        let kinds = ["image", "images", "pdf", "document", "file", "multimodal", "vision"];
        let mut words = why.split(|c: char| !c.is_alphanumeric() && c != '_');
        let names_one =
            words.any(|word| kinds.contains(&word) || ["image_url", "file_data"].contains(&word));
        // llama.cpp says so with a 500.
        (names_one || why.contains("content[].type"))
            && (!matches!(self.remedy, Remedy::Retry(_)) || why.contains("not supported"))
    }
}

fn may_pass(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 409 | 429 | 500..)
}

fn is_too_long(text: &str) -> bool {
    let text = text.to_lowercase();
    TOO_LONG.iter().any(|sign| text.contains(sign))
}
