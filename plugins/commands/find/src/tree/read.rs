//! Reads the part of a hierarchy that is to be shown.

use std::{
    cmp::Reverse,
    collections::HashSet,
    io,
    path::{Path, PathBuf},
};

use toolcell_command::{Error, Result, fs};
use toolcell_os::{self as os, FileKind, Metadata};
use toolcell_regex::Regex;

use super::options::{Options, SortKey};
use crate::{directory, time::SECOND};

const DEEPEST: usize = 400;

pub(super) struct Node {
    pub(super) path: PathBuf,
    pub(super) metadata: Metadata,
    /// The text of a symlink.
    pub(super) link: Option<PathBuf>,
    /// What it leads to, unless it is a symlink whose target is missing.
    pub(super) target: Option<Metadata>,
    pub(super) children: Vec<Node>,
    /// Why a directory has not been opened.
    pub(super) remark: Option<String>,
}

impl Node {
    fn read(path: PathBuf) -> io::Result<Self> {
        let metadata = os::symlink_metadata(&path)?;
        let is_link = metadata.kind == FileKind::Symlink;
        let link = is_link.then(|| fs::read_link(&path)).transpose()?;
        let target = if is_link { os::metadata(&path).ok() } else { Some(metadata) };
        Ok(Self { path, metadata, link, target, children: Vec::new(), remark: None })
    }

    pub(super) fn name(&self) -> &[u8] {
        self.path.file_name().unwrap_or_default().as_encoded_bytes()
    }

    pub(super) fn is_directory(&self) -> bool {
        self.target.is_some_and(|target| target.kind == FileKind::Directory)
    }

    /// A pattern that ends with a slash matches only directories.
    fn matches(&self, pattern: &Regex) -> bool {
        pattern.is_match(self.name())
            || (self.is_directory() && pattern.is_match(&[self.name(), b"/"].concat()))
    }
}

pub(super) struct Reader<'a> {
    options: &'a Options,
    /// The canonical paths of the directories so far, if symlinks are followed.
    seen: HashSet<PathBuf>,
    pub(super) has_failed: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(options: &'a Options) -> Self {
        Self { options, seen: HashSet::new(), has_failed: false }
    }

    /// None if there is nothing at `path`.
    pub(super) fn root(&mut self, path: &Path) -> Result<Option<Node>> {
        let Ok(mut root) = Node::read(path.into()) else {
            self.has_failed = true;
            return Ok(None);
        };
        self.open(&mut root, 0)?;
        Ok(Some(root))
    }

    fn open(&mut self, node: &mut Node, depth: usize) -> Result<()> {
        let Options { follows_symlinks, max_depth, max_entries, prunes, only_directories, .. } =
            *self.options;
        if max_depth == Some(depth) {
            return Ok(());
        }
        if depth > DEEPEST {
            return Err(Error::new("the directories are nested too deeply"));
        }
        if follows_symlinks
            && let Ok(real) = os::canonicalize(&node.path)
            && !self.seen.insert(real)
            && node.link.is_some()
        {
            node.remark = Some("recursive, not followed".into());
            return Ok(());
        }
        let Ok(mut children) = self.children(&node.path) else {
            node.remark = Some("error opening dir".into());
            self.has_failed |= depth > 0;
            return Ok(());
        };
        if max_entries.is_some_and(|most| children.len() > most) {
            let count = children.len();
            node.remark = Some(format!("{count} entries exceeds filelimit, not opening dir"));
            self.has_failed |= depth > 0;
            return Ok(());
        }
        for child in &mut children {
            if self.enters(child) {
                self.open(child, depth + 1)?;
            }
        }
        if prunes && !only_directories {
            children.retain(|child| !child.is_directory() || !child.children.is_empty());
        }
        node.children = children;
        Ok(())
    }

    fn children(&self, path: &Path) -> io::Result<Vec<Node>> {
        let mut children = Vec::new();
        for (name, _) in directory::list(path)? {
            if self.options.shows_hidden || !name.as_encoded_bytes().starts_with(b".") {
                children.push(Node::read(path.join(name))?);
            }
        }
        children.retain(|child| self.admits(child));
        // These sorts are stable, so entries that they can't tell apart stay in name order.
        match self.options.sort_key {
            SortKey::Name => {}
            SortKey::Modified => children.sort_by_key(|child| child.metadata.modified / SECOND),
            SortKey::Size => children.sort_by_key(|child| Reverse(child.metadata.size)),
        }
        if self.options.is_reversed {
            children.reverse();
        }
        if let Some(directories_first) = self.options.directories_first {
            children.sort_by_key(|child| child.is_directory() != directories_first);
        }
        Ok(children)
    }

    fn admits(&self, node: &Node) -> bool {
        let Options { only_directories, wanted, ignored, .. } = self.options;
        (node.is_directory() || !only_directories)
            && (self.enters(node) || wanted.as_ref().is_none_or(|wanted| node.matches(wanted)))
            && !ignored.as_ref().is_some_and(|ignored| node.matches(ignored))
    }

    fn enters(&self, node: &Node) -> bool {
        node.is_directory() && (node.link.is_none() || self.options.follows_symlinks)
    }
}
