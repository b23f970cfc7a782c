//! Tenants, and the rule for names.

use std::{fmt, sync::Arc};

use crate::{Error, Result};

const LOCAL: &str = "local";

pub(crate) const BACKENDS: &str = "/backends";

/// Who a sandbox, spill, store or named call belongs to. No tenant sees another's data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tenant(Arc<str>);

impl Tenant {
    /// Checks the name, which follows the same rules as a sandbox's name.
    pub fn new(name: &str) -> Result<Self> {
        check_name("tenant", name)?;
        Ok(Self(name.into()))
    }

    /// The tenant that owns the sandboxes of this tenant's store backends. Its name has a slash, so
    /// no real tenant can have it.
    pub fn backends(&self) -> Self {
        Self(format!("{self}{BACKENDS}").into())
    }

    /// Whether this is the result of [`Self::backends`].
    pub fn is_of_backends(&self) -> bool {
        self.0.ends_with(BACKENDS)
    }

    /// Whether it is `local`, the operator's own tenant.
    pub fn is_local(&self) -> bool {
        &*self.0 == LOCAL
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Tenant {
    fn default() -> Self {
        Self(LOCAL.into())
    }
}

impl fmt::Display for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Checks that a name is safe in a URL, a file name and a command line. `what` says what it names,
/// for the error.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if plain && (1..=128).contains(&name.len()) && !name.starts_with(['.', '-']) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "`{name}` can't name a {what}: use 1 to 128 letters, digits, `.`, `_` and `-`, with no `.` or `-` first"
    )))
}
