//! A directory with a plugin's source.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process,
    time::SystemTime,
};

use serde_json::Value;

use crate::{
    error::{Error, Result, at_path},
    scaffold::{self, Template},
    toolchain::{self, Language},
};

/// The file that marks a directory as a project in one language.
struct Manifest {
    language: Language,
    file: &'static str,
    /// The JSON pointer to the project's name.
    name: &'static str,
}

const MANIFESTS: [Manifest; 3] = [
    Manifest { language: Language::Rust, file: "Cargo.toml", name: "/package/name" },
    Manifest { language: Language::Python, file: "pyproject.toml", name: "/project/name" },
    Manifest { language: Language::JavaScript, file: "package.json", name: "/name" },
];

impl Manifest {
    fn of(dir: &Path) -> Option<Self> {
        MANIFESTS.into_iter().find(|manifest| dir.join(manifest.file).is_file())
    }

    /// Returns the project's name, without an npm scope.
    fn read_name(&self, dir: &Path) -> Result<String> {
        let path = dir.join(self.file);
        let text = fs::read_to_string(&path).map_err(at_path(&path))?;
        let text = text.trim_start_matches('\u{feff}');
        let tree: Option<Value> = match self.language {
            Language::JavaScript => serde_json::from_str(text).ok(),
            Language::Rust | Language::Python => toml::from_str(text).ok(),
        };
        let name =
            tree.as_ref().and_then(|tree| tree.pointer(self.name)?.as_str()?.rsplit('/').next());
        name.map(String::from).ok_or(Error::Manifest { path })
    }
}

/// A directory with a plugin's source.
#[derive(Debug)]
pub struct Project {
    dir: PathBuf,
    name: String,
    language: Language,
}

impl Project {
    /// Creates a project in `dir`, which must be empty or missing. The plugin is named after `dir`.
    pub fn create(dir: &Path, template: Template) -> Result<Self> {
        scaffold::write(dir, template)?;
        Self::find(dir)
    }

    /// Whether `dir` is the top directory of a project.
    pub fn is_at(dir: &Path) -> bool {
        Manifest::of(dir).is_some()
    }

    /// Finds the project that contains `path`. A directory above `path` counts only if it has
    /// `wit/world.wit`, so that an unrelated project around it is not taken for a plugin.
    pub fn find(path: &Path) -> Result<Self> {
        let path = path.canonicalize().map_err(at_path(path))?;
        for dir in path.ancestors() {
            if let Some(manifest) = Manifest::of(dir)
                && (dir == path || dir.join("wit/world.wit").is_file())
            {
                let name = manifest.read_name(dir)?;
                return Ok(Self { dir: dir.into(), name, language: manifest.language });
            }
        }
        Err(Error::NoProject { path })
    }

    /// The file that the build writes the plugin to.
    pub fn component(&self) -> PathBuf {
        self.dir.join(format!("{}.wasm", self.name))
    }

    /// The directory of the project's test cases.
    pub fn cases(&self) -> PathBuf {
        self.dir.join("tests")
    }

    /// Whether the plugin is missing, or older than a source file. This is always true of a Rust
    /// project, because cargo decides for itself what to rebuild.
    pub fn is_stale(&self) -> bool {
        if self.language == Language::Rust {
            return true;
        }
        match self.component().metadata().and_then(|meta| meta.modified()) {
            Ok(built) => has_changed(&self.dir, built),
            Err(_) => true,
        }
    }

    /// Builds the plugin, with the toolchain's messages on stderr, and returns its file. The file
    /// is replaced atomically, so a server that reloads it never reads half of it.
    pub fn build(&self) -> Result<PathBuf> {
        let scratch = tempfile::tempdir().map_err(at_path(&env::temp_dir()))?;
        let built = toolchain::build(self.language, &self.dir, scratch.path())?;
        let wasm = fs::read(&built).map_err(at_path(&built))?;
        let file = self.component();
        // The other languages need a new modification time, which `is_stale` compares.
        if self.language == Language::Rust && fs::read(&file).is_ok_and(|old| old == wasm) {
            return Ok(file);
        }
        let temporary = self.dir.join(format!(".{}.{}.wasm", self.name, process::id()));
        fs::write(&temporary, wasm).map_err(at_path(&file))?;
        fs::rename(&temporary, &file).map_err(at_path(&file))?;
        Ok(file)
    }
}

/// Whether a source file beneath `dir` was modified after `since`.
fn has_changed(dir: &Path, since: SystemTime) -> bool {
    let Ok(entries) = fs::read_dir(dir) else { return false };
    entries.flatten().any(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || ["tests", "node_modules", "__pycache__"].contains(&&*name) {
            return false;
        }
        match entry.metadata() {
            Ok(meta) if meta.is_dir() => has_changed(&entry.path(), since),
            Ok(meta) => meta.modified().is_ok_and(|modified| modified > since),
            Err(_) => false,
        }
    })
}
