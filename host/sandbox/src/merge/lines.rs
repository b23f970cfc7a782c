//! Comparing text line by line.

use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput, sources::byte_lines};

use crate::{
    Result,
    tree::{Content, MAX_TEXT, Objects},
};

/// By git's rule, a file is binary if it has a NUL in its first 8,000 bytes.
pub(crate) fn is_text(bytes: &[u8]) -> bool {
    !bytes[..bytes.len().min(8000)].contains(&0)
}

/// A file's bytes, unless it is binary.
pub(crate) async fn read_text(objects: &mut Objects, content: &Content) -> Result<Option<Vec<u8>>> {
    if content.size() > MAX_TEXT {
        return Ok(None);
    }
    let bytes = content.read(objects, 0, MAX_TEXT).await?;
    Ok(Some(bytes).filter(|bytes| is_text(bytes)))
}

/// Two texts as lines with their endings, and which old lines became which new ones.
pub(crate) struct Lines<'a> {
    pub(crate) old: Vec<&'a [u8]>,
    pub(crate) new: Vec<&'a [u8]>,
    pub(crate) hunks: Vec<(Range<usize>, Range<usize>)>,
}

impl<'a> Lines<'a> {
    pub(crate) fn compare(old: &'a [u8], new: &'a [u8]) -> Self {
        let old = byte_lines(old);
        let new = byte_lines(new);
        let input = InternedInput::new(old, new);
        // Git's default, with its heuristics that bound the time.
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        let wide = |lines: Range<u32>| lines.start as usize..lines.end as usize;
        let hunks = diff.hunks().map(|hunk| (wide(hunk.before), wide(hunk.after))).collect();
        Self { old: old.collect(), new: new.collect(), hunks }
    }
}
