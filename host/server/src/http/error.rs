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
            429 | 503 => "busy",
            500.. => "storage",
            _ => "invalid",
        };
        Self { status, kind, message: message.into() }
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
        let (status, kind) = match error.kind() {
            ErrorKind::Invalid | ErrorKind::Config => (400, "invalid"),
            ErrorKind::InvalidArguments => (400, "invalid_arguments"),
            ErrorKind::NotSupported => (400, "not_supported"),
            ErrorKind::Denied => (403, "denied"),
            ErrorKind::NotFound => (404, "not_found"),
            ErrorKind::UnknownTool => (404, "unknown_tool"),
            ErrorKind::AlreadyExists => (409, "already_exists"),
            ErrorKind::Conflict => (409, "conflict"),
            ErrorKind::Interrupted => (409, "interrupted"),
            ErrorKind::Tool => (422, "tool"),
            ErrorKind::Trap => (422, "trap"),
            ErrorKind::Plugin => (422, "plugin"),
            ErrorKind::Timeout => (422, "timeout"),
            ErrorKind::Limit => (422, "limit"),
            ErrorKind::Busy => (429, "busy"),
            ErrorKind::Unavailable => (503, "unavailable"),
            ErrorKind::Backend => (502, "backend"),
            ErrorKind::OutcomeUnknown => (502, "outcome_unknown"),
            _ => (500, "storage"),
        };
        Self {
            status: StatusCode::from_u16(status).unwrap_or_default(),
            kind,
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
        } else if self.kind == "unavailable" {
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
