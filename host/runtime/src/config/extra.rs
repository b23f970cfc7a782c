//! The tables of the config that belong to other crates.

use std::{fmt, sync::Arc};

use serde::de::DeserializeOwned;

use super::{
    Config,
    tree::{Entry, Fault, Value},
};
use crate::{Result, policy::Secret};

/// Declares the top-level tables of the config that a crate or a program reads, for
/// [`HostBuilder::config_tables`](crate::HostBuilder::config_tables).
///
/// ```
/// use toolcell::{Config, Result, config::{Secret, Tables}};
///
/// #[derive(serde::Deserialize)]
/// #[serde(deny_unknown_fields)]
/// struct Slack {
///     token: Secret,
/// }
///
/// fn check(config: &Config) -> Result<()> {
///     config.table::<Slack>("slack")?;
///     Ok(())
/// }
///
/// let builder = toolcell::Host::builder().config_tables(Tables::new(&["slack"], check));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tables {
    pub(crate) names: &'static [&'static str],
    pub(crate) check: fn(&Config) -> Result<()>,
}

impl Tables {
    /// `check` returns an error if one of the tables in `names` has a mistake.
    pub const fn new(names: &'static [&'static str], check: fn(&Config) -> Result<()>) -> Self {
        Self { names, check }
    }
}

/// The top-level entries that are not fields of [`Config`].
#[derive(Clone, Default)]
pub(super) struct ExtraTables(pub(super) Arc<[Entry]>);

impl ExtraTables {
    fn get(&self, name: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.key == name)
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(super) fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Fault> {
        self.get(name).map(|entry| entry.node.read()).transpose()
    }

    /// Returns every string value that is a well-formed [`Secret`].
    ///
    /// Only a table's owner knows which keys are secrets, and the owner may be another program that
    /// shares the file. So every `${file:PATH}` in these tables counts.
    pub(super) fn secrets(&self) -> Vec<Secret> {
        let mut secrets = Vec::new();
        for entry in self.0.iter() {
            entry.node.visit_texts(&mut |text| secrets.extend(text.parse().ok()));
        }
        secrets
    }

    /// Refuses an entry whose key is not `known`, if it can't be another program's table: it is no
    /// table, or its key is a typo of a known one. With `is_strict`, any unknown key is refused.
    pub(super) fn check_keys(&self, known: &[&str], is_strict: bool) -> Result<(), Fault> {
        for Entry { key, line, node } in self.0.iter() {
            if known.contains(&key.as_str()) {
                continue;
            }
            let is_table = matches!(node.value, Value::Table(_));
            if is_strict || !is_table || known.iter().any(|name| is_typo(key, name)) {
                return Err(Fault::unknown_key(key, known).at(*line));
            }
        }
        Ok(())
    }
}

/// Whether `key` differs from `name` only in case and in at most one character of every four.
fn is_typo(key: &str, name: &str) -> bool {
    strsim::damerau_levenshtein(&key.to_lowercase(), name) <= name.len() / 4
}

/// Shows only the tables' names, since their values may be secrets.
impl fmt::Debug for ExtraTables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|entry| &entry.key)).finish()
    }
}
