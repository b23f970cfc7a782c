//! The parts of a script that have delimited patterns: addresses, `s` and `y`.

use toolcell_regex::{Regex, Syntax, characters};

use super::Parser;
use crate::sed::{
    escapes::{self, Context},
    scanner::Result,
    script::{Action, Address, RangeEnd, Selector},
    substitute::{Replacement, Substitution},
};

impl Parser<'_> {
    pub(super) fn selector(&mut self) -> Result<Selector> {
        if self.scanner.eat(b'+') || self.scanner.eat(b'~') {
            return match self.scanner.number() {
                None | Some(0) => Ok(Selector::One(Address::Every { first: 0, step: 1 })),
                Some(_) => Err("invalid usage of +N or ~N as first address".into()),
            };
        }
        let Some(start) = self.address()? else { return Ok(Selector::All) };
        if !self.scanner.eat_after_blanks(b',') {
            return Ok(Selector::One(start));
        }
        let end = if self.scanner.eat_after_blanks(b'+') {
            RangeEnd::After(self.scanner.number().unwrap_or(0))
        } else if self.scanner.eat(b'~') {
            RangeEnd::MultipleOf(self.scanner.number().unwrap_or(0))
        } else {
            RangeEnd::At(self.address()?.ok_or("unexpected `,'")?)
        };
        Ok(Selector::Range(start, end))
    }

    fn address(&mut self) -> Result<Option<Address>> {
        const UNTERMINATED: &str = "unterminated address regex";
        if let Some(first) = self.scanner.number() {
            let step =
                if self.scanner.eat_after_blanks(b'~') { self.scanner.number() } else { None };
            return Ok(Some(match step {
                None | Some(0) => Address::Line(first),
                Some(step) => Address::Every { first, step },
            }));
        }
        let delimiter = if self.scanner.eat(b'$') {
            return Ok(Some(Address::Last));
        } else if self.scanner.eat(b'/') {
            b'/'
        } else if self.scanner.eat(b'\\') {
            self.scanner.delimiter(self.options.utf8)?.ok_or(UNTERMINATED)?
        } else {
            return Ok(None);
        };
        let pattern = self.scanner.delimited(delimiter, true).ok_or(UNTERMINATED)?;
        let mut syntax = self.options.syntax();
        loop {
            if self.scanner.eat_after_blanks(b'I') {
                syntax.ignore_case = true;
            } else if self.scanner.eat(b'M') {
                syntax.multiline = Some(self.options.line_end);
            } else {
                return Ok(Some(Address::Matching(regex(&pattern, syntax)?)));
            }
        }
    }

    /// The two delimited parts of `s` or `y`.
    fn two_parts(&mut self, letter: char) -> Result<(Vec<u8>, Vec<u8>)> {
        let unterminated = || format!("unterminated `{letter}' command");
        let delimiter = self.scanner.delimiter(self.options.utf8)?.ok_or_else(unterminated)?;
        let first = self.scanner.delimited(delimiter, letter == 's').ok_or_else(unterminated)?;
        let second = self.scanner.delimited(delimiter, false).ok_or_else(unterminated)?;
        Ok((first, second))
    }

    pub(super) fn substitution(&mut self) -> Result<Substitution> {
        let (pattern, replacement) = self.two_parts('s')?;
        let replacement = Replacement::parse(&escapes::expand(&replacement, Context::Replacement)?);
        let mut syntax = self.options.syntax();
        let mut substitution = Substitution { replacement, ..Substitution::default() };
        loop {
            if let Some(number) = self.scanner.number() {
                if number == 0 {
                    return Err("number option to `s' command may not be zero".into());
                }
                if substitution.occurrence.replace(number).is_some() {
                    return Err("multiple number options to `s' command".into());
                }
                continue;
            }
            if matches!(self.scanner.peek(), Some(b'}' | b'#')) {
                break;
            }
            match self.scanner.next() {
                None | Some(b'\n' | b';') => break,
                Some(b'\r') if self.scanner.eat(b'\n') => break,
                Some(b'i' | b'I') => syntax.ignore_case = true,
                Some(b'm' | b'M') => syntax.multiline = Some(self.options.line_end),
                Some(b'g') if !substitution.global => substitution.global = true,
                Some(b'p') if !substitution.print => substitution.print = true,
                Some(flag @ (b'g' | b'p')) => {
                    return Err(format!("multiple `{}' options to `s' command", char::from(flag)));
                }
                Some(b'e') => {
                    self.check_sandbox()?;
                    substitution.execute = true;
                    substitution.print_command = std::mem::take(&mut substitution.print);
                }
                Some(b'w') => {
                    substitution.file = Some(self.written_file()?);
                    break;
                }
                Some(_) => return Err("unknown option to `s'".into()),
            }
        }
        substitution.regex = regex(&pattern, syntax)?;
        if let Some(regex) = &substitution.regex {
            substitution.replacement.check_groups(regex)?;
        }
        Ok(substitution)
    }

    pub(super) fn translation(&mut self) -> Result<Action> {
        let (from, to) = self.two_parts('y')?;
        let list = |text: &[u8]| -> Result<Vec<Vec<u8>>> {
            let text = escapes::expand(text, Context::Text)?;
            Ok(characters(&text, self.options.utf8).map(Vec::from).collect())
        };
        let from = list(&from)?;
        let to = list(&to)?;
        if from.len() != to.len() {
            return Err("strings for `y' command are different lengths".into());
        }
        // Reversed, so that the first mention of a character counts.
        Ok(Action::Translate(from.into_iter().zip(to).rev().collect()))
    }
}

fn regex(pattern: &[u8], syntax: Syntax) -> Result<Option<Regex>> {
    if !pattern.is_empty() {
        let pattern = escapes::expand(pattern, Context::Pattern)?;
        return Regex::new(&pattern, syntax).map(Some).map_err(|error| error.to_string());
    }
    if syntax.ignore_case || syntax.multiline.is_some() {
        return Err("cannot specify modifiers on empty regexp".into());
    }
    Ok(None)
}
