//! Who makes a request.

use std::sync::Arc;

use axum::http::HeaderMap;
use serde_json::json;
use toolcell::Member;

use crate::error::{HttpError, Result};

/// With this header, a tenant's own token acts for one of the tenant's users.
const ACT_FOR_HEADER: &str = "toolcell-user";

/// Whom a request's token stands for. The [routes that you add](crate::Routes) get it as an extension.
#[derive(Clone, Debug)]
pub struct Identity {
    pub(crate) tenant: Arc<str>,
    user: Option<Arc<str>>,
    pub(crate) member: Option<Arc<Member>>,
}

impl Identity {
    /// A member without a user is the user of the member's name.
    pub(crate) fn new(tenant: &str, user: Option<&str>, member: Option<Arc<Member>>) -> Self {
        let user = user.or(member.as_deref().map(Member::name)).map(Arc::from);
        Self { tenant: tenant.into(), user, member }
    }

    /// The name of the tenant.
    pub fn tenant(&self) -> &str {
        &self.tenant
    }

    /// The user, who owns what the request makes. It is `None` if the tenant itself is asking.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// The member whose rights narrow the request.
    pub fn member(&self) -> Option<&Member> {
        self.member.as_deref()
    }

    /// Returns the request's `Idempotency-Key`, with the caller's names in front of it, so that
    /// nobody gets the result of another's request.
    ///
    /// # Errors
    /// A 400 if the key is empty, too long or not ASCII.
    pub fn idempotency_key(&self, headers: &HeaderMap) -> Result<Option<String>, HttpError> {
        let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
        let Some(key) = key.to_str().ok().filter(|key| (1..=255).contains(&key.len())) else {
            return Err(HttpError::invalid("an Idempotency-Key has 1 to 255 characters of ASCII"));
        };
        let member = self.member().map(Member::name);
        // Keys are stored, so a caller whom the member's name identifies keeps this shorter form.
        let caller =
            if self.user() == member { json!(member) } else { json!([member, self.user()]) };
        Ok(Some(format!("http/{caller}/{key}")))
    }

    /// Takes on the user that the request's `Toolcell-User` names, if it has that header.
    pub(crate) fn acting_for(self, headers: &HeaderMap) -> Result<Self> {
        let mut values = headers.get_all(ACT_FOR_HEADER).iter();
        let Some(value) = values.next() else { return Ok(self) };
        if self.user.is_some() {
            return Err(HttpError::denied(
                "only a tenant's own token can act for a user; leave Toolcell-User out",
            ));
        }
        match (str::from_utf8(value.as_bytes()), values.next()) {
            (Ok(user), None) => Ok(Self { user: Some(user.into()), ..self }),
            _ => Err(HttpError::invalid("Toolcell-User must name one user, in UTF-8")),
        }
    }
}
