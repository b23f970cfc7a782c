//! Splits the input into items.

use std::{
    io::{BufRead, Read},
    mem,
};

use toolcell_command::{Error, Input, Result, warn};

use super::options::{Batching, Options};

pub(super) struct Item {
    pub(super) bytes: Vec<u8>,
    /// False for the last item of a line that ends with a blank, since that line goes on in the next.
    pub(super) ends_line: bool,
}

pub(super) struct Items<'a> {
    input: Input,
    options: &'a Options,
    has_warned: bool,
}

impl<'a> Items<'a> {
    pub(super) fn new(input: Input, options: &'a Options) -> Self {
        Self { input, options, has_warned: false }
    }

    /// An item that is too long for any command is cut off just beyond that length.
    pub(super) fn next(&mut self) -> Result<Option<Item>> {
        let item = match self.options.delimiter {
            Some(delimiter) => self.delimited(delimiter)?,
            None => {
                self.quoted()?.filter(|item| Some(&item.bytes) != self.options.end_marker.as_ref())
            }
        };
        let Some(mut item) = item else { return Ok(None) };
        if let Some(length) = item.bytes.iter().position(|&byte| byte == 0) {
            item.bytes.truncate(length);
            if !mem::replace(&mut self.has_warned, true) {
                warn(
                    "warning: an argument can't hold the NUL in the input; did you mean to use -0?",
                );
            }
        }
        Ok(Some(item))
    }

    fn delimited(&mut self, delimiter: u8) -> Result<Option<Item>> {
        let mut bytes = Vec::new();
        let mut input = self.input.by_ref().take(self.options.max_size as u64);
        let read = input.read_until(delimiter, &mut bytes)?;
        bytes.pop_if(|last| *last == delimiter);
        Ok((read > 0).then_some(Item { bytes, ends_line: true }))
    }

    fn quoted(&mut self) -> Result<Option<Item>> {
        let splits_at_blanks = !matches!(self.options.batching, Batching::Replace(_));
        let mut bytes = Vec::new();
        let mut has_started = false;
        let mut quote = None;
        while bytes.len() < self.options.max_size {
            match (self.byte()?, quote) {
                (None | Some(b'\n'), Some(quote)) => {
                    let which = if quote == b'"' { "double" } else { "single" };
                    return Err(Error::new(format_args!(
                        "unmatched {which} quote; quotes are special to xargs unless you use -0 or -d"
                    )));
                }
                (None, None) => break,
                (byte, Some(_)) if byte == quote => quote = None,
                (Some(byte), Some(_)) => bytes.push(byte),
                (Some(b' ' | b'\t'..=b'\r'), None) if !has_started => continue,
                (Some(b'\n'), None) => return Ok(Some(Item { bytes, ends_line: true })),
                (Some(b' ' | b'\t'), None) if splits_at_blanks => {
                    return Ok(Some(Item { bytes, ends_line: false }));
                }
                (Some(byte @ (b'\'' | b'"')), None) => quote = Some(byte),
                (Some(b'\\'), None) => bytes.extend(self.byte()?),
                (Some(byte), None) => bytes.push(byte),
            }
            has_started = true;
        }
        Ok((!bytes.is_empty()).then_some(Item { bytes, ends_line: true }))
    }

    fn byte(&mut self) -> Result<Option<u8>> {
        let byte = self.input.fill_buf()?.first().copied();
        self.input.consume(byte.is_some().into());
        Ok(byte)
    }
}
