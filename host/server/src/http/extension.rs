//! Routes that another crate adds to the server.

use std::fmt;

use axum::Router;
use utoipa::openapi::OpenApi;

/// More routes, for [`Server::merge`](crate::http::Server::merge).
#[derive(Default)]
#[must_use]
pub struct Routes {
    pub(super) with_token: Router,
    pub(super) without_token: Router,
    pub(super) document: OpenApi,
    pub(super) reservation: Option<String>,
}

impl Routes {
    /// Routes that need a tenant's or a user's token, and count against the tenant's quota. Each
    /// request has an [`Identity`](crate::Identity) as an extension. `document` describes the routes,
    /// and is added to `/v1/openapi.json`.
    pub fn new(router: Router, document: OpenApi) -> Self {
        Self { with_token: router, document, ..Self::default() }
    }

    /// Adds routes that anyone can reach, such as a webhook. They must check their callers themselves.
    pub fn without_token(mut self, router: Router) -> Self {
        self.without_token = self.without_token.merge(router);
        self
    }

    /// Lets the users of the host's own tenant reach only the added routes. This is for a service that
    /// keeps things in that tenant which have no owner, and yet are not for every user.
    ///
    /// `reason` goes into the refusal, after the tenant's name: "the tenant `local` *has everyone's mail*".
    pub fn reserve_tenant(mut self, reason: impl Into<String>) -> Self {
        self.reservation = Some(reason.into());
        self
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        self.document.merge(other.document);
        Self {
            with_token: self.with_token.merge(other.with_token),
            without_token: self.without_token.merge(other.without_token),
            document: self.document,
            reservation: self.reservation.or(other.reservation),
        }
    }
}

impl fmt::Debug for Routes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Routes")
            .field("paths", &self.document.paths.paths.keys())
            .finish_non_exhaustive()
    }
}
