//! Who may do what, and how much of it: rights, members, grants, limits and secrets.
//!
//! This part is plain data and pure checks. It knows nothing of plugins or calls.

mod address;
mod grant;
mod grants;
mod limits;
mod member;
mod pattern;
mod permission;
mod rights;
mod secret;
mod text;
mod values;

pub(crate) use self::{
    address::{AddressScope, address_scope},
    grant::{Grant, Grantee, who_refuses},
    grants::TenantRights,
    limits::{Limit, check_limits},
    pattern::{Destination, LOCALHOST, LOOPBACK, parse_host, without_final_dot},
    permission::Permission,
    rights::Rights,
    secret::{SecretCallback, SecretContext},
    values::durability,
};
pub use self::{
    grants::Grants,
    limits::Limits,
    member::Member,
    pattern::{HostPattern, InvalidHostPattern},
    rights::Access,
    secret::{Secret, SecretRequest, SecretValue},
    text::decode_text,
    values::{Size, Time},
};
