//! Classifies a provider's failures, and decides how to recover from each.
//!
//! Providers have no common error codes, so this has to go by the wording of their messages.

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

/// How they say that they can't use the reasoning that was sent back. Anthropic has no code for it.
const BAD_REASONING: [&str; 6] = [
    "The block is bound to a different conversation",
    "in `thinking` block",
    "`redacted_thinking` block",
    "invalid_encrypted_content",
    "of type 'reasoning' was provided without",
    "without its required 'reasoning' item",
];

/// An error's code ends in one of these if the account has no money left, whatever the status.
const OUT_OF_CREDIT: [&str; 5] = [
    "credit_balance_exhausted",
    "insufficient_quota",
    "spend_limit_exceeded",
    "spend_limit_reached",
    "usage_limit_exceeded",
];

/// An error's code contains one of these if a content filter has stopped the request.
const FILTERED: [&str; 3] = ["content_filter", "invalid_prompt", "policy"];

/// How OpenAI says that one request is more than the account may send in a minute.
const OVER_RATE_LIMIT: &str = "tokens must be reduced";

/// An error whose type or code contains one of these would come again on a retry.
const FATAL: [&str; 8] = [
    "billing_error",
    "data_residency_mismatch",
    "image",
    "invalid_request_error",
    "authentication_error",
    "permission_error",
    "not_found_error",
    "invalid_api_key",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recovery {
    None,
    /// Send the request again, after the time that the provider has asked for, if it has.
    Retry(Option<Duration>),
    Compact,
    DropReasoning,
    RenameMaxTokens,
    /// Treat the failure as the model's refusal to answer.
    Refusal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ResponseFailure {
    pub(crate) why: String,
    pub(crate) recovery: Recovery,
    /// Whether the response's events show it, so that a recording needs no note.
    pub(crate) is_recorded: bool,
    /// Whether the request may succeed without some of its images and PDFs.
    pub(crate) may_be_about_files: bool,
}

impl ResponseFailure {
    pub(crate) fn retryable(why: String) -> Self {
        Self { recovery: Recovery::Retry(None), ..Self::fatal(why) }
    }

    pub(crate) fn fatal(why: String) -> Self {
        Self { why, recovery: Recovery::None, is_recorded: false, may_be_about_files: false }
    }

    /// Finds the error that an event, or the body of a response, reports.
    pub(crate) fn in_event(event: &Value) -> Option<Self> {
        let report = ErrorReport::find(event)?;
        let is_fatal = report.is_out_of_credit()
            || report.labels.iter().any(|label| FATAL.iter().any(|sign| label.contains(sign)))
            || report.status.is_some_and(|status| !is_retryable(status));
        let recovery = report.recovery().unwrap_or(if is_fatal {
            Recovery::None
        } else {
            Recovery::Retry(None)
        });
        let may_be_about_files =
            matches!(recovery, Recovery::None | Recovery::Refusal) && names_files(&report.why);
        Some(Self { why: report.why, recovery, is_recorded: true, may_be_about_files })
    }

    pub(crate) fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or_default();
        let found = ErrorReport::find(&json);
        let is_recorded = found.is_some();
        let report = found.unwrap_or_else(|| ErrorReport {
            why: format!("{:.500}", body.trim()),
            labels: Vec::new(),
            status: None,
        });
        let recovery = match header(headers, "x-should-retry") {
            _ if status == StatusCode::PAYLOAD_TOO_LARGE
                || report.why.contains(OVER_RATE_LIMIT) =>
            {
                Recovery::Compact
            }
            _ if status != StatusCode::TOO_MANY_REQUESTS
                && let Some(recovery) = report.recovery() =>
            {
                recovery
            }
            _ if report.is_out_of_credit() => Recovery::None,
            Some("false") => Recovery::None,
            Some("true") => Recovery::Retry(retry_after(headers)),
            _ if is_retryable(status) => Recovery::Retry(retry_after(headers)),
            _ => Recovery::None,
        };
        let may_be_about_files = match status.as_u16() {
            // Ollama says only "invalid message format" of a PDF.
            400 | 415 | 422 if recovery == Recovery::None => true,
            // llama.cpp and Ollama say with a 500 that a model can't see.
            400 | 413 | 500 => names_files(&report.why),
            _ => false,
        };
        let why = format!("HTTP {}: {}", status.as_u16(), report.why);
        Self {
            why: why.trim_end_matches([':', ' ']).into(),
            recovery,
            is_recorded,
            may_be_about_files,
        }
    }
}

/// An error as a provider has described it.
struct ErrorReport<'a> {
    why: String,
    /// Its codes and its type, the most exact first.
    labels: Vec<&'a str>,
    /// Some servers give an HTTP status as the code.
    status: Option<StatusCode>,
}

impl<'a> ErrorReport<'a> {
    fn find(event: &'a Value) -> Option<Self> {
        let error = match event {
            Value::Array(list) => return list.first().and_then(Self::find),
            _ if !event["error"].is_null() && event["error"] != false && event["error"] != "" => {
                &event["error"]
            }
            _ if event["response"]["error"].is_object() => &event["response"]["error"],
            _ if event["type"] == "error" || event["object"] == "error" => event,
            _ => return None,
        };
        let message = error["message"]
            .as_str()
            .or(error.as_str())
            .map_or_else(|| error.to_string(), Into::into);
        let labels = [&error["details"]["error_code"], &error["code"], &error["type"]];
        let labels: Vec<_> = labels.into_iter().filter_map(Value::as_str).collect();
        let why = match labels.first() {
            Some(label) => format!("{message:.2000} ({label:.100})"),
            None => format!("{message:.2000}"),
        };
        let status = error["code"]
            .as_u64()
            .and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        Some(Self { why, labels, status })
    }

    /// The recovery that its wording calls for, if any.
    fn recovery(&self) -> Option<Recovery> {
        if BAD_REASONING.iter().any(|sign| self.why.contains(sign)) {
            Some(Recovery::DropReasoning)
        } else if self.why.contains(OVER_RATE_LIMIT)
            || is_too_long(&self.why)
            || self.labels.iter().any(|label| is_too_long(label))
        {
            Some(Recovery::Compact)
        } else if self.why.contains("max_completion_tokens") {
            Some(Recovery::RenameMaxTokens)
        } else if self.labels.iter().any(|label| FILTERED.iter().any(|sign| label.contains(sign))) {
            Some(Recovery::Refusal)
        } else {
            None
        }
    }

    fn is_out_of_credit(&self) -> bool {
        self.labels.iter().any(|label| OUT_OF_CREDIT.iter().any(|sign| label.ends_with(sign)))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds =
        |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    let until = |date| {
        let date = httpdate::parse_http_date(date).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    header(headers, "retry-after-ms").and_then(|text| seconds(text, 0.001)).or_else(|| {
        header(headers, "retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text)))
    })
}

/// Whether an error mentions images or PDFs. The word "file" is in too many other errors to count.
fn names_files(why: &str) -> bool {
    let why = why.to_lowercase();
    let kinds = ["image", "images", "pdf", "document", "multimodal", "vision"];
    why.split(|c: char| !c.is_alphanumeric()).any(|word| kinds.contains(&word))
        || why.contains("content[].type")
}

fn is_retryable(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 409 | 429 | 500..)
}

fn is_too_long(text: &str) -> bool {
    let text = text.to_lowercase();
    TOO_LONG.iter().any(|sign| text.contains(sign))
}
