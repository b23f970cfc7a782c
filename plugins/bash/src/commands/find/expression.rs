//! What `find` is asked, parsed.

use std::{cmp::Ordering, iter::Peekable, slice};

use bashkit::{FileType, time::SystemTime};
use globset::GlobMatcher;
use regex::{Regex, RegexBuilder};

use crate::commands::{chmod, io::wildcard};

pub(super) enum Expression {
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    Name(GlobMatcher),
    Path(GlobMatcher),
    Regex(Regex),
    Type(Vec<FileType>),
    Empty,
    /// In units of so many bytes, rounded up.
    Size(Ordering, u64, u64),
    /// In units of so many seconds, rounded down.
    Age(Ordering, u64, u64),
    NewerThanFile(String),
    NewerThan(SystemTime),
    /// `-`, `/` or `=`, and the bits.
    Mode(char, u32),
    Prune,
    Quit,
    Delete,
    Print(String),
    Exec(Vec<String>),
    /// The number of its batch.
    ExecMany(usize),
}

#[derive(Default)]
pub(super) struct Settings {
    pub(super) min_depth: usize,
    pub(super) max_depth: Option<usize>,
    pub(super) contents_first: bool,
    pub(super) has_action: bool,
    /// The words of each `-exec … +`, before the paths.
    pub(super) batches: Vec<Vec<String>>,
    extended: bool,
}

struct Parser<'a> {
    words: Peekable<slice::Iter<'a, String>>,
    settings: Settings,
}

pub(super) fn parse(words: &[String]) -> Result<(Expression, Settings), String> {
    let mut parser = Parser { words: words.iter().peekable(), settings: Settings::default() };
    let mut expression = parser.any()?;
    if let Some(word) = parser.words.next() {
        return Err(format!("unexpected `{word}'"));
    }
    if !parser.settings.has_action {
        expression = Expression::All(vec![expression, Expression::Print("%p\n".into())]);
    }
    Ok((expression, parser.settings))
}

impl Parser<'_> {
    fn takes(&mut self, words: &[&str]) -> bool {
        self.words.next_if(|word| words.contains(&word.as_str())).is_some()
    }

    fn any(&mut self) -> Result<Expression, String> {
        let mut branches = vec![self.all()?];
        while self.takes(&["-o", "-or"]) {
            branches.push(self.all()?);
        }
        Ok(Expression::Any(branches))
    }

    fn all(&mut self) -> Result<Expression, String> {
        let mut terms = Vec::new();
        while let Some(word) =
            self.words.next_if(|word| !matches!(word.as_str(), "-o" | "-or" | ")"))
        {
            if word != "-a" && word != "-and" {
                terms.push(self.term(word)?);
            }
        }
        Ok(Expression::All(terms))
    }

    fn term(&mut self, word: &str) -> Result<Expression, String> {
        use Expression::*;
        let always = All(Vec::new());
        self.settings.has_action |=
            matches!(word, "-print" | "-print0" | "-printf" | "-delete" | "-exec");
        self.settings.contents_first |= matches!(word, "-depth" | "-delete");
        Ok(match word {
            "(" => Some(self.any()?).filter(|_| self.takes(&[")"])).ok_or("a `(' has no `)'")?,
            "-true" | "-depth" | "-xdev" | "-mount" | "-readable" => always,
            "-false" => Any(Vec::new()),
            "-empty" => Empty,
            "-executable" => Mode('/', 0o100),
            "-writable" => Mode('/', 0o200),
            "-prune" => Prune,
            "-quit" => Quit,
            "-delete" => Delete,
            "-print" => Print("%p\n".into()),
            "-print0" => Print("%p\0".into()),
            "-exec" => self.exec()?,
            _ if !word.starts_with(['-', '!']) => {
                return Err(format!(
                    "paths must precede the expression: `{word}'; put patterns in quotes"
                ));
            }
            _ => {
                let value = self.words.next().map(String::as_str);
                self.with_value(
                    word,
                    value.ok_or_else(|| {
                        format!("`{word}' lacks its argument, or is not supported in this sandbox")
                    })?,
                )?
            }
        })
    }

    fn with_value(&mut self, word: &str, value: &str) -> Result<Expression, String> {
        use Expression::*;
        let (invalid, ignore_case) =
            (|| format!("invalid argument `{value}' to `{word}'"), word.starts_with("-i"));
        let compared = |number: &str| {
            let order = if number.starts_with('+') {
                Ordering::Greater
            } else if number.starts_with('-') {
                Ordering::Less
            } else {
                Ordering::Equal
            };
            number
                .trim_start_matches(['+', '-'])
                .parse()
                .map(|number| (order, number))
                .map_err(|_| invalid())
        };
        Ok(match word {
            "!" | "-not" => Not(self.term(value)?.into()),
            "-name" | "-iname" => Name(wildcard(value, ignore_case)?),
            "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                Path(wildcard(value, ignore_case)?)
            }
            "-regex" | "-iregex" => {
                let pattern = if self.settings.extended { value.into() } else { from_emacs(value) };
                Regex(
                    RegexBuilder::new(&format!("^(?s:{pattern})$"))
                        .case_insensitive(ignore_case)
                        .build()
                        .map_err(|error| error.to_string())?,
                )
            }
            "-type" => {
                let kinds = [
                    ("f", FileType::File),
                    ("d", FileType::Directory),
                    ("l", FileType::Symlink),
                    ("p", FileType::Fifo),
                ];
                let kind = |letter| {
                    kinds.iter().find(|(known, _)| *known == letter).map(|(_, kind)| *kind)
                };
                Type(value.split(',').map(kind).collect::<Option<_>>().ok_or_else(invalid)?)
            }
            "-size" => {
                let units = [('c', 1), ('k', 1 << 10), ('M', 1 << 20), ('G', 1 << 30), ('b', 512)];
                let (number, unit) = units
                    .iter()
                    .find_map(|(letter, unit)| Some((value.strip_suffix(*letter)?, *unit)))
                    .unwrap_or((value, 512));
                compared(number).map(|(order, number)| Size(order, number, unit))?
            }
            "-mtime" | "-ctime" => compared(value).map(|(order, days)| Age(order, days, 86_400))?,
            "-mmin" | "-cmin" => compared(value).map(|(order, minutes)| Age(order, minutes, 60))?,
            "-newer" => NewerThanFile(value.into()),
            "-newermt" => {
                let full = format!(
                    "{value}{}",
                    " 00:00:00".get(value.len().saturating_sub(10)..).unwrap_or_default()
                );
                let time = chrono::NaiveDateTime::parse_from_str(&full.replace('T', " "), "%F %T")
                    .map_err(|_| "-newermt takes YYYY-MM-DD [HH:MM[:SS]] in this sandbox")?;
                NewerThan(
                    bashkit::time::UNIX_EPOCH
                        + std::time::Duration::from_secs(time.and_utc().timestamp().max(0) as u64),
                )
            }
            "-perm" => {
                let (how, mode) = value
                    .strip_prefix(['-', '/'])
                    .map_or(('=', value), |mode| (char::from(value.as_bytes()[0]), mode));
                Mode(how, chmod::change(mode, 0, false).ok_or_else(invalid)?)
            }
            "-printf" => Print(value.into()),
            _ => {
                match word {
                    "-mindepth" => {
                        self.settings.min_depth = value.parse().map_err(|_| invalid())?
                    }
                    "-maxdepth" => {
                        self.settings.max_depth = Some(value.parse().map_err(|_| invalid())?)
                    }
                    "-regextype" if ["posix-extended", "posix-egrep", "egrep"].contains(&value) => {
                        self.settings.extended = true
                    }
                    _ => return Err(format!("`{word} {value}' is not supported in this sandbox")),
                }
                All(Vec::new())
            }
        })
    }

    fn exec(&mut self) -> Result<Expression, String> {
        let mut words = Vec::new();
        loop {
            match self
                .words
                .next()
                .ok_or("missing argument to `-exec'; end it with \\; or {} +")?
                .as_str()
            {
                ";" if !words.is_empty() => return Ok(Expression::Exec(words)),
                "+" if words.len() > 1 && words.pop_if(|last| last == "{}").is_some() => {
                    self.settings.batches.push(words);
                    return Ok(Expression::ExecMany(self.settings.batches.len() - 1));
                }
                word => words.push(word.into()),
            }
        }
    }
}

/// In Emacs, groups and alternatives are written with a backslash, and braces are plain.
fn from_emacs(pattern: &str) -> String {
    let (mut characters, mut extended) = (pattern.chars().peekable(), String::new());
    while let Some(character) = characters.next() {
        match (character, characters.next_if(|_| character == '\\')) {
            (_, Some(special @ ('(' | ')' | '|'))) => extended.push(special),
            (_, Some(escaped)) | (escaped @ ('(' | ')' | '|' | '{' | '}'), None) => {
                extended.extend(['\\', escaped])
            }
            (plain, None) => extended.push(plain),
        }
    }
    extended
}
