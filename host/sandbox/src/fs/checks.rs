//! What every file operation asks before it reads or changes a path.

use std::borrow::Cow;

use super::{Fs, confine, filter::PathFilter, readonly_mounts};
use crate::{
    Error, Result,
    mount::MountMode,
    path::{GuestPath, TMP},
};

pub(super) fn filter_at<'a>(fs: &'a Fs, path: &'a GuestPath) -> Option<(&'a PathFilter, &'a str)> {
    let mounted = fs.mounted.as_ref().zip(path.in_workspace());
    mounted.or_else(|| fs.readonly.find(path)).map(|(mounted, rest)| (&*mounted.filter, rest))
}

pub(crate) fn check_visible(fs: &Fs, path: &GuestPath) -> Result<()> {
    match filter_at(fs, path).and_then(|(filter, relative)| filter.hides(relative)) {
        Some(why) => Err(Error::Denied { path: path.to_string(), why }),
        None if !confine::may_see(fs, path) => Err(Error::Denied {
            path: path.to_string(),
            why: "the plugin's policy does not let it be read".into(),
        }),
        None => Ok(()),
    }
}

pub(crate) fn check_unprotected(fs: &Fs, path: &GuestPath) -> Result<()> {
    let why = match path.in_workspace().or(path.below(TMP)) {
        _ if !confine::may_change(fs, path) => {
            Some("the plugin's policy does not let it be written".into())
        }
        Some(_) => filter_at(fs, path).and_then(|(filter, relative)| filter.protects(relative)),
        None => Some("only /workspace and /tmp can be written to".into()),
    };
    refuse_write(path, why)
}

/// Refuses a new symlink that would make some other file stand in for a protected one.
pub(super) fn check_may_link(fs: &Fs, path: &GuestPath) -> Result<()> {
    let why = filter_at(fs, path).and_then(|(filter, relative)| filter.refuses_link(relative));
    refuse_write(path, why)
}

/// Applies the rules to a path as it was spelled through a symlink, such as a linked `.docker`.
pub(super) fn check_spelling(fs: &Fs, path: &GuestPath) -> Result<()> {
    match filter_at(fs, path).and_then(|(filter, relative)| filter.hides(relative)) {
        Some(why) => Err(Error::Denied { path: path.to_string(), why }),
        None => Ok(()),
    }
}

/// The refusal to move or remove a directory whose listing leaves something out.
pub(super) fn hidden_entry_error(fs: &mut Fs, dir: &GuestPath) -> Error {
    const REASON: &str = "it holds a file that is hidden from the sandbox";
    let entries = readonly_mounts::host_at(fs, dir)
        .ok()
        .flatten()
        .and_then(|(host, dir)| host.list(dir).ok());
    let mut entries = entries.into_iter().flatten().flatten();
    // No line under [sandbox] can show what toolcell itself or a plugin's policy hides, so then
    // none is suggested.
    let why = match filter_at(fs, dir) {
        Some((filter, dir)) if entries.any(|entry| filter.has_hiding_rule(dir, &entry.name)) => {
            filter.hidden_refusal(REASON, dir).into()
        }
        _ => REASON.into(),
    };
    Error::ReadOnly { path: dir.to_string(), why }
}

pub(crate) fn check_writable(fs: &Fs, path: &GuestPath) -> Result<()> {
    let why = if !fs.writable {
        "so is this call"
    } else if fs.mount_mode() == Some(MountMode::ReadOnly) && path.in_workspace().is_some() {
        "the directory is mounted `:ro`; /tmp can be written to"
    } else if path.is_fixed() {
        "it is a fixed part of the sandbox"
    } else {
        return check_visible(fs, path).and_then(|()| check_unprotected(fs, path));
    };
    refuse_write(path, Some(why.into()))
}

fn refuse_write(path: &GuestPath, why: Option<Cow<'static, str>>) -> Result<()> {
    match why {
        Some(why) => Err(Error::ReadOnly { path: path.to_string(), why }),
        None => Ok(()),
    }
}
