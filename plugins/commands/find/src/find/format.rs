//! The formats of `-printf`.

use std::io;

use toolcell_command::{Error, Result};
use toolcell_os::FileKind;

use super::{OWNER, OWNER_ID, entry::Entry};
use crate::{mode, time};

/// The unit in which a file is taken to use up space.
const BLOCK: u64 = 4096;
const WIDEST: usize = 1 << 20;

pub(super) enum Format {
    Parts(Vec<Part>),
    /// `-ls`
    Long,
}

pub(super) enum Part {
    Byte(u8),
    Field(Field, Layout),
}

#[derive(Clone, Copy)]
pub(super) enum Field {
    /// A letter that follows `%`.
    Plain(u8),
    /// A letter that follows `%T`.
    Time(u8),
}

#[derive(Default)]
pub(super) struct Layout {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
}

impl Format {
    /// The path, and then `end`.
    pub(super) fn path(end: u8) -> Self {
        Self::Parts(vec![Part::Field(Field::Plain(b'p'), Layout::default()), Part::Byte(end)])
    }

    pub(super) fn parse(format: &[u8]) -> Result<Self> {
        let mut parts = Vec::new();
        let mut rest = format;
        while !rest.is_empty() && !rest.starts_with(br"\c") {
            let before = rest;
            parts.push(part(&mut rest).ok_or_else(|| {
                let shown = String::from_utf8_lossy(before);
                Error::new(format_args!("-printf does not support what starts `{shown}'"))
            })?);
        }
        Ok(Self::Parts(parts))
    }

    pub(super) fn render(&self, entry: &Entry<'_>) -> io::Result<Vec<u8>> {
        let Self::Parts(parts) = self else { return long(entry) };
        let mut text = Vec::with_capacity(entry.bytes().len() + 1);
        for part in parts {
            match part {
                Part::Byte(byte) => text.push(*byte),
                Part::Field(field, layout) => layout.add(*field, field.value(entry)?, &mut text),
            }
        }
        Ok(text)
    }
}

/// Takes a byte, an escape or a directive off `rest`.
fn part(rest: &mut &[u8]) -> Option<Part> {
    let (part, after) = match *rest {
        [b'%', b'%', after @ ..] => (Part::Byte(b'%'), after),
        [b'%', after @ ..] => {
            *rest = after;
            let layout = Layout::parse(rest)?;
            match *rest {
                [b'T' | b'C', letter, after @ ..]
                    if b"@+aAbBcCdDeFgGhHIjklmMpRrsSTuUVwWxXyYzZ".contains(letter) =>
                {
                    (Part::Field(Field::Time(*letter), layout), after)
                }
                [letter, after @ ..] if b"bcdfgGhHklmMnpPstuUyY".contains(letter) => {
                    (Part::Field(Field::Plain(*letter), layout), after)
                }
                _ => return None,
            }
        }
        [b'\\', b'0'..=b'7', ..] => {
            let digits = rest[1..].iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7'));
            let value = digits.clone().fold(0, |value: u8, digit| (value << 3) | (digit - b'0'));
            (Part::Byte(value), &rest[1 + digits.count()..])
        }
        [b'\\', letter, after @ ..] => {
            let index = br"abfnrtv\".iter().position(|known| known == letter)?;
            (Part::Byte(b"\x07\x08\x0C\n\r\t\x0B\\"[index]), after)
        }
        [byte, after @ ..] => (Part::Byte(*byte), after),
        [] => return None,
    };
    *rest = after;
    Some(part)
}

impl Layout {
    fn parse(rest: &mut &[u8]) -> Option<Self> {
        let flags =
            rest.split_off(..rest.iter().take_while(|flag| b"-#0".contains(flag)).count())?;
        let width = number(rest)?;
        let mut precision = None;
        if let [b'.', after @ ..] = *rest {
            *rest = after;
            precision = Some(number(rest)?);
        }
        Some(Self { flags: flags.into(), width, precision })
    }

    /// As in GNU find, only the depth and the mode are numbers. Other fields are strings.
    fn add(&self, field: Field, mut value: Vec<u8>, text: &mut Vec<u8>) {
        let is_left = self.flags.contains(&b'-');
        if let Field::Plain(letter @ (b'd' | b'm')) = field {
            let is_padded = self.flags.contains(&b'0') && !is_left;
            let has_prefix = letter == b'm' && self.flags.contains(&b'#') && value != b"0";
            let digits = self.precision.unwrap_or(if is_padded { self.width } else { 0 });
            let zeros = digits.saturating_sub(value.len()).max(has_prefix.into());
            value = [vec![b'0'; zeros], value].concat();
        } else if let Some(most) = self.precision {
            value.truncate(most);
        }
        let end = text.len() + self.width.max(value.len());
        if !is_left {
            text.resize(end - value.len(), b' ');
        }
        text.extend(value);
        text.resize(end, b' ');
    }
}

/// Takes digits off `rest`. No digits are 0.
fn number(rest: &mut &[u8]) -> Option<usize> {
    let digits = rest.split_off(..rest.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
    digits.iter().try_fold(0, |number, digit| {
        Some(number * 10 + usize::from(digit - b'0')).filter(|&number| number <= WIDEST)
    })
}

impl Field {
    fn value(self, entry: &Entry<'_>) -> io::Result<Vec<u8>> {
        let letter = match self {
            Self::Plain(letter) => letter,
            Self::Time(letter) => return Ok(show_time(entry.metadata()?.modified, letter)?.into()),
        };
        let start = entry.start.as_os_str().as_encoded_bytes();
        let (directory, name) = entry.split();
        Ok(match letter {
            b'p' => entry.bytes().into(),
            b'P' => {
                let path = &entry.bytes()[start.len()..];
                path.strip_prefix(b"/").unwrap_or(path).into()
            }
            b'H' => start.into(),
            b'f' if name.ends_with(b"/") && entry.name() != b"/" => [entry.name(), b"/"].concat(),
            b'f' => entry.name().into(),
            b'h' => directory.strip_suffix(b"/").unwrap_or(b".").into(),
            b'l' => entry.link()?.unwrap_or_default(),
            b'd' => entry.depth.to_string().into(),
            b'y' => mode::letter(entry.kind).to_string().into(),
            b'Y' => match entry.target() {
                Ok(Some(target)) => mode::letter(target.kind).to_string().into(),
                Ok(None) => "N".into(),
                Err(_) => "L".into(),
            },
            b's' => entry.metadata()?.size.to_string().into(),
            b'k' => (space(entry)? / 1024).to_string().into(),
            b'b' => (space(entry)? / 512).to_string().into(),
            b'm' => format!("{:o}", entry.metadata()?.mode).into(),
            b'M' => mode::show(&entry.metadata()?).into(),
            b'n' => "1".into(),
            b'u' | b'g' => OWNER.into(),
            b'U' | b'G' => OWNER_ID.to_string().into(),
            _ => show_time(entry.metadata()?.modified, b't')?.into(),
        })
    }
}

/// GNU find shows seconds with ten decimals. The letter `t` stands for the directive `%t`.
fn show_time(modified: i64, letter: u8) -> io::Result<String> {
    let own = format!("%{}", char::from(letter));
    let format = match letter {
        b't' => "%a %b %e %H:%M:%S.%N0 %Y",
        b'@' => "%s.%N0",
        b'+' => "%F+%H:%M:%S.%N0",
        b'S' => "%S.%N0",
        b'T' | b'X' => "%H:%M:%S.%N0",
        _ => &own,
    };
    time::show(modified, format)
}

fn space(entry: &Entry<'_>) -> io::Result<u64> {
    if entry.kind == FileKind::Symlink {
        return Ok(0);
    }
    Ok(entry.metadata()?.size.next_multiple_of(BLOCK))
}

/// A line of `-ls`. Files have no inode numbers, so the first column is 0.
fn long(entry: &Entry<'_>) -> io::Result<Vec<u8>> {
    let metadata = entry.metadata()?;
    let mut line = format!(
        "{:9} {:6} {}   1 {OWNER:8} {OWNER:8} {:8} {} ",
        0,
        space(entry)? / 1024,
        mode::show(&metadata),
        metadata.size,
        time::brief(metadata.modified)?,
    )
    .into_bytes();
    line.extend(entry.bytes());
    if let Some(link) = entry.link()? {
        line.extend([b" -> ", &link[..]].concat());
    }
    line.push(b'\n');
    Ok(line)
}
