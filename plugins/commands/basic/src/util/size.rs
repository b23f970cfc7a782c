//! Sizes, as they are written and shown.

use toolcell_command::Result;
use toolcell_os::{FileKind, Metadata};

use super::arguments::invalid;

const PREFIXES: &str = "KMGTPE";

/// The size of a block on the disk that `du` and `ls -s` assume.
pub(crate) const BLOCK: u64 = 4096;

/// What a file would take on a disk. A sandbox's storage has no blocks of its own.
pub(crate) fn disk_usage(file: &Metadata) -> u64 {
    match file.kind {
        FileKind::File => file.size.next_multiple_of(BLOCK),
        FileKind::Directory => BLOCK,
        _ => 0,
    }
}

/// Reads a number such as `10`, `2K` (2048), `2KB` (2000) or `1b` (512). One that is too large
/// becomes the largest.
pub(crate) fn parse(text: &str) -> Option<u64> {
    let (digits, suffix) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let mut letters = suffix.chars();
    let unit = match letters.next() {
        None if digits.is_empty() => return None,
        None => 1,
        Some('b') if suffix == "b" => 512,
        Some(prefix) => {
            let power = PREFIXES.find(prefix.to_ascii_uppercase())? as u32 + 1;
            match letters.as_str() {
                "" | "iB" => 1024_u64.pow(power),
                "B" => 1000_u64.pow(power),
                _ => return None,
            }
        }
    };
    let number = if digits.is_empty() { 1 } else { digits.parse().unwrap_or(u64::MAX) };
    Some(number.saturating_mul(unit))
}

/// How `ls` and `du` show a size. They always round up.
#[derive(Clone)]
pub(crate) enum SizeFormat {
    /// As a number of units, each of this many bytes, and then a suffix.
    Units(u64, String),
    /// As `1.5K` or `23M`, in powers of 1024 or 1000.
    Human(u64),
}

impl SizeFormat {
    pub(crate) const fn units(bytes: u64) -> Self {
        Self::Units(bytes, String::new())
    }

    /// Reads the value of `--block-size`. A unit without a number is shown after each size.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let unit =
            parse(text).filter(|unit| *unit > 0).ok_or_else(|| invalid("block size", text))?;
        if text.starts_with(|first: char| first.is_ascii_digit()) {
            return Ok(Self::units(unit));
        }
        let suffix = if unit == 1000 { "kB".into() } else { text[..1].to_uppercase() + &text[1..] };
        Ok(Self::Units(unit, suffix))
    }

    pub(crate) fn show(&self, bytes: u64) -> String {
        match self {
            Self::Units(unit, suffix) => format!("{}{suffix}", bytes.div_ceil(*unit)),
            Self::Human(base) => human(bytes, *base),
        }
    }
}

fn human(bytes: u64, base: u64) -> String {
    if bytes < base {
        return bytes.to_string();
    }
    let mut power = 1;
    while bytes.div_ceil(base.pow(power)) >= base {
        power += 1;
    }
    let unit = base.pow(power);
    let prefix = if unit == 1000 { "k" } else { &PREFIXES[power as usize - 1..][..1] };
    match bytes.saturating_mul(10).div_ceil(unit) {
        tenths @ ..100 => format!("{}.{}{prefix}", tenths / 10, tenths % 10),
        _ => format!("{}{prefix}", bytes.div_ceil(unit)),
    }
}
