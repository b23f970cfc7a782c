//! What a sandbox may not see or change in a mounted directory.

mod credentials;
mod defaults;
mod git;
mod locations;
mod patterns;
mod prefilter;
mod private_key;
mod rules;
mod targets;

use std::{
    borrow::Cow,
    cell::LazyCell,
    fs::File,
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

pub(in crate::fs) use self::patterns::fold;
use self::{
    locations::locations,
    rules::{DirKind, Parents, Rules},
    targets::{Pointer, Target, Targets},
};
use super::host_dir::HostDir;
use crate::{
    Error, Result,
    metadata::DirEntry,
    path::{below, from_host, is_temp_name, to_host},
    settings::Settings,
    spill::SPILL_DIR,
};

/// What [`Settings`] hide and protect in mounted directories, compiled once for all sandboxes.
pub struct MountRules {
    settings: Arc<Settings>,
    /// For the user's directories.
    mounted: Arc<Lists>,
    /// For the directories that toolcell keeps itself: a store's, or one of attachments.
    own: Arc<Lists>,
}

impl MountRules {
    pub(crate) fn new(settings: Arc<Settings>) -> Result<Self> {
        Ok(Self {
            mounted: Lists::new(&settings, DirKind::Mounted)?.into(),
            own: Lists::new(&settings, DirKind::Own)?.into(),
            settings,
        })
    }
}

struct Lists {
    hidden: Rules,
    protected: Rules,
    targets: Targets,
}

impl Lists {
    fn new(settings: &Settings, kind: DirKind) -> Result<Self> {
        Ok(Self {
            hidden: Rules::hidden(settings, kind)?,
            protected: Rules::protected(settings, kind)?,
            targets: Targets::default(),
        })
    }
}

/// The rules for one mounted directory. Its methods take paths relative to that directory.
pub(crate) struct PathFilter {
    dir: Arc<Path>,
    lists: Arc<Lists>,
    hidden_paths: Vec<String>,
    protected_paths: Vec<String>,
}

impl PathFilter {
    /// The filter for a directory of the user's. `dir` has no symlinks in it.
    pub(crate) fn new(dir: &Path, rules: &MountRules) -> Result<Self> {
        let settings = &*rules.settings;
        let hidden = settings.hidden_paths.iter().chain(&settings.store_dirs);
        Self::hiding(
            hidden.flat_map(|path| locations(path)).collect(),
            dir,
            &rules.mounted,
            settings,
        )
    }

    /// The filter for a store's directory or one of attachments, which may lie inside the state
    /// directory.
    pub(crate) fn for_own(dir: &Path, rules: &MountRules) -> Result<Self> {
        let settings = &*rules.settings;
        let hidden = settings.hidden_paths.iter().flat_map(|path| locations(path));
        Self::hiding(
            hidden.filter(|path| path.starts_with(dir)).collect(),
            dir,
            &rules.own,
            settings,
        )
    }

    fn hiding(
        hidden: Vec<PathBuf>,
        dir: &Path,
        lists: &Arc<Lists>,
        settings: &Settings,
    ) -> Result<Self> {
        if let Some(path) = hidden.iter().find(|path| dir.starts_with(path)) {
            let dir = dir.display();
            let path = path.display();
            return Err(Error::Invalid(format!(
                "can't mount {dir}: it lies in {path}, which is toolcell's own"
            )));
        }
        let relative = |path: PathBuf| {
            Some(fold(&from_host(path.strip_prefix(dir).ok()?.as_os_str())).into_owned())
        };
        // A mount that lies in a protected directory is protected whole.
        let protected = settings
            .protected_paths
            .iter()
            .flat_map(|path| locations(path))
            .map(|path| if dir.starts_with(&path) { dir.to_owned() } else { path });
        let program_dirs = settings.program_dirs.iter().flat_map(|path| locations(path));
        let protected = protected.chain(program_dirs);
        Ok(Self {
            dir: dir.into(),
            lists: Arc::clone(lists),
            hidden_paths: hidden.into_iter().filter_map(relative).collect(),
            protected_paths: protected.filter_map(relative).collect(),
        })
    }

    /// Why the path is hidden, if it is.
    pub(super) fn hides(&self, path: &str) -> Option<Cow<'static, str>> {
        if self.hidden_paths.iter().any(|hidden| below(&fold(path), hidden).is_some()) {
            return Some("it is toolcell's own state or configuration".into());
        }
        Some(self.lists.hidden.refusal(&self.hiding_rule(path)?, path).into())
    }

    /// Whether a rule of the `hidden` list covers the entry `name` of `dir`.
    pub(super) fn has_hiding_rule(&self, dir: &str, name: &str) -> bool {
        self.hiding_rule(&join(dir, name)).is_some()
    }

    /// Completes `reason` with the line of the config that would show `path`.
    pub(super) fn hidden_refusal(&self, reason: &str, path: &str) -> String {
        self.lists.hidden.refusal(reason, path)
    }

    fn hiding_rule(&self, path: &str) -> Option<String> {
        self.lists.hidden.reason(path, Parents::Lifted, || self.holds_private_key(path))
    }

    /// A file that can't be read is taken to hold a private key.
    fn holds_private_key(&self, path: &str) -> bool {
        self.open(path).and_then(|file| file.map_or(Ok(false), private_key::is_in)).unwrap_or(true)
    }

    /// Opens the host's regular file at `path`, if there is one.
    fn open(&self, path: &str) -> io::Result<Option<File>> {
        HostDir::open_unfiltered(&self.dir, path)
    }

    /// Takes what may not be seen out of a listing of the visible directory `dir`.
    pub(super) fn retain_visible(&self, dir: &str, entries: &mut Vec<DirEntry>) {
        let rules = &self.lists.hidden;
        // A hidden directory is visible if an exception lies in it.
        let checks_all = dir.split('/').any(|name| rules.may_end_with(name))
            || self.hidden_paths.iter().any(|hidden| parent(hidden) == fold(dir));
        entries.retain(|DirEntry { name, .. }| {
            if name == SPILL_DIR || is_temp_name(name) {
                return false;
            }
            !(checks_all || rules.may_end_with(name)) || self.hides(&join(dir, name)).is_none()
        });
    }

    /// Why the path is read-only, if it is.
    pub(super) fn protects(&self, path: &str) -> Option<Cow<'static, str>> {
        let folded = fold(path);
        if self.protected_paths.iter().any(|top| inside(&folded, top).is_some()) {
            return Some("toolcell loads it as a plugin, a command, a skill or a package, or an MCP server runs from it (see its `cwd` in the config)".into());
        }
        if folded.split('/').any(is_temp_name) {
            return Some("toolcell uses such names for the files that it is about to apply".into());
        }
        let rules = &self.lists.protected;
        // A `.git` that the sandbox could make might be a file that points anywhere.
        let parents =
            if file_name(&folded) == ".git" { Parents::NotLifted } else { Parents::Lifted };
        let reason = rules.reason(path, parents, || false).or_else(|| self.pointed_to(path));
        if let Some(reason) = reason {
            return Some(rules.refusal(&reason, path).into());
        }
        // Writing back what was read would lose the credentials.
        self.has_credentials(path).then(|| {
            self.lists.hidden.refusal("it is shown without the credentials in it", path).into()
        })
    }

    /// Says what protected thing points to `path`, if one does.
    fn pointed_to(&self, path: &str) -> Option<String> {
        let rules = &self.lists.protected;
        let folded = fold(path);
        let identity = LazyCell::new(|| {
            let meta = self.dir.join(to_host(path)).symlink_metadata().ok()?;
            Some((meta.dev(), meta.ino()))
        });
        let reason = self.find_target(path, |target| match &target.pointer {
            Pointer::Protected(pointer) => inside(&folded, &target.path)
                .map(|_| format!("it is protected because {pointer} points to it")),
            Pointer::Parent(link) => {
                let spelled = join(link, inside(&folded, &target.path)?);
                let reason = rules.reason(&spelled, Parents::Lifted, || false)?;
                Some(format!("through the symlink `{link}`, {reason}"))
            }
            Pointer::HardLink { device, inode } => (*identity == Some((*device, *inode)))
                .then(|| format!("it is a hard link to the protected `{}`", target.path)),
        })?;
        (!rules.lifts(path)).then_some(reason)
    }

    /// Why no symlink may be made at `path`: a protected path leads through it.
    pub(super) fn refuses_link(&self, path: &str) -> Option<Cow<'static, str>> {
        let folded = fold(path);
        if self.protected_paths.iter().any(|protected| below(protected, &folded).is_some()) {
            return Some("a symlink here would redirect something that toolcell loads".into());
        }
        let rules = &self.lists.protected;
        if rules.lifts(path) {
            return None;
        }
        let redirects =
            |what: &str| format!("a symlink here would redirect the protected `{what}`");
        let reason = rules
            .reason(path, Parents::NotLifted, || false)
            .or_else(|| rules.rule_through(path).map(redirects))
            .or_else(|| {
                self.find_target(path, |target| {
                    below(&target.path, &folded).map(|_| redirects(&target.path))
                })
            })?;
        Some(rules.refusal(&reason, path).into())
    }

    fn find_target(&self, path: &str, check: impl Fn(&Target) -> Option<String>) -> Option<String> {
        self.lists.targets.find(&self.dir, &self.lists.protected, path, check)
    }

    /// Whether the path is a git config file, to be shown without its credentials.
    pub(super) fn strips_credentials(&self, path: &str) -> bool {
        let name = fold(file_name(path));
        let is_git_config = if name.starts_with("config") {
            let dir = parent(path);
            let is_git_dir = || self.dir.join(to_host(dir)).join("HEAD").exists();
            fold(dir).split('/').any(|name| name == ".git")
                || (matches!(&*name, "config" | "config.worktree")
                    && (fold(file_name(dir)) == "git" || is_git_dir()))
        } else {
            // Mercurial's config has the same form.
            name.starts_with(".gitconfig") || matches!(&*name, "hgrc" | ".hgrc")
        };
        is_git_config && !self.lists.hidden.lifts(path)
    }

    fn has_credentials(&self, path: &str) -> bool {
        let stripped = || self.open(path)?.map_or(Ok(None), |file| without_credentials(&file));
        self.strips_credentials(path) && !matches!(stripped(), Ok(None))
    }
}

/// A git config file without its credentials, or `None` if it has none.
pub(super) fn without_credentials(file: &File) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    if file.take(git::MAX_FILE).read_to_end(&mut bytes)? as u64 == git::MAX_FILE {
        return Err(io::Error::other("it is too large for a git config, and may hold credentials"));
    }
    Ok(credentials::strip(&bytes))
}

/// What follows `top` in `path`. An empty `top` is the mounted directory itself.
fn inside<'a>(path: &'a str, top: &str) -> Option<&'a str> {
    if top.is_empty() { Some(path) } else { below(path, top) }
}

fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() || name.is_empty() { [dir, name].concat() } else { [dir, "/", name].concat() }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(dir, _)| dir)
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
