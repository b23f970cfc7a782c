//! What a replay did, against what its case expects.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use gix_imara_diff::{Algorithm, Diff, InternedInput};
use serde_json::Value;
use toolcell_sandbox::Item;

use super::{File, Outcome, Stores};
use crate::{Error, plugin::sha256};

/// How many lines of a difference are shown.
const SHOWN: usize = 40;

const UNCHANGED: &str = "(unchanged)";

/// One way in which a replay differs from its case. It displays as the lines that differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Such as "the result" or "the file `out.txt`".
    pub what: String,
    /// What the case has.
    pub expected: String,
    /// What happened.
    pub actual: String,
}

impl Difference {
    pub(super) fn new(
        what: impl Into<String>,
        expected: impl Into<String>,
        actual: impl Into<String>,
    ) -> Self {
        Self { what: what.into(), expected: expected.into(), actual: actual.into() }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pretty =
            |text: &str| serde_json::from_str::<Value>(text).ok().map(|value| format!("{value:#}"));
        let pretty = pretty(&self.expected)
            .zip(pretty(&self.actual))
            .filter(|(expected, actual)| expected != actual);
        let (expected, actual) = pretty.unwrap_or((self.expected.clone(), self.actual.clone()));
        // What differs only in white space is shown with its escapes.
        let is_subtle = expected.split_whitespace().eq(actual.split_whitespace());
        let input = InternedInput::new(expected.as_str(), actual.as_str());
        let diff = Diff::compute(Algorithm::Histogram, &input);
        let lines = diff.hunks().flat_map(|hunk| {
            let gone = hunk.before.map(|line| ('-', input.before[line as usize]));
            gone.chain(hunk.after.map(|line| ('+', input.after[line as usize])))
        });
        write!(f, "{} (- expected, + actual):", self.what)?;
        for (number, (sign, token)) in lines.enumerate() {
            match input.interner[token] {
                _ if number == SHOWN => return f.write_str("\n  …"),
                line if is_subtle => write!(f, "\n  {sign} {:.500}", format!("{line:?}"))?,
                line => write!(f, "\n  {sign} {:.500}", line.trim_end_matches('\n'))?,
            }
        }
        Ok(())
    }
}

/// The same bytes, or the same JSON however it is laid out.
pub(super) fn same(one: &[u8], other: &[u8]) -> bool {
    // Parsing rounds a long number, so its digits are compared too.
    let parse = |bytes: &[u8]| {
        let mut digits: Vec<_> = bytes
            .split(|byte| !byte.is_ascii_digit())
            .filter(|run| run.len() > 15)
            .map(<[u8]>::to_vec)
            .collect();
        digits.sort();
        serde_json::from_slice::<Value>(bytes).ok().map(|value| (value, digits))
    };
    one == other || parse(one).is_some_and(|one| Some(one) == parse(other))
}

/// `error` is the actual error, of which `actual` has only a part.
pub(super) fn compare(
    wanted: &Outcome,
    actual: &Outcome,
    error: Option<&Error>,
) -> Vec<Difference> {
    let result = actual.result.clone().unwrap_or_default();
    let mut found = Vec::new();
    match (&wanted.error, error.map(Error::to_string)) {
        (Some(part), Some(whole)) if whole.contains(part) => {}
        (Some(part), Some(whole)) => found.push(Difference::new("the error", part, whole)),
        (Some(part), None) => {
            found.push(Difference::new(
                "the outcome",
                format!("an error: {part}"),
                format!("success: {result}"),
            ));
        }
        // The call has written nothing, so comparing files would only repeat this.
        (None, Some(whole)) => {
            return vec![Difference::new("the outcome", "success", format!("an error: {whole}"))];
        }
        (None, None) => {
            if let Some(expected) = &wanted.result
                && !same(expected.as_bytes(), result.as_bytes())
            {
                found.push(Difference::new("the result", expected, &result));
            }
        }
    }
    let notes = actual.notes.clone().unwrap_or_default();
    if let Some(expected) = wanted.notes.as_ref().filter(|expected| **expected != notes) {
        found.push(Difference::new("the notes", expected.join("\n"), notes.join("\n")));
    }
    if wanted.attached != actual.attached {
        found.push(Difference::new(
            "the files in the result",
            wanted.attached.join("\n"),
            actual.attached.join("\n"),
        ));
    }
    for path in wanted.files.keys().chain(actual.files.keys()).collect::<BTreeSet<_>>() {
        let expected = wanted.files.get(path);
        let written = actual.files.get(path);
        if expected != written {
            found.push(Difference::new(
                format!("the file `{path}`"),
                show(expected),
                show(written),
            ));
        }
    }
    let expected = values(&wanted.stores);
    let written = values(&actual.stores);
    for at @ (store, key) in expected.keys().chain(written.keys()).collect::<BTreeSet<_>>() {
        let [expected, written] =
            [&expected, &written].map(|values| values.get(at).copied().unwrap_or(UNCHANGED));
        if !same(expected.as_bytes(), written.as_bytes()) {
            found.push(Difference::new(
                format!("`{key}` in the store `{store}`"),
                expected,
                written,
            ));
        }
    }
    found
}

fn values(stores: &Stores) -> BTreeMap<(&str, &str), &str> {
    let all = stores
        .iter()
        .flat_map(|(store, entries)| entries.iter().map(move |(key, entry)| (store, key, entry)));
    all.map(|(store, key, entry)| {
        ((&**store, &**key), entry.0.value.as_deref().unwrap_or("(deleted)"))
    })
    .collect()
}

fn show(file: Option<&File>) -> String {
    match file.map(|file| &file.0) {
        None => UNCHANGED.into(),
        Some(None) => "(deleted)".into(),
        Some(Some(Item::Directory)) => "(a directory)".into(),
        Some(Some(Item::Symlink(target))) => format!("(a symlink to {target})"),
        Some(Some(Item::File { bytes, mode })) => {
            let content = String::from_utf8(bytes.clone())
                .unwrap_or_else(|_| format!("({} bytes, {})", bytes.len(), sha256(bytes)));
            if *mode == 0o644 { content } else { format!("(mode {mode:o})\n{content}") }
        }
    }
}
