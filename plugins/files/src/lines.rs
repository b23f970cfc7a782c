//! A text file of any size, as blocks of whole lines.

use std::{mem, ops::ControlFlow};

use toolcell_sdk::fs;

use crate::text::{Format, MAX_CHAR};

/// Small enough to be searched while it is still in the processor's cache.
const BLOCK: u64 = 256 << 10;

/// A line longer than this is handed over in pieces.
const LONGEST_LINE: usize = 4 << 20;

/// How a block of text ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Line,
    /// In the middle of a very long line, which is all that the block holds.
    MidLine,
    File,
}

/// Hands `visit` the lines of a file whose first bytes, `first`, have been read already.
pub(crate) fn for_each_block(
    path: &str,
    first: fs::Range,
    Format { encoding, bom }: Format,
    mut visit: impl FnMut(&[u8], End) -> ControlFlow<()>,
) -> Result<ControlFlow<()>, fs::Error> {
    let fs::Range { bytes: mut block, size } = first;
    let (mut read, mut start) = (block.len() as u64, bom);
    // The start of a line that an earlier block did not finish.
    let mut carry = Vec::new();
    loop {
        let rest = &block[start..];
        let at_end = read >= size || rest.is_empty();
        let whole =
            if at_end { rest.len() } else { encoding.line_ends(rest).next_back().unwrap_or(0) };
        let head =
            if carry.is_empty() { 0 } else { encoding.line_ends(rest).next().unwrap_or(whole) };
        let mut flow = || {
            if !carry.is_empty() && (head > 0 || at_end) {
                carry.extend_from_slice(&rest[..head]);
                visit(&mem::take(&mut carry), End::Line)?;
            }
            if head < whole {
                visit(&rest[head..whole], if at_end { End::File } else { End::Line })?;
            }
            carry.extend_from_slice(&rest[whole..]);
            if carry.len() > LONGEST_LINE {
                let cut = encoding.boundary(&carry, carry.len() - 2 * MAX_CHAR);
                visit(&carry[..cut], End::MidLine)?;
                carry.drain(..cut);
            }
            ControlFlow::Continue(())
        };
        let flow = flow();
        if at_end || flow.is_break() {
            return Ok(flow);
        }
        drop(block);
        (block, start) = (fs::read_range(path, read, BLOCK)?.bytes, 0);
        read += block.len() as u64;
    }
}
