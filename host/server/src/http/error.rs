//! The one shape of an error.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use toolcell::ErrorKind;
use utoipa::ToSchema;

pub(super) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug, Serialize, ToSchema)]
#[expect(missing_docs, reason = "it would be in the OpenAPI document")]
pub struct Failure {
    #[serde(skip)]
    status: StatusCode,
    /// For programs, such as `not_found`, `denied` or `tool`. There may be more in future.
    #[schema(value_type = String)]
    pub(super) kind: &'static str,
    /// The cause, and where there is one the fix.
    pub(super) message: String,
    /// Whether the message names the server's own servers.
    #[serde(skip)]
    is_private: bool,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Error)]
pub(super) struct Body {
    error: Failure,
}

impl Failure {
    /// The kind follows from the status.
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
        Self { status, kind, message: message.into(), is_private: false }
    }

    /// For an item of a list, which may have been removed since it was listed.
    pub(super) fn unless_gone<T>(found: Result<T>) -> Result<Option<T>> {
        match found {
            Err(failure) if failure.status == StatusCode::NOT_FOUND => Ok(None),
            found => found.map(Some),
        }
    }

    /// A 400.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// A 403.
    pub fn denied(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }
}

impl From<toolcell::Error> for Failure {
    fn from(error: toolcell::Error) -> Self {
        use ErrorKind::*;
        let status = match error.kind() {
            Invalid | Config | InvalidArguments | NotSupported => 400,
            Denied => 403,
            NotFound | UnknownTool => 404,
            AlreadyExists | Conflict | Interrupted => 409,
            Tool | Trap | Plugin | Timeout | Limit => 422,
            Busy => 429,
            Backend | OutcomeUnknown | Model | ContextFull => 502,
            Unavailable => 503,
            _ => 500,
        };
        Self {
            status: StatusCode::from_u16(status).unwrap_or_default(),
            // To a client, a config that has no such agent or model is a request that is wrong.
            kind: if error.kind() == Config { Invalid } else { error.kind() }.as_str(),
            is_private: error.kind() == Unavailable,
            message: error.to_string(),
        }
    }
}

impl IntoResponse for Failure {
    /// The log gets it whole, from the response's extensions.
    fn into_response(self) -> Response {
        let mut error = self.clone();
        if self.status == StatusCode::INTERNAL_SERVER_ERROR {
            error.message =
                "the server has failed; its log says why, under this response's x-request-id"
                    .into();
        } else if self.is_private {
            error.message = "the server's storage or scheduler can't be reached; try again, under the same Idempotency-Key".into();
        }
        let mut response = (self.status, Json(Body { error })).into_response();
        match self.status.as_u16() {
            401 => response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            429 | 503 => {
                response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"))
            }
            _ => None,
        };
        response.extensions_mut().insert(self);
        response
    }
}
