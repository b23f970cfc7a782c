//! What every file operation asks before it reads or changes a path.

use std::borrow::Cow;

use super::{Guard, join};
use crate::{
    Error, Fs, MountMode, Result,
    path::{GuestPath, TMP},
};

impl Fs {
    pub(in crate::fs) fn guarded<'a>(&self, path: &'a GuestPath) -> Option<(&Guard, &'a str)> {
        let mounted = self.mounted.as_ref().zip(path.in_workspace());
        mounted.or_else(|| self.shelves.find(path)).map(|(mounted, rest)| (&*mounted.guard, rest))
    }

    pub(crate) fn check_visible(&self, path: &GuestPath) -> Result<()> {
        match self.guarded(path).and_then(|(guard, relative)| guard.hides(relative)) {
            Some(why) => Err(Error::Denied { path: path.to_string(), why }),
            None if !self.may_see(path) => Err(Error::Denied {
                path: path.to_string(),
                why: "the plugin's policy does not let it be read".into(),
            }),
            None => Ok(()),
        }
    }

    pub(crate) fn check_unprotected(&self, path: &GuestPath) -> Result<()> {
        let why = match path.in_workspace().or(path.below(TMP)) {
            _ if !self.may_change(path) => {
                Some("the plugin's policy does not let it be written".into())
            }
            Some(_) => self.guarded(path).and_then(|(guard, relative)| guard.protects(relative)),
            None => Some("only /workspace and /tmp can be written to".into()),
        };
        refuse_write(path, why)
    }

    /// Refuses a new symlink that would make some other file stand in for a protected one.
    pub(in crate::fs) fn check_may_link(&self, path: &GuestPath) -> Result<()> {
        let why = self.guarded(path).and_then(|(guard, relative)| guard.refuses_link(relative));
        refuse_write(path, why)
    }

    /// Applies the rules to a path as it was spelled through a symlink, such as a linked `.docker`.
    pub(in crate::fs) fn check_spelling(&self, path: &GuestPath) -> Result<()> {
        match self.guarded(path).and_then(|(guard, relative)| guard.hides(relative)) {
            Some(why) => Err(Error::Denied { path: path.to_string(), why }),
            None => Ok(()),
        }
    }

    /// The refusal to move or remove a directory whose listing leaves something out.
    pub(in crate::fs) fn holds_hidden(&mut self, dir: &GuestPath) -> Error {
        const REASON: &str = "it holds a file that is hidden from the sandbox";
        let entries = self.host_at(dir).ok().flatten().and_then(|(host, dir)| host.list(dir).ok());
        let mut entries = entries.into_iter().flatten().flatten();
        // What toolcell itself or a plugin's policy hides, no line under [sandbox] lifts.
        let why = match self.guarded(dir) {
            Some((guard, dir))
                if entries.any(|entry| guard.hiding_rule(&join(dir, &entry.name)).is_some()) =>
            {
                guard.lists.hidden.refusal(REASON, dir).into()
            }
            _ => REASON.into(),
        };
        Error::ReadOnly { path: dir.to_string(), why }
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
        refuse_write(path, Some(why.into()))
    }
}

fn refuse_write(path: &GuestPath, why: Option<Cow<'static, str>>) -> Result<()> {
    match why {
        Some(why) => Err(Error::ReadOnly { path: path.to_string(), why }),
        None => Ok(()),
    }
}
