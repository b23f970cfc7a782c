//! Reading tables of cases.

use std::{env, fs, path::Path};

pub(crate) struct Case {
    pub(crate) script: String,
    pub(crate) is_known_failure: bool,
}

impl Case {
    pub(crate) fn new(script: impl Into<String>) -> Self {
        Self { script: script.into(), is_known_failure: false }
    }
}

/// The commands of the group in `crate_dir`.
pub fn names(crate_dir: &Path) -> Vec<String> {
    let names = fs::read_to_string(crate_dir.join("names.txt")).unwrap();
    names.split_whitespace().map(String::from).collect()
}

pub(crate) fn read(dir: &Path) -> Vec<Case> {
    let mut tables: Vec<_> =
        fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    tables.retain(|path| path.extension().is_some_and(|extension| extension == "sh"));
    if let Some(only) = env::var_os("ONLY") {
        tables.retain(|path| path.file_stem() == Some(&only));
    }
    tables.sort();

    let mut cases = Vec::new();
    for table in tables {
        let mut is_known_failure = false;
        for line in fs::read_to_string(table).unwrap().lines() {
            if !line.is_empty() && !line.starts_with('#') {
                cases.push(Case { script: line.replace('⏎', "\n"), is_known_failure });
            }
            is_known_failure = line.starts_with("# known failure: ");
        }
    }
    cases
}
