//! Resolving the text that a guest wrote to the one path that it means.

use super::{Fs, Node, checks, host_dir::host_error, notes, readonly_mounts, records, system_dirs};
use crate::{
    Error, Result,
    metadata::FileType,
    path::{GuestPath, TMP, WORKSPACE, check_text, spelled_below},
    spill::{SPILL_DIR, SpillRef},
    tree::{Body, Entry},
};

/// Linux has the same limit.
const MAX_SYMLINKS: usize = 40;

const LEADS_OUT: &str = "it passes through a symlink that leads out of the mounted directory";

/// Whether a symlink at the end of a path is followed. Those before the end always are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Follow {
    Yes,
    No,
}

/// Where a path leads.
pub(super) struct Location {
    pub(super) path: GuestPath,
    pub(super) node: Option<Node>,
    pub(super) has_parent: bool,
    /// The symlinks followed on the way.
    pub(super) links: Vec<GuestPath>,
}

impl Location {
    pub(super) fn existing(&self) -> Result<&Node> {
        self.node.as_ref().ok_or_else(|| Error::NotFound(self.path.to_string()))
    }
}

/// A name yet to be walked.
struct Component {
    name: String,
    /// Whether it comes from a symlink in the mounted directory, and so may not leave that.
    confined: bool,
}

fn steps(text: &str, confined: bool) -> impl Iterator<Item = Component> {
    text.rsplit('/')
        .filter(|name| !name.is_empty())
        .map(move |name| Component { name: name.to_owned(), confined })
}

pub(crate) async fn resolve(fs: &mut Fs, path: &str) -> Result<String> {
    match SpillRef::in_path(path) {
        Some(spill) => Ok(spill?.to_string()),
        None => Ok(locate(fs, path, Follow::Yes).await?.path.as_str().to_owned()),
    }
}

/// Follows `text` name by name, as a kernel does: `..` after a symlink leaves its target.
pub(super) async fn locate(fs: &mut Fs, text: &str, follow: Follow) -> Result<Location> {
    check_text(text, fs.limits())?;
    let (mut path, rest) = anchor(fs, text).await?;
    let mut pending: Vec<_> = steps(rest, false).collect();
    let mut node = Some(fixed_dir());
    let mut has_parent = true;
    let mut links = Vec::new();
    while let Some(Component { name, confined }) = pending.pop() {
        fs.objects.budget.step(0).await;
        match (&node, name.as_str()) {
            (Some(node), _) if !node.is_dir() => {
                return Err(Error::NotADirectory(path.to_string()));
            }
            (None, "." | "..") => return Err(Error::NotFound(path.to_string())),
            (_, ".") => continue,
            (_, "..") if confined && path.is_fixed() => return Err(leads_out(text)),
            (_, "..") => {
                path = path.parent();
                node = node_at(fs, &path).await?;
                continue;
            }
            (_, SPILL_DIR) => {
                return Err(Error::ReadOnly {
                    path: text.into(),
                    why: "spills can only be read, by their ref".into(),
                });
            }
            _ => has_parent = node.is_some(),
        }
        let next = path.join(&name, fs.limits())?;
        if path.is_root() && !is_in_root(fs, &next) {
            return Err(Error::Outside(text.into()));
        }
        // The mounted directory may lie in the host's /tmp, and `..` or a symlink may lead to its
        // host path.
        if next.below(TMP).is_some() && dealias(fs, next.as_str()) == Some("") {
            path = GuestPath::workspace();
            has_parent = true;
            node = node_at(fs, &path).await?;
            continue;
        }
        checks::check_visible(fs, &next)?;
        let found = if has_parent { node_at(fs, &next).await? } else { None };
        let may_follow = follow == Follow::Yes || !pending.is_empty();
        let is_followed = |found: &&Node| may_follow && found.meta.file_type == FileType::Symlink;
        let Some(link) = found.as_ref().filter(is_followed) else {
            path = next;
            node = found;
            continue;
        };
        if links.len() == MAX_SYMLINKS {
            return Err(Error::SymlinkLoop(text.into()));
        }
        if let Some(spelled) = spelled_through(fs, &next, &pending) {
            checks::check_spelling(fs, &spelled)?;
        }
        let target = link_target(fs, &next, link)?;
        let confined = fs.on_host(&next).is_some();
        let mut rest = target.as_str();
        if target.starts_with('/') && confined {
            path = GuestPath::workspace();
            rest = dealias(fs, &target).ok_or_else(|| leads_out(text))?;
        } else if target.starts_with('/') {
            (path, rest) = anchor(fs, &target).await?;
        }
        pending.extend(steps(rest, confined));
        node = node_at(fs, &path).await?;
        links.push(next);
    }
    if path.is_fixed() {
        node = node_at(fs, &path).await?;
    }
    if text.ends_with('/') && node.as_ref().is_some_and(|node| !node.is_dir()) {
        return Err(Error::NotADirectory(path.to_string()));
    }
    Ok(Location { path, node, has_parent, links })
}

fn is_in_root(fs: &Fs, path: &GuestPath) -> bool {
    [WORKSPACE, TMP].contains(&path.as_str())
        || fs.readonly.has(path)
        || system_dirs::node(fs, path).is_some()
}

/// The path as it is spelled through a symlink. It is `None` if no name follows the symlink, or one
/// is `..`.
fn spelled_through(fs: &Fs, link: &GuestPath, pending: &[Component]) -> Option<GuestPath> {
    let names = pending.iter().rev().map(|step| step.name.as_str()).filter(|name| *name != ".");
    link.join(&names.collect::<Vec<_>>().join("/"), fs.limits()).ok()
}

/// A shortcut past [`locate`] for the commonest case: plain names, in a part of the
/// mounted directory that the sandbox has not changed. Symlinks are not looked for, since
/// [`HostDir`](super::HostDir) fails on them; the caller then takes the long way.
pub(super) async fn plain_path(fs: &mut Fs, text: &str) -> Result<Option<GuestPath>> {
    if fs.mounted.is_none() || fs.touched.is_some() || check_text(text, fs.limits()).is_err() {
        return Ok(None);
    }
    let (start, rest) = anchor(fs, text).await?;
    let path = start.join(rest, fs.limits()).ok();
    let plain =
        |path: &GuestPath| path.in_workspace().is_some() && checks::check_visible(fs, path).is_ok();
    let Some(path) = path.filter(plain) else { return Ok(None) };
    notes::note_lookup(fs, &path);
    if fs.head.table.is_empty() {
        return Ok(Some(path));
    }
    let mut above = GuestPath::workspace();
    for name in path.in_workspace().unwrap_or_default().split('/') {
        above = GuestPath::from_parts(above.as_str(), name);
        match records::get(fs, &above).await? {
            None => return Ok(Some(path)),
            Some(record) if record.now.as_ref().is_some_and(Entry::is_dir) => {}
            Some(_) => break,
        }
    }
    Ok(None)
}

/// The workspace, or the recorded path in it that `text` spells. No symlink is followed, and
/// the path need not exist any more.
pub(crate) async fn held_path(fs: &mut Fs, text: &str) -> Result<Option<GuestPath>> {
    check_text(text, fs.limits())?;
    let (mut path, rest) = anchor(fs, text).await?;
    for name in rest.split('/') {
        path = match name {
            "" | "." => path,
            ".." => path.parent(),
            _ => path.join(name, fs.limits())?,
        };
    }
    let is_held = match path.in_workspace() {
        Some(relative) => relative.is_empty() || records::get(fs, &path).await?.is_some(),
        None => false,
    };
    Ok(is_held.then_some(path))
}

/// The fixed directory at which `text` starts, and the rest of it.
async fn anchor<'a>(fs: &mut Fs, text: &'a str) -> Result<(GuestPath, &'a str)> {
    let Some(absolute) = text.strip_prefix('/') else {
        return Ok((GuestPath::workspace(), text));
    };
    let Some(rest) = dealias(fs, text) else { return Ok((GuestPath::root(), absolute)) };
    // With /workspace/app mounted, /workspace/app/x is x, unless the mount has an `app` too.
    if let Some(name) = spelled_below(text, WORKSPACE).and_then(|rest| rest.split('/').next())
        && let Ok(inner) = GuestPath::workspace().join(name, fs.limits())
        && node_at(fs, &inner).await?.is_some()
    {
        return Ok((GuestPath::root(), absolute));
    }
    Ok((GuestPath::workspace(), rest))
}

pub(crate) fn dealias<'a>(fs: &Fs, text: &'a str) -> Option<&'a str> {
    fs.mounted.as_ref()?.aliases.iter().find_map(|alias| spelled_below(text, alias))
}

/// What is at `path`, whose parent is a directory.
pub(crate) async fn node_at(fs: &mut Fs, path: &GuestPath) -> Result<Option<Node>> {
    if let Some(node) = system_dirs::node(fs, path) {
        return Ok(Some(node));
    }
    notes::touch(fs, path, true);
    notes::note_lookup(fs, path);
    if !path.is_fixed()
        && let Some(record) = records::get(fs, path).await?
    {
        return Ok(record.now.map(Node::from));
    }
    match readonly_mounts::host_at(fs, path)? {
        Some((host, relative)) => {
            let meta = host.stat(relative).map_err(host_error(path))?;
            Ok(meta.map(|meta| Node { meta, own: None }))
        }
        None if path.is_fixed() => Ok(Some(fixed_dir())),
        None => Ok(fs.readonly.entry(path).map(Node::from)),
    }
}

pub(crate) fn link_target(fs: &mut Fs, path: &GuestPath, node: &Node) -> Result<String> {
    match node.own.as_ref().map(|entry| &entry.body) {
        Some(Body::Symlink(target)) => Ok(target.to_string()),
        None if node.meta.file_type == FileType::Symlink => records::host_target(fs, path),
        _ => Err(Error::Invalid(format!("`{path}` is not a symlink"))),
    }
}

/// Refuses a symlink at `path` that could lead out of the mounted directory once it is there.
///
/// With `..` only at its start, a target climbs real directories and then descends, so no
/// combination of such links climbs higher than each does alone.
pub(crate) async fn check_target(fs: &mut Fs, path: &GuestPath, target: &str) -> Result<()> {
    check_text(target, fs.limits())?;
    if fs.on_host(path).is_none() {
        return Ok(());
    }
    checks::check_may_link(fs, path)?;
    let names: Vec<_> = target.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    let (ascent, descent) = names.split_at(names.iter().take_while(|name| **name == "..").count());
    let dir = ascent.iter().fold(path.parent(), |dir, _| dir.parent());
    if target.starts_with('/') || dir.is_root() || descent.contains(&"..") {
        let why = "a symlink's target must be relative, have any `..` at its start, and stay in the mounted directory";
        return Err(Error::Denied { path: path.to_string(), why: why.into() });
    }
    let end = [&[".", dir.in_workspace().unwrap_or_default()], descent].concat().join("/");
    match locate(fs, &end, Follow::Yes).await {
        Err(Error::Denied { why, .. }) => Err(Error::Denied { path: target.into(), why }),
        _ => Ok(()),
    }
}

fn fixed_dir() -> Node {
    Entry::DIR.into()
}

fn leads_out(text: &str) -> Error {
    Error::Denied { path: text.into(), why: LEADS_OUT.into() }
}
