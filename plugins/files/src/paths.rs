//! Paths as a model writes them, and as it should read them.

use std::{borrow::Cow, fmt};

use toolcell_sdk::{Result, fs};
use unicode_normalization::UnicodeNormalization;

pub(crate) const WORKSPACE: &str = "/workspace";

pub(crate) fn is_spill(path: &str) -> bool {
    memchr::memmem::find(path.as_bytes(), b"__tool_chain_spill__/").is_some()
}

/// An absolute path as results show it: relative to the workspace where it lies there, and
/// quoted if a name would otherwise pass for a new line.
pub(crate) fn shown(path: &str) -> Cow<'_, str> {
    let path = match path.strip_prefix(WORKSPACE) {
        Some("") => ".",
        Some(rest) => rest.strip_prefix('/').unwrap_or(path),
        None => path,
    };
    if path.contains(char::is_control) { format!("{path:?}").into() } else { path.into() }
}

/// Files for a note, which names the first few and counts the rest.
#[derive(Default)]
pub(crate) struct FileList {
    pub(crate) count: usize,
    first: Vec<String>,
}

impl FileList {
    const NAMED: usize = 5;

    pub(crate) fn add(&mut self, path: &str) {
        self.count += 1;
        if self.first.len() < Self::NAMED {
            self.first.push(shown(path).into_owned());
        }
    }
}

impl fmt::Display for FileList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.first.join(", "))?;
        match self.count - self.first.len() {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

/// Refuses a path such as `~/notes.txt`, which does not lead where its writer thinks.
pub(crate) fn check(path: &str) -> Result<()> {
    Ok(toolcell_text::check_path(path, |name| fs::lstat(name).is_ok())?)
}

/// Runs `operation` on `path`, or, if nothing is there, on the path that looks the same.
pub(crate) fn at<T>(
    path: &str,
    operation: impl Fn(&str) -> Result<T, fs::Error>,
) -> Result<(Cow<'_, str>, T)> {
    check(path)?;
    match operation(path) {
        Err(fs::Error::NotFound(_)) if may_have_twin(path) => {
            let path = respell(path)?;
            let found = operation(&path)?;
            Ok((path.into(), found))
        }
        result => Ok((path.into(), result?)),
    }
}

/// `path` with each name that is missing replaced by the one name there that looks the same.
///
/// A model can't see whether `ü` is one character or two, or which kind of space a screenshot
/// has in its name.
pub(crate) fn respell(path: &str) -> Result<String> {
    let mut spelled = String::new();
    for (index, name) in path.split('/').enumerate() {
        if index > 0 {
            spelled.push('/');
        }
        let mut twins = Vec::new();
        if may_have_twin(name)
            && matches!(fs::lstat(&format!("{spelled}{name}")), Err(fs::Error::NotFound(_)))
        {
            let (entries, wanted) =
                (fs::readdir(&format!("{spelled}.")).unwrap_or_default(), look(name));
            twins.extend(
                entries.into_iter().map(|entry| entry.name).filter(|other| look(other) == wanted),
            );
        }
        match twins.as_slice() {
            [] => spelled.push_str(name),
            [twin] => spelled.push_str(twin),
            twins => {
                let twins: Vec<_> =
                    twins.iter().map(|twin| format!("\"{}\"", twin.escape_default())).collect();
                return Err(format!(
                    "`{name}` does not exist, and several names look like it: {}; give one exactly",
                    twins.join(", ")
                )
                .into());
            }
        }
    }
    Ok(spelled)
}

pub(crate) fn may_have_twin(name: &str) -> bool {
    !name.is_ascii() || name.contains([' ', '\''])
}

fn look(name: &str) -> String {
    let plain = |c| match c {
        '\u{A0}' | '\u{2000}'..='\u{200A}' | '\u{202F}' => ' ',
        '‘' | '’' => '\'',
        c => c,
    };
    name.nfc().map(plain).collect()
}
