//! The escapes of prompts, which a script meets in `$PS4` and `${name@P}`.

use bstr::ByteSlice;

use super::word::USER;
use crate::{
    state::{Flag, Shell, now},
    syntax::Context,
    text::{Bytes, decimal, escape, join},
    unwind::Result,
};

impl Shell {
    pub(crate) fn expand_prompt(&mut self, mut prompt: &[u8]) -> Result<Bytes> {
        let mut decoded = Bytes::new();
        while let [first, rest @ ..] = prompt {
            prompt = rest;
            match (first, rest) {
                (
                    b'\\',
                    [b'0'..=b'7', b'0'..=b'7', b'0'..=b'7', ..]
                    | [b'a' | b'e' | b'n' | b'r' | b'\\', ..],
                ) => {
                    prompt =
                        &rest[escape::decode_one(rest, escape::Dialect::AnsiC, &mut decoded)..];
                }
                (b'\\', [b'D', b'{', rest @ ..]) => {
                    let (format, rest) = rest.split_once_str("}").unwrap_or((rest, b""));
                    let time = self.prompt_time(if format.is_empty() { b"%X" } else { format })?;
                    self.push_protected(&mut decoded, &time);
                    prompt = rest;
                }
                (b'\\', [letter, rest @ ..]) if let Some(text) = self.prompt_escape(*letter)? => {
                    self.push_protected(&mut decoded, &text);
                    prompt = rest;
                }
                _ => decoded.push(*first),
            }
        }
        if !self.is(Flag::Promptvars) {
            return Ok(decoded);
        }
        let status = self.status;
        let expanded = self.expand_text(&decoded, Context::DoubleQuotes);
        self.status = status;
        expanded
    }

    /// Appends text that the expansion of the prompt must leave as it is.
    fn push_protected(&self, decoded: &mut Bytes, text: &[u8]) {
        for byte in text {
            if b"$`\"\\".contains(byte) && self.is(Flag::Promptvars) {
                decoded.push(b'\\');
            }
            decoded.push(*byte);
        }
    }

    fn prompt_time(&mut self, format: &[u8]) -> Result<Bytes> {
        self.format_time(format, now().as_secs() as i64)
    }

    fn prompt_escape(&mut self, letter: u8) -> Result<Option<Bytes>> {
        let last_component = |path: &[u8]| match path.rsplit_once_str("/") {
            Some((_, name @ [_, ..])) => name.to_vec(),
            _ => path.to_vec(),
        };
        Ok(Some(match letter {
            b'[' | b']' => Bytes::new(),
            b'$' => join!("$"),
            b'#' | b'!' => join!("1"),
            b'A' => self.prompt_time(b"%H:%M")?,
            b'd' => self.prompt_time(b"%a %b %d")?,
            b't' => self.prompt_time(b"%H:%M:%S")?,
            b'T' => self.prompt_time(b"%I:%M:%S")?,
            b'@' => self.prompt_time(b"%I:%M %p")?,
            b'h' | b'H' => self.scalar("HOSTNAME").unwrap_or_default().to_vec(),
            b'j' => decimal(self.jobs.table.len() as i64),
            b'l' => join!("tty"),
            b's' => last_component(&self.name),
            b'u' => USER.into(),
            b'v' => join!("5.2"),
            b'V' => join!("5.2.15"),
            b'w' => self.abbreviate_home(&self.scalar("PWD").unwrap_or_default()),
            b'W' => last_component(&self.abbreviate_home(&self.scalar("PWD").unwrap_or_default())),
            _ => return Ok(None),
        }))
    }

    /// Writes the home directory at the start of a path as `~`.
    pub(crate) fn abbreviate_home(&self, path: &[u8]) -> Bytes {
        let home = self.scalar("HOME").filter(|home| home.len() > 1);
        match home.and_then(|home| path.strip_prefix(&home[..])) {
            Some(rest @ ([] | [b'/', ..])) => join!("~", rest),
            _ => path.to_vec(),
        }
    }
}
