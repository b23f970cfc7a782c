//! Standard output, with long lines broken by a backslash.

use std::{
    env,
    io::{self, Write},
};

use toolcell_command::Stdout;

const DEFAULT_LINE_LENGTH: usize = 70;

pub(crate) struct Output {
    /// How many bytes a line has room for, before the backslash and the line break.
    room: usize,
    column: usize,
}

impl Output {
    pub(crate) fn new() -> Self {
        let room = match env::var("BC_LINE_LENGTH").map(|length| length.parse().unwrap_or(0)) {
            Ok(0) => usize::MAX,
            Ok(length @ 3..) => length - 2,
            _ => DEFAULT_LINE_LENGTH - 2,
        };
        Self { room, column: 0 }
    }

    pub(crate) fn write(&mut self, text: &[u8]) -> io::Result<()> {
        let mut broken = Vec::with_capacity(text.len());
        for &byte in text {
            if byte == b'\n' {
                self.column = 0;
            } else if self.column == self.room {
                broken.extend(b"\\\n");
                self.column = 1;
            } else {
                self.column += 1;
            }
            broken.push(byte);
        }
        Stdout.write_all(&broken)
    }
}
