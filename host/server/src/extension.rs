//! What another of toolcell's crates needs to add routes. It is hidden from the docs, and changes freely.

use axum::Router;
use utoipa::openapi::OpenApi;

pub use crate::http::{
    access::Identity, config::check_config, error::Failure, idempotency::idempotency_key,
};

/// A channel's routes, for [`Server::merge`](crate::http::Server::merge).
#[derive(Default)]
pub struct Routes {
    pub(crate) guarded: Router,
    pub(crate) document: OpenApi,
    pub(crate) open: Router,
}

impl Routes {
    /// Those that are `guarded` need a tenant's token, get its [`Identity`] as an extension, and are
    /// described by `document`. Those that are `open` must check their callers themselves.
    #[doc(hidden)]
    pub fn new(guarded: Router, document: OpenApi, open: Router) -> Self {
        Self { guarded, document, open }
    }
}
