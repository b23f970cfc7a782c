//! Paths inside a sandbox, and how their names map to a host's.

use std::{
    borrow::Cow,
    ffi::{OsStr, OsString},
    fmt,
    os::unix::ffi::{OsStrExt, OsStringExt},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, error::Exceeded, settings::Limits};

pub(crate) const WORKSPACE: &str = "/workspace";
pub(crate) const TMP: &str = "/tmp";

/// The longest name that common filesystems take.
const MAX_NAME: usize = 255;

/// An absolute path in a sandbox with no `.`, `..` or empty name in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct GuestPath(Arc<str>);

impl GuestPath {
    pub(crate) fn root() -> Self {
        Self("/".into())
    }

    pub(crate) fn workspace() -> Self {
        // Each thread has its own copy, so that the cores don't contend for one reference count.
        thread_local!(static PATH: GuestPath = GuestPath(WORKSPACE.into()));
        PATH.with(Self::clone)
    }

    /// Rebuilds a path from a directory and a name that were taken from one.
    pub(crate) fn from_parts(dir: &str, name: &str) -> Self {
        Self([dir.trim_end_matches('/'), "/", name].concat().into())
    }

    /// Appends one or more plain names, separated by single slashes.
    pub(crate) fn join(&self, names: &str, limits: &Limits) -> Result<Self> {
        let is_plain = |name: &[u8]| name.len() <= MAX_NAME && !matches!(name, b"" | b"." | b"..");
        if !names.is_ascii() || !names.as_bytes().split(|&byte| byte == b'/').all(is_plain) {
            names.split('/').try_for_each(check_name)?;
        }
        let path = Self::from_parts(&self.0, names);
        check_length(&path.0, limits)?;
        if path.depth() as u64 > limits.path_depth {
            let exceeded =
                Exceeded::count("the path's depth", limits.path_depth, "limits.path_depth");
            return Err(Error::TooLarge(exceeded));
        }
        Ok(path)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0.len() == 1
    }

    /// Whether this is `/` or one of the directories in it, which no operation changes.
    pub(crate) fn is_fixed(&self) -> bool {
        self.split().0.is_empty()
    }

    /// The directory (empty for the root) and the last name.
    pub(crate) fn split(&self) -> (&str, &str) {
        self.0.rsplit_once('/').unwrap_or_default()
    }

    /// The root is its own parent.
    pub(crate) fn parent(&self) -> Self {
        match self.split().0 {
            "" => Self::root(),
            dir => Self(dir.into()),
        }
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.bytes().filter(|&byte| byte == b'/').count()
    }

    /// What follows `dir` in this path: empty for `dir` itself.
    pub(crate) fn below(&self, dir: &str) -> Option<&str> {
        below(&self.0, dir)
    }

    pub(crate) fn in_workspace(&self) -> Option<&str> {
        self.below(WORKSPACE)
    }
}

/// Shows the path as an agent would write it: relative to the workspace if it lies there.
impl fmt::Display for GuestPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.in_workspace().filter(|rest| !rest.is_empty()).unwrap_or(&self.0))
    }
}

/// What follows the directory `dir` in `path`, if `path` lies in it or is it.
pub(crate) fn below<'a>(path: &'a str, dir: &str) -> Option<&'a str> {
    match path.strip_prefix(dir)? {
        "" => Some(""),
        rest => rest.strip_prefix('/'),
    }
}

/// Like [`below`], for a path as a guest wrote it, in which `//` and `/./` mean `/`.
pub(crate) fn spelled_below<'a>(text: &'a str, dir: &str) -> Option<&'a str> {
    let past_padding = |mut text: &'a str| {
        while let Some(rest) = text.strip_prefix('/').or_else(|| text.strip_prefix("./")) {
            text = rest;
        }
        text
    };
    let mut names = dir.split('/').filter(|name| !name.is_empty());
    let start = past_padding(text.strip_prefix('/')?);
    names.try_fold(start, |rest, name| below(rest, name).map(past_padding))
}

/// Checks a path or a symlink's target as a guest wrote it.
pub(crate) fn check_text(text: &str, limits: &Limits) -> Result<()> {
    check_length(text, limits)?;
    if text.is_empty() {
        return Err(Error::Invalid("the path is empty; the working directory is `.`".into()));
    }
    if text.contains('\0') {
        return Err(Error::Invalid("a path can't contain a NUL character".into()));
    }
    Ok(())
}

fn check_length(text: &str, limits: &Limits) -> Result<()> {
    if text.len() as u64 > limits.path_length {
        let exceeded =
            Exceeded::bytes("the path's length", limits.path_length, "limits.path_length");
        return Err(Error::TooLarge(exceeded));
    }
    Ok(())
}

fn check_name(name: &str) -> Result<()> {
    let on_host = to_host(name);
    // A second spelling of a name could slip past the lists of protected and hidden ones.
    let respelled = matches!(on_host, Cow::Owned(_)) && from_host(&on_host) != name;
    if matches!(name, "" | "." | "..") || respelled {
        return Err(Error::Invalid(format!("`{name}` is not a valid file name")));
    }
    if on_host.len() > MAX_NAME {
        return Err(Error::Invalid(format!("a file name holds at most {MAX_NAME} bytes")));
    }
    Ok(())
}

/// Bytes that are not UTF-8 stand as this private-use code point plus their value.
const ESCAPE: u32 = 0xEF00;

fn escaped_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(ESCAPE)?).ok().filter(|byte| !byte.is_ascii())
}

/// A host's name or path as text, in a way that [`to_host`] reverses.
pub(crate) fn from_host(name: &OsStr) -> String {
    if let Some(ascii) = name.to_str().filter(|name| name.is_ascii()) {
        return ascii.to_owned();
    }
    let escape = |byte: &u8| char::from_u32(ESCAPE + u32::from(*byte));
    let mut text = String::with_capacity(name.len());
    for chunk in name.as_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            match escaped_byte(c) {
                Some(_) => text.extend(c.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

/// A name or an argument as text. Bytes that are not UTF-8 appear as they do in a file's name.
pub fn name_as_text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| from_host(OsStr::from_bytes(bytes)), String::from)
}

pub(crate) fn to_host(name: &str) -> Cow<'_, OsStr> {
    if name.is_ascii() || !name.chars().any(|c| escaped_byte(c).is_some()) {
        return Cow::Borrowed(name.as_ref());
    }
    let mut bytes = Vec::with_capacity(name.len());
    for c in name.chars() {
        match escaped_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Cow::Owned(OsString::from_vec(bytes))
}

pub(crate) const TEMP_PREFIX: &str = ".toolcell-";

pub(crate) const TEMP_SUFFIX: &str = ".tmp";

/// Whether a name is that of a landing's temporary file, which no sandbox may see or make.
pub(crate) fn is_temp_name(name: &str) -> bool {
    name.starts_with(TEMP_PREFIX) && name.ends_with(TEMP_SUFFIX)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn every_host_name_survives_the_round_trip(
            bytes in prop::collection::vec(prop::sample::select(&[b'a', 0xEE, 0xBE, 0xBF, 0x80, 0xC3, 0xFC][..]), 1..12),
        ) {
            let name = from_host(OsStr::from_bytes(&bytes));
            prop_assert_eq!(to_host(&name).as_bytes().to_vec(), bytes);
            prop_assert!(check_name(&name).is_ok());
        }
    }

    #[test]
    fn doubled_slashes_and_dots_do_not_hide_a_directory() {
        let below = |text| spelled_below(text, "/home/app");
        for text in ["/home/app/x/", "//home//app//x/", "/./home/././app/./x/"] {
            assert_eq!(below(text), Some("x/"), "{text}");
        }
        assert_eq!(below("/home//app"), Some(""));
        for text in ["home/app/x", "/home/apple", "/home/../home/app", "/home/.app", "/home"] {
            assert_eq!(below(text), None, "{text}");
        }
    }

    #[test]
    fn a_name_has_one_spelling() {
        assert_eq!(to_host("\u{EFC3}\u{EFBC}"), OsStr::new("ü"));
        assert!(check_name("\u{EFC3}\u{EFBC}").is_err());
    }
}
