//! Which names are left out, and which members are asked for.

use globset::GlobSet;
use toolcell_command::{Error, Result, warn};
use toolcell_os::os_string;

use super::{member::without_final_slashes, options::Options, report::Report};
use crate::wildcards::wildcards;

/// The patterns of `--exclude`. One matches any run of whole components in a name.
pub(super) struct Exclusions(GlobSet);

impl Exclusions {
    pub(super) fn new(patterns: &[String]) -> Result<Self> {
        let forms =
            |it: &String| [it.clone(), format!("{it}/*"), format!("*/{it}"), format!("*/{it}/*")];
        let patterns: Vec<_> = patterns.iter().flat_map(forms).collect();
        wildcards(&patterns, false).map(Self).map_err(Error::new)
    }

    pub(super) fn contains(&self, name: &[u8]) -> bool {
        self.0.is_match(os_string(without_final_slashes(name)))
    }
}

/// A name on the command line, which stands for a member and for all beneath it.
struct Wanted<'a> {
    name: &'a [u8],
    /// With `--wildcards`.
    pattern: Option<GlobSet>,
    is_found: bool,
}

/// The members that are to be listed or extracted.
pub(super) struct Selection<'a> {
    wanted: Vec<Wanted<'a>>,
    excluded: Exclusions,
    options: &'a Options,
}

impl<'a> Selection<'a> {
    pub(super) fn new(options: &'a Options) -> Result<Self> {
        let mut wanted = Vec::new();
        for operand in &options.operands {
            let name = without_final_slashes(&operand.name);
            let text = String::from_utf8_lossy(name);
            let pattern = options
                .wildcards
                .then(|| wildcards(&[text.to_string(), format!("{text}/*")], false));
            wanted.push(Wanted {
                name,
                pattern: pattern.transpose().map_err(Error::new)?,
                is_found: false,
            });
        }
        Ok(Self { wanted, excluded: Exclusions::new(&options.excluded)?, options })
    }

    pub(super) fn admits(&mut self, name: &[u8]) -> bool {
        let name = without_final_slashes(name);
        let mut is_wanted = self.wanted.is_empty();
        for wanted in &mut self.wanted {
            let is_match = match (&wanted.pattern, name.strip_prefix(wanted.name)) {
                (Some(pattern), _) => pattern.is_match(os_string(name)),
                (None, Some([])) => true,
                (None, Some([b'/', ..])) => !self.options.no_recursion,
                (None, _) => false,
            };
            wanted.is_found |= is_match;
            is_wanted |= is_match;
        }
        is_wanted && !self.excluded.contains(name)
    }

    pub(super) fn report_missing(&self, report: &mut Report) {
        for wanted in self.wanted.iter().filter(|wanted| !wanted.is_found) {
            if wanted.pattern.is_none() && wanted.name.iter().any(|byte| b"*?[".contains(byte)) {
                warn("Use --wildcards to enable pattern matching");
            }
            report.fail(wanted.name, "Not found in archive");
        }
    }
}
