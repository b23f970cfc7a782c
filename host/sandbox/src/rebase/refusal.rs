//! Telling a client why its stale writes are refused, and what has changed.

use super::ChangedFile;
use crate::{
    Error, Result,
    error::name_some,
    fs::Fs,
    merge::{excerpt, is_text},
    path::GuestPath,
    seen::{Accesses, Version},
    tree::Entry,
};

/// How many files a message describes.
pub(super) const DESCRIBED: usize = 3;

pub(super) async fn refusal(
    fs: &mut Fs,
    accesses: &Accesses,
    refused: Vec<(ChangedFile<'_>, Version)>,
) -> Result<Error> {
    let mut lines = Vec::new();
    for (ChangedFile { path, written, .. }, base) in refused.iter().take(DESCRIBED) {
        lines.push(describe(fs, path, base, written.found.now.as_ref()).await?);
    }
    let more: Vec<_> = refused.iter().skip(DESCRIBED).map(|(change, _)| change.path).collect();
    if !more.is_empty() {
        lines.push(format!("Read {} again too.", name_some(&more)));
    }
    // If a file is gone or empty, the refusal tells the client all of it, so the client need not
    // read it again.
    let told = refused.iter().filter_map(|(ChangedFile { path, written, .. }, _)| {
        let version = match &written.found.now {
            None => Version::Absent,
            Some(found) if found.metadata().size == 0 => Version::of_bytes(Vec::new()),
            Some(_) => return None,
        };
        Some(((*path).clone(), Some(version)))
    });
    accesses.memory.lock().update(told);
    let paths = refused.iter().map(|(file, _)| file.path.to_string()).collect();
    Ok(Error::WriteConflict { paths, message: lines.join("\n") })
}

async fn describe(
    fs: &mut Fs,
    path: &GuestPath,
    base: &Version,
    found: Option<&Entry>,
) -> Result<String> {
    const ADVICE: &str = "read it again with read_file and no range, and then repeat your change";
    let Some(found) = found else {
        return Ok(format!(
            "`{path}` has been removed or renamed since you read it; look for it and read it again, or write it once more to make it anew"
        ));
    };
    let size = found.metadata().size;
    let Some(old_size) = base.size() else {
        return Ok(format!(
            "`{path}` did not exist when you looked, and somebody has made it since ({size} bytes); {ADVICE}"
        ));
    };
    let old = base.bytes(&mut fs.objects).await?;
    let new = found.mergeable(&mut fs.objects).await?;
    let what = match old.zip(new) {
        Some((old, new)) if is_text(&old) && is_text(&new) => {
            format!("What changed:\n{}", excerpt(&old, &new))
        }
        _ => format!("It had {old_size} bytes, and has {size} now."),
    };
    Ok(format!(
        "`{path}` has changed since you read it, and your write can't be merged with that; {ADVICE}. {what}"
    ))
}
