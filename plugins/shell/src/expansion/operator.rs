//! The operators of `${name…}` that change a value.

use std::ops::Range;

use super::{
    Purpose,
    buffer::{Buffer, Origin},
    parameter::{Contents, Subject},
};
use crate::{
    state::{Flag, Shell, Value, Variable},
    syntax::{Anchor, Operator, Part},
    text::{Bytes, Case, Text, decimal, escape, join, pattern::Pattern, quote},
    unwind::{Result, Unwind, error},
};

impl Shell {
    pub(super) fn apply_operator(
        &mut self,
        operator: &Operator,
        subject: &Subject,
        contents: Contents,
    ) -> Result<Contents> {
        Ok(match (operator, contents) {
            (Operator::Transform(letter), contents) => {
                self.transform(*letter, subject, contents)?
            }
            (Operator::Length, Contents::One(text)) => {
                Contents::one(decimal(self.encoding().length(&text) as i64))
            }
            (Operator::Length, _) => Contents::one(decimal(0)),
            (_, Contents::Unset) => Contents::Unset,
            (Operator::Slice { offset, length }, Contents::One(text)) => {
                Contents::one(self.slice_text(&text, offset, length.as_deref())?)
            }
            (Operator::Remove { is_suffix, is_longest, pattern }, contents) => {
                let pattern = self.compile(pattern, None)?;
                contents.map(|text| remove(text, &pattern, *is_suffix, *is_longest).to_vec())
            }
            (Operator::Replace { anchor, pattern, replacement }, contents) => {
                let text = self.expand_pattern(pattern)?;
                let replacement = self.expand(replacement, Purpose::Comparison)?;
                if text.is_empty() && matches!(anchor, Anchor::First | Anchor::All) {
                    return Ok(contents);
                }
                let pattern = Pattern::new(&text, self.pattern_settings(Some(Flag::Nocasematch)));
                contents.map(|text| self.replace(text, &pattern, *anchor, &replacement))
            }
            (Operator::ChangeCase { case, is_all, pattern }, contents) => {
                let pattern =
                    if pattern.is_empty() { None } else { Some(self.compile(pattern, None)?) };
                contents.map(|text| self.change_case(text, *case, *is_all, pattern.as_ref()))
            }
            (_, contents) => contents,
        })
    }

    pub(crate) fn compile(&mut self, pattern: &[Part], no_case: Option<Flag>) -> Result<Pattern> {
        Ok(Pattern::new(&self.expand_pattern(pattern)?, self.pattern_settings(no_case)))
    }

    fn slice_text(
        &mut self,
        text: &[u8],
        offset: &[Part],
        length: Option<&[Part]>,
    ) -> Result<Bytes> {
        let encoding = self.encoding();
        let count = || encoding.length(text) as i64;
        let mut start = self.evaluate_parts(offset)?;
        if start < 0 {
            start += count();
        }
        if start < 0 || start > text.len() as i64 {
            return Ok(Bytes::new());
        }
        let rest = &text[encoding.offset(text, start as usize)..];
        let Some(length) = length else { return Ok(rest.to_vec()) };
        let length = self.evaluate_parts(length)?;
        let taken = if length < 0 { (count() - start).saturating_add(length) } else { length };
        if taken < 0 {
            return Err(self.abort_arithmetic(negative_length(length)));
        }
        Ok(rest[..encoding.offset(rest, taken.try_into().unwrap_or(usize::MAX))].to_vec())
    }

    pub(super) fn slice_list(
        &mut self,
        subject: &Subject,
        offset: &[Part],
        length: Option<&[Part]>,
    ) -> Result<Contents> {
        let (array, is_star) = match subject {
            Subject::Array { reference, is_star } => {
                (self.find(reference.scope, &reference.name).unwrap_or_default(), *is_star)
            }
            _ => {
                let arguments = [&self.name].into_iter().chain(self.positional.iter());
                let is_star = matches!(subject, Subject::Arguments { is_star: true });
                (Variable::array(arguments.cloned().collect()), is_star)
            }
        };
        if !array.is_array()
            && let Some(text) = array.get(None)
        {
            return Ok(Contents::one(self.slice_text(text, offset, length)?));
        }
        let mut start = self.evaluate_parts(offset)?;
        if start < 0 {
            start += array.end() + i64::from(array.is_associative());
        }
        if start < 0 || start > array.end() || array.len() == 0 {
            return Ok(Contents::Many { items: Vec::new(), is_star });
        }
        let length = length.map_or(Ok(i64::MAX), |length| self.evaluate_parts(length))?;
        if length < 0 {
            return Err(self.abort_arithmetic(negative_length(length)));
        }
        let length = length.try_into().unwrap_or(usize::MAX);
        let items = match &array.value {
            Value::Indexed(elements) => {
                elements.range(start..).take(length).map(|(_, item)| item.clone()).collect()
            }
            _ => array.values().into_iter().skip(start.max(1) as usize - 1).take(length).collect(),
        };
        Ok(Contents::Many { items, is_star })
    }

    fn replace(&self, text: &[u8], pattern: &Pattern, anchor: Anchor, with: &Buffer) -> Bytes {
        let mut result = Bytes::with_capacity(text.len());
        let mut copied = 0;
        let mut next: Option<Range<usize>> = match anchor {
            Anchor::Start => pattern.ends(text, 0).last().map(|end| 0..*end),
            Anchor::End => pattern.suffix(text, true).map(|start| start..text.len()),
            Anchor::First | Anchor::All => pattern.find(text, 0),
        };
        while let Some(found) = next.take() {
            result.extend(&text[copied..found.start]);
            self.push_replacement(&mut result, with, &text[found.clone()]);
            copied = found.end;
            let skipped =
                if found.is_empty() { self.encoding().offset(&text[copied..], 1) } else { 0 };
            if anchor == Anchor::All && copied + skipped < text.len() {
                next = pattern.find(text, copied + skipped);
            }
        }
        result.extend(&text[copied..]);
        result
    }

    /// An `&` that is not quoted stands for the match.
    fn push_replacement(&self, result: &mut Bytes, replacement: &Buffer, matched: &[u8]) {
        for (origin, text) in replacement.spans() {
            if origin == Origin::Quoted || !self.is(Flag::PatsubReplacement) {
                result.extend(text);
                continue;
            }
            let mut bytes = text.iter().peekable();
            while let Some(byte) = bytes.next() {
                match byte {
                    b'&' => result.extend(matched),
                    b'\\' => {
                        result.push(*bytes.next_if(|b| matches!(b, b'&' | b'\\')).unwrap_or(byte))
                    }
                    _ => result.push(*byte),
                }
            }
        }
    }

    fn change_case(&self, text: &[u8], case: Case, is_all: bool, only: Option<&Pattern>) -> Bytes {
        let encoding = self.encoding();
        let (head, tail) =
            text.split_at(if is_all { text.len() } else { encoding.offset(text, 1) });
        let Some(pattern) = only else { return join!(encoding.change_case(head, case), tail) };
        let changed = encoding.characters(head).flat_map(|character| {
            if pattern.matches(character) {
                encoding.change_case(character, case)
            } else {
                character.to_vec()
            }
        });
        changed.chain(tail.iter().copied()).collect()
    }

    /// `${name@letter}`
    fn transform(&mut self, letter: u8, subject: &Subject, contents: Contents) -> Result<Contents> {
        let named = match subject {
            Subject::Scalar(reference) | Subject::Array { reference, .. } => {
                self.find(reference.scope, &reference.name).map(|found| (&reference.name, found))
            }
            _ => None,
        };
        Ok(match (letter, named, contents) {
            (b'U', _, contents) => contents.map(|t| self.change_case(t, Case::Upper, true, None)),
            (b'u', _, contents) => contents.map(|t| self.change_case(t, Case::Upper, false, None)),
            (b'L', _, contents) => contents.map(|t| self.change_case(t, Case::Lower, true, None)),
            (b'E', _, contents) => contents.map(escape::ansi_c),
            (b'P', _, contents) => {
                let mut failure = None;
                let expanded = contents.map(|text| {
                    self.expand_prompt(text)
                        .map_err(|unwind| failure = Some(unwind))
                        .unwrap_or_default()
                });
                return failure.map_or(Ok(expanded), Err);
            }
            (b'a', Some((_, variable)), Contents::Unset) => Contents::one(variable.letters()),
            (b'a', Some((_, variable)), Contents::Many { items, .. }) if items.is_empty() => {
                Contents::one(variable.letters())
            }
            (b'a', named, contents) => {
                let letters = named.map(|(_, variable)| variable.letters()).unwrap_or_default();
                contents.map(|_| letters.clone())
            }
            (b'A', Some((name, variable)), contents) => assignment(name, &variable, contents),
            (b'A', None, Contents::Many { items, is_star }) if !items.is_empty() => {
                let quoted = items.iter().map(|item| quote::always(item));
                let words = [b"set".to_vec(), b"--".to_vec()].into_iter().chain(quoted);
                Contents::Many { items: words.map(Text::new).collect(), is_star }
            }
            (b'A', None, _) => Contents::Unset,
            (b'K' | b'k', Some((_, array)), Contents::Many { items, is_star })
                if array.is_array() =>
            {
                let pairs = array.keys().into_iter().zip(items);
                if letter == b'k' {
                    return Ok(Contents::Many {
                        items: pairs.flat_map(<[Text; 2]>::from).collect(),
                        is_star,
                    });
                }
                let pairs =
                    pairs.map(|(key, value)| join!(quote::key(&key), " ", quote::double(&value)));
                let end = if array.is_associative() && array.len() > 0 { " " } else { "" };
                Contents::one(join!(bstr::join(" ", pairs), end))
            }
            (.., contents) => contents.map(quote::always),
        })
    }
}

fn negative_length(length: i64) -> Unwind {
    error!("{length}: substring expression < 0")
}

fn remove<'a>(text: &'a [u8], pattern: &Pattern, is_suffix: bool, is_longest: bool) -> &'a [u8] {
    if is_suffix {
        return &text[..pattern.suffix(text, is_longest).unwrap_or(text.len())];
    }
    let ends = pattern.ends(text, 0);
    &text[*if is_longest { ends.last() } else { ends.first() }.unwrap_or(&0)..]
}

/// `${name@A}`
fn assignment(name: &str, variable: &Variable, contents: Contents) -> Contents {
    let letters = variable.letters();
    let assignment = match contents {
        Contents::Many { is_star, .. } if variable.is_array() => {
            let words =
                [join!("declare"), join!("-", letters), variable.assignment(name, quote::always)];
            return Contents::Many { items: words.map(Text::new).into(), is_star };
        }
        Contents::One(text) => join!(name, "=", quote::always(&text)),
        Contents::Many { .. } => variable.assignment(name, quote::always),
        Contents::Unset if letters.is_empty() => return Contents::Unset,
        Contents::Unset => name.into(),
    };
    Contents::one(if letters.is_empty() {
        assignment
    } else {
        join!("declare -", letters, " ", assignment)
    })
}
