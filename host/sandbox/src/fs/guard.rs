//! What a sandbox may not see or change in a mounted directory.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    sync::Arc,
};

use globset::{Glob, GlobSet};
use unicode_normalization::UnicodeNormalization;

use super::Fs;
use crate::{
    Error, MountMode, Result, Settings, apply,
    path::{GuestPath, TMP, below, from_host},
    spill::SPILL_DIR,
};

/// The names of [`Settings`], compiled once for all sandboxes.
pub(crate) struct NameRules {
    hidden: GlobSet,
    protected: GlobSet,
}

impl NameRules {
    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            hidden: compile(&settings.hidden, "sandbox.hidden")?,
            protected: compile(&settings.protected, "sandbox.protected")?,
        })
    }
}

fn compile(patterns: &[String], key: &str) -> Result<GlobSet> {
    let invalid = |why: &dyn std::fmt::Display| Error::Invalid(format!("{key}: {why}"));
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let name = pattern.trim_end_matches('/');
        if name.contains('/') {
            return Err(invalid(&format_args!(
                "`{pattern}` is a path; give a name such as `secrets` or `*.pem`, which applies at any depth"
            )));
        }
        set.add(Glob::new(&fold(name)).map_err(|error| invalid(&error))?);
    }
    set.build().map_err(|error| invalid(&error))
}

/// One spelling for all that some filesystem takes as the same name: any letter case, any
/// Unicode form, and with the invisible characters that HFS+ ignores.
pub(super) fn fold(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return name.into();
    }
    if name.is_ascii() {
        return name.to_ascii_lowercase().into();
    }
    let ignorable = |c: &char| matches!(c, '\u{200C}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{206A}'..='\u{206F}' | '\u{FEFF}');
    name.nfkc().filter(|c| !ignorable(c)).flat_map(char::to_lowercase).collect()
}

/// The rules for one mounted directory. Its methods take paths relative to that directory.
pub(crate) struct Guard {
    names: Arc<NameRules>,
    hidden_paths: Vec<String>,
    protected_paths: Vec<String>,
}

impl Guard {
    /// `dir` has no symlinks in it.
    pub(crate) fn new(dir: &Path, names: Arc<NameRules>, settings: &Settings) -> Result<Self> {
        let hidden = settings.hidden_paths.iter().chain(&settings.store_dirs);
        Self::hiding(hidden.flat_map(|path| locations(path)).collect(), dir, names, settings)
    }

    /// A store's directory, or one of attachments, may lie inside the state directory.
    pub(crate) fn for_own(dir: &Path, names: Arc<NameRules>, settings: &Settings) -> Result<Self> {
        let hidden = settings.hidden_paths.iter().flat_map(|path| locations(path));
        Self::hiding(hidden.filter(|path| path.starts_with(dir)).collect(), dir, names, settings)
    }

    fn hiding(
        hidden: Vec<PathBuf>,
        dir: &Path,
        names: Arc<NameRules>,
        settings: &Settings,
    ) -> Result<Self> {
        if let Some(path) = hidden.iter().find(|path| dir.starts_with(path)) {
            let (dir, path) = (dir.display(), path.display());
            return Err(Error::Invalid(format!(
                "can't mount {dir}: it lies in {path}, which is toolcell's own"
            )));
        }
        let relative = |path: PathBuf| {
            Some(fold(&from_host(path.strip_prefix(dir).ok()?.as_os_str())).into_owned())
        };
        // A mount that lies in a protected directory is protected whole.
        let protected = (settings.protected_paths.iter().flat_map(|path| locations(path)))
            .map(|path| if dir.starts_with(&path) { dir.to_owned() } else { path });
        Ok(Self {
            names,
            hidden_paths: hidden.into_iter().filter_map(relative).collect(),
            protected_paths: protected.filter_map(relative).collect(),
        })
    }

    /// Why the path is out of sight, if it is.
    fn hides(&self, path: &str) -> Option<&'static str> {
        let path = fold(path);
        if self.hidden_paths.iter().any(|hidden| below(&path, hidden).is_some()) {
            return Some("it is toolcell's own state or configuration");
        }
        let hidden = path.split('/').any(|name| self.names.hidden.is_match(name));
        hidden.then_some(
            "names like it hold secrets, and are hidden by `hidden` under [sandbox] in the config",
        )
    }

    /// Whether a listing of the visible directory `dir` leaves out `name`.
    pub(super) fn conceals(&self, dir: &str, name: &str) -> bool {
        if name == SPILL_DIR || apply::is_draft(name) {
            return true;
        }
        match dir.is_empty() || self.hidden_paths.is_empty() {
            true => self.hides(name).is_some(),
            false => self.hides(&[dir, "/", name].concat()).is_some(),
        }
    }

    /// Why the path is read-only, if it is.
    fn protects(&self, path: &str) -> Option<&'static str> {
        let path = fold(path);
        if self.protected_paths.iter().any(|top| top.is_empty() || below(&path, top).is_some()) {
            return Some("toolcell loads it as a plugin, a command, a skill or a package");
        }
        let protected = path
            .split('/')
            .any(|name| self.names.protected.is_match(name) || apply::is_draft(name));
        protected.then_some("the host runs such files by itself, so they are listed in `protected` under [sandbox] in the config")
    }
}

/// Where a host path leads, and every symlink on the way, since replacing one would redirect it.
fn locations(path: &Path) -> Vec<PathBuf> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_real_dir =
        |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let links = path.ancestors().filter(|step| step.is_symlink()).filter_map(in_real_dir);
    // What does not exist yet must not be created either.
    let existing =
        |step: &Path| Some(step.canonicalize().ok()?.join(path.strip_prefix(step).ok()?));
    let end = path.ancestors().find_map(existing).map(|end| end.components().collect());
    links.chain(end).collect()
}

impl Fs {
    pub(super) fn guarded<'a>(&self, path: &'a GuestPath) -> Option<(&Guard, &'a str)> {
        let mounted = self.mounted.as_ref().zip(path.in_workspace());
        mounted.or_else(|| self.shelves.find(path)).map(|(mounted, rest)| (&mounted.guard, rest))
    }

    pub(crate) fn check_visible(&self, path: &GuestPath) -> Result<()> {
        match self.guarded(path).and_then(|(guard, relative)| guard.hides(relative)) {
            Some(why) => Err(Error::Denied { path: path.to_string(), why: why.into() }),
            None if !self.may_see(path) => Err(Error::Denied {
                path: path.to_string(),
                why: "the plugin's policy does not let it be read".into(),
            }),
            None => Ok(()),
        }
    }

    pub(crate) fn check_unprotected(&self, path: &GuestPath) -> Result<()> {
        let protected = match path.in_workspace().or(path.below(TMP)) {
            _ if !self.may_change(path) => Some("the plugin's policy does not let it be written"),
            Some(_) => self.guarded(path).and_then(|(guard, relative)| guard.protects(relative)),
            None => Some("only /workspace and /tmp can be written to"),
        };
        match protected {
            Some(why) => Err(Error::ReadOnly { path: path.to_string(), why: why.into() }),
            None => Ok(()),
        }
    }

    pub(crate) fn check_writable(&self, path: &GuestPath) -> Result<()> {
        let why = if !self.writable {
            "so is this call"
        } else if self.mount_mode() == Some(MountMode::ReadOnly) && path.in_workspace().is_some() {
            "the directory is mounted `:ro`; /tmp can be written to"
        } else if path.is_fixed() {
            "it is a fixed part of the sandbox"
        } else {
            return self.check_visible(path).and_then(|()| self.check_unprotected(path));
        };
        Err(Error::ReadOnly { path: path.to_string(), why: why.into() })
    }
}
