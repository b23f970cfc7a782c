//! Which files a walk leaves out: by globs, ignore files, types and hidden names, in that order.

use std::{
    io, iter,
    path::{Path, PathBuf},
    rc::Rc,
};

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
    overrides::{Override, OverrideBuilder},
    types::Types,
};
use toolcell_command::{Error, Result, fs};
use toolcell_os as os;

use crate::options::Options;

/// The ignore files of a directory. An earlier kind overrides a later one from any directory.
const IGNORE_FILES: [&str; 4] = [".rgignore", ".ignore", ".gitignore", ".git/info/exclude"];
const FIRST_OF_GIT: usize = 2;

/// The ignore files of one directory, and of those above it.
pub(crate) struct Rules {
    /// Its absolute path.
    dir: PathBuf,
    matchers: [Option<Gitignore>; IGNORE_FILES.len()],
    is_repository: bool,
    in_repository: bool,
    outer: Option<Rc<Rules>>,
}

pub(crate) struct Filter<'a> {
    options: &'a Options,
    globs: Override,
    pub(crate) types: Types,
    /// Those of `--ignore-file`.
    given: Vec<Gitignore>,
}

impl<'a> Filter<'a> {
    pub(crate) fn new(options: &'a Options) -> Result<Self> {
        let invalid = |error: ignore::Error| Error::new(error);
        let mut globs = OverrideBuilder::new(os::canonicalize(".")?);
        globs.case_insensitive(options.all_globs_caseless).map_err(invalid)?;
        for glob in &options.globs {
            globs.add(glob).map_err(invalid)?;
        }
        globs.case_insensitive(true).map_err(invalid)?;
        for glob in &options.caseless_globs {
            globs.add(glob).map_err(invalid)?;
        }
        let types = match &options.types {
            Some(types) => types.build().map_err(invalid)?,
            None => Types::empty(),
        };
        let given = options
            .ignore_files
            .iter()
            .map(|path| load(path).map_err(|error| Error::io(path.display(), &error)));
        let given = given.collect::<Result<_>>()?;
        Ok(Self { options, globs: globs.build().map_err(invalid)?, types, given })
    }

    /// The rules that the directories above `dir` put on it. `dir` is absolute.
    pub(crate) fn rules_above(&self, dir: &Path) -> Option<Rc<Rules>> {
        let mut rules = None;
        let parents: Vec<&Path> = dir.ancestors().skip(1).collect();
        for parent in parents.into_iter().rev() {
            let has = |name: &str| {
                (name == ".git" || !self.options.no_ignore_parent)
                    && os::symlink_metadata(parent.join(name)).is_ok()
            };
            rules = self.rules_in(parent, has, !self.options.no_ignore_parent, rules);
        }
        rules
    }

    /// `outer` with the rules of the absolute path `dir`, which `has` some names.
    pub(crate) fn rules_in(
        &self,
        dir: &Path,
        has: impl Fn(&str) -> bool,
        with_exclude: bool,
        outer: Option<Rc<Rules>>,
    ) -> Option<Rc<Rules>> {
        let Options { no_ignore_dot, no_ignore_vcs, no_ignore_exclude, .. } = *self.options;
        let is_repository = has(".git");
        let matchers = IGNORE_FILES.map(|name| {
            let wanted = match name {
                ".rgignore" | ".ignore" => !no_ignore_dot && has(name),
                ".gitignore" => !no_ignore_vcs && has(name),
                _ => !no_ignore_vcs && !no_ignore_exclude && with_exclude && is_repository,
            };
            if wanted { load(&dir.join(name)).ok() } else { None }
        });
        if !is_repository && matchers.iter().all(Option::is_none) {
            return outer;
        }
        let in_repository =
            is_repository || outer.as_ref().is_some_and(|outer| outer.in_repository);
        Some(Rc::new(Rules { dir: dir.into(), matchers, is_repository, in_repository, outer }))
    }

    /// Whether to search or enter what is shown as `path`, and lies at `absolute`.
    pub(crate) fn admits(
        &self,
        path: &Path,
        absolute: &Path,
        is_dir: bool,
        rules: Option<&Rules>,
    ) -> bool {
        let path = path.strip_prefix(".").unwrap_or(path);
        if let Some(admitted) = verdict(&self.globs.matched(path, is_dir)) {
            return admitted;
        }
        let by_rules =
            rules.and_then(|rules| self.by_rules(rules, absolute, is_dir)).or_else(|| {
                self.given.iter().rev().find_map(|given| verdict(&given.matched(path, is_dir)))
            });
        if by_rules == Some(false) {
            return false;
        }
        let by_type = verdict(&self.types.matched(path, is_dir));
        let is_hidden = path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".");
        by_type.or(by_rules).unwrap_or(self.options.hidden || !is_hidden)
    }

    fn by_rules(&self, rules: &Rules, absolute: &Path, is_dir: bool) -> Option<bool> {
        let uses_git = rules.in_repository || self.options.no_require_git;
        for kind in 0..if uses_git { IGNORE_FILES.len() } else { FIRST_OF_GIT } {
            for rules in iter::successors(Some(rules), |rules| rules.outer.as_deref()) {
                if let Some(matcher) = &rules.matchers[kind]
                    && let Ok(relative) = absolute.strip_prefix(&rules.dir)
                    && let Some(admitted) = verdict(&matcher.matched(relative, is_dir))
                {
                    return Some(admitted);
                }
                // Git's files above a repository do not reach into it.
                if kind >= FIRST_OF_GIT && rules.is_repository && !self.options.no_require_git {
                    break;
                }
            }
        }
        None
    }
}

/// True for a rule that takes a path in, and false for one that leaves it out.
fn verdict<T>(found: &Match<T>) -> Option<bool> {
    (!found.is_none()).then(|| found.is_whitelist())
}

fn load(path: &Path) -> io::Result<Gitignore> {
    let bytes = fs::read(path)?;
    let mut builder = GitignoreBuilder::new(".");
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').lines() {
        // Git, too, passes over a line that it can't parse.
        let _ = builder.add_line(None, line);
    }
    builder.build().map_err(io::Error::other)
}
