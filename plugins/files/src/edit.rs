//! `edit_file`: decodes a file, has its text replaced, and encodes it as it was.

use toolcell_sdk::{Result, fs, tool};
use toolcell_text::GIVE_ENCODING;

use crate::{
    paths,
    replace::{self, Edit},
    text::{Encoding, Format, plural},
};

/// Change a file by replacing exact text. Each `old` must occur exactly once, so include enough
/// of the lines around it, or set replace_all.
///
/// Edits are made in order, each to the result of the one before. If one fails, none is made.
/// The file keeps its line endings and encoding: write `\n` even if it uses CRLF.
#[tool(files = "write")]
fn edit_file(
    /// The file, relative to the workspace or absolute.
    path: String,
    /// The replacements to make.
    #[schemars(length(min = 1))]
    edits: Vec<Edit>,
    /// The file's encoding, if it is not UTF-8 and has no byte order mark: windows-1252, gbk, …
    encoding: Option<String>,
) -> Result<String> {
    let given = Encoding::given(encoding.as_deref())?;
    let (path, mut bytes) = paths::at(&path, fs::read)?;
    let refused = |why: String| format!("`{path}`: {why}\nNothing was changed.");
    let Format { encoding, bom } = Format::of(&bytes, given)
        .map_err(|error| refused(format!("{error}.")))?
        .ok_or_else(|| format!("`{path}` is a binary file, not text"))?;

    // UTF-8 is edited in place, so that any malformed bytes in it stay as they are.
    let mut text = bytes.split_off(bom);
    let mut unknown_encoding = None;
    if !encoding.is_utf8() {
        text = decode_reversibly(&text, encoding).map_err(refused)?.into_bytes();
    } else if bom == 0 && given.is_none() {
        unknown_encoding = toolcell_text::decode_as(encoding.0, &text).err();
    }

    let mut lines = Vec::new();
    for (edit, number) in edits.iter().zip(1..) {
        let which = if edits.len() > 1 { format!("edit {number} of ") } else { String::new() };
        let changed = replace::apply(edit, &mut text, unknown_encoding);
        lines.extend(changed.map_err(|why| format!("{which}{}", refused(why)))?);
    }

    if encoding.is_utf8() {
        bytes.append(&mut text);
    } else {
        let encoded = encoding.encode(str::from_utf8(&text)?);
        bytes.extend_from_slice(&encoded.map_err(|why| refused(format!("{why}.")))?);
    }
    fs::write(&path, &bytes)?;
    let count = plural(lines.len() as u64, "replacement");
    Ok(format!("Edited {path}: {count} at {}.\n", replace::list(&lines)))
}

/// The text of `bytes`, if encoding it gives the same bytes again. Otherwise an edit would change
/// bytes outside its match.
fn decode_reversibly(bytes: &[u8], encoding: Encoding) -> Result<String, String> {
    let text = toolcell_text::decode_as(encoding.0, bytes)
        .map_err(|error| format!("{error}. If the file has another encoding, {GIVE_ENCODING}."))?;
    if encoding.encode(&text).is_ok_and(|again| *again == *bytes) {
        return Ok(text.into_owned());
    }
    Err(format!(
        "the file has characters that {} would write with other bytes, so it can't be edited \
         without changing them. Check `encoding`, or replace the file with write_file.",
        encoding.name()
    ))
}
