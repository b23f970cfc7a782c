//! As much of Redis's protocol (RESP2) as the store needs.

use std::io::{self, BufRead, BufReader, Read, Write};

pub(crate) enum Reply {
    Nil,
    Error(String),
    Number(i64),
    Text(Vec<u8>),
    List(Vec<Self>),
}

trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

pub(crate) struct Connection(BufReader<Box<dyn Stream>>);

impl Connection {
    pub(crate) fn new(stream: impl Read + Write + 'static) -> Self {
        Self(BufReader::with_capacity(64 << 10, Box::new(stream)))
    }

    /// An error means that the connection is of no more use.
    pub(crate) fn call(&mut self, command: &[&[u8]]) -> io::Result<Reply> {
        let mut message = format!("*{}\r\n", command.len()).into_bytes();
        for word in command {
            write!(message, "${}\r\n", word.len())?;
            message.extend_from_slice(word);
            message.extend_from_slice(b"\r\n");
        }
        self.0.get_mut().write_all(&message)?;
        self.0.get_mut().flush()?;
        self.reply()
    }

    fn reply(&mut self) -> io::Result<Reply> {
        let garbled = || io::Error::other("the server does not answer as Redis does");
        let mut line = Vec::new();
        if self.0.by_ref().take(64 << 10).read_until(b'\n', &mut line)? == 0 {
            return Err(io::Error::other("the server closed the connection"));
        }
        let (kind, rest) =
            line.strip_suffix(b"\r\n").and_then(<[u8]>::split_first).ok_or_else(garbled)?;
        let number = str::from_utf8(rest).ok().and_then(|digits| digits.parse::<i64>().ok());
        Ok(match (kind, number) {
            (b'+', _) => Reply::Text(rest.into()),
            (b'-', _) => Reply::Error(String::from_utf8_lossy(rest).into()),
            (b':', Some(number)) => Reply::Number(number),
            (b'$' | b'*', Some(..0)) => Reply::Nil,
            (b'$', Some(len)) => {
                let mut bytes = Vec::with_capacity(len.min(2 << 20) as usize + 2);
                self.0.by_ref().take(len.unsigned_abs() + 2).read_to_end(&mut bytes)?;
                if bytes.len() as u64 != len.unsigned_abs() + 2 {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                bytes.truncate(bytes.len() - 2);
                Reply::Text(bytes)
            }
            (b'*', Some(len)) => {
                Reply::List((0..len).map(|_| self.reply()).collect::<io::Result<_>>()?)
            }
            _ => return Err(garbled()),
        })
    }
}
