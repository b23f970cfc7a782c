//! What `cp`, `mv`, `ln` and `install` do about a destination that exists.

use std::{
    env,
    ffi::{OsStr, OsString},
    io::Write,
    path::{Path, PathBuf},
};

use toolcell_command::{
    Result, Stdout,
    arguments::invalid,
    fail, fs,
    report::{Context, confirm, quote},
};

use crate::util::paths::{last_name, names_in, parent, resolve_entry};

/// The last of `-f`, `-i` and `-n`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Overwrite {
    #[default]
    Always,
    Ask,
    Never,
}

impl Overwrite {
    pub(super) fn allows(self, destination: &Path) -> Result<bool> {
        match self {
            Self::Always => Ok(true),
            Self::Ask => confirm(format_args!("overwrite {}", quote(destination))),
            Self::Never => Ok(false),
        }
    }
}

/// The options `-b`, `--backup` and `-S`.
#[derive(Default)]
pub(super) struct Backup {
    naming: Option<Naming>,
    suffix: Option<OsString>,
}

#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Simple,
    Numbered,
    /// Numbered if the file has a numbered backup already.
    Existing,
}

impl Backup {
    pub(super) fn enable(&mut self, control: Option<OsString>) -> Result<()> {
        let control = control.or_else(|| env::var_os("VERSION_CONTROL")).unwrap_or_default();
        self.naming = match control.to_str() {
            Some("none" | "off") => None,
            Some("simple" | "never") => Some(Naming::Simple),
            Some("numbered" | "t") => Some(Naming::Numbered),
            Some("existing" | "nil" | "") => Some(Naming::Existing),
            _ => return Err(invalid("backup type", control)),
        };
        Ok(())
    }

    pub(super) fn set_suffix(&mut self, suffix: OsString) -> Result<()> {
        self.suffix = Some(suffix);
        if self.is_enabled() { Ok(()) } else { self.enable(None) }
    }

    pub(super) fn is_enabled(&self) -> bool {
        self.naming.is_some()
    }

    /// Renames `path` if backups are wanted, and returns its new name. `source`, which is about to
    /// take its place, is never overwritten.
    pub(super) fn make(&self, path: &Path, source: &Path) -> Result<Option<PathBuf>> {
        let Some(naming) = self.naming else { return Ok(None) };
        let suffix = match (naming, highest_number(path)?) {
            (Naming::Simple, _) | (Naming::Existing, None) => self
                .suffix
                .clone()
                .or_else(|| env::var_os("SIMPLE_BACKUP_SUFFIX"))
                .unwrap_or("~".into()),
            (_, highest) => {
                format!(".~{}~", highest.map_or(1, |highest| u64::from(highest) + 1)).into()
            }
        };
        let mut backup = path.components().as_path().as_os_str().to_owned();
        backup.push(suffix);
        let backup = PathBuf::from(backup);
        if resolve_entry(&backup)? == resolve_entry(source)? {
            fail!("backing up {} would destroy the source {}", quote(path), quote(source));
        }
        fs::rename(path, &backup).cannot("back up", path)?;
        Ok(Some(backup))
    }
}

/// The highest N among the files `PATH.~N~`.
fn highest_number(path: &Path) -> Result<Option<u32>> {
    let name = last_name(path);
    let number = |other: &OsStr| {
        let suffix = other.as_encoded_bytes().strip_prefix(name.as_encoded_bytes())?;
        str::from_utf8(suffix).ok()?.strip_prefix(".~")?.strip_suffix('~')?.parse().ok()
    };
    let others = names_in(parent(path)).cannot("back up", path)?;
    Ok(others.iter().filter_map(|other| number(other)).max())
}

/// Prints the line of `-v`.
pub(super) fn announce(verb: &str, from: &Path, to: &Path, backup: Option<&Path>) -> Result<()> {
    let note = backup.map(|backup| format!(" (backup: {})", quote(backup))).unwrap_or_default();
    Ok(writeln!(Stdout, "{verb}{} -> {}{note}", quote(from), quote(to))?)
}
