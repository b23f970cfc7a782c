//! The directories that programs expect of a Unix system: `/dev`, `/usr/bin` and `/bin`.
//!
//! They can be listed and described here. Opening a device and starting a program are the business
//! of whoever runs the programs.

use super::{Fs, Node};
use crate::{
    metadata::{DirEntry, FileType, Metadata},
    path::GuestPath,
    tree::{Body, Content, Entry},
};

const DEVICES: [&str; 7] = ["null", "random", "stderr", "stdin", "stdout", "urandom", "zero"];

/// What is at `path`, if that lies in one of these directories and they are shown.
pub(super) fn node(fs: &Fs, path: &GuestPath) -> Option<Node> {
    let programs = fs.programs.as_deref()?;
    let entry = |mode, body| Some(Entry { mode, mtime: 0, body }.into());
    let meta = Metadata { file_type: FileType::Other, size: 0, mode: 0o666, mtime: 0 };
    let device = Some(Node { meta, own: None });
    match path.split() {
        ("", "dev" | "usr") | ("/dev", "fd") | ("/usr", "bin") => Some(Entry::DIR.into()),
        ("", "bin") => entry(0o777, Body::Symlink("usr/bin".into())),
        ("/dev", name) if DEVICES.contains(&name) => device,
        ("/dev/fd", number) if number.parse::<u32>().is_ok() => device,
        ("/usr/bin", name) if programs.binary_search_by(|any| any.as_str().cmp(name)).is_ok() => {
            entry(0o555, Body::File(Content::default()))
        }
        _ => None,
    }
}

/// What these directories add to the listing of `dir`.
pub(super) fn children(fs: &Fs, dir: &GuestPath) -> Vec<DirEntry> {
    let Some(programs) = fs.programs.as_deref() else { return Vec::new() };
    let names: Vec<&str> = match dir.as_str() {
        "/" => vec!["bin", "dev", "usr"],
        "/dev" => [&DEVICES[..], &["fd"]].concat(),
        "/usr" => vec!["bin"],
        "/usr/bin" => programs.iter().map(String::as_str).collect(),
        _ => Vec::new(),
    };
    let describe = |name: &str| {
        let found = node(fs, &GuestPath::from_parts(dir.as_str(), name))?;
        Some(DirEntry { name: name.into(), file_type: found.meta.file_type })
    };
    names.into_iter().filter_map(describe).collect()
}
