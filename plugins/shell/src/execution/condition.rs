//! The tests that `[[ ]]` and `[ ]` share, and the rest of `[[ ]]`.

use std::rc::Rc;

use toolcell_os::{self as os, FileKind, Metadata};

use crate::{
    expansion::Purpose,
    state::{Descriptors, Flag, GLOBAL, Setting, Shell, Variable, attribute},
    syntax::{Command, Condition, Context, Word, split_reference},
    text::{
        self, Bytes, Encoding, join,
        pattern::{self, Pattern, Settings},
        regex::{self, Regex},
        show,
    },
    unwind::{Result, Unwind, misuse},
};

impl Shell {
    pub(crate) fn file_metadata(&self, path: &[u8]) -> Option<Metadata> {
        match Descriptors::number_of_path(path) {
            Some(number) => self.descriptors.get(number)?.metadata().ok(),
            None => os::metadata(self.absolute(path)).ok(),
        }
    }

    pub(crate) fn test_unary(&mut self, letter: u8, operand: &[u8]) -> Result<bool> {
        Ok(match letter {
            b'n' => !operand.is_empty(),
            b'z' => operand.is_empty(),
            b'o' => Setting::of_set(operand).is_some_and(|setting| self.options.get(setting)),
            b'v' => self.is_set(operand)?,
            b'R' => text::name(operand)
                .and_then(|name| self.variables.get(name))
                .is_some_and(|variable| variable.has(attribute::NAMEREF) && variable.len() > 0),
            b'h' | b'L' => os::symlink_metadata(self.absolute(operand))
                .is_ok_and(|file| file.kind == FileKind::Symlink),
            _ => self.file_metadata(operand).is_some_and(|file| match letter {
                b'a' | b'e' | b'G' | b'O' => true,
                b'c' => file.kind == FileKind::Device,
                b'd' => file.kind == FileKind::Directory,
                b'f' => file.kind == FileKind::File,
                b'p' => file.kind == FileKind::Pipe,
                b's' => file.size > 0 || file.kind == FileKind::Directory,
                b'r' => file.mode & 0o400 != 0,
                b'w' => file.mode & 0o200 != 0,
                b'x' => file.mode & 0o100 != 0,
                // There are no terminals, block devices, sockets, special bits or access times.
                _ => false,
            }),
        })
    }

    /// `number` reads an operand of `-eq` and its like.
    pub(crate) fn test_binary(
        &mut self,
        left: &[u8],
        operator: &[u8],
        right: &[u8],
        number: fn(&mut Self, &[u8]) -> Result<i64>,
    ) -> Result<bool> {
        let modified = |path| self.file_metadata(path).map(|file| file.modified);
        let canonical = |path| os::canonicalize(self.absolute(path)).ok();
        Ok(match operator {
            b"=" | b"==" => left == right,
            b"!=" => left != right,
            b"<" => left < right,
            b">" => left > right,
            b"-nt" => modified(left) > modified(right),
            b"-ot" => modified(left) < modified(right),
            b"-ef" => canonical(left).is_some_and(|path| Some(path) == canonical(right)),
            _ => {
                let order = number(self, left)?.cmp(&number(self, right)?);
                match operator {
                    b"-eq" => order.is_eq(),
                    b"-ne" => order.is_ne(),
                    b"-lt" => order.is_lt(),
                    b"-le" => order.is_le(),
                    b"-gt" => order.is_gt(),
                    _ => order.is_ge(),
                }
            }
        })
    }

    #[inline(never)]
    pub(super) fn run_conditional(
        &mut self,
        command: &Rc<Command>,
        condition: &Condition,
    ) -> Result<u8> {
        self.announce(command)?;
        let result = self.condition_status(condition, false);
        self.recover("[[", result)
    }

    /// The status is 2 for a regular expression that is not valid.
    fn condition_status(&mut self, condition: &Condition, is_negated: bool) -> Result<u8> {
        let bang = if is_negated { "! " } else { "" };
        let status = match condition {
            Condition::Not(inner) => return self.condition_status(inner, !is_negated),
            Condition::Parenthesized(inner) => self.condition_status(inner, false)?,
            Condition::All(terms) | Condition::Any(terms) => {
                let mut status = 0;
                for term in terms {
                    status = self.condition_status(term, false)?;
                    if (status == 0) == matches!(condition, Condition::Any(_)) {
                        break;
                    }
                }
                status
            }
            Condition::Unary(letter, word) => {
                // The test expands a subscript itself, and it must be expanded only once.
                let operand = if *letter == b'v' && split_reference(&word.text).is_some() {
                    word.text.clone()
                } else {
                    self.expand_for(word.parts(Context::Word), Purpose::Comparison)?
                };
                self.trace(|| join!("[[ ", bang, "-", [*letter], " ", traced(&operand), " ]]"));
                (!self.test_unary(*letter, &operand)?).into()
            }
            Condition::Binary(test) => self.comparison_status(&test.0, &test.1, &test.2, bang)?,
        };
        Ok(if is_negated { (status == 0).into() } else { status })
    }

    fn comparison_status(
        &mut self,
        left: &Word,
        operator: &[u8],
        right: &Word,
        bang: &str,
    ) -> Result<u8> {
        let left = self.expand_for(left.parts(Context::Word), Purpose::Comparison)?;
        let is_pattern = matches!(operator, b"=" | b"==" | b"!=");
        let expanded = self.expand(right.parts(Context::Word), Purpose::Comparison)?;
        let right = expanded.escaped(match operator {
            _ if is_pattern => pattern::push_escaped,
            b"=~" => regex::push_escaped,
            _ => Bytes::extend_from_slice,
        });
        self.trace(|| {
            let right = if is_pattern { &expanded.escaped(push_all_escaped) } else { &right };
            join!("[[ ", bang, traced(&left), " ", operator, " ", traced(right), " ]]")
        });
        if operator == b"=~" {
            return self.match_regex(&left, &right);
        }
        if is_pattern {
            let settings =
                Settings { extglob: true, ..self.pattern_settings(Some(Flag::Nocasematch)) };
            return Ok(
                (Pattern::new(&right, settings).matches(&left) == (operator == b"!=")).into()
            );
        }
        match self.test_binary(&left, operator, &right, Self::evaluate) {
            Err(error @ Unwind::Error(..)) => self.recover("[[", Err(error)),
            other => other.map(|holds| (!holds).into()),
        }
    }

    fn match_regex(&mut self, text: &[u8], regex: &[u8]) -> Result<u8> {
        let groups = match Regex::new(regex, self.encoding(), self.is(Flag::Nocasematch)) {
            Ok(regex) => regex.captures(text),
            Err(regex::Error::Invalid) => return Ok(2),
            Err(regex::Error::Unsupported(why)) => {
                return Err(misuse!("{}: regular expression not supported: {why}", show(regex)));
            }
        };
        let status = groups.is_none().into();
        let groups = groups.into_iter().flatten().map(|range| text[range].to_vec().into());
        self.variables.insert(GLOBAL, "BASH_REMATCH", Variable::array(groups.collect()));
        Ok(status)
    }
}

/// A trace shows a backslash before each quoted character of a pattern.
fn push_all_escaped(escaped: &mut Bytes, text: &[u8]) {
    for character in Encoding::Utf8.characters(text) {
        escaped.push(b'\\');
        escaped.extend(character);
    }
}

fn traced(operand: &[u8]) -> Bytes {
    if operand.is_empty() { join!("''") } else { operand.to_vec() }
}
