//! `envsubst`, as that of GNU gettext behaves.

use std::{collections::HashMap, io::Write, ops::Range};

use bstr::ByteSlice;
use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Result, Stdout};

use crate::lines;

const HELP: &str = "\
Usage: envsubst [-v] [TEXT]

Copies stdin to stdout, with each $NAME and ${NAME} replaced by the variable's value. If TEXT is
given, only the variables that it refers to are replaced.
  -v, --variables   only list the variables in TEXT
";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut only_list = false;
    let mut text = None;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('v') | Long("variables") => only_list = true,
            Short('h') | Long("help") => {
                return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
            }
            Value(value) if text.is_none() => text = Some(value.into_encoded_bytes()),
            other => return Err(other.unexpected().into()),
        }
    }
    let chosen: Option<Vec<_>> =
        text.as_ref().map(|text| references(text).map(|(_, name)| name).collect());
    if only_list {
        for name in chosen.ok_or_else(|| Error::new("missing arguments"))? {
            writeln!(Stdout, "{}", name.as_bstr())?;
        }
        return Ok(0);
    }

    let variables = toolcell_os::environment().into_iter();
    let values: HashMap<_, _> =
        variables.map(|(name, value)| (name.into_encoded_bytes(), value)).collect();
    Ok(lines::for_each(&[], |line| {
        let mut copied = 0;
        for (place, name) in references(line) {
            if chosen.as_ref().is_none_or(|chosen| chosen.contains(&name)) {
                Stdout.write_all(&line[copied..place.start])?;
                Stdout.write_all(values.get(name).map_or(b"", |value| value.as_encoded_bytes()))?;
                copied = place.end;
            }
        }
        Stdout.write_all(&line[copied..])
    }))
}

/// The place and the name of each `$NAME` and `${NAME}`.
fn references(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    text.find_iter("$").filter_map(|dollar| {
        let has_braces = text.get(dollar + 1) == Some(&b'{');
        let start = dollar + 1 + usize::from(has_braces);
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let end = start + text[start..].iter().take_while(is_in_name).count();
        let name = &text[start..end];
        let is_valid =
            !name.first()?.is_ascii_digit() && (!has_braces || text.get(end) == Some(&b'}'));
        is_valid.then_some((dollar..end + usize::from(has_braces), name))
    })
}
