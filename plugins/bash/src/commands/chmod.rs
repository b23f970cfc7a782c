//! `chmod`.

use super::io::{Io, Outcome, about, join};

pub(super) async fn run(io: Io<'_>) -> Outcome {
    let (flags, words): (Vec<_>, Vec<_>) =
        io.args.iter().partition(|word| matches!(word.as_str(), "-R" | "--recursive" | "--"));
    let recursive = flags.iter().any(|flag| *flag != "--");
    let (mode, names) = words
        .split_first()
        .filter(|(_, names)| !names.is_empty())
        .ok_or("usage: chmod [-R] MODE FILE...")?;
    change(mode, 0, false).ok_or(format!("'{mode}' is no mode, and no option in this sandbox"))?;
    let (mut pending, mut code) =
        (Vec::from_iter(names.iter().rev().map(|name| (*name).clone())), 0);
    while let Some(name) = pending.pop() {
        let done = async {
            let meta = io.stat(&name, true).await?;
            if recursive && meta.file_type.is_dir() {
                let inside = io
                    .list(&name)
                    .await?
                    .into_iter()
                    .filter(|entry| !entry.metadata.file_type.is_symlink());
                pending.extend(inside.map(|entry| join(&name, &entry.name)));
            }
            match change(mode, meta.mode, meta.file_type.is_dir()).filter(|new| *new != meta.mode) {
                Some(new) => io.fs.chmod(&io.path(&name), new).await.map_err(about(&name)),
                None => Ok(()),
            }
        };
        if let Err(why) = done.await {
            code = io.warn(why).await.map(|()| 1)?;
        }
    }
    Ok(code)
}

/// `bits` after a mode such as `644` or `u+x,go=r`.
pub(super) fn change(mode: &str, mut bits: u32, is_dir: bool) -> Option<u32> {
    const UMASK: u32 = 0o022;
    if mode.starts_with(|c: char| c.is_ascii_digit()) {
        return u32::from_str_radix(mode, 8)
            .ok()
            .filter(|bits| *bits <= 0o7777)
            .map(|bits| bits & 0o777);
    }
    for clause in mode.split(',') {
        let (people, actions) = clause.split_at(clause.find(['+', '-', '='])?);
        let of = |person| [0o700, 0o070, 0o007, 0o777].get("ugoa".find(person)?).copied();
        let people = people.chars().try_fold(0, |mask, person| Some(mask | of(person)?))?;
        let (affected, settable) =
            if people == 0 { (0o777, 0o777 & !UMASK) } else { (people, people) };
        let mut operator = '+';
        for letter in actions.chars() {
            let named = match letter {
                '+' | '-' | '=' => {
                    operator = letter;
                    bits &= if letter == '=' { !affected } else { !0 };
                    0
                }
                'r' => 0o444,
                'w' => 0o222,
                'x' => 0o111,
                'X' if is_dir || bits & 0o111 != 0 => 0o111,
                'X' => 0,
                _ => return None,
            };
            bits =
                if operator == '-' { bits & !(named & settable) } else { bits | named & settable };
        }
    }
    Some(bits)
}
