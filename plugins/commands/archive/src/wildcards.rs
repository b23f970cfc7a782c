//! Patterns for the names in an archive.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// In these patterns `*` also matches `/`.
pub(crate) fn wildcards(patterns: &[String], ignore_case: bool) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        // Braces mean nothing here, and neither does a second star.
        let mut plain = pattern.replace('{', "[{]").replace('}', "[}]");
        while plain.contains("**") {
            plain = plain.replace("**", "*");
        }
        let mut glob = GlobBuilder::new(&plain);
        glob.case_insensitive(ignore_case).backslash_escape(true).allow_unclosed_class(true);
        set.add(glob.build()?);
    }
    set.build()
}
