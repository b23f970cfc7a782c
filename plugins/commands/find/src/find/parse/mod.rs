//! find's command line: the paths, the operators, the options and the actions.

mod conditions;

use std::{collections::HashMap, ffi::OsString, iter::Peekable, path::PathBuf, vec};

use toolcell_command::{Error, Result};
use toolcell_os::{Descriptor, Open};
use toolcell_regex::Dialect;

use super::{
    exec::Exec,
    expression::Expression,
    format::Format,
    test::Test,
    walk::{Follow, Settings},
};
use crate::time;

const DEEPEST_NESTING: usize = 200;

pub(super) enum Request {
    Run { starts: Vec<PathBuf>, settings: Settings, expression: Expression },
    Help,
}

pub(super) fn parse(words: Vec<OsString>) -> Result<Request> {
    let mut parser = Parser {
        words: words.into_iter().peekable(),
        settings: Settings::default(),
        dialect: Dialect::Emacs,
        now: time::now(),
        files: HashMap::new(),
        has_action: false,
        has_delete: false,
        has_prune: false,
    };
    let starts = parser.starts();
    if parser.eat(&["-help", "--help"]) {
        return Ok(Request::Help);
    }
    let mut terms = Vec::new();
    if parser.words.peek().is_some() {
        terms.push(parser.list(0)?);
    }
    if parser.words.peek().is_some() {
        return Err(Error::new("invalid expression; there is a `)' too many"));
    }
    if !parser.has_action {
        terms.push(Expression::Print(Format::path(b'\n'), None));
    }
    let Parser { mut settings, has_delete, has_prune, .. } = parser;
    if has_delete && has_prune && !settings.contents_first {
        return Err(Error::new(
            "-delete turns on -depth, with which -prune does nothing; add -depth to go on anyway",
        ));
    }
    settings.contents_first |= has_delete;
    Ok(Request::Run { starts, settings, expression: Expression::All(terms) })
}

struct Parser {
    words: Peekable<vec::IntoIter<OsString>>,
    settings: Settings,
    /// That of the last `-regextype`.
    dialect: Dialect,
    /// What ages are counted from. `-daystart` moves it to the end of today.
    now: i64,
    /// The files of `-fprint` and the like, so that each is opened once.
    files: HashMap<OsString, Descriptor>,
    has_action: bool,
    has_delete: bool,
    has_prune: bool,
}

impl Parser {
    fn starts(&mut self) -> Vec<PathBuf> {
        let flags = [("-P", Follow::None), ("-H", Follow::Starts), ("-L", Follow::All)];
        while let Some((_, follow)) = flags.iter().find(|(flag, _)| self.eat(&[flag])) {
            self.settings.follow = *follow;
        }
        self.eat(&["--"]);
        let is_path =
            |word: &OsString| !matches!(word.as_encoded_bytes(), [b'-', _, ..] | b"(" | b"!");
        let mut starts = Vec::new();
        while let Some(path) = self.words.next_if(is_path) {
            starts.push(path.into());
        }
        if starts.is_empty() { vec![".".into()] } else { starts }
    }

    fn is_at(&mut self, words: &[&str]) -> bool {
        self.words.peek().is_some_and(|next| words.iter().any(|word| next == word))
    }

    fn eat(&mut self, words: &[&str]) -> bool {
        self.is_at(words) && self.words.next().is_some()
    }

    fn list(&mut self, depth: usize) -> Result<Expression> {
        let mut terms = vec![self.alternatives(depth)?];
        while self.eat(&[","]) {
            terms.push(self.alternatives(depth)?);
        }
        Ok(Expression::Each(terms))
    }

    fn alternatives(&mut self, depth: usize) -> Result<Expression> {
        let mut terms = vec![self.conjunction(depth)?];
        while self.eat(&["-o", "-or"]) {
            terms.push(self.conjunction(depth)?);
        }
        Ok(Expression::Any(terms))
    }

    fn conjunction(&mut self, depth: usize) -> Result<Expression> {
        let mut terms = vec![self.term(depth)?];
        while self.words.peek().is_some() && !self.is_at(&["-o", "-or", ",", ")"]) {
            self.eat(&["-a", "-and"]);
            terms.push(self.term(depth)?);
        }
        Ok(Expression::All(terms))
    }

    fn term(&mut self, depth: usize) -> Result<Expression> {
        if depth > DEEPEST_NESTING {
            return Err(Error::new("the expression is nested too deeply"));
        }
        let word = self.words.next().ok_or_else(|| Error::new("the expression ends too early"))?;
        match &*word.to_string_lossy() {
            "!" | "-not" => Ok(Expression::Not(Box::new(self.term(depth + 1)?))),
            "(" => {
                let inner = self.list(depth + 1)?;
                if self.eat(&[")"]) { Ok(inner) } else { Err(Error::new("a `(' has no `)'")) }
            }
            word @ ("-o" | "-or" | "-a" | "-and" | "," | ")") => {
                Err(Error::new(format_args!("invalid expression; `{word}' has nothing before it")))
            }
            word if word.starts_with('-') => self.option(word),
            word => Err(Error::new(format_args!(
                "paths must precede expression: `{word}'; is a pattern not in quotes?"
            ))),
        }
    }

    /// An option is true for every file. What is no option is passed on to [`Self::action`].
    fn option(&mut self, name: &str) -> Result<Expression> {
        match name {
            "-maxdepth" => self.settings.max_depth = Some(self.parsed(name, depth)?),
            "-mindepth" => self.settings.min_depth = self.parsed(name, depth)?,
            "-depth" | "-d" => self.settings.contents_first = true,
            "-follow" => self.settings.follow = Follow::All,
            "-daystart" => self.now = time::end_of_day(time::now())?,
            "-regextype" => self.dialect = self.parsed(name, dialect)?,
            // A sandbox is one file system.
            "-xdev" | "-mount" => {}
            _ => return self.action(name),
        }
        Ok(Expression::Test(Test::Constant(true)))
    }

    /// What is no action is passed on to [`Self::test`].
    fn action(&mut self, name: &str) -> Result<Expression> {
        let file = match name {
            "-fprint" | "-fprint0" | "-fprintf" => self.output_file(name)?,
            _ => None,
        };
        let action = match name {
            "-print" | "-fprint" => Expression::Print(Format::path(b'\n'), file),
            "-print0" | "-fprint0" => Expression::Print(Format::path(0), file),
            "-printf" | "-fprintf" => {
                Expression::Print(Format::parse(self.value(name)?.as_encoded_bytes())?, file)
            }
            "-ls" => Expression::Print(Format::Long, None),
            "-exec" | "-execdir" => Expression::Exec(Exec::parse(name, &mut self.words)?),
            "-delete" => {
                self.has_delete = true;
                Expression::Delete
            }
            // These two leave the default action in place.
            "-prune" => {
                self.has_prune = true;
                return Ok(Expression::Prune);
            }
            "-quit" => return Ok(Expression::Quit),
            _ => return self.test(name).map(Expression::Test),
        };
        self.has_action = true;
        Ok(action)
    }

    /// None stands for stdout.
    fn output_file(&mut self, name: &str) -> Result<Option<Descriptor>> {
        let path = self.value(name)?;
        if path != "/dev/stdout" && !self.files.contains_key(&path) {
            let file = if path == "/dev/stderr" {
                toolcell_command::inherited(2)
            } else {
                Descriptor::open(&path, Open::write())
            };
            self.files
                .insert(path.clone(), file.map_err(|error| Error::io(path.display(), &error))?);
        }
        Ok(self.files.get(&path).cloned())
    }

    fn value(&mut self, name: &str) -> Result<OsString> {
        self.words.next().ok_or_else(|| Error::new(format_args!("missing argument to `{name}'")))
    }

    fn parsed<T>(&mut self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let value = self.value(name)?;
        value.to_str().and_then(parse).ok_or_else(|| {
            Error::new(format_args!("invalid argument `{}' to `{name}'", value.display()))
        })
    }
}

fn depth(text: &str) -> Option<usize> {
    text.parse().ok()
}

fn dialect(name: &str) -> Option<Dialect> {
    match name {
        "emacs" | "findutils-default" => Some(Dialect::Emacs),
        "ed" | "posix-basic" | "sed" => Some(Dialect::Basic),
        "grep" => Some(Dialect::Grep),
        "posix-extended" => Some(Dialect::Extended),
        "egrep" | "posix-egrep" => Some(Dialect::Egrep),
        "gnu-awk" | "posix-awk" => Some(Dialect::Awk),
        _ => None,
    }
}
