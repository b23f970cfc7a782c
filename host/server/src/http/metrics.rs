//! `/metrics`. Nothing in them names a tenant.

use std::time::Duration;

use axum::{
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::error::{HttpError, Result};

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, String); N];

pub(super) struct Metrics {
    registry: Registry,
    requests: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    sessions: Gauge,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let buckets: fn() -> Histogram = || Histogram::new(exponential_buckets(0.000_25, 4.0, 10));
        let requests = Family::default();
        let seconds = Family::new_with_constructor(buckets);
        let sessions = Gauge::default();
        let mut registry = Registry::with_prefix("toolcell");
        registry.register("requests", "Requests, by route and status", requests.clone());
        registry.register("request_seconds", "The time to a response's start", seconds.clone());
        registry.register(
            "sessions",
            "Sessions that are running or waiting here",
            sessions.clone(),
        );
        Self { registry, requests, seconds, sessions }
    }

    pub(super) fn count(&self, route: &str, status: u16, time: Duration) {
        self.requests
            .get_or_create(&[("route", route.into()), ("status", status.to_string())])
            .inc();
        self.seconds.get_or_create(&[("route", route.into())]).observe(time.as_secs_f64());
    }

    pub(super) fn render(&self, running_sessions: usize) -> Result<Response> {
        self.sessions.set(running_sessions.try_into().unwrap_or(i64::MAX));
        let mut text = String::new();
        encode(&mut text, &self.registry).map_err(HttpError::internal)?;
        Ok(([(CONTENT_TYPE, MEDIA_TYPE)], text).into_response())
    }
}
