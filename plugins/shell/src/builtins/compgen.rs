//! `compgen`, with which scripts list variables, functions, commands and files.

use bstr::ByteSlice;

use super::{
    arguments::{Given, sorted},
    table::BUILTINS,
};
use crate::{
    state::{SET_OPTIONS, SHOPT_OPTIONS, Shell, Variable, attribute},
    syntax::{Context, RESERVED_WORDS, construct_end, parse_parts},
    text::{Bytes, join, pattern::Pattern, show},
    unwind::{Result, misuse},
};

/// Each action with the letter of its option, or else 0, in the order in which their results are listed.
const ACTIONS: [(&str, u8); 12] = [
    ("alias", b'a'),
    ("arrayvar", 0),
    ("builtin", b'b'),
    ("export", b'e'),
    ("function", 0),
    ("keyword", b'k'),
    ("setopt", 0),
    ("shopt", 0),
    ("variable", b'v'),
    ("command", b'c'),
    ("file", b'f'),
    ("directory", b'd'),
];

pub(crate) fn compgen(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "abcdefkvA:G:P:S:W:X:")?;
    let prefix = operands.first().map_or(&[][..], Vec::as_slice);
    let named: Vec<_> =
        given.all().filter(|option| option.0 == b'A').map(|option| option.1).collect();
    if let Some(unknown) =
        named.iter().find(|name| !ACTIONS.iter().any(|own| own.0.as_bytes() == **name))
    {
        return Err(misuse!("{}: invalid action name", show(unknown)));
    }
    let mut found = Vec::new();
    for (action, letter) in ACTIONS {
        if given.has(letter) || named.contains(&action.as_bytes()) {
            found.extend(list(shell, action, prefix));
        }
    }
    if let Some(words) = given.value(b'W') {
        expand_words(shell, words, &mut found)?;
    }
    found.retain(|word| word.starts_with(prefix));
    if let Some(pattern) = given.value(b'G') {
        let literal =
            || shell.file_metadata(pattern).map(|_| pattern.to_vec()).into_iter().collect();
        found.extend(shell.glob(pattern).unwrap_or_else(literal));
    }
    if let Some(filter) = given.value(b'X') {
        let settings = shell.pattern_settings(None);
        let keeps = filter.starts_with(b"!") && !(settings.extglob && filter.starts_with(b"!("));
        let pattern = Pattern::new(&filter[usize::from(keeps)..].replace("&", prefix), settings);
        found.retain(|word| pattern.matches(word) == keeps);
    }
    let [before, after] = [b'P', b'S'].map(|letter| given.value(letter).unwrap_or_default());
    for word in &found {
        shell.print_line(&join!(before, word, after))?;
    }
    Ok((found.is_empty() && !given.is_empty()).into())
}

/// Splits `text` at the separators that are not quoted, and expands each word.
fn expand_words(shell: &mut Shell, text: &[u8], found: &mut Vec<Bytes>) -> Result<()> {
    let separators = shell.separators();
    let mut start = 0;
    let mut at = 0;
    while at <= text.len() {
        if text.get(at).is_none_or(|byte| separators.contains(byte)) {
            shell.expand_fields(&parse_parts(&text[start..at], Context::Word), found)?;
            start = at + 1;
        }
        at = construct_end(text, at).unwrap_or(at + 1);
    }
    Ok(())
}

fn list(shell: &Shell, action: &str, prefix: &[u8]) -> Vec<Bytes> {
    let variables = |wanted: fn(&Variable) -> bool| {
        let is_listed = |variable: &Variable| !variable.has(attribute::UNSET) && wanted(variable);
        let names = shell.variables.names(None).into_iter();
        names
            .filter(|name| shell.variables.get(name).is_some_and(is_listed))
            .map(|name| join!(*name))
            .collect()
    };
    let files = |directory: &[u8]| {
        let mut paths: Vec<_> =
            shell.entries(directory, true).into_iter().map(|entry| entry.0).collect();
        paths.sort_unstable();
        paths.into_iter()
    };
    match action {
        "alias" => sorted(shell.aliases.keys()),
        "arrayvar" => variables(Variable::is_array),
        "builtin" => BUILTINS.iter().map(|builtin| builtin.name.into()).collect(),
        "export" => variables(|variable| variable.has(attribute::EXPORTED)),
        "function" => sorted(shell.functions.keys()),
        "keyword" => RESERVED_WORDS.map(Bytes::from).into(),
        "setopt" => SET_OPTIONS.iter().map(|option| option.0.into()).collect(),
        "shopt" => SHOPT_OPTIONS.iter().map(|option| option.0.into()).collect(),
        "variable" => variables(|_| true),
        "command" => {
            let mut names = ["alias", "keyword", "function", "builtin"]
                .map(|own| list(shell, own, prefix))
                .concat();
            for directory in shell.search_path().split_str(":") {
                let is_program = |name: &Bytes| shell.search(name, directory).any(|file| file.1);
                names.extend(
                    files(directory).filter(|name| name.starts_with(prefix) && is_program(name)),
                );
            }
            names
        }
        _ => {
            let directory = &prefix[..prefix.rfind_byte(b'/').map_or(0, |at| at + 1)];
            let paths = files(directory).map(|name| join!(directory, name));
            paths.filter(|path| action == "file" || shell.is_directory(path)).collect()
        }
    }
}
