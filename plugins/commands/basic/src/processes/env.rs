//! `env` and `printenv`.

use std::{
    ffi::{OsStr, OsString},
    io::Write,
    path::PathBuf,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result, Stdout,
    arguments::{invalid, rest, text},
    fail,
    report::{Context, print},
};
use toolcell_os::{self as os, Command};

use super::child;

const HELP: &str = "\
Usage: env [OPTION]... [-] [NAME=VALUE]... [COMMAND [ARGUMENT]...]

Runs COMMAND in a changed environment, or prints the environment.

  -i, -, --ignore-environment  start with an empty environment
  -u, --unset NAME             remove a variable
  -C, --chdir DIR              run COMMAND in DIR
  -S, --split-string WORDS     split WORDS into arguments, for #! lines; quotes work, \\ and $ don't
  -0, --null                   end each line with NUL";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut environment = os::environment();
    let mut directory: Option<PathBuf> = None;
    let mut terminator = b'\n';
    let mut words = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('i') | Long("ignore-environment") => environment.clear(),
            Short('u') | Long("unset") => {
                let unset = parser.value()?;
                if unset.is_empty() || unset.as_encoded_bytes().contains(&b'=') {
                    return Err(invalid("name of a variable", unset));
                }
                environment.retain(|(name, _)| *name != unset);
            }
            Short('C') | Long("chdir") => directory = Some(parser.value()?.into()),
            Short('S') | Long("split-string") => {
                let split = split_string(&text(&mut parser)?)?;
                parser = Parser::from_args(split.into_iter().chain(parser.raw_args()?));
            }
            Short('0') | Long("null") => terminator = 0,
            Long("help") => return print(HELP),
            Value(word) if word == "-" => environment.clear(),
            Value(word) => words = rest(word, &mut parser)?,
            other => return Err(other.unexpected().into()),
        }
    }

    let assignments: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
    let words = words.split_off(assignments.len());
    for (name, value) in assignments {
        match environment.iter_mut().find(|(other, _)| *other == name) {
            Some(variable) => variable.1 = value,
            None => environment.push((name, value)),
        }
    }

    if words.is_empty() {
        if directory.is_some() {
            fail!("must specify command with --chdir (-C)");
        }
        return print_all(&environment, terminator);
    }
    if terminator == 0 {
        fail!("cannot specify --null (-0) with command");
    }
    if let Some(directory) = directory {
        std::env::set_current_dir(&directory).cannot("change directory to", &directory)?;
    }
    child::run(Command { env: environment, ..Command::new(words)? })
}

fn assignment(word: &OsStr) -> Option<(OsString, OsString)> {
    let word = word.as_encoded_bytes();
    let equals = memchr::memchr(b'=', word)?;
    Some((os::os_string(&word[..equals]), os::os_string(&word[equals + 1..])))
}

fn split_string(text: &str) -> Result<Vec<OsString>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut open_quote = None;
    for character in text.chars() {
        match (character, open_quote) {
            ('\\', _) | ('$', None | Some('"')) => fail!("{character} is not supported in -S"),
            ('\'' | '"', None) => {
                open_quote = Some(character);
                word.get_or_insert_default();
            }
            _ if open_quote == Some(character) => open_quote = None,
            ('#', None) if word.is_none() => break,
            (_, None) if character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    if open_quote.is_some() {
        fail!("no terminating quote in -S string");
    }
    Ok(words.into_iter().chain(word).map(OsString::from).collect())
}

fn print_all(environment: &[(OsString, OsString)], terminator: u8) -> Result<u8> {
    for (name, value) in environment {
        let line = [name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), &[terminator]];
        Stdout.write_all(&line.concat())?;
    }
    Ok(0)
}

pub(crate) fn printenv(mut parser: Parser) -> Result<u8> {
    const HELP: &str = "\
Usage: printenv [-0] [NAME]...

Prints the values of variables, or the whole environment. With -0, each line ends with NUL.";

    let mut terminator = b'\n';
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('0') | Long("null") => terminator = 0,
            Long("help") => return print(HELP),
            Value(name) => names = rest(name, &mut parser)?,
            other => return Err(other.unexpected().into()),
        }
    }
    let environment = os::environment();
    if names.is_empty() {
        return print_all(&environment, terminator);
    }
    let mut code = 0;
    for name in names {
        match environment.iter().find(|(other, _)| *other == name) {
            Some((_, value)) => {
                Stdout.write_all(&[value.as_encoded_bytes(), &[terminator]].concat())?
            }
            None => code = 1,
        }
    }
    Ok(code)
}
