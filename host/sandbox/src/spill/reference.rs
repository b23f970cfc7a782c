//! Spill refs: the text by which a spill is named.

use std::{fmt, str::FromStr};

use super::SpillFormat;
use crate::{Error, Result};

pub(crate) const SPILL_DIR: &str = "__tool_chain_spill__";

/// Names a spill, and is the only way to reach it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpillRef {
    /// 32 hex digits and an extension.
    pub(super) name: String,
}

impl SpillRef {
    pub(super) fn random(format: SpillFormat) -> Self {
        let extension = if format == SpillFormat::Json { "json" } else { "txt" };
        Self { name: format!("{}.{extension}", hex::encode(rand::random::<[u8; 16]>())) }
    }

    /// The ref that ends in this name.
    pub fn named(name: &str) -> Result<Self> {
        format!("{SPILL_DIR}/{name}").parse()
    }

    /// The refs that a text mentions.
    pub fn cited_in(text: &str) -> impl Iterator<Item = Self> {
        text.match_indices(SPILL_DIR).filter_map(|(start, _)| {
            let id_end = start + SPILL_DIR.len() + "/".len() + 32;
            [".txt", ".json"]
                .iter()
                .find_map(|ending| text.get(start..id_end + ending.len())?.parse().ok())
        })
    }

    /// The ref that a path ends in, whatever directory it starts from. It is `None` for an ordinary
    /// path.
    pub(crate) fn in_path(path: &str) -> Option<Result<Self>> {
        if !path.contains('_') {
            return None;
        }
        let mut rest = path.split('/').skip_while(|name| *name != SPILL_DIR);
        rest.next()?;
        let well_formed = |name: &&str| {
            let id = name.strip_suffix(".txt").or_else(|| name.strip_suffix(".json"));
            id.is_some_and(|id| {
                id.len() == 32 && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
            })
        };
        Some(match (rest.next(), rest.next()) {
            (Some(name), None) if well_formed(&name) => Ok(Self { name: name.into() }),
            _ => Err(malformed(path)),
        })
    }
}

fn malformed(text: &str) -> Error {
    Error::MalformedRef(text.chars().take(200).collect())
}

impl FromStr for SpillRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::in_path(text).unwrap_or_else(|| Err(malformed(text)))
    }
}

impl fmt::Display for SpillRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SPILL_DIR}/{}", self.name)
    }
}
