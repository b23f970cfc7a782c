//! `dircolors`. It has no database of its own, since a sandbox has no terminal.

use std::{env, ffi::OsStr, io::Read};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Error, Input, Result, fail,
    report::{Context, print},
};
use toolcell_regex::{Regex, Syntax};

const HELP: &str = "\
Usage: dircolors [OPTION]... [FILE]

Prints the commands that set LS_COLORS to the colours that FILE describes.

  -b, --sh, --bourne-shell  for sh
  -c, --csh, --c-shell      for csh";

/// The keys of `LS_COLORS`, and the keywords for each.
const KEYS: &[(&str, &[&str])] = &[
    ("no", &["NORMAL", "NORM"]),
    ("fi", &["FILE"]),
    ("rs", &["RESET"]),
    ("di", &["DIR"]),
    ("ln", &["LINK", "LNK", "SYMLINK"]),
    ("or", &["ORPHAN"]),
    ("mi", &["MISSING"]),
    ("pi", &["FIFO", "PIPE"]),
    ("so", &["SOCK"]),
    ("bd", &["BLK", "BLOCK"]),
    ("cd", &["CHR", "CHAR"]),
    ("do", &["DOOR"]),
    ("ex", &["EXEC"]),
    ("lc", &["LEFT", "LEFTCODE"]),
    ("rc", &["RIGHT", "RIGHTCODE"]),
    ("ec", &["END", "ENDCODE"]),
    ("su", &["SUID", "SETUID"]),
    ("sg", &["SGID", "SETGID"]),
    ("st", &["STICKY"]),
    ("ow", &["OTHER_WRITABLE", "OWR"]),
    ("tw", &["STICKY_OTHER_WRITABLE", "OWT"]),
    ("ca", &["CAPABILITY"]),
    ("mh", &["MULTIHARDLINK"]),
    ("cl", &["CLRTOEOL"]),
];

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut is_for_csh =
        variable("SHELL").map(|shell| matches!(shell.rsplit('/').next(), Some("csh" | "tcsh")));
    let mut name = None;
    while let Some(argument) = parser.next()? {
        match argument {
            Short('b') | Long("sh" | "bourne-shell") => is_for_csh = Some(false),
            Short('c') | Long("csh" | "c-shell") => is_for_csh = Some(true),
            Long("help") => return print(HELP),
            Value(value) if name.is_none() => name = Some(value),
            other => return Err(other.unexpected().into()),
        }
    }
    let Some(is_for_csh) = is_for_csh else {
        fail!("no SHELL environment variable, and no shell type option given")
    };
    let has_terminal =
        variable("TERM").is_some_and(|name| name != "dumb") || variable("COLORTERM").is_some();
    let colors = match name {
        Some(name) => read(&name)?,
        None if has_terminal => fail!("there are no built-in colours here; name a file"),
        None => String::new(),
    };
    if is_for_csh {
        print(format_args!("setenv LS_COLORS '{colors}'"))
    } else {
        print(format_args!("LS_COLORS='{colors}';\nexport LS_COLORS"))
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn read(name: &OsStr) -> Result<String> {
    let mut text = String::new();
    Input::open(name).and_then(|mut input| input.read_to_string(&mut text)).about(name)?;
    let mut colors = String::new();
    // A run of lines that name terminals says for which of them the lines after it are.
    let mut applies = true;
    let mut follows_terminal = false;
    for line in
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (keyword, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let value = value.split('#').next().unwrap_or_default().trim();
        if value.is_empty() {
            fail!("{}: {keyword} has no value", name.display());
        }
        let upper = keyword.to_ascii_uppercase();
        let is_terminal = matches!(upper.as_str(), "TERM" | "COLORTERM");
        if is_terminal {
            let terminal =
                variable(&upper).unwrap_or(if upper == "TERM" { "none" } else { "" }.into());
            let pattern =
                Regex::new(value.as_bytes(), Syntax::wildcard(false)).map_err(Error::new)?;
            applies = follows_terminal && applies || pattern.is_match(terminal.as_bytes());
        } else if applies && !matches!(upper.as_str(), "OPTIONS" | "COLOR" | "EIGHTBIT") {
            let key = match KEYS.iter().find(|(_, keywords)| keywords.contains(&upper.as_str())) {
                Some((key, _)) => (*key).into(),
                None if keyword.starts_with('.') => format!("*{keyword}"),
                None if keyword.starts_with('*') => keyword.into(),
                None => fail!("{}: unrecognized keyword {keyword}", name.display()),
            };
            colors += &format!("{}={}:", escape(&key), escape(value));
        }
        follows_terminal = is_terminal;
    }
    Ok(colors)
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut is_escaped = false;
    for character in text.chars() {
        match character {
            '\'' => escaped += r"'\'",
            ':' | '=' if !is_escaped => escaped.push('\\'),
            _ => {}
        }
        is_escaped = !is_escaped && matches!(character, '\\' | '^');
        escaped.push(character);
    }
    escaped
}
