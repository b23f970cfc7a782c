//! A new project. It gets its own copy of the WIT and the SDK, so it builds anywhere.

use std::{
    fs,
    path::{Path, PathBuf},
};

use include_dir::{Dir, DirEntry, include_dir};
use toml::{Table, Value};

use crate::{Error, Project, Result, failed_at};

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");
static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../guest-sdk");
static WIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../wit");
const WORKSPACE: &str = include_str!("../../../Cargo.toml");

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
    fn files(self) -> Vec<(PathBuf, String)> {
        let (templates, sdk): (&[&str], &[&str]) = match self {
            Self::Rust => (&["common", "tool", "rust"], &["Cargo.toml", "src", "macros"]),
            Self::RustStore => (&["common", "rust", "store"], &["Cargo.toml", "src", "macros"]),
            Self::Python => (&["common", "tool", "python"], &["python"]),
            Self::JavaScript => (&["common", "tool", "js"], &["js"]),
        };
        // A later template's file replaces an earlier one's. `.in` keeps tools from taking one for ours.
        let own = templates.iter().flat_map(|template| {
            all(&TEMPLATES).into_iter().filter_map(move |(path, text)| {
                let path = path.strip_prefix(template).ok()?.to_str()?;
                Some((path.strip_suffix(".in").unwrap_or(path).into(), text.into()))
            })
        });
        let sdk =
            all(&SDK).into_iter().filter(|(path, _)| sdk.iter().any(|part| path.starts_with(part)));
        let sdk = sdk.map(|(path, text)| {
            let inside = path.strip_prefix("python").or(path.strip_prefix("js")).unwrap_or(path);
            let text = if path.ends_with("Cargo.toml") {
                standalone(text).expect("the SDK's manifests are sound")
            } else {
                text.into()
            };
            (Path::new("sdk").join(inside), text)
        });
        let wit =
            all(&WIT).into_iter().map(|(path, text)| (Path::new("wit").join(path), text.into()));
        own.chain(sdk).chain(wit).collect()
    }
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

/// A manifest with all that it inherits from toolcell's workspace written out.
fn standalone(manifest: &str) -> Option<String> {
    let (mut manifest, root): (Table, Table) = (manifest.parse().ok()?, WORKSPACE.parse().ok()?);
    manifest.remove("lints");
    for section in ["package", "dependencies"] {
        for (key, value) in manifest.get_mut(section)?.as_table_mut()? {
            let Some(mut own) =
                value.as_table().filter(|own| own.contains_key("workspace")).cloned()
            else {
                continue;
            };
            own.remove("workspace");
            *value = match root.get("workspace")?.get(section)?.get(key.as_str())?.clone() {
                plain if own.is_empty() => plain,
                Value::Table(shared) => shared.into_iter().chain(own).collect::<Table>().into(),
                version => {
                    own.into_iter().chain([("version".into(), version)]).collect::<Table>().into()
                }
            };
        }
    }
    Some(manifest.to_string().replace("guest-sdk/macros", "macros"))
}
