//! Matching a pattern with the names of files.

use bstr::ByteSlice;
use toolcell_os::{self as os, FileKind};

use crate::{
    state::{Flag, Shell},
    text::{
        Bytes, join,
        pattern::{self, Pattern},
    },
};

impl Shell {
    /// The sorted paths that match, or `None` if the text has no wildcards after all.
    pub(crate) fn glob(&self, text: &[u8]) -> Option<Vec<Bytes>> {
        let settings = self.pattern_settings(Some(Flag::Nocaseglob));
        let mut components: Vec<_> = text.split_str("/").collect();
        let is_recursive = |component: &[u8]| component == b"**" && self.is(Flag::Globstar);
        components.dedup_by(|one, other| is_recursive(one) && is_recursive(other));
        let patterns: Vec<_> = components.iter().map(|text| Pattern::new(text, settings)).collect();
        if patterns.iter().all(Pattern::is_literal) {
            return None;
        }

        // Until the last component, each path is empty or ends in a slash.
        let mut paths = vec![Bytes::new()];
        for (index, (component, pattern)) in components.iter().zip(&patterns).enumerate() {
            let is_last = index + 1 == components.len();
            let slash = if is_last { "" } else { "/" };
            let mut found = Vec::new();
            for path in paths {
                if is_recursive(component) {
                    let follows_links = components[index + 1..] == [b""];
                    let follows_pattern = !patterns[..index].iter().all(Pattern::is_literal);
                    let first = found.len();
                    self.add_tree(path, is_last, follows_links, &mut found);
                    if is_last && follows_pattern && found.len() > first {
                        found[first].pop();
                    }
                } else if pattern.is_literal() {
                    let path = join!(path, pattern::unescape(component), slash);
                    if !is_last || self.exists(&path) {
                        found.push(path);
                    }
                } else {
                    let mut names = self.entries(&path, pattern.starts_with_dot());
                    if pattern.starts_with_dot() && !self.is(Flag::Globskipdots) {
                        names.extend([(join!("."), true), (join!(".."), true)]);
                    }
                    let names = names.into_iter().filter(|(name, _)| pattern.matches(name));
                    found.extend(names.map(|(name, _)| join!(path, name, slash)));
                }
            }
            paths = found;
        }
        paths.retain(|path| !path.is_empty());
        self.remove_ignored(&mut paths);
        paths.sort_unstable();
        Some(paths)
    }

    fn exists(&self, path: &[u8]) -> bool {
        if path.ends_with(b"/") {
            return self.is_directory(path);
        }
        os::symlink_metadata(self.absolute(path)).is_ok()
    }

    pub(crate) fn is_directory(&self, path: &[u8]) -> bool {
        os::metadata(self.absolute(path)).is_ok_and(|found| found.kind == FileKind::Directory)
    }

    /// Each name in a directory, and whether it is a directory that is no symlink. A path that
    /// can't be read has none.
    pub(crate) fn entries(&self, path: &[u8], with_hidden: bool) -> Vec<(Bytes, bool)> {
        let entries =
            os::list(self.absolute(if path.is_empty() { b"." } else { path })).unwrap_or_default();
        let entries = entries
            .into_iter()
            .map(|(name, is_directory)| (name.into_encoded_bytes(), is_directory));
        let with_hidden = with_hidden || self.is(Flag::Dotglob);
        entries.filter(|(name, _)| with_hidden || !name.starts_with(b".")).collect()
    }

    /// Adds what `**` matches: `top`, and everything beneath it or only the directories.
    fn add_tree(&self, top: Bytes, with_files: bool, with_links: bool, found: &mut Vec<Bytes>) {
        if !top.is_empty() && !self.is_directory(&top) {
            return;
        }
        found.push(top.clone());
        let mut pending = vec![top];
        while let Some(directory) = pending.pop() {
            for (name, is_directory) in self.entries(&directory, false) {
                if with_files {
                    found.push(join!(directory, name));
                } else if is_directory || with_links {
                    found.push(join!(directory, name, "/"));
                }
                if is_directory {
                    pending.push(join!(directory, name, "/"));
                }
            }
        }
    }

    fn remove_ignored(&self, paths: &mut Vec<Bytes>) {
        let Some(ignored) = self.scalar("GLOBIGNORE").filter(|text| !text.is_empty()) else {
            return;
        };
        paths.retain(|path| !matches!(path.rsplit_str("/").next(), Some(b"." | b"..")));
        let settings = self.pattern_settings(Some(Flag::Nocaseglob));
        let mut depth = 0;
        let is_separator = |byte: &u8| {
            depth += i32::from(b"[(".contains(byte)) - i32::from(b"])".contains(byte));
            *byte == b':' && depth <= 0
        };
        for text in ignored.split(is_separator) {
            let patterns: Vec<_> = text.split_str("/").map(|t| Pattern::new(t, settings)).collect();
            // As in bash, only a star at the very end matches a slash.
            let limit = if text.ends_with(b"*") { patterns.len() } else { usize::MAX };
            paths.retain(|path| {
                let names: Vec<_> = path.splitn_str(limit, "/").collect();
                names.len() != patterns.len()
                    || !patterns.iter().zip(names).all(|(pattern, name)| pattern.matches(name))
            });
        }
    }
}
