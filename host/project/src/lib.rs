//! A plugin author's project: making one, and building it with its language's toolchain.
//!
//! This is the inside of `toolcell plugin new` and `build`, and promises no stability.

mod scaffold;
mod toolchain;

pub use toolchain::toolchains;

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

pub use scaffold::Template;

/// What went wrong, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T> = std::result::Result<T, Error>;

fn failed_at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error(format!("{}: {error}", path.display()))
}

#[derive(Clone, Copy, Debug)]
enum Language {
    Rust,
    Python,
    JavaScript,
}

/// Each language's manifest, and the table in it that has the project's name.
const MANIFESTS: [(Language, &str, &str); 3] = [
    (Language::Rust, "Cargo.toml", "/package/name"),
    (Language::Python, "pyproject.toml", "/project/name"),
    (Language::JavaScript, "package.json", "/name"),
];

/// A directory with a plugin's source.
#[derive(Debug)]
pub struct Project {
    dir: PathBuf,
    name: String,
    language: Language,
}

impl Project {
    /// Whether a directory is a project's own.
    pub fn is_at(dir: &Path) -> bool {
        MANIFESTS.iter().any(|(_, manifest, _)| dir.join(manifest).is_file())
    }

    /// The project that a path is in. Above the path, only one with its own WIT counts.
    pub fn find(path: &Path) -> Result<Self> {
        let path = path.canonicalize().map_err(failed_at(path))?;
        let is_ours =
            |dir: &&Path| Self::is_at(dir) && (*dir == path || dir.join("wit/world.wit").is_file());
        let found = path.ancestors().filter(is_ours).find_map(|dir| {
            MANIFESTS
                .into_iter()
                .find(|(_, manifest, _)| dir.join(manifest).is_file())
                .map(|kind| (dir, kind))
        });
        let (dir, (language, manifest, pointer)) = found.ok_or_else(|| {
            Error(format!(
                "{} is in no plugin's project; `toolcell plugin new NAME` makes one",
                path.display()
            ))
        })?;
        let manifest = dir.join(manifest);
        let text = fs::read_to_string(&manifest).map_err(failed_at(&manifest))?;
        let text = text.trim_start_matches('\u{feff}');
        let tree: Option<serde_json::Value> =
            serde_json::from_str(text).ok().or_else(|| toml::from_str(text).ok());
        let name =
            tree.as_ref().and_then(|tree| tree.pointer(pointer)?.as_str()?.rsplit('/').next());
        let name = name.ok_or_else(|| {
            Error(format!("{} can't be parsed, or has no name", manifest.display()))
        })?;
        Ok(Self { dir: dir.into(), name: name.into(), language })
    }

    /// Where the build puts the plugin.
    pub fn component(&self) -> PathBuf {
        self.dir.join(format!("{}.wasm", self.name))
    }

    /// Where its test cases are.
    pub fn cases(&self) -> PathBuf {
        self.dir.join("tests")
    }

    /// Whether the plugin is missing, or older than a source file. Cargo can tell for itself.
    pub fn is_stale(&self) -> bool {
        let built = self.component().metadata().and_then(|meta| meta.modified());
        matches!(self.language, Language::Rust)
            || built.ok().is_none_or(|built| has_changed(&self.dir, built))
    }
}

fn has_changed(dir: &Path, since: SystemTime) -> bool {
    fs::read_dir(dir).into_iter().flatten().flatten().any(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_source = !name.starts_with('.')
            && !["tests", "node_modules", "__pycache__"].contains(&name.as_str());
        is_source
            && entry.metadata().is_ok_and(|meta| match meta.is_dir() {
                true => has_changed(&entry.path(), since),
                false => meta.modified().is_ok_and(|modified| modified > since),
            })
    })
}
