//! The command `s`.

use toolcell_regex::{Captures, Regex, characters, first_character};

#[derive(Default)]
pub(super) struct Substitution {
    /// None is the empty expression, which stands for the last one used.
    pub(super) regex: Option<Regex>,
    pub(super) replacement: Replacement,
    /// The first match to replace, counted from 1.
    pub(super) occurrence: Option<u64>,
    pub(super) global: bool,
    pub(super) print: bool,
    pub(super) execute: bool,
    /// `p` before `e`, which prints the command instead of its output.
    pub(super) print_command: bool,
    pub(super) file: Option<usize>,
}

impl Substitution {
    /// Puts `text` with its replacements into `result`. False if there is nothing to replace.
    pub(super) fn apply(
        &self,
        regex: &Regex,
        text: &[u8],
        utf8: bool,
        captures: &mut Captures,
        result: &mut Vec<u8>,
    ) -> bool {
        let with_groups = self.replacement.highest_group > 0;
        let mut to_skip = self.occurrence.unwrap_or(1) - 1;
        let mut replaced = false;
        let mut copied = 0;
        let mut start = 0;
        let mut previous_end = None;
        result.clear();
        loop {
            let found = if with_groups {
                regex.captures_at(text, start, captures)
            } else {
                regex.find_at(text, start)
            };
            let Some(found) = found else { break };
            // An empty match directly after another match does not count.
            if previous_end != Some(found.end) {
                if to_skip > 0 {
                    to_skip -= 1;
                } else {
                    result.extend_from_slice(&text[copied..found.start]);
                    let group = |number| match number {
                        0 => Some(&text[found.clone()]),
                        _ => regex.group(captures, number).map(|range| &text[range]),
                    };
                    self.replacement.expand(group, utf8, result);
                    copied = found.end;
                    replaced = true;
                    if !self.global {
                        break;
                    }
                }
            }
            if found.end == text.len() {
                break;
            }
            previous_end = Some(found.end);
            start = found.end;
            if found.is_empty() {
                start += first_character(&text[start..], utf8).len();
            }
        }
        if replaced {
            result.extend_from_slice(&text[copied..]);
        }
        replaced
    }
}

#[derive(Default)]
pub(super) struct Replacement {
    parts: Vec<Part>,
    highest_group: usize,
}

enum Part {
    Text(Vec<u8>),
    /// `&` is group 0.
    Group(usize),
    /// `\U`, `\L` and `\E`
    Case(Option<Case>),
    /// `\u` and `\l`
    NextCase(Case),
}

#[derive(Clone, Copy)]
enum Case {
    Upper,
    Lower,
}

impl Replacement {
    pub(super) fn parse(mut text: &[u8]) -> Self {
        let mut replacement = Self::default();
        loop {
            let (part, rest) = match text {
                [] => return replacement,
                [b'&', rest @ ..] => (Part::Group(0), rest),
                [b'\\', digit @ b'0'..=b'9', rest @ ..] => {
                    (Part::Group((digit - b'0').into()), rest)
                }
                [b'\\', b'U', rest @ ..] => (Part::Case(Some(Case::Upper)), rest),
                [b'\\', b'L', rest @ ..] => (Part::Case(Some(Case::Lower)), rest),
                [b'\\', b'E', rest @ ..] => (Part::Case(None), rest),
                [b'\\', b'u', rest @ ..] => (Part::NextCase(Case::Upper), rest),
                [b'\\', b'l', rest @ ..] => (Part::NextCase(Case::Lower), rest),
                [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (Part::Text(vec![*byte]), rest),
            };
            text = rest;
            if let Part::Group(number) = part {
                replacement.highest_group = replacement.highest_group.max(number);
            }
            match (replacement.parts.last_mut(), part) {
                (Some(Part::Text(before)), Part::Text(more)) => before.extend(more),
                (_, part) => replacement.parts.push(part),
            }
        }
    }

    pub(super) fn check_groups(&self, regex: &Regex) -> Result<(), String> {
        if self.highest_group > regex.groups() {
            return Err(format!("invalid reference \\{} on `s' command's RHS", self.highest_group));
        }
        Ok(())
    }

    fn expand<'t>(
        &self,
        group: impl Fn(usize) -> Option<&'t [u8]>,
        utf8: bool,
        result: &mut Vec<u8>,
    ) {
        let mut case = None;
        let mut next_case = None;
        for part in &self.parts {
            let text = match part {
                Part::Text(text) => text,
                Part::Group(number) => group(*number).unwrap_or_default(),
                Part::Case(new) => {
                    case = *new;
                    next_case = None;
                    continue;
                }
                Part::NextCase(new) => {
                    next_case = Some(*new);
                    continue;
                }
            };
            if case.is_none() && next_case.is_none() {
                result.extend_from_slice(text);
                continue;
            }
            for character in characters(text, utf8) {
                convert(character, next_case.take().or(case), result);
            }
        }
    }
}

/// A character whose other case is several characters, such as `ß`, stays as it is.
fn convert(character: &[u8], case: Option<Case>, result: &mut Vec<u8>) {
    let converted = match (str::from_utf8(character), case) {
        (Ok(text), Some(Case::Upper)) => text.to_uppercase(),
        (Ok(text), Some(Case::Lower)) => text.to_lowercase(),
        _ => String::new(),
    };
    let is_one = converted.chars().count() == 1;
    result.extend_from_slice(if is_one { converted.as_bytes() } else { character });
}
