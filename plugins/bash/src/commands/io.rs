//! What the commands here have in common: their options, files, streams and failures.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
};

use bashkit::{CommandContext, DirEntry, Metadata, normalize_path};
use globset::{GlobBuilder, GlobMatcher};
use toolcell_sdk::fs;

/// A path at which nothing is or can be made, which an empty one stands for.
pub(super) const NOWHERE: &str = "/nowhere/at/all";

/// What ends a command early.
pub(super) enum Failure {
    /// It is printed after the command's name.
    Message(String),
    /// Such as a closed pipe, which the shell deals with.
    Shell(bashkit::Error),
}

impl From<bashkit::Error> for Failure {
    fn from(error: bashkit::Error) -> Self {
        Self::Shell(error)
    }
}

impl From<String> for Failure {
    fn from(why: String) -> Self {
        Self::Message(why)
    }
}

impl From<&str> for Failure {
    fn from(why: &str) -> Self {
        Self::Message(why.into())
    }
}

impl From<lexopt::Error> for Failure {
    fn from(error: lexopt::Error) -> Self {
        Self::Message(match error {
            lexopt::Error::UnexpectedOption(option) => {
                format!("the option {option} is not supported in this sandbox")
            }
            other => other.to_string(),
        })
    }
}

/// An exit code.
pub(super) type Outcome = Result<i32, Failure>;

/// For `map_err`: a file's error, as `NAME: REASON`.
pub(super) fn about(name: &str) -> impl FnOnce(bashkit::Error) -> String {
    move |error| match error {
        bashkit::Error::Io(error) => {
            format!("{name}: {}", error.to_string().replace("is a directory", "Is a directory"))
        }
        other => format!("{name}: {other}"),
    }
}

/// A pattern in which `*` also matches `/`.
pub(super) fn wildcard(pattern: &str, ignore_case: bool) -> Result<GlobMatcher, String> {
    // Braces mean nothing here, and neither does a second star.
    let mut plain = pattern.replace('{', "[{]").replace('}', "[}]");
    while plain.contains("**") {
        plain = plain.replace("**", "*");
    }
    let glob =
        GlobBuilder::new(&plain).case_insensitive(ignore_case).backslash_escape(true).build();
    glob.map(|glob| glob.compile_matcher()).map_err(|error| error.to_string())
}

pub(super) fn join(dir: &str, name: &str) -> String {
    [dir, if dir.ends_with('/') { "" } else { "/" }, name].concat()
}

#[derive(Clone, Copy)]
pub(super) struct Io<'a>(pub(super) &'a CommandContext<'a>);

impl<'a> Deref for Io<'a> {
    type Target = CommandContext<'a>;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl Io<'_> {
    pub(super) fn options(self) -> lexopt::Parser {
        lexopt::Parser::from_args(self.args)
    }

    /// Absolute. As in a kernel, and unlike in bashkit, `..` after a symlink leaves its target.
    pub(super) fn path(self, name: impl AsRef<Path>) -> PathBuf {
        let name = name.as_ref().to_string_lossy();
        let climbed = name.rfind("..").map(|at| name.split_at(at + 2)).filter(|(dir, rest)| {
            (*dir == ".." || dir.ends_with("/..")) && (rest.is_empty() || rest.starts_with('/'))
        });
        match climbed {
            _ if name.is_empty() => NOWHERE.into(),
            Some((dir, rest)) => normalize_path((self.real(dir) + rest).as_ref()),
            None => normalize_path(&self.cwd.join(&*name)),
        }
    }

    /// Absolute, with every symlink followed.
    pub(super) fn real(self, name: impl AsRef<Path>) -> String {
        let path = self.cwd.join(name);
        fs::resolve(&path.to_string_lossy())
            .unwrap_or_else(|_| normalize_path(&path).to_string_lossy().into())
    }

    pub(super) async fn print(self, bytes: impl AsRef<[u8]>) -> bashkit::Result<()> {
        self.stdout.write_all(bytes.as_ref()).await
    }

    pub(super) async fn warn(self, why: String) -> bashkit::Result<()> {
        self.stderr.write_all(format!("{}: {}\n", self.name, why.trim_end()).as_bytes()).await
    }

    /// A file, or for `-` all of stdin.
    pub(super) async fn read(self, name: &str) -> Result<Vec<u8>, Failure> {
        if name != "-" {
            return Ok(self.fs.read_file(&self.path(name)).await.map_err(about(name))?);
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = self.stdin.read_chunk().await? {
            bytes.extend(chunk);
        }
        Ok(bytes)
    }

    pub(super) async fn stat(self, name: &str, follow: bool) -> Result<Metadata, String> {
        let path = self.path(name);
        let wants_dir = name.ends_with('/');
        let found = if follow || wants_dir {
            self.fs.stat(&path).await
        } else {
            self.fs.lstat(&path).await
        };
        Some(found.map_err(about(name))?)
            .filter(|meta| !wants_dir || meta.file_type.is_dir())
            .ok_or_else(|| format!("{name}: Not a directory"))
    }

    /// In name order.
    pub(super) async fn list(self, dir: &str) -> Result<Vec<DirEntry>, String> {
        let mut entries = self.fs.read_dir(&self.path(dir)).await.map_err(about(dir))?;
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(entries)
    }

    pub(super) async fn link_target(self, name: &str) -> Result<String, String> {
        Ok(self
            .fs
            .read_link(&self.path(name))
            .await
            .map_err(about(name))?
            .to_string_lossy()
            .into_owned())
    }
}
