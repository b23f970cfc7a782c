//! Searches directories for skills. Whatever is left out gets a warning that says why.

use std::{
    collections::{HashSet, VecDeque},
    fmt::Display,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use toolcell_sandbox::{FileType, Fs};

use super::{Skill, parse};
use crate::{Remedy, error::Hints};

/// How far beneath a directory its skills may lie, and how many directories are looked into.
const MAX_LEVELS: usize = 6;
const MAX_DIRECTORIES: usize = 10_000;

pub(super) const MAX_FILE: u64 = 1 << 20;

/// The two places where skills may be.
pub(crate) enum Tree<'a> {
    Host,
    Sandbox(&'a mut Fs),
}

/// A name in a directory, and whether it leads to a directory. That is `None` for a dangling link.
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

/// The skills that searches have found so far.
#[derive(Clone, Default)]
pub(crate) struct Found {
    pub(crate) skills: Vec<Skill>,
    pub(super) warnings: Vec<String>,
    /// The directories that have been searched, each with whether it is on the host.
    seen: HashSet<(bool, PathBuf)>,
    hints: Hints,
}

impl Found {
    pub(crate) fn new(hints: Hints) -> Self {
        Self { hints, ..Self::default() }
    }

    pub(crate) fn with_components(&self) -> impl Iterator<Item = &Skill> {
        self.skills.iter().filter(|skill| !skill.components.is_empty())
    }

    /// The skills' directories and files, which no sandbox may change.
    pub(crate) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.skills.iter().flat_map(|skill| {
            skill.components.iter().cloned().chain([skill.dir().into(), skill.file.clone()])
        })
    }

    /// Adds the skills at and beneath `top`, the nearest first. A sandbox need not have it yet.
    pub(crate) async fn search(&mut self, tree: &mut Tree<'_>, top: &Path) {
        if tree.is_absent(top).await {
            return;
        }
        let mut pending = VecDeque::from([(top.to_owned(), 0)]);
        let mut budget = MAX_DIRECTORIES;
        while let Some((dir, level)) = pending.pop_front() {
            if budget == 0 {
                let why =
                    format!("the search ended after {MAX_DIRECTORIES} directories; start nearer");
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
            // The entries are in name order, so `SKILL.md` is preferred to `skill.md`.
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
                    Some(true) if level < MAX_LEVELS => {
                        pending.push_back((dir.join(name), level + 1))
                    }
                    Some(true) => self.warn(
                        &dir.join(name),
                        format_args!("it is not searched, being over {MAX_LEVELS} levels down"),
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
        for flaw in flaws {
            self.warn(&file, flaw);
        }
        skill.file = file;
        let tools = skill.dir().join("tools");
        let entries = tree.list(&tools).await.unwrap_or_default().1;
        let components =
            entries.into_iter().filter(|(name, _)| name.to_lowercase().ends_with(".wasm"));
        skill.components = components.map(|(name, _)| tools.join(name)).collect();
        if matches!(tree, Tree::Sandbox(_)) {
            for file in std::mem::take(&mut skill.components) {
                let setting = self.hints.command_for(&Remedy::AddSkills);
                let why = format!(
                    "it is not loaded, since the agent could have written it; give its skill's directory on the host to {}",
                    setting.as_deref().unwrap_or("`skill_dirs`")
                );
                self.warn(&file, why);
            }
        }
        self.skills.push(skill);
    }

    /// Calls `mount` for each skill from the index `first` on, and leaves out those that it fails for.
    pub(super) fn mount_each(
        &mut self,
        first: usize,
        mut mount: impl FnMut(&Skill) -> toolcell_sandbox::Result<()>,
    ) {
        for skill in self.skills.split_off(first) {
            match mount(&skill) {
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
