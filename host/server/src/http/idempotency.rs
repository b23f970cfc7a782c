//! The `Idempotency-Key` header.

use axum::http::HeaderMap;
use serde_json::json;
use toolcell::Member;

use super::error::{Failure, Result};

/// The request's `Idempotency-Key`, made the member's own, so that nobody gets another's result.
pub fn idempotency_key(headers: &HeaderMap, member: Option<&Member>) -> Result<Option<String>> {
    let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
    let key = key.to_str().ok().filter(|key| (1..=255).contains(&key.len()));
    let key =
        key.ok_or_else(|| Failure::invalid("an Idempotency-Key has 1 to 255 characters of ASCII"))?;
    Ok(Some(format!("http/{}/{key}", json!(member.map(Member::name)))))
}
