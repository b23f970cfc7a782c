//! Regular expressions, in the syntax of Oniguruma as far as `fancy-regex` has it.

use std::{cell::RefCell, collections::BTreeMap, fmt::Display, rc::Rc};

use fancy_regex::{Captures, Regex, RegexBuilder};

use super::{Builtin, function};
use crate::value::{Error, Result, Value};

/// How many patterns stay compiled.
const CACHE_SIZE: usize = 64;

thread_local! {
    static CACHE: RefCell<BTreeMap<[Value; 2], Rc<Regex>>> = const { RefCell::new(BTreeMap::new()) };
}

pub(super) fn all() -> Vec<Builtin> {
    vec![
        function!("test", |input, pattern, flags| {
            let text = string(&input)?;
            compile(pattern, flags)?.is_match(text).map(Value::from).map_err(failure)
        }),
        function!("_search", |input, pattern, flags| search(string(&input)?, pattern, flags)),
    ]
}

fn string(value: &Value) -> Result<&str> {
    value.as_str().ok_or_else(|| value.error("cannot be matched, as it is not a string"))
}

fn failure(error: impl Display) -> Error {
    Error::str(format_args!("Regex failure: {error}"))
}

fn compile(pattern: Value, flags: Value) -> Result<Rc<Regex>> {
    let key = [pattern, flags];
    CACHE.with_borrow_mut(|cache| {
        if let Some(regex) = cache.get(&key) {
            return Ok(regex.clone());
        }
        if cache.len() == CACHE_SIZE {
            cache.clear();
        }
        let regex = Rc::new(build(&key)?);
        cache.insert(key, regex.clone());
        Ok(regex)
    })
}

fn build([pattern, flags]: &[Value; 2]) -> Result<Regex> {
    let mut builder = RegexBuilder::new(&translate(string(pattern)?));
    let flags = if let Value::Null = flags { "" } else { string(flags)? };
    for flag in flags.chars() {
        match flag {
            'i' => builder.case_insensitive(true),
            'x' => builder.verbose_mode(true),
            'm' | 'p' => builder.dot_matches_new_line(true),
            // `s` is the default, and the others are for `search`.
            's' | 'g' | 'n' => continue,
            _ => return Err(Error::str(format_args!("{flags} is not a valid modifier string"))),
        };
    }
    builder.build().map_err(failure)
}

/// In Oniguruma, `$` also matches before a line break that ends the text, and brackets don't nest.
fn translate(pattern: &str) -> String {
    let is_multiline = pattern.contains("(?m");
    let mut translated = String::new();
    let mut is_in_brackets = false;
    let mut rest = pattern;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\\' => rest.ceil_char_boundary(2),
            '[' if is_in_brackets && rest.starts_with("[:") => {
                rest.find(":]").map_or(1, |end| end + 2)
            }
            '[' if !is_in_brackets => {
                ["[]", "[^]"].into_iter().find(|it| rest.starts_with(it)).map_or(1, str::len)
            }
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        translated.push_str(match token {
            "$" if !is_in_brackets && !is_multiline => r"(?=\n?\z)",
            "[" if is_in_brackets => r"\[",
            _ => token,
        });
        is_in_brackets = first == '[' || (is_in_brackets && first != ']');
    }
    translated
}

/// Returns the `matches` as `match` yields them, and the `gaps` before, between and after them.
fn search(text: &str, pattern: Value, flags: Value) -> Result {
    let has_flag = |flag| flags.as_str().is_some_and(|flags| flags.contains(flag));
    let regex = compile(pattern, flags.clone())?;
    let mut matches = Vec::new();
    let mut gaps = Vec::new();
    let mut position = Position::default();
    let mut gap_start = 0;
    let mut start = 0;
    while start <= text.len()
        && let Some(captures) = regex.captures_from_pos(text, start).map_err(failure)?
        && let Some(found) = captures.get(0)
    {
        start = found.end();
        if found.range().is_empty() {
            start += text[start..].chars().next().map_or(1, char::len_utf8);
            if has_flag('n') {
                continue;
            }
        }
        gaps.push(text[gap_start..found.start()].into());
        gap_start = found.end();
        matches.push(describe(text, &regex, &captures, &mut position));
        if !has_flag('g') {
            break;
        }
    }
    gaps.push(text[gap_start..].into());
    Ok(Value::object([("matches", Value::from_iter(matches)), ("gaps", Value::from_iter(gaps))]))
}

fn describe(text: &str, regex: &Regex, captures: &Captures<str>, position: &mut Position) -> Value {
    let mut fields = |number: usize| match captures.get(number) {
        Some(group) => [
            ("offset", position.move_to(text, group.start()).into()),
            ("length", group.as_str().chars().count().into()),
            ("string", group.as_str().into()),
        ],
        None => [("offset", (-1.0).into()), ("string", Value::Null), ("length", 0.0.into())],
    };
    let whole = fields(0);
    let groups = regex.capture_names().enumerate().skip(1).map(|(number, name)| {
        let name = ("name", name.map(Value::from).unwrap_or_default());
        Value::object(fields(number).into_iter().chain([name]))
    });
    Value::object(whole.into_iter().chain([("captures", groups.collect())]))
}

/// A place in a text. Offsets are counted from the last one, so that many matches take linear time.
#[derive(Default)]
struct Position {
    bytes: usize,
    characters: usize,
}

impl Position {
    /// Returns the offset in characters.
    fn move_to(&mut self, text: &str, bytes: usize) -> usize {
        if bytes < self.bytes {
            self.characters -= text[bytes..self.bytes].chars().count();
        } else {
            self.characters += text[self.bytes..bytes].chars().count();
        }
        self.bytes = bytes;
        self.characters
    }
}
