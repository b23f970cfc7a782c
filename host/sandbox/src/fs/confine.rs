//! Narrowing a transaction's files to some directories, for one guest.

use std::{path::Path, sync::Arc};

use super::{Fs, filter::fold, system_dirs};
use crate::{
    mount::Mount,
    path::{GuestPath, TMP, WORKSPACE, below, from_host},
};

/// The paths that one guest may use. Each path stands for all that is beneath it, and may be a path
/// of the host, a path of the sandbox, or relative to the workspace. Whatever is not readable is
/// hidden.
#[derive(Clone, Debug, Default)]
pub struct PathRules {
    /// What may be read.
    pub readable: Vec<String>,
    /// Which of the readable paths may be written.
    pub writable: Vec<String>,
    /// Exceptions to `readable`.
    pub hidden: Vec<String>,
    /// Exceptions to `writable`.
    pub read_only: Vec<String>,
}

impl PathRules {
    /// The readable paths that name nothing of a sandbox with this mount.
    pub fn out_of_reach(&self, mount: Option<&Mount>) -> impl Iterator<Item = &str> {
        self.readable
            .iter()
            .map(String::as_str)
            .filter(move |path| in_sandbox(path, mount).is_empty())
    }
}

/// The sandbox's absolute paths that a rule's path means.
fn in_sandbox(path: &str, mount: Option<&Mount>) -> Vec<String> {
    let is_relative = !path.starts_with('/');
    let path = path.trim_matches('/');
    let absolute = if path.is_empty() { String::new() } else { format!("/{path}") };
    let is_own = [WORKSPACE, TMP].iter().any(|top| below(&absolute, top).is_some());
    if is_relative {
        return vec![if is_own { absolute } else { [WORKSPACE, &absolute].concat() }];
    }
    let real = Path::new(&absolute).canonicalize().ok().map(|real| from_host(real.as_os_str()));
    let dirs = mount.into_iter().flat_map(|mount| [&mount.dir, &mount.alias]);
    let mut found = Vec::new();
    for dir in dirs.map(|dir| from_host(dir.as_os_str())) {
        for spelled in real.iter().chain([&absolute]) {
            let inside = below(spelled, &dir).or(below(&dir, spelled).map(|_| ""));
            found.extend(
                inside.map(|rest| format!("{WORKSPACE}/{rest}").trim_end_matches('/').into()),
            );
        }
    }
    // A directory in the host's /tmp does not stand for the same name in the sandbox's /tmp.
    if absolute.is_empty() || absolute == TMP || below(&absolute, WORKSPACE).is_some() {
        found.push(absolute);
    }
    found
}

pub(super) struct Confinement {
    given: Arc<PathRules>,
    /// The rules as paths of this sandbox. The exceptions are folded, so that no other spelling
    /// evades them.
    own: PathRules,
}

pub(crate) fn confine(fs: &mut Fs, rules: Option<&Arc<PathRules>>) {
    if rules.map(Arc::as_ptr) == fs.confinement.as_ref().map(|now| Arc::as_ptr(&now.given)) {
        return;
    }
    let mount = fs.mounted.as_ref().map(|mounted| &mounted.mount);
    let place = |paths: &[String]| {
        paths.iter().flat_map(|path| in_sandbox(path, mount)).collect::<Vec<_>>()
    };
    // An exception that names a symlink holds for where that leads, too.
    let target = |path: &String| {
        Some(in_sandbox(
            &format!("{}/{}", from_host(mount?.dir.as_os_str()), below(path, WORKSPACE)?),
            mount,
        ))
    };
    let folded = |paths| {
        let placed = place(paths);
        let targets: Vec<_> = placed.iter().filter_map(target).flatten().collect();
        placed.iter().chain(&targets).map(|path| fold(path).into_owned()).collect()
    };
    fs.confinement = rules.map(|given| {
        let readable = place(&given.readable);
        let writable = place(&given.writable);
        let own = PathRules {
            readable,
            writable,
            hidden: folded(&given.hidden),
            read_only: folded(&given.read_only),
        };
        Box::new(Confinement { given: Arc::clone(given), own })
    });
}

/// Whether the rules let a path be seen: it is readable, or is a directory on the way to a readable
/// path.
pub(super) fn may_see(fs: &Fs, path: &GuestPath) -> bool {
    fs.confinement.as_ref().is_none_or(|rules| {
        let PathRules { readable, hidden, .. } = &rules.own;
        let path = path.as_str();
        let is_on_the_way = readable.iter().any(|top| below(top, path).is_some());
        (is_on_the_way || covers(readable, path)) && !covers(hidden, &fold(path))
    }) || system_dirs::node(fs, path).is_some()
}

pub(super) fn may_change(fs: &Fs, path: &GuestPath) -> bool {
    fs.confinement.as_ref().is_none_or(|rules| {
        covers(&rules.own.writable, path.as_str())
            && !covers(&rules.own.read_only, &fold(path.as_str()))
    })
}

fn covers(tops: &[String], path: &str) -> bool {
    tops.iter().any(|top| below(path, top).is_some())
}
