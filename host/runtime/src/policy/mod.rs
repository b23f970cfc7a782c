//! Who may do what, and how much of it: rights, members, grants, limits and secrets.
//!
//! This part is plain data and pure checks. It knows nothing of plugins or calls.

mod address;
mod grant;
mod limits;
mod member;
mod pattern;
mod permission;
mod rights;
mod secret;
mod tenant;
mod text;
mod values;

pub(crate) use self::{
    address::{AddressScope, address_scope},
    grant::{Grant, Grantee, who_refuses},
    limits::{Limit, Limits},
    pattern::{Destination, LOCALHOST, LOOPBACK, parse_host, tidy},
    permission::Permission,
    rights::Rights,
    secret::{SecretCallback, SecretContext, Template},
    tenant::TenantRights,
    values::durability,
};
pub use self::{
    member::Member,
    pattern::HostPattern,
    rights::Access,
    secret::SecretRequest,
    tenant::Grants,
    text::decode,
    values::{Size, Time},
};
