//! A call as a file: what it found, and what it must do. docs/testing.md has the format.

mod compare;
mod content;
mod record;
mod recording;
mod redact;
mod replay;

use std::{collections::BTreeMap, fmt, fs, path::Path};

use serde::{Deserialize, Serialize};

use self::content::{Body, File, Stored};
pub use self::{compare::Difference, record::Recorded, replay::Replayed};
pub(crate) use self::{record::record, recording::Recording, replay::replay};
use crate::{Error, Result, config};

const FORMAT: u32 = 1;

/// The most bytes of files, and of HTTP bodies, that a recording takes.
const MAX_RECORDED: u64 = 16 << 20;

type Files = BTreeMap<String, File>;
type Stores = BTreeMap<String, BTreeMap<String, Stored>>;

/// One call with all that it depends on, and what it is expected to return and write.
///
/// [`Host::record`](crate::Host::record) makes one of a real call, and
/// [`Host::replay`](crate::Host::replay) runs one offline. It displays as the TOML of its file.
#[derive(Clone, Debug)]
pub struct Case(CaseFile);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct CaseFile {
    format: u32,
    tool: String,
    #[serde(default, deserialize_with = "content::json", skip_serializing_if = "Option::is_none")]
    arguments: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    clock: Option<content::Time>,
    #[serde(default)]
    seed: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<String>,
    #[serde(default, deserialize_with = "content::json", skip_serializing_if = "Option::is_none")]
    config: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    files: Files,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    stores: Stores,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    http: Vec<Exchange>,
    #[serde(default)]
    expect: Outcome,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Exchange {
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<String>,
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<Body>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response: Option<Body>,
    /// In place of a response, or after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<Vec<String>>,
    /// The files in the result, each as its name, type and digest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attached: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    files: Files,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    stores: Stores,
}

impl Case {
    /// The tool that it calls.
    pub fn tool(&self) -> &str {
        &self.0.tool
    }

    /// Reads its file. One of a newer format is refused.
    pub fn load(file: impl AsRef<Path>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }

        let what = file.as_ref().display().to_string();
        let bytes =
            fs::read(file).map_err(|error| Error::config(format!("can't read {what}: {error}")))?;
        // Whichever way git has checked it out. A `\r` that matters is written as an escape.
        let text = config::decode_file(&bytes, &what)?.replace("\r\n", "\n");
        match config::parse_toml(&text, &what)? {
            Versioned { format: ..=FORMAT } => match config::parse_toml(&text, &what)? {
                CaseFile { expect: Outcome { result: Some(_), error: Some(_), .. }, .. } => Err(
                    Error::config(format!("{what} expects a `result` and an `error`; keep one")),
                ),
                case_file => Ok(Self(case_file)),
            },
            Versioned { format: found } => {
                Err(toolcell_sandbox::Error::NewerFormat { what, found, supported: FORMAT }.into())
            }
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&toml::to_string(&self.0).map_err(|_| fmt::Error)?)
    }
}
