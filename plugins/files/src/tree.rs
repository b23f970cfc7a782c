//! `tree`.

use toolcell_sdk::{
    Output, Result,
    fs::{self, FileType},
    tool,
};

use crate::{
    paths,
    text::plural,
    walk::{Item, Walk},
};

/// Show a directory's layout as a tree, directories first. A good first look at a project.
/// Files that git ignores are left out. A directory that the depth cuts off is marked with `…`
/// and the number of entries in it: call tree on it to see them.
#[tool(read_only, files = "read")]
fn tree(
    /// The directory. Default: the workspace.
    path: Option<String>,
    /// How many levels to show. Default 3; 1 lists just the directory.
    #[schemars(range(min = 1))]
    depth: Option<u32>,
) -> Result<Output> {
    let (mut walk, top) = Walk::start(path.as_deref(), false)?;
    let name = paths::shown(&top.path);
    if !top.is_dir() {
        return Err(format!("`{name}` is not a directory; read it with read_file").into());
    }
    let mut text = format!("{}/\n", name.trim_end_matches('/'));
    draw(&mut walk, &top, "", depth.unwrap_or(3), &mut text);
    Ok(walk.finish(Output::new().text(text)))
}

fn draw(walk: &mut Walk, dir: &Item, indent: &str, depth: u32, text: &mut String) {
    let mut items = walk.list(dir);
    items.sort_by_key(|item| !item.is_dir());
    for (index, item) in items.iter().enumerate() {
        let (branch, trunk) =
            if index + 1 == items.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let suffix = match item.file_type {
            FileType::Directory if depth > 1 => "/".into(),
            FileType::Directory => match walk.list(item).len() {
                0 => "/".into(),
                entries => format!("/ … ({})", plural(entries as u64, "entry")),
            },
            FileType::Symlink => {
                format!(" -> {}", fs::readlink(&item.path).unwrap_or_default().escape_debug())
            }
            FileType::File | FileType::Other => String::new(),
        };
        text.extend([indent, branch, &paths::shown(item.name()), &suffix, "\n"]);
        if item.is_dir() && depth > 1 {
            draw(walk, item, &[indent, trunk].concat(), depth - 1, text);
        }
    }
}
