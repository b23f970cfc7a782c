//! What a git repository runs or reads its settings from, outside its `.git`.

use std::{
    env,
    ffi::OsStr,
    io::Read,
    iter::Peekable,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    str::Chars,
};

use rustix::fs::{Mode, OFlags};

use crate::path::{from_host, to_host};

/// The most that is read of one of git's files.
pub(super) const MAX_FILE: u64 = 8 << 20;

/// The most config files that are read for one repository, since includes may form a loop.
const MAX_CONFIGS: usize = 64;

/// The host paths that one repository depends on. They may not exist yet.
#[derive(Default)]
pub(super) struct Repository {
    /// Its git directory, and the one that it shares with other work trees.
    pub(super) git_dirs: Vec<PathBuf>,
    /// Each value of `core.hooksPath`.
    pub(super) hook_dirs: Vec<PathBuf>,
    /// The files that its configs include, and the program of `core.fsmonitor`.
    pub(super) files: Vec<PathBuf>,
}

impl Repository {
    /// Reads the repository whose `.git` is in `work_tree`, if there is one.
    pub(super) fn at(work_tree: &Path) -> Option<Self> {
        let dot_git = work_tree.join(".git");
        let git_dir = if dot_git.metadata().ok()?.is_dir() {
            dot_git
        } else {
            work_tree.join(to_host(read(&dot_git)?.strip_prefix("gitdir:")?.trim()))
        };
        let common_dir =
            read(&git_dir.join("commondir")).map(|text| git_dir.join(to_host(text.trim())));
        let mut repository = Self::default();
        repository.git_dirs.extend(common_dir.into_iter().chain([git_dir]));
        let mut configs = user_configs();
        for dir in &repository.git_dirs {
            configs.extend([dir.join("config"), dir.join("config.worktree")]);
        }
        for _ in 0..MAX_CONFIGS {
            let Some(config) = configs.pop() else { break };
            repository.add_config(work_tree, &config, &mut configs);
        }
        Some(repository)
    }

    /// Every value counts, whichever wins today, and so does every conditional include.
    fn add_config(&mut self, work_tree: &Path, config: &Path, includes: &mut Vec<PathBuf>) {
        for (name, value) in parse(&read(config).unwrap_or_default()) {
            match name.as_str() {
                _ if value.is_empty() => {}
                "core.hookspath" => self.hook_dirs.push(expand(work_tree, &value)),
                // Any other value is a boolean, or a program on the PATH.
                "core.fsmonitor" if value.contains('/') => {
                    self.files.push(expand(work_tree, &value));
                }
                "include.path" | "includeif.path" => {
                    let included = expand(config.parent().unwrap_or(config), &value);
                    self.files.push(included.clone());
                    includes.push(included);
                }
                _ => {}
            }
        }
    }
}

/// The config files that hold for all of the user's repositories.
fn user_configs() -> Vec<PathBuf> {
    let variable = |name: &str| env::var_os(name).map(PathBuf::from);
    let home = env::home_dir();
    let config_dir = variable("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(".config")));
    let configs = [
        variable("GIT_CONFIG_SYSTEM").or_else(|| Some("/etc/gitconfig".into())),
        variable("GIT_CONFIG_GLOBAL"),
        config_dir.map(|dir| dir.join("git/config")),
        home.map(|home| home.join(".gitconfig")),
    ];
    configs.into_iter().flatten().collect()
}

fn expand(base: &Path, value: &str) -> PathBuf {
    match value.strip_prefix("~/").and_then(|rest| Some((env::home_dir()?, rest))) {
        Some((home, rest)) => home.join(to_host(rest)),
        None => base.join(to_host(value)),
    }
}

/// A file that can't be read sets nothing for git either. A FIFO is not waited for.
fn read(path: &Path) -> Option<String> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = std::fs::File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let mut bytes = Vec::new();
    file.take(MAX_FILE).read_to_end(&mut bytes).ok()?;
    Some(from_host(OsStr::from_bytes(&bytes)))
}

/// The settings of a config file, each named `section.key` in lower case, without its subsection.
fn parse(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n");
    let mut chars = text.chars().peekable();
    let mut section = String::new();
    let mut settings = Vec::new();
    while let Some(&next) = chars.peek() {
        match next {
            '#' | ';' => skip_line(&mut chars),
            '[' => {
                chars.next();
                section = parse_name(&mut chars);
                skip_subsection(&mut chars);
            }
            'a'..='z' | 'A'..='Z' => {
                let key = parse_name(&mut chars);
                while chars.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
                if chars.next_if_eq(&'=').is_some() {
                    settings.push((format!("{section}.{key}"), parse_value(&mut chars)));
                }
            }
            _ => {
                chars.next();
            }
        }
    }
    settings
}

fn skip_line(chars: &mut Peekable<Chars<'_>>) {
    while chars.next().is_some_and(|c| c != '\n') {}
}

fn parse_name(chars: &mut Peekable<Chars<'_>>) -> String {
    let name = std::iter::from_fn(|| chars.next_if(|c| c.is_ascii_alphanumeric() || *c == '-'));
    name.map(|c| c.to_ascii_lowercase()).collect()
}

fn skip_subsection(chars: &mut Peekable<Chars<'_>>) {
    let mut is_quoted = false;
    while let Some(c) = chars.next() {
        match c {
            '\n' => return,
            ']' if !is_quoted => return,
            '"' => is_quoted = !is_quoted,
            '\\' => {
                chars.next();
            }
            _ => {}
        }
    }
}

fn parse_value(chars: &mut Peekable<Chars<'_>>) -> String {
    let mut value = String::new();
    // The length without the unquoted whitespace at the end.
    let mut kept = 0;
    let mut is_quoted = false;
    while let Some(c) = chars.next() {
        match c {
            '\n' => break,
            '#' | ';' if !is_quoted => {
                skip_line(chars);
                break;
            }
            ' ' | '\t' if !is_quoted => {
                if !value.is_empty() {
                    value.push(c);
                }
                continue;
            }
            '"' => is_quoted = !is_quoted,
            '\\' => match chars.next() {
                None | Some('\n') => {}
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some('b') => value.push('\u{8}'),
                Some(escaped) => value.push(escaped),
            },
            _ => value.push(c),
        }
        kept = value.len();
    }
    value.truncate(kept);
    value
}
