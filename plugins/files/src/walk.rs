//! Listing directories as git would see them.

use std::{fmt::Display, ops::ControlFlow, rc::Rc};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toolcell_sdk::{
    Output, Result,
    fs::{self, FileType},
};

use crate::{
    paths::{self, WORKSPACE},
    text::plural,
};

/// The rules of one ignore file, and of those that it overrides.
struct Rules {
    /// The length of the path of the directory that they are relative to, with its slash.
    base: usize,
    matcher: Gitignore,
    outer: Option<Rc<Rules>>,
}

/// A file or directory, with the ignore rules in force where it lies.
#[derive(Clone)]
pub(crate) struct Item {
    /// Absolute, without symlinks.
    pub(crate) path: String,
    pub(crate) file_type: FileType,
    rules: Option<Rc<Rules>>,
}

impl Item {
    pub(crate) fn is_dir(&self) -> bool {
        self.file_type == FileType::Directory
    }

    pub(crate) fn name(&self) -> &str {
        self.path.rsplit_once('/').map_or(&self.path, |(_, name)| name)
    }

    /// The path from `top`, which lies above.
    pub(crate) fn below(&self, top: &Item) -> &str {
        self.path.get(top.path.trim_end_matches('/').len() + 1..).unwrap_or_else(|| self.name())
    }

    fn is_ignored(&self) -> bool {
        let rules = std::iter::successors(self.rules.as_deref(), |rules| rules.outer.as_deref());
        let mut verdicts =
            rules.map(|rules| rules.matcher.matched(&self.path[rules.base..], self.is_dir()));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

/// Lists directories, and remembers what it had to leave out.
pub(crate) struct Walk {
    include_ignored: bool,
    ignored: bool,
    /// The first failure, and how many there were.
    unreadable: Option<(String, u64)>,
}

impl Walk {
    /// Starts at `path`, which is walked even if it is ignored itself.
    pub(crate) fn start(path: Option<&str>, include_ignored: bool) -> Result<(Self, Item)> {
        let (path, meta) =
            paths::at(path.filter(|path| !path.is_empty()).unwrap_or("."), fs::stat)?;
        let mut top = Item { path: fs::resolve(&path)?, file_type: meta.file_type, rules: None };
        if !include_ignored && top.is_dir() {
            if top.path.starts_with(WORKSPACE) {
                top.rules = load(WORKSPACE, ".git/info/exclude", None);
            }
            for (end, _) in top.path.match_indices('/').skip(1) {
                top.rules = load(&top.path[..end], ".gitignore", top.rules.take());
            }
        }
        Ok((Self { include_ignored, ignored: false, unreadable: None }, top))
    }

    /// What is in a directory, in name order. `.git` is always left out.
    pub(crate) fn list(&mut self, dir: &Item) -> Vec<Item> {
        let entries =
            fs::readdir(&dir.path).inspect_err(|error| self.failed(error)).unwrap_or_default();
        let (dir, mut rules) = (dir.path.trim_end_matches('/'), dir.rules.clone());
        if !self.include_ignored && entries.iter().any(|entry| entry.name == ".gitignore") {
            rules = load(dir, ".gitignore", rules);
        }
        let item = |entry: fs::DirEntry| Item {
            path: [dir, "/", &entry.name].concat(),
            file_type: entry.file_type,
            rules: rules.clone(),
        };
        let mut items: Vec<_> =
            entries.into_iter().filter(|entry| entry.name != ".git").map(item).collect();
        let all = items.len();
        items.retain(|item| !item.is_ignored());
        self.ignored |= items.len() < all;
        items
    }

    /// Visits everything but directories at or beneath `top`, a directory's own files first.
    pub(crate) fn files(
        &mut self,
        top: &Item,
        enter: impl Fn(&Item) -> bool,
        mut visit: impl FnMut(&mut Self, Vec<Item>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if !top.is_dir() {
            return visit(self, vec![top.clone()]);
        }
        let mut pending = vec![top.clone()];
        while let Some(dir) = pending.pop() {
            let (dirs, files): (Vec<_>, _) = self.list(&dir).into_iter().partition(Item::is_dir);
            visit(self, files)?;
            pending.extend(dirs.into_iter().rev().filter(&enter));
        }
        ControlFlow::Continue(())
    }

    pub(crate) fn failed(&mut self, error: &dyn Display) {
        self.unreadable.get_or_insert_with(|| (error.to_string(), 0)).1 += 1;
    }

    /// The result of a walk that found nothing.
    pub(crate) fn nothing(&self, note: &str) -> Output {
        let hint = if self.ignored {
            " Files that git ignores were left out; include_ignored=true takes them in."
        } else {
            ""
        };
        Output::new().note(format!("{note}{hint}"))
    }

    /// Adds a note on what could not be read.
    pub(crate) fn finish(self, output: Output) -> Output {
        match self.unreadable {
            Some((first, count)) => output
                .note(format!("{} could not be read. The first: {first}", plural(count, "path"))),
            None => output,
        }
    }
}

/// `outer`, overridden by the ignore file `name` of `dir` if there is one.
fn load(dir: &str, name: &str, outer: Option<Rc<Rules>>) -> Option<Rc<Rules>> {
    let matcher = || {
        let bytes = fs::read(&format!("{dir}/{name}")).ok()?;
        let (text, _) = toolcell_text::decode_lossy(&bytes, None).ok()?;
        let mut builder = GitignoreBuilder::new(".");
        for line in text.lines() {
            // Git passes over a line that it can't parse, too.
            drop(builder.add_line(None, line));
        }
        builder.build().ok().filter(|matcher| !matcher.is_empty())
    };
    match matcher() {
        Some(matcher) => Some(Rc::new(Rules { base: dir.len() + 1, matcher, outer })),
        None => outer,
    }
}
