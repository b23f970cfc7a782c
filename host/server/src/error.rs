//! The one shape in which the server reports an error.

use std::fmt;

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use toolcell::ErrorKind;
use utoipa::ToSchema;

pub(crate) type Result<T, E = HttpError> = std::result::Result<T, E>;

/// An error as a response: `{"error": {"kind": …, "message": …}}`.
#[derive(Clone, Debug)]
pub struct HttpError {
    status: StatusCode,
    pub(crate) kind: &'static str,
    pub(crate) message: String,
    /// What the client is told in place of a `message` that is only for the log.
    public_message: Option<&'static str>,
    /// Stdout and stderr, of a command that was stopped.
    output: Option<Box<(String, String)>>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Error)]
pub(crate) struct ErrorBody {
    error: ErrorDetails,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Failure)]
struct ErrorDetails {
    /// For programs, such as `not_found`, `denied` or `tool`. There may be more in future.
    #[schema(value_type = String)]
    kind: &'static str,
    /// The cause, and where there is one the fix.
    message: String,
    /// What a command had written there when it was stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    stdout: Option<String>,
    /// The same for stderr.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    stderr: Option<String>,
}

impl HttpError {
    /// An error whose kind follows from its status. The message of a 500 goes only to the log.
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let kind = match status.as_u16() {
            401 => "unauthenticated",
            403 => "denied",
            404 => "not_found",
            408 => "timeout",
            413 => "limit",
            429 => "busy",
            503 => "unavailable",
            500.. => "internal",
            _ => "invalid",
        };
        let public_message = (status == StatusCode::INTERNAL_SERVER_ERROR).then_some(
            "the server has failed; its log says why, under this response's x-request-id",
        );
        Self { status, kind, message: message.into(), public_message, output: None }
    }

    /// A 400.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// A 403.
    pub fn denied(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn internal(error: impl fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl From<toolcell::Error> for HttpError {
    fn from(error: toolcell::Error) -> Self {
        use ErrorKind::*;
        let status = match error.kind() {
            Invalid | Config | InvalidArguments | NotSupported => StatusCode::BAD_REQUEST,
            Denied => StatusCode::FORBIDDEN,
            NotFound | UnknownTool => StatusCode::NOT_FOUND,
            AlreadyExists | Conflict | Interrupted => StatusCode::CONFLICT,
            Tool | Trap | Plugin | Timeout | Limit => StatusCode::UNPROCESSABLE_ENTITY,
            Busy => StatusCode::TOO_MANY_REQUESTS,
            Backend | OutcomeUnknown | Model | ContextFull => StatusCode::BAD_GATEWAY,
            Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        // To a client, a config that has no such agent or model is a request that is wrong.
        let kind = if error.kind() == Config { Invalid } else { error.kind() };
        let mut converted = Self { kind: kind.as_str(), ..Self::new(status, error.to_string()) };
        if !error.stdout().is_empty() || !error.stderr().is_empty() {
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            converted.output = Some(Box::new((text(error.stdout()), text(error.stderr()))));
        }
        // The message has the addresses of the server's own storage or scheduler.
        if kind == Unavailable {
            converted.public_message = Some(
                "the server's storage or scheduler can't be reached; try again, under the same Idempotency-Key",
            );
        }
        converted
    }
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for HttpError {}

impl IntoResponse for HttpError {
    fn into_response(mut self) -> Response {
        let message = self.public_message.unwrap_or(&self.message).to_owned();
        let (stdout, stderr) = self.output.take().map(|output| *output).unzip();
        let body = ErrorBody { error: ErrorDetails { kind: self.kind, message, stdout, stderr } };
        let mut response = (self.status, Json(body)).into_response();
        let headers = response.headers_mut();
        match self.status {
            StatusCode::UNAUTHORIZED => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
            }
            _ => {}
        }
        // The log takes the whole error from here.
        response.extensions_mut().insert(self);
        response
    }
}

/// Turns `NotFound` into `None`, for an item that may have been removed since it was listed.
pub(crate) fn skip_missing<T>(found: toolcell::Result<T>) -> toolcell::Result<Option<T>> {
    match found {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}
