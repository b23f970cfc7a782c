//! The secrets of a table whose other keys a crate above reads.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};

use crate::policy::Template;

/// A key holds one if it is `token`, or ends in `_token`, `_key` or `_secret`. They are read here,
/// so that the files that they name are hidden before any sandbox is opened.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets(pub(crate) BTreeMap<String, Template>);

impl<'de> Deserialize<'de> for Secrets {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Secrets {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut table: A) -> Result<Self, A::Error> {
        while let Some(key) = table.next_key::<String>()? {
            if key == "token" || ["_token", "_key", "_secret"].iter().any(|end| key.ends_with(end))
            {
                self.0.insert(key, table.next_value()?);
            } else {
                table.next_value::<IgnoredAny>()?;
            }
        }
        Ok(self)
    }
}
