//! Looking commands up and running them: `command`, `builtin`, `exec`, `type`, `hash` and `enable`.

use std::rc::Rc;

use super::{
    alias,
    arguments::{Given, for_each, operands},
    table::{BUILTINS, find},
};
use crate::{
    execution::Launch,
    stack::{Level, TOO_DEEP},
    state::{DEFAULT_PATH, Flag, Shell},
    syntax::{RESERVED_WORDS, function_text},
    text::{Bytes, join, quote, show},
    unwind::{Result, Unwind, error, misuse},
};

/// What a name means as a command.
enum Meaning {
    Alias(Bytes),
    Keyword,
    /// With its definition.
    Function(Bytes),
    Builtin {
        is_special: bool,
    },
    Hashed(Bytes),
    File(Bytes),
}

impl Meaning {
    fn path(&self) -> Option<&Bytes> {
        if let Self::Hashed(path) | Self::File(path) = self { Some(path) } else { None }
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Alias(_) => "alias",
            Self::Keyword => "keyword",
            Self::Function(_) => "function",
            Self::Builtin { .. } => "builtin",
            Self::Hashed(_) | Self::File(_) => "file",
        }
    }

    fn describe(&self, name: &[u8]) -> Bytes {
        match self {
            Self::Alias(value) => join!(name, " is aliased to `", value, "'"),
            Self::Keyword => join!(name, " is a shell keyword"),
            Self::Function(text) => join!(name, " is a function\n", text),
            Self::Builtin { is_special: true } => join!(name, " is a special shell builtin"),
            Self::Builtin { .. } => join!(name, " is a shell builtin"),
            Self::Hashed(path) => join!(name, " is hashed (", path, ")"),
            Self::File(path) => join!(name, " is ", path),
        }
    }
}

/// Everything that `name` means, in the order in which the shell tries them.
fn meanings(shell: &Shell, name: &[u8], path: &[u8], wants_all: bool) -> Vec<Meaning> {
    let is_posix = shell.is(Flag::Posix);
    let mut meanings = Vec::new();
    if shell.is(Flag::ExpandAliases) {
        meanings.extend(shell.aliases.get(name).cloned().map(Meaning::Alias));
    }
    meanings.extend(
        RESERVED_WORDS.iter().find(|word| word.as_bytes() == name).map(|_| Meaning::Keyword),
    );
    meanings.extend(
        shell
            .functions
            .get(name)
            .map(|own| Meaning::Function(function_text(name, &own.body, is_posix))),
    );
    meanings.extend(
        shell.builtin(name).map(|own| Meaning::Builtin { is_special: own.is_special && is_posix }),
    );
    if wants_all || name.contains(&b'/') {
        let programs = shell.search(name, path).filter(|(_, is_executable)| *is_executable);
        meanings.extend(programs.map(|(path, _)| Meaning::File(path)));
    } else if let Some(hashed) = shell.hashed.iter().find(|hashed| hashed.name == name) {
        meanings.push(Meaning::Hashed(hashed.path.clone()));
    } else if is_posix {
        let program = shell.search(name, path).find(|(_, is_executable)| *is_executable);
        meanings
            .extend(program.map(|(path, _)| Meaning::File(shell.directory.join_logical(&path))));
    } else {
        meanings.extend(shell.find_program(name, path).map(Meaning::File));
    }
    meanings
}

pub(crate) fn type_of(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, names) = Given::parse(arguments, "afptP")?;
    for_each(shell, "type", names, &mut |shell, name| {
        let mut meanings = meanings(shell, name, &shell.search_path(), given.has(b'a'));
        meanings.retain(|meaning| match meaning {
            Meaning::Function(_) if given.has(b'f') => false,
            _ => meaning.path().is_some() || !given.has(b'P'),
        });
        if !given.has(b'a') {
            meanings.truncate(1);
        }
        for meaning in &meanings {
            match (given.last_of("tpP"), meaning.path()) {
                (None, _) => shell.print_line(&meaning.describe(name))?,
                (Some(b't'), _) => shell.print_line(meaning.kind().as_bytes())?,
                (Some(_), Some(path)) => shell.print_line(path)?,
                (Some(_), None) => {}
            }
        }
        if meanings.is_empty() && given.last_of("tpP").is_none() {
            return Err(error!("{}: not found", show(name)));
        }
        Ok(meanings.is_empty().into())
    })
}

pub(crate) fn command(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "pvV")?;
    let Some(name) = operands.first() else { return Ok(0) };
    let path = if given.has(b'p') { DEFAULT_PATH.into() } else { shell.search_path() };
    let Some(style) = given.last_of("vV") else {
        if shell.builtin(name).is_some() {
            return match run_builtin(shell, operands) {
                Err(Unwind::Fatal(status)) => Ok(status),
                other => other,
            };
        }
        let found = if given.has(b'p') {
            shell.find_program(name, &path)
        } else {
            shell.locate_program(name)
        };
        return match found {
            None => shell.run_not_found(operands.to_vec()),
            found => shell.run_program(found, operands.to_vec(), Launch::Return),
        };
    };
    let mut status = 1;
    for name in operands {
        let Some(meaning) = meanings(shell, name, &path, false).into_iter().next() else {
            if style == b'V' {
                shell.warn(&format_args!("command: {}: not found", show(name)));
            }
            continue;
        };
        status = 0;
        match meaning {
            _ if style == b'V' => shell.print_line(&meaning.describe(name))?,
            Meaning::Alias(_) => alias::print(shell, name, true).map(|_| ())?,
            _ => shell.print_line(meaning.path().unwrap_or(name))?,
        }
    }
    Ok(status)
}

pub(crate) fn builtin(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    run_builtin(shell, operands(arguments)?)
}

fn run_builtin(shell: &mut Shell, words: &[Bytes]) -> Result<u8> {
    let Some((name, arguments)) = words.split_first() else { return Ok(0) };
    let _level = Level::enter().ok_or_else(|| error!("{TOO_DEEP}"))?;
    let builtin =
        shell.builtin(name).ok_or_else(|| error!("{}: not a shell builtin", show(name)))?;
    let result = (builtin.run)(shell, arguments);
    shell.recover(builtin.name, result)
}

pub(crate) fn exec(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "cla:")?;
    let Some(name) = operands.first() else {
        shell.keeps_redirections = true;
        return Ok(0);
    };
    let started = match shell.locate_program(name) {
        None => Err(Unwind::Error(format!("{}: not found", show(name)).into(), 127)),
        Some(path) => {
            // This is what a script finds in `$0`.
            let path = shell.directory.join_logical(
                path.strip_prefix(b"./").filter(|rest| !rest.starts_with(b"/")).unwrap_or(&path),
            );
            let mut arguments = operands.to_vec();
            arguments[0] =
                join!(if given.has(b'l') { "-" } else { "" }, given.value(b'a').unwrap_or(name));
            let describe = if given.has(b'c') { Shell::bare_process } else { Shell::process };
            shell.start_program(Some(&path), describe(shell, &path, arguments))
        }
    };
    match started {
        Ok(pid) => Err(shell.stand_in_for(pid)),
        Err(failure) if shell.is(Flag::Execfail) => Err(failure),
        Err(failure) => Err(Unwind::Exit(shell.recover("exec", Err(failure))?)),
    }
}

pub(crate) fn hash(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, names) = Given::parse(arguments, "dlp:rt")?;
    if !shell.is(Flag::Hashall) {
        return Err(error!("hashing disabled"));
    }
    if given.has(b'r') {
        shell.hashed = Rc::default();
    } else if names.is_empty() {
        if let Some(letter) = given.last_of("dt") {
            return Err(error!("-{}: option requires an argument", char::from(letter)));
        }
        return print_hashed(shell, given.has(b'l')).map(|()| 0);
    }
    for_each(shell, "hash", names, &mut |shell, name| {
        let not_found = || error!("{}: not found", show(name));
        let known = shell.hashed.iter().position(|hashed| hashed.name == name);
        if given.has(b't') {
            let label = if names.len() > 1 { join!(name, "\t") } else { Bytes::new() };
            shell.print_line(&join!(label, shell.hashed[known.ok_or_else(not_found)?].path))?;
        } else if given.has(b'd') {
            Rc::make_mut(&mut shell.hashed).remove(known.ok_or_else(not_found)?);
        } else if let Some(path) = given.value(b'p') {
            shell.remember_program(name, path.to_vec(), 0);
        } else if !name.contains(&b'/')
            && shell.builtin(name).is_none()
            && !shell.functions.contains_key(name)
        {
            let path = shell.find_program(name, &shell.search_path()).ok_or_else(not_found)?;
            shell.remember_program(name, path, 0);
        }
        Ok(0)
    })
}

fn print_hashed(shell: &Shell, as_commands: bool) -> Result<()> {
    if !(as_commands || shell.hashed.is_empty() && shell.is(Flag::Posix)) {
        shell.print_line(if shell.hashed.is_empty() {
            b"hash: hash table empty"
        } else {
            b"hits\tcommand"
        })?;
    }
    shell.hashed.iter().try_for_each(|hashed| {
        shell.print_line(&if as_commands {
            join!(
                "builtin hash -p ",
                quote::if_needed(&hashed.path),
                " ",
                quote::if_needed(&hashed.name)
            )
        } else {
            join!(format!("{:4}\t", hashed.hits), hashed.path)
        })
    })
}

pub(crate) fn enable(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, names) = Given::parse(arguments, "adf:nps")?;
    if given.last_of("df").is_some() {
        return Err(misuse!("dynamic loading not available"));
    }
    if names.is_empty() {
        for builtin in BUILTINS.iter().filter(|builtin| builtin.is_special || !given.has(b's')) {
            let is_disabled = shell.builtin(builtin.name.as_bytes()).is_none();
            if given.has(b'a') || is_disabled == given.has(b'n') {
                shell.print_line(&join!(
                    "enable ",
                    if is_disabled { "-n " } else { "" },
                    builtin.name
                ))?;
            }
        }
    }
    for_each(shell, "enable", names, &mut |shell, name| {
        find(name).ok_or_else(|| error!("{}: not a shell builtin", show(name)))?;
        shell.disabled_builtins.retain(|other| other != name);
        if given.has(b'n') {
            shell.disabled_builtins.push(name.to_vec());
        }
        Ok(0)
    })
}
