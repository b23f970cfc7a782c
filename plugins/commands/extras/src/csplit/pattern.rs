//! The operands that say where pieces end.

use std::ffi::OsString;

use toolcell_command::{Error, Result};
use toolcell_regex::{Dialect, Regex, Syntax, locale_is_utf8};

pub(super) struct Pattern {
    pub(super) text: String,
    pub(super) end: End,
    /// How often it is applied. `None` is as often as it matches.
    pub(super) times: Option<u64>,
}

pub(super) enum End {
    Line(u64),
    Match { regex: Box<Regex>, offset: i64, is_kept: bool },
}

pub(super) fn parse(operands: &[OsString]) -> Result<Vec<Pattern>> {
    let mut patterns: Vec<Pattern> = Vec::new();
    let mut last_line = 1;
    for operand in operands {
        let text = operand.display().to_string();
        let invalid = || Error::new(format_args!("'{text}': invalid pattern"));
        let end = match operand.as_encoded_bytes() {
            [b'{', count @ .., b'}'] => {
                let times = if count == b"*" {
                    None
                } else {
                    Some(number::<u32>(count).ok_or_else(invalid)?)
                };
                patterns.last_mut().ok_or_else(invalid)?.times =
                    times.map(|more| u64::from(more) + 1);
                continue;
            }
            [delimiter @ (b'/' | b'%'), rest @ ..] => {
                let close = rest.iter().rposition(|byte| byte == delimiter).ok_or_else(invalid)?;
                let offset = &rest[close + 1..];
                let offset =
                    if offset.is_empty() { 0 } else { number(offset).ok_or_else(invalid)? };
                let regex =
                    Regex::new(&rest[..close], Syntax::new(Dialect::Basic, locale_is_utf8()))
                        .map_err(Error::new)?;
                End::Match { regex: Box::new(regex), offset, is_kept: *delimiter == b'/' }
            }
            line => {
                last_line = number(line).filter(|line| *line >= last_line).ok_or_else(invalid)?;
                End::Line(last_line)
            }
        };
        patterns.push(Pattern { text, end, times: Some(1) });
    }
    Ok(patterns)
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}
