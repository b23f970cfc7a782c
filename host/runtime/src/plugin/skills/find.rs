//! Searching directories for skills. Nothing is left out without a line that says why.

use std::{
    collections::{HashSet, VecDeque},
    fmt::Display,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use toolcell_sandbox::{FileType, Fs};

use super::{Skill, parse};

/// How far beneath a directory its skills may lie, and how many directories are looked into.
const LEVELS: usize = 6;
const DIRECTORIES: usize = 10_000;

pub(super) const MAX_FILE: u64 = 1 << 20;

/// The two places where skills may be.
pub(crate) enum Tree<'a> {
    Host,
    Sandbox(&'a mut Fs),
}

/// A name in a directory, and whether it leads to a directory. None for a dangling link.
type Entry = (String, Option<bool>);

impl Tree<'_> {
    /// A directory's path without symlinks, and its entries in name order.
    async fn list(&mut self, dir: &Path) -> Result<(PathBuf, Vec<Entry>), String> {
        let mut entries = Vec::new();
        let Self::Sandbox(files) = self else {
            for entry in fs::read_dir(dir).map_err(text)? {
                let entry = entry.map_err(text)?;
                let is_dir = entry.path().metadata().ok().map(|meta| meta.is_dir());
                entries.push((entry.file_name().to_string_lossy().into_owned(), is_dir));
            }
            entries.sort();
            return Ok((dir.canonicalize().map_err(text)?, entries));
        };
        let dir = files.resolve(&dir.to_string_lossy()).await.map_err(text)?;
        for entry in files.readdir(&dir).await.map_err(text)? {
            let file_type = match entry.file_type {
                FileType::Symlink => files
                    .stat(&format!("{dir}/{}", entry.name))
                    .await
                    .ok()
                    .map(|meta| meta.file_type),
                plain => Some(plain),
            };
            entries.push((entry.name, file_type.map(|found| found == FileType::Directory)));
        }
        Ok((dir.into(), entries))
    }

    async fn read(&mut self, file: &Path) -> Result<Vec<u8>, String> {
        match self {
            Self::Host => read_on_host(file),
            Self::Sandbox(files) => {
                let range = files
                    .read(&file.to_string_lossy(), 0, u64::MAX, MAX_FILE)
                    .await
                    .map_err(text)?;
                range.map(|range| range.bytes).ok_or_else(too_large)
            }
        }
    }

    async fn is_absent(&mut self, path: &Path) -> bool {
        match self {
            Self::Host => false,
            Self::Sandbox(files) => {
                files.exists(&path.to_string_lossy()).await.is_ok_and(|exists| !exists)
            }
        }
    }
}

pub(super) fn read_on_host(file: &Path) -> Result<Vec<u8>, String> {
    match file.metadata().map_err(text)? {
        meta if !meta.is_file() => Err("it is not a file".into()),
        meta if meta.len() > MAX_FILE => Err(too_large()),
        _ => {
            let mut bytes = Vec::new();
            fs::File::open(file)
                .and_then(|file| file.take(MAX_FILE).read_to_end(&mut bytes))
                .map_err(text)?;
            Ok(bytes)
        }
    }
}

fn too_large() -> String {
    "it is over 1 MiB; move the detail into files beside it".into()
}

fn text(error: impl Display) -> String {
    error.to_string()
}

#[derive(Clone, Default)]
pub(crate) struct Found {
    pub(crate) skills: Vec<Skill>,
    pub(super) warnings: Vec<String>,
    seen: HashSet<(bool, PathBuf)>,
}

impl Found {
    /// Adds the skills at and beneath `top`, the nearest first. A sandbox need not have it yet.
    pub(crate) async fn search(&mut self, tree: &mut Tree<'_>, top: &Path) {
        if tree.is_absent(top).await {
            return;
        }
        let (mut pending, mut budget) = (VecDeque::from([(top.to_owned(), 0)]), DIRECTORIES);
        while let Some((dir, level)) = pending.pop_front() {
            if budget == 0 {
                let why = format!("the search ended after {DIRECTORIES} directories; start nearer");
                return self.warn(top, why);
            }
            budget -= 1;
            let (real, entries) = match tree.list(&dir).await {
                Ok(listed) => listed,
                Err(why) => {
                    self.warn(&dir, format_args!("can't search it: {why}"));
                    continue;
                }
            };
            if !self.seen.insert((matches!(tree, Tree::Host), real.clone())) {
                continue;
            }
            // In name order, capitals come first.
            if let Some((name, _)) =
                entries.iter().find(|(name, _)| name.eq_ignore_ascii_case("SKILL.md"))
            {
                let dir_name =
                    dir.file_name().or(real.file_name()).unwrap_or_default().to_string_lossy();
                self.load(tree, real.join(name), &dir_name).await;
                continue;
            }
            for (name, is_dir) in entries {
                match is_dir {
                    None => self.warn(&dir.join(name), "it is a link that leads nowhere"),
                    Some(true) if name == ".git" || name == "node_modules" => {}
                    Some(true) if level < LEVELS => pending.push_back((dir.join(name), level + 1)),
                    Some(true) => self.warn(
                        &dir.join(name),
                        format_args!("it is not searched, being over {LEVELS} levels down"),
                    ),
                    Some(false) => {}
                }
            }
        }
        if matches!(tree, Tree::Host) && self.skills.is_empty() && self.warnings.is_empty() {
            self.warn(top, "it holds no skill, which is a directory with a SKILL.md");
        }
    }

    async fn load(&mut self, tree: &mut Tree<'_>, file: PathBuf, dir_name: &str) {
        let parsed = tree.read(&file).await.and_then(|bytes| parse::lenient(&bytes, dir_name));
        let (mut skill, flaws) = match parsed {
            Ok(parsed) => parsed,
            Err(why) => return self.warn(&file, format_args!("the skill is left out: {why}")),
        };
        if let Some(first) = self.skills.iter().find(|first| first.name == skill.name) {
            let why = format!(
                "the skill is left out: {} has the name `{}` too",
                first.file.display(),
                first.name
            );
            return self.warn(&file, why);
        }
        flaws.into_iter().for_each(|flaw| self.warn(&file, flaw));
        skill.file = file;
        let tools = skill.dir().join("tools");
        let entries = tree.list(&tools).await.unwrap_or_default().1;
        let components =
            entries.into_iter().filter(|(name, _)| name.to_lowercase().ends_with(".wasm"));
        skill.components = components.map(|(name, _)| tools.join(name)).collect();
        if matches!(tree, Tree::Sandbox(_)) {
            for file in std::mem::take(&mut skill.components) {
                let why = "it is not loaded, since the agent could have written it; \
                           give its skill's directory on the host to --skills";
                self.warn(&file, why);
            }
        }
        self.skills.push(skill);
    }

    /// Leaves out those of the skills from the `first` on that can't be given their shelf.
    pub(super) fn shelve(
        &mut self,
        first: usize,
        mut shelve: impl FnMut(&Skill) -> toolcell_sandbox::Result<()>,
    ) {
        for skill in self.skills.split_off(first) {
            match shelve(&skill) {
                Ok(()) => self.skills.push(skill),
                Err(error) => {
                    self.warn(&skill.file, format_args!("the skill is left out: {error}"))
                }
            }
        }
    }

    fn warn(&mut self, path: &Path, what: impl Display) {
        self.warnings.push(format!("{}: {what}", path.display()));
    }
}
