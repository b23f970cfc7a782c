//! `umask`, `ulimit` and `times`.

use bstr::ByteSlice;

use super::arguments::{Given, operands};
use crate::{
    state::Shell,
    text::{Bytes, join, show},
    unwind::{Result, error},
};

/// The letter, the name, the unit and the value of each limit. The sandbox has limits of its own,
/// which a script can neither see nor change.
const LIMITS: [(u8, &str, &str, &str); 11] = [
    (b'c', "core file size", "blocks, ", "0"),
    (b'd', "data seg size", "kbytes, ", "unlimited"),
    (b'f', "file size", "blocks, ", "unlimited"),
    (b'l', "max locked memory", "kbytes, ", "unlimited"),
    (b'm', "max memory size", "kbytes, ", "unlimited"),
    (b'n', "open files", "", "1024"),
    (b'p', "pipe size", "512 bytes, ", "8"),
    (b's', "stack size", "kbytes, ", "unlimited"),
    (b't', "cpu time", "seconds, ", "unlimited"),
    (b'u', "max user processes", "", "unlimited"),
    (b'v', "virtual memory", "kbytes, ", "unlimited"),
];

pub(crate) fn ulimit(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "HSacdflmnpstuv")?;
    let mut chosen: Vec<_> =
        LIMITS.iter().filter(|limit| given.has(limit.0) || given.has(b'a')).collect();
    if chosen.is_empty() {
        chosen.extend(LIMITS.iter().find(|limit| limit.0 == b'f'));
    }
    for (letter, name, unit, value) in &chosen {
        match operands.first().map(Vec::as_slice) {
            None if chosen.len() == 1 => shell.print_line(value.as_bytes())?,
            None => {
                let option = format!("({unit}-{})", char::from(*letter));
                shell.print_line(format!("{name:20} {option:>19} {value}").as_bytes())?;
            }
            Some(b"hard" | b"soft") => {}
            Some(wanted) if wanted == value.as_bytes() => {}
            Some(_) => return Err(error!("{name}: cannot modify limit: Operation not supported")),
        }
    }
    Ok(0)
}

pub(crate) fn times(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    operands(arguments)?;
    shell.warn(&"times: warning: the sandbox does not count processor time");
    shell.print(&b"0m0.000s 0m0.000s\n".repeat(2)).map(|()| 0)
}

pub(crate) fn umask(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "pS")?;
    if let Some(mode) = operands.first() {
        shell.umask = if mode.first().is_some_and(u8::is_ascii_digit) {
            let mask = mode.to_str().ok().and_then(|digits| u32::from_str_radix(digits, 8).ok());
            mask.filter(|mask| *mask <= 0o7777)
                .ok_or_else(|| error!("{}: octal number out of range", show(mode)))?
        } else {
            !apply_symbolic(!shell.umask, mode)
                .ok_or_else(|| error!("`{}': invalid symbolic mode", show(mode)))?
        } & 0o777;
        if !given.has(b'S') {
            return Ok(0);
        }
    }
    let text = if given.has(b'S') {
        let allowed = |shift: u32| -> Bytes {
            let is_allowed = |(bit, _): &(u32, u8)| shell.umask >> shift & bit == 0;
            [(4, b'r'), (2, b'w'), (1, b'x')]
                .into_iter()
                .filter(is_allowed)
                .map(|pair| pair.1)
                .collect()
        };
        join!("u=", allowed(6), ",g=", allowed(3), ",o=", allowed(0))
    } else {
        format!("{:04o}", shell.umask).into()
    };
    let command = if given.has(b'S') { "umask -S " } else { "umask " };
    let command = if given.has(b'p') && operands.is_empty() { command } else { "" };
    shell.print_line(&join!(command, text)).map(|()| 0)
}

/// Applies a mode such as `u=rwx,go-w` to permission bits.
fn apply_symbolic(mut bits: u32, mode: &[u8]) -> Option<u32> {
    let union = |text: &[u8], letters: &[u8], masks: &[u32]| {
        text.iter().try_fold(0, |all, letter| Some(all | masks[letters.find_byte(*letter)?]))
    };
    for clause in mode.split_str(",") {
        let at = clause.find_byteset("+-=")?;
        let who = if at == 0 {
            0o777
        } else {
            union(&clause[..at], b"ugoa", &[0o700, 0o070, 0o007, 0o777])?
        };
        let permissions = union(&clause[at + 1..], b"rwx", &[0o444, 0o222, 0o111])? & who;
        bits = match clause[at] {
            b'+' => bits | permissions,
            b'-' => bits & !permissions,
            _ => bits & !who | permissions,
        };
    }
    Some(bits)
}
