//! `write_file`.

use toolcell_sdk::{Result, fs, tool};

use crate::{paths, text::plural};

/// Create a file, or replace all of its content. Missing directories are made.
/// To change part of a file, use edit_file instead.
#[tool(files = "write")]
fn write_file(
    /// The file, relative to the workspace or absolute. /tmp is scratch space.
    path: String,
    /// The whole new content.
    content: String,
) -> Result<String> {
    let path = if paths::may_have_twin(&path) { paths::respell(&path)? } else { path };
    match (fs::write(&path, content.as_bytes()), path.rsplit_once('/')) {
        (Err(fs::Error::NotFound(_)), Some((dir, _))) if !dir.is_empty() => {
            fs::mkdir(dir, true)?;
            fs::write(&path, content.as_bytes())?;
        }
        (written, _) => written?,
    }
    Ok(format!("Wrote {} to {path}.\n", plural(content.len() as u64, "byte")))
}
