//! The files of a new project. It gets its own copy of the WIT and the SDK, so it builds anywhere.

use std::{
    fs,
    path::{Path, PathBuf},
};

use include_dir::{Dir, DirEntry, include_dir};

use crate::error::{Error, Result, at_path};

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");
/// Symbolic links to the files of `guest-sdk`. A link to the whole directory would not do, because
/// cargo leaves a directory with a `Cargo.toml` out of a package.
static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/sdk");

/// The placeholder for the plugin's name in a template.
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

/// The language and the kind of a new project.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Template {
    Rust,
    RustStore,
    Python,
    JavaScript,
}

/// Writes the files of a new project into `dir`.
pub(crate) fn write(dir: &Path, template: Template) -> Result<()> {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    if !is_valid_name(&name) {
        return Err(Error::InvalidName { name: name.into(), reserved: &RESERVED });
    }
    if fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::NotEmpty { dir: dir.into() });
    }
    for (path, text) in template.files() {
        let path = dir.join(path);
        fs::create_dir_all(path.parent().unwrap_or(dir)).map_err(at_path(dir))?;
        fs::write(&path, text.replace(NAME, &name)).map_err(at_path(&path))?;
    }
    Ok(())
}

fn is_valid_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
        && !RESERVED.contains(&name)
}

impl Template {
    /// Returns the path and text of each file. If two have the same path, the later one wins.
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
            files.extend(relocated(&TEMPLATES, template, ""));
        }
        for (from, to) in sdk {
            files.extend(relocated(&SDK, from, to));
        }
        files.extend(relocated(&SDK, "wit", "wit"));
        files
    }
}

/// The files at or beneath `from`, with paths that start with `to` instead. The suffix `.in`, which
/// keeps build tools from taking a manifest for one of ours, is removed.
fn relocated(dir: &'static Dir<'static>, from: &str, to: &str) -> Vec<(PathBuf, &'static str)> {
    let relocate = |(path, text): (&Path, &'static str)| {
        let path = path.to_str()?;
        let inside = Path::new(path.strip_suffix(".in").unwrap_or(path)).strip_prefix(from).ok()?;
        Some((Path::new(to).iter().chain(inside).collect(), text))
    };
    text_files(dir).into_iter().filter_map(relocate).collect()
}

/// Returns the text files beneath `dir`, at any depth.
fn text_files(dir: &'static Dir<'static>) -> Vec<(&'static Path, &'static str)> {
    let mut files = Vec::new();
    for entry in dir.entries() {
        match entry {
            DirEntry::Dir(inner) => files.extend(text_files(inner)),
            DirEntry::File(file) => {
                files.extend(file.contents_utf8().map(|text| (file.path(), text)));
            }
        }
    }
    files
}
