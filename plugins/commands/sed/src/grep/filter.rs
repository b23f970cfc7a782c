//! `--include`, `--exclude` and `--exclude-dir`.

use std::{ffi::OsStr, path::Path};

use toolcell_command::{Error, Result};
use toolcell_regex::{Regex, Syntax};

/// The last glob that matches a name decides. If none does, the name is left out only if the first
/// glob is one of `--include`.
#[derive(Default)]
pub(super) struct Filter {
    /// Each glob, and whether it includes.
    rules: Vec<(Regex, bool)>,
}

impl Filter {
    pub(super) fn add(&mut self, glob: &[u8], includes: bool) -> Result<()> {
        self.rules.push((Regex::new(glob, Syntax::wildcard(false)).map_err(Error::new)?, includes));
        Ok(())
    }

    /// For an entry of a directory.
    pub(super) fn admits_name(&self, name: &OsStr) -> bool {
        self.admits(|glob| glob.is_match(name.as_encoded_bytes()))
    }

    /// For an operand, of which a glob may match all, or all that follows any slash.
    pub(super) fn admits_operand(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_encoded_bytes();
        self.admits(|glob| {
            glob.is_match(path)
                || memchr::memchr_iter(b'/', path).any(|slash| glob.is_match(&path[slash + 1..]))
        })
    }

    fn admits(&self, matches: impl Fn(&Regex) -> bool) -> bool {
        match self.rules.iter().rfind(|(glob, _)| matches(glob)) {
            Some((_, includes)) => *includes,
            None => self.rules.first().is_none_or(|(_, includes)| !includes),
        }
    }
}
