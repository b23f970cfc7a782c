//! `cd`, `pwd`, and the stack of `pushd`, `popd` and `dirs`.

use std::io;

use bstr::ByteSlice;
use toolcell_os::{self as os, FileKind};

use super::arguments::Given;
use crate::{
    state::{Flag, Shell, WorkingDirectory},
    text::{self, Bytes, Text, join, show},
    unwind::{Result, error, io_error, misuse},
};

fn is_physical(shell: &Shell, given: &Given<'_>) -> bool {
    given.last_of("LP").map_or(shell.is(Flag::Physical), |letter| letter == b'P')
}

/// As in bash, the directory's present path counts only if its old one leads nowhere.
fn physical(shell: &Shell, path: &[u8]) -> io::Result<Bytes> {
    let found = os::canonicalize(os::os_string(shell.directory.join_logical(path)))
        .or_else(|_| os::canonicalize(shell.absolute(path)))?;
    Ok(found.into_os_string().into_encoded_bytes())
}

/// Removes `.` and `..` as text. What stands before a `..` must be a directory.
fn logical(shell: &Shell, path: &[u8]) -> Option<Bytes> {
    let absolute = shell.directory.join_logical(path);
    let mut result = Bytes::new();
    for name in absolute.split_str("/") {
        match name {
            b"" | b"." => {}
            b".." => {
                let is_own = shell.directory.logical.starts_with(&result);
                (is_own || shell.is_directory(&result)).then_some(())?;
                result.truncate(result.rfind_byte(b'/').unwrap_or(0));
            }
            _ => result.extend(join!("/", name)),
        }
    }
    if result.is_empty() {
        result.push(b'/');
    }
    if absolute.starts_with(b"//") && !absolute.starts_with(b"///") {
        result.insert(0, b'/');
    }
    Some(result).filter(|result| shell.is_directory(result))
}

fn enter(shell: &mut Shell, path: &[u8], is_physical: bool) -> Result<()> {
    let path = if path.is_empty() { b"." } else { path };
    let failed = |cause| io_error(path, &cause);
    let logical = if is_physical { None } else { logical(shell, path) };
    if logical.is_none() && !is_physical && shell.is(Flag::Posix) && shell.is_directory(path) {
        return Err(error!("{}: No such file or directory", show(path)));
    }
    let directory = logical.map_or_else(|| physical(shell, path), Ok).map_err(failed)?;
    let absolute = shell.absolute(&directory);
    let found = os::metadata(&absolute).map_err(failed)?;
    if found.kind != FileKind::Directory {
        return Err(error!("{}: Not a directory", show(path)));
    }
    if found.mode & 0o111 == 0 {
        return Err(error!("{}: Permission denied", show(path)));
    }
    shell.directory = WorkingDirectory::open(&absolute, directory.clone().into());
    let previous = shell.scalar("PWD").unwrap_or_default().to_vec();
    shell.set("OLDPWD", previous).and(shell.set("PWD", directory))
}

/// Tries `$CDPATH` and `cdable_vars` too. Returns true if the new directory should be printed.
fn search_and_enter(shell: &mut Shell, path: &[u8], is_physical: bool) -> Result<bool> {
    let is_anchored = matches!(path.split_str("/").next(), Some(b"" | b"." | b".."));
    if !is_anchored && let Some(roots) = shell.scalar("CDPATH") {
        for root in roots.split_str(":") {
            let candidate = if root.is_empty() { path.to_vec() } else { join!(root, "/", path) };
            if shell.is_directory(&candidate) {
                return enter(shell, &candidate, is_physical).map(|()| !root.is_empty());
            }
        }
    }
    if shell.is(Flag::CdableVars)
        && !shell.is_directory(path)
        && let Some(value) = text::name(path).and_then(|name| shell.scalar(name))
    {
        return enter(shell, &value, is_physical).map(|()| true);
    }
    enter(shell, path, is_physical).map(|()| false)
}

pub(crate) fn cd(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "LPe")?;
    let is_physical = is_physical(shell, &given);
    let named = |shell: &Shell, name| shell.scalar(name).ok_or_else(|| error!("{name} not set"));
    let prints = match operands {
        [] => enter(shell, &named(shell, "HOME")?, is_physical).map(|()| false)?,
        [dash] if dash == b"-" => {
            enter(shell, &named(shell, "OLDPWD")?, is_physical).map(|()| true)?
        }
        [path] => search_and_enter(shell, path, is_physical)?,
        _ => return Err(error!("too many arguments")),
    };
    if prints {
        shell.print_line(&shell.directory.logical)?;
    }
    Ok(0)
}

pub(crate) fn pwd(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, _) = Given::parse(arguments, "LP")?;
    let mut directory = shell.directory.logical.to_vec();
    if is_physical(shell, &given) {
        directory = physical(shell, b".")
            .map_err(|e| io_error(b"error retrieving current directory", &e))?;
        if shell.is(Flag::Posix) {
            shell.set("PWD", directory.clone())?;
        }
    }
    shell.print_line(&directory).map(|()| 0)
}

/// The arguments of a builtin for the stack, where `+N` and `-N` are places in it.
#[derive(Default)]
struct StackArguments<'a> {
    letters: Bytes,
    index: Option<usize>,
    operands: &'a [Bytes],
}

impl<'a> StackArguments<'a> {
    fn parse(shell: &Shell, mut arguments: &'a [Bytes], accepted: &[u8]) -> Result<Self> {
        let mut parsed = Self::default();
        while let Some(argument @ [sign @ (b'+' | b'-'), rest @ ..]) =
            arguments.first().map(Vec::as_slice)
            && argument != b"-"
        {
            arguments = &arguments[1..];
            match (rest, text::digits(rest)) {
                (b"-", _) => break,
                ([letter], _) if *sign == b'-' && accepted.contains(letter) => {
                    parsed.letters.push(*letter)
                }
                (_, Some(number)) => {
                    let from_end = shell.directory_stack.len().checked_sub(number as usize);
                    let from_end = from_end.ok_or_else(|| {
                        error!("{}: directory stack index out of range", show(argument))
                    })?;
                    parsed.index = Some(if *sign == b'+' { number as usize } else { from_end });
                }
                _ => return Err(misuse!("{}: invalid number", show(argument))),
            }
        }
        Ok(Self { operands: arguments, ..parsed })
    }
}

pub(crate) fn dirs(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let StackArguments { letters, index, operands } =
        StackArguments::parse(shell, arguments, b"clpv")?;
    if let Some(operand) = operands.first() {
        return Err(misuse!("{}: invalid option", show(operand)));
    }
    if letters.contains(&b'c') {
        shell.directory_stack.clear();
        return Ok(0);
    }
    let mut lines = Vec::new();
    for (at, path) in shell.directories().iter().enumerate() {
        let number = if letters.contains(&b'v') { format!("{at:2}  ") } else { String::new() };
        if index.is_none_or(|index| index == at) {
            lines.push(join!(
                number,
                if letters.contains(&b'l') { path.to_vec() } else { shell.abbreviate_home(path) }
            ));
        }
    }
    let separator = if letters.find_byteset("pv").is_some() { b'\n' } else { b' ' };
    shell.print_line(&lines.join(&separator)).map(|()| 0)
}

pub(crate) fn pushd(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let StackArguments { letters, index, operands } =
        StackArguments::parse(shell, arguments, b"n")?;
    let mut all = shell.directories();
    match (index, operands) {
        (Some(index), _) => all.rotate_left(index),
        (None, []) if all.len() < 2 => return Err(error!("no other directory")),
        (None, []) => all.swap(0, 1),
        (None, [path]) => {
            if letters.is_empty() {
                cd(shell, &[join!("--"), path.clone()])?;
            }
            let saved = if letters.is_empty() { all.remove(0) } else { Text::new(path.clone()) };
            shell.directory_stack.insert(0, saved);
            return dirs(shell, &[]);
        }
        _ => return Err(error!("too many arguments")),
    }
    replace_stack(shell, all, letters.is_empty())
}

pub(crate) fn popd(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let StackArguments { letters, index, operands } =
        StackArguments::parse(shell, arguments, b"n")?;
    if let Some(operand) = operands.first() {
        return Err(misuse!("{}: invalid argument", show(operand)));
    }
    if shell.directory_stack.is_empty() {
        return Err(error!("directory stack empty"));
    }
    let mut all = shell.directories();
    let index = index.unwrap_or(0).max(usize::from(!letters.is_empty()));
    all.remove(index);
    replace_stack(shell, all, index == 0)
}

fn replace_stack(shell: &mut Shell, mut all: Vec<Text>, enters_first: bool) -> Result<u8> {
    let first = all.remove(0);
    if enters_first {
        enter(shell, &first, shell.is(Flag::Physical))?;
    }
    shell.directory_stack = all;
    dirs(shell, &[])
}
