//! `read` and `mapfile`.

use std::{
    io::{self, ErrorKind},
    time::{Duration, Instant},
};

use bstr::ByteSlice;
use toolcell_os::Descriptor;

use super::arguments::{Given, identifier};
use crate::{
    execution::Origin,
    expansion::{Reference, Separators},
    state::Shell,
    text::{Bytes, Encoding, decimal, join, quote, show},
    unwind::{Result, error, io_error},
};

const CHUNK: usize = 64 << 10;

/// 128 and the number of SIGALRM.
const TIMED_OUT: u8 = 142;

/// Why reading has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Complete,
    Exhausted,
    Timeout,
}

struct Input {
    descriptor: Descriptor,
    delimiter: u8,
    deadline: Option<Instant>,
}

impl Input {
    fn new(shell: &Shell, given: &Given<'_>) -> Result<Self> {
        let number = given.number(b'u', "file descriptor specification")?.unwrap_or(0);
        let descriptor = shell.descriptors.get(number).cloned();
        Ok(Self {
            descriptor: descriptor
                .ok_or_else(|| error!("{number}: invalid file descriptor: Bad file descriptor"))?,
            delimiter: given.value(b'd').map_or(b'\n', |text| text.first().copied().unwrap_or(0)),
            deadline: None,
        })
    }

    /// Adds at least one byte and at most `limit`, and none from beyond the delimiter.
    fn fill(&self, shell: &mut Shell, limit: usize, bytes: &mut Bytes) -> Result<End> {
        loop {
            let mut attempt = || -> io::Result<End> {
                if let Some(deadline) = self.deadline
                    && !self
                        .descriptor
                        .wait_readable(deadline.saturating_duration_since(Instant::now()))?
                {
                    return Ok(End::Timeout);
                }
                let count = self.descriptor.read_until(self.delimiter, limit, bytes)?;
                Ok(if count == 0 { End::Exhausted } else { End::Complete })
            };
            match attempt() {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {
                    shell.run_pending_traps()?
                }
                other => return other.map_err(|cause| io_error(b"read error", &cause)),
            }
        }
    }

    /// Reads up to and including the delimiter.
    fn record(&self, shell: &mut Shell, bytes: &mut Bytes) -> Result<End> {
        loop {
            let end = self.fill(shell, CHUNK, bytes)?;
            if end != End::Complete || bytes.last() == Some(&self.delimiter) {
                return Ok(end);
            }
        }
    }

    fn character(&self, shell: &mut Shell, bytes: &mut Bytes) -> Result<End> {
        loop {
            let end = self.fill(shell, 1, bytes)?;
            let is_partial = str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none());
            if end != End::Complete || !is_partial || shell.encoding() != Encoding::Utf8 {
                return Ok(end);
            }
        }
    }
}

/// What `read` has read, without its backslashes.
#[derive(Default)]
struct Line {
    bytes: Bytes,
    /// The offsets of the bytes that a backslash has protected, in rising order.
    escaped: Vec<usize>,
}

impl Line {
    /// `limit` counts characters.
    fn read(
        &mut self,
        shell: &mut Shell,
        input: &Input,
        given: &Given<'_>,
        mut limit: Option<u32>,
    ) -> Result<End> {
        let is_raw = given.has(b'r');
        let delimiter = (!given.has(b'N')).then_some(input.delimiter);
        let mut is_escaped = false;
        while limit != Some(0) {
            let mut piece = Bytes::new();
            let end = if limit.is_some() {
                input.character(shell, &mut piece)?
            } else {
                input.record(shell, &mut piece)?
            };
            let is_plain = piece.find_byteset("\\\0").is_none() && self.bytes.is_empty();
            if is_plain && limit.is_none() && !is_escaped {
                piece.pop_if(|last| Some(*last) == delimiter);
                self.bytes = piece;
                return Ok(end);
            }
            let length = self.bytes.len();
            self.bytes.reserve(piece.len());
            for byte in piece {
                if std::mem::take(&mut is_escaped) {
                    if byte != b'\n' && byte != 0 {
                        self.escaped.push(self.bytes.len());
                        self.bytes.push(byte);
                    }
                } else if byte == b'\\' && !is_raw {
                    is_escaped = true;
                } else if Some(byte) == delimiter {
                    return Ok(End::Complete);
                } else if byte != 0 {
                    self.bytes.push(byte);
                }
            }
            if end != End::Complete {
                return Ok(end);
            }
            limit = limit.map(|limit| limit - u32::from(self.bytes.len() > length));
        }
        Ok(End::Complete)
    }

    fn is_blank(&self, at: usize, separators: &Separators) -> bool {
        separators.is_blank(self.bytes[at]) && self.escaped.binary_search(&at).is_err()
    }

    fn skip_blanks(&self, at: usize, separators: &Separators) -> usize {
        (at..self.bytes.len())
            .find(|at| !self.is_blank(*at, separators))
            .unwrap_or(self.bytes.len())
    }

    /// The length of the character at `at`, and whether it separates fields.
    fn classify(&self, at: usize, separators: &Separators) -> (usize, bool) {
        let (length, is_separator) = separators.classify(&self.bytes[at..]);
        (length, is_separator && self.escaped.binary_search(&at).is_err())
    }

    /// Takes the field at `at`, and moves past the separators after it.
    fn field(&self, at: &mut usize, separators: &Separators) -> Bytes {
        let start = *at;
        while *at < self.bytes.len()
            && let (length, false) = self.classify(*at, separators)
        {
            *at += length;
        }
        let field = self.bytes[start..*at].to_vec();
        *at = self.skip_blanks(*at, separators);
        if *at < self.bytes.len()
            && let (length, true) = self.classify(*at, separators)
        {
            *at = self.skip_blanks(*at + length, separators);
        }
        field
    }

    /// Makes at most `count` fields, of which the last takes what is left.
    fn split(&self, separators: &Separators, count: usize) -> Vec<Bytes> {
        let mut fields = Vec::new();
        let mut at = self.skip_blanks(0, separators);
        while at < self.bytes.len() {
            let start = at;
            let field = self.field(&mut at, separators);
            if fields.len() + 1 == count && at < self.bytes.len() {
                let last = (start..self.bytes.len()).rfind(|at| !self.is_blank(*at, separators));
                fields.push(self.bytes[start..=last.unwrap_or(start)].to_vec());
                break;
            }
            fields.push(field);
        }
        fields
    }
}

/// `-e`, `-i`, `-p` and `-s` matter only at a terminal, as in bash.
pub(crate) fn read(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, names) = Given::parse(arguments, "a:d:ei:n:N:p:rst:u:")?;
    let limit = given.number(b'N', "number")?.or(given.number(b'n', "number")?);
    let mut input = Input::new(shell, &given)?;
    if let Some(text) = given.value(b't') {
        let timeout = parse_seconds(text)
            .ok_or_else(|| error!("{}: invalid timeout specification", show(text)))?;
        if timeout.is_zero() {
            return Ok((!input.descriptor.wait_readable(timeout).unwrap_or(false)).into());
        }
        input.deadline = Instant::now().checked_add(timeout);
    } else if let Some(timeout) = shell.scalar("TMOUT").and_then(|text| parse_seconds(&text))
        && !timeout.is_zero()
    {
        input.deadline = Instant::now().checked_add(timeout);
    }
    let array = given.value(b'a').map(identifier).transpose()?;
    let references =
        names.iter().map(|name| shell.operand_reference(name)).collect::<Result<Vec<_>>>()?;

    let mut line = Line::default();
    let end = line.read(shell, &input, &given, limit)?;
    let mut separators = shell.field_separators();
    if given.has(b'N') {
        separators.text = Default::default();
    }
    if let Some(name) = array {
        check_indexed(shell, name)?;
        shell.set_array(name, line.split(&separators, usize::MAX))?;
    } else if references.is_empty() {
        shell.set("REPLY", line.bytes)?;
    } else {
        let mut fields = line.split(&separators, references.len()).into_iter();
        for reference in references {
            shell.assign(reference, fields.next().unwrap_or_default(), false)?;
        }
    }
    Ok(match end {
        End::Complete => 0,
        End::Exhausted => 1,
        End::Timeout => TIMED_OUT,
    })
}

fn parse_seconds(text: &[u8]) -> Option<Duration> {
    Duration::try_from_secs_f64(str::from_utf8(text).ok()?.parse().ok()?).ok()
}

fn check_indexed(shell: &Shell, name: &str) -> Result<()> {
    if shell.is_associative(name) { Err(error!("{name}: not an indexed array")) } else { Ok(()) }
}

pub(crate) fn mapfile(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "C:c:d:n:O:s:tu:")?;
    let name = operands.first().map_or(Ok("MAPFILE"), |name| identifier(name))?;
    let input = Input::new(shell, &given)?;
    let skipped = u64::from(given.number(b's', "line count")?.unwrap_or(0));
    let count =
        given.number(b'n', "line count")?.filter(|count| *count > 0).map_or(u64::MAX, u64::from);
    let quantum = u64::from(given.number(b'c', "callback quantum")?.unwrap_or(5000));
    let origin = given.number(b'O', "array origin")?;
    check_indexed(shell, name)?;
    let array = shell.resolve(Reference::new(name, None))?;
    shell.assign_array(array.clone(), Vec::new(), origin.is_some())?;

    for number in 0..count.saturating_add(skipped) {
        let mut line = Bytes::new();
        if input.record(shell, &mut line)? != End::Complete && line.is_empty() {
            break;
        }
        let Some(kept) = number.checked_sub(skipped) else { continue };
        line.pop_if(|last| *last == input.delimiter && given.has(b't'));
        line.truncate(line.iter().position(|byte| *byte == 0).unwrap_or(line.len()));
        let index = i64::from(origin.unwrap_or(0)) + kept as i64;
        if let Some(callback) = given.value(b'C')
            && (kept + 1).is_multiple_of(quantum)
        {
            shell.run_text(
                &join!(callback, " ", decimal(index), " ", quote::single(&line)),
                Origin::Eval,
            )?;
        }
        shell.set_element(&array, index, line)?;
    }
    Ok(0)
}
