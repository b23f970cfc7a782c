//! Git's patch format.

use std::os::unix::ffi::OsStrExt;

use super::{FileDiff, binary};
use crate::{
    Result,
    change::Change,
    merge::{Lines, format_hunks, read_text},
    path::to_host,
    tree::{Body, Content, Entry, Objects, Record, same, same_body},
    util::blocking,
};

/// Texts up to this size are compared on the caller's thread.
const INLINE: usize = 64 << 10;

/// Returns `None` if only the modification time changes.
pub(super) async fn file_diff(
    objects: &mut Objects,
    change: Change,
    record: Record,
) -> Result<Option<FileDiff>> {
    let old = record.base.as_ref();
    let new = record.now.as_ref();
    if same(objects, old, new).await? {
        return Ok(None);
    }
    let alike =
        old.zip(new).filter(|(old, new)| old.metadata().file_type == new.metadata().file_type);
    let modes = alike
        .map(|(old, new)| (old.permissions(), new.permissions()))
        .filter(|(old, new)| old != new);
    let mut file = FileDiff { change, patch: Vec::new(), lines: Some((0, 0)), modes };
    // Git has no directories, and writes a change of type as a removal and an addition.
    let [old, new] = [old, new].map(|entry| entry.filter(|entry| !entry.is_dir()));
    let parts =
        if alike.is_some() { [(old, new), (None, None)] } else { [(old, None), (None, new)] };
    for (old, new) in parts.into_iter().filter(|part| *part != (None, None)) {
        write_part(objects, &mut file, old, new).await?;
    }
    Ok(Some(file))
}

async fn write_part(
    objects: &mut Objects,
    file: &mut FileDiff,
    old: Option<&Entry>,
    new: Option<&Entry>,
) -> Result<()> {
    let a = quoted("a/", &file.change.path);
    let b = quoted("b/", &file.change.path);
    let modes = match (old.map(git_mode), new.map(git_mode)) {
        (None, Some(new)) => format!("new file mode {new}\n"),
        (Some(old), None) => format!("deleted file mode {old}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    };
    let same_bytes = match old.zip(new) {
        Some((old, new)) => same_body(objects, old, new).await?,
        None => false,
    };
    if !same_bytes || !modes.is_empty() {
        file.patch.extend(format!("diff --git {a} {b}\n{modes}").bytes());
    }
    if same_bytes {
        return Ok(());
    }
    if old.iter().chain(&new).any(|entry| entry.host_file().is_some()) {
        // The bytes are too many or are not kept, so the patch only says what git says in such a
        // case.
        let [from, to] =
            [(&a, old), (&b, new)].map(|(name, entry)| entry.map_or("/dev/null", |_| name));
        file.patch.extend(format!("Binary files {from} and {to} differ\n").bytes());
        file.lines = None;
        return Ok(());
    }
    let (Some(old_text), Some(new_text)) =
        (text_of(objects, old).await?, text_of(objects, new).await?)
    else {
        file.lines = None;
        let [old, new] = [old, new].map(|entry| entry.and_then(Entry::content));
        return binary::write(objects, &mut file.patch, old, new).await;
    };
    if old_text == new_text {
        // An empty file is added or removed, which the header alone says.
        return Ok(());
    }
    for (mark, name, entry) in [("---", a, old), ("+++", b, new)] {
        let name = entry.map_or("/dev/null", |_| &name);
        let end = if name.contains(' ') { "\t" } else { "" };
        file.patch.extend(format!("{mark} {name}{end}\n").bytes());
    }
    let is_small = old_text.len() + new_text.len() <= INLINE;
    let compare = move || Ok(format_hunks(&Lines::compare(&old_text, &new_text)));
    let (hunks, added, removed) = if is_small { compare() } else { blocking(compare).await }?;
    file.patch.extend(hunks);
    file.lines = file.lines.map(|lines| (lines.0 + added, lines.1 + removed));
    Ok(())
}

fn git_mode(entry: &Entry) -> &'static str {
    match entry.body {
        Body::Symlink(_) => "120000",
        _ if entry.mode & 0o100 != 0 => "100755",
        _ => "100644",
    }
}

async fn text_of(objects: &mut Objects, entry: Option<&Entry>) -> Result<Option<Vec<u8>>> {
    match entry.map_or(&Body::File(Content::default()), |entry| &entry.body) {
        Body::File(content) => read_text(objects, content).await,
        Body::Symlink(target) => Ok(Some(to_host(target).as_bytes().to_vec())),
        Body::Dir => Ok(Some(Vec::new())),
        Body::OnHost(_) => Ok(None),
    }
}

/// A name as git writes it. A name with unusual bytes is quoted, and those bytes are in octal.
fn quoted(prefix: &str, path: &str) -> String {
    let on_host = to_host(path);
    if *on_host == *path && !path.contains(|c: char| c.is_control() || c == '"' || c == '\\') {
        return [prefix, path].concat();
    }
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{prefix}{}\"", on_host.as_bytes().iter().map(escape).collect::<String>())
}
