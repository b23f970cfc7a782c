//! An exported function of a component, as a tool.

use serde::{Deserialize, Serialize};

/// The function behind a tool.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Export {
    pub(crate) interface: Option<String>,
    pub(crate) function: String,
}

impl Export {
    pub(crate) fn name(&self, interface: Option<&str>) -> String {
        let whole =
            interface.into_iter().chain([self.function.as_str()]).collect::<Vec<_>>().join("_");
        whole.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
    }

    /// Its interface without the package and the version.
    pub(crate) fn bare_interface(&self) -> Option<&str> {
        self.interface.as_deref()?.split('@').next()?.rsplit('/').next()
    }

    /// The name to use if the full name is too long to publish. Truncating the full name would cut off
    /// the function's own name.
    pub(crate) fn short_name(&self) -> String {
        self.name(self.bare_interface())
    }
}
