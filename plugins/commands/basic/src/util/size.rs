//! Sizes, as they are written and shown.

use toolcell_command::Result;
use toolcell_os::{FileKind, Metadata};

use toolcell_command::arguments::{invalid, parse_size};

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
            parse_size(text).filter(|unit| *unit > 0).ok_or_else(|| invalid("block size", text))?;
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
