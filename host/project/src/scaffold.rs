//! A new project. It gets its own copy of the WIT and the SDK, so it builds anywhere.

use std::{
    fs,
    path::{Path, PathBuf},
};

use include_dir::{Dir, DirEntry, include_dir};

use crate::{Error, Project, Result, failed_at};

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");
/// Links to the files of `guest-sdk`. Cargo packages no directory that has a `Cargo.toml` in it.
static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/sdk");

/// Stands for the plugin's name in a template.
const NAME: &str = "PLUGIN_NAME";

/// Names that toolcell or a toolchain has taken.
const RESERVED: [&str; 12] = [
    "attachments",
    "bash",
    "command",
    "fetch",
    "files",
    "native",
    "python",
    "redis",
    "skills",
    "sqlite",
    "store",
    "stores",
];

/// What a new project starts as.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Template {
    Rust,
    RustStore,
    Python,
    JavaScript,
}

impl Project {
    /// Makes a project in a directory that is empty or not there, named after it.
    pub fn create(dir: &Path, template: Template) -> Result<Self> {
        let name = dir.file_name().unwrap_or_default().to_string_lossy();
        let is_plain =
            name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
        if !is_plain
            || !name.starts_with(|c: char| c.is_ascii_lowercase())
            || RESERVED.contains(&&*name)
        {
            return Err(Error(format!(
                "`{name}` can't name a plugin: use lower-case letters, then also digits, `-` and `_`, and none of {}",
                RESERVED.join(", ")
            )));
        }
        if fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error(format!("{} is not empty; choose another name", dir.display())));
        }
        for (path, text) in template.files() {
            let path = dir.join(path);
            fs::create_dir_all(path.parent().unwrap_or(dir)).map_err(failed_at(dir))?;
            fs::write(&path, text.replace(NAME, &name)).map_err(failed_at(&path))?;
        }
        Self::find(dir)
    }
}

impl Template {
    /// Each file of a new project, with its text. A later one replaces an earlier one of its path.
    fn files(self) -> Vec<(PathBuf, &'static str)> {
        const RUST_SDK: &[(&str, &str)] = &[
            ("Cargo.toml", "sdk/Cargo.toml"),
            ("macros", "sdk/macros"),
            ("src", "sdk/src"),
            ("wit", "sdk/wit"),
        ];
        let (templates, sdk) = match self {
            Self::Rust => (["common", "tool", "rust"], RUST_SDK),
            Self::RustStore => (["common", "rust", "store"], RUST_SDK),
            Self::Python => (["common", "tool", "python"], &[("python", "sdk")][..]),
            Self::JavaScript => (["common", "tool", "js"], &[("js", "sdk")][..]),
        };
        let mut files = Vec::new();
        for template in templates {
            files.extend(moved(&TEMPLATES, template, ""));
        }
        for (from, to) in sdk {
            files.extend(moved(&SDK, from, to));
        }
        files.extend(moved(&SDK, "wit", "wit"));
        files
    }
}

/// The files at or beneath `from`, with paths that start with `to` instead. The suffix `.in`, which
/// keeps build tools from taking a manifest for one of ours, is removed.
fn moved(dir: &'static Dir<'static>, from: &str, to: &str) -> Vec<(PathBuf, &'static str)> {
    let relocate = |(path, text): (&Path, &'static str)| {
        let path = path.to_str()?;
        let inside = Path::new(path.strip_suffix(".in").unwrap_or(path)).strip_prefix(from).ok()?;
        Some((Path::new(to).iter().chain(inside).collect(), text))
    };
    all(dir).into_iter().filter_map(relocate).collect()
}

/// The text files at any depth.
fn all(dir: &'static Dir<'static>) -> Vec<(&'static Path, &'static str)> {
    let files = dir.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(inner) => all(inner),
        DirEntry::File(file) => {
            Vec::from_iter(file.contents_utf8().map(|text| (file.path(), text)))
        }
    });
    files.collect()
}
