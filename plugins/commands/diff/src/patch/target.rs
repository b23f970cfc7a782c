//! Chooses the file that a diff is for.

use std::{
    io,
    path::{Component, Path, PathBuf},
};

use bstr::ByteSlice;
use toolcell_os as os;

use super::{
    header::{Header, Move, Presence},
    hunk::Format,
    options::{Decision, Options},
};
use crate::quote;

/// The file that is read, and the one that is written. They differ if git's header says so.
pub(super) struct Target {
    pub(super) source: PathBuf,
    pub(super) destination: PathBuf,
}

pub(super) enum Choice {
    Patch(Target),
    /// The diff is left out, and the reason has been printed.
    Skip,
    /// The same, without a count of its hunks.
    Refuse,
    NotFound,
}

/// It reverses `header` if the diff turns out to go the other way.
pub(super) fn choose(header: &mut Header, options: &Options) -> io::Result<Choice> {
    if let Some(file) = &options.file {
        return in_place(file.clone(), header, options);
    }
    let mut names: Vec<PathBuf> =
        [&header.old.name, &header.new.name].into_iter().flatten().cloned().collect();
    if header.is_reversed {
        names.reverse();
    }
    if names.is_empty() {
        names.extend(header.index.clone());
    }
    names.dedup();
    let creates = header.old.presence != Presence::Present || header.moved.is_some();
    for name in names.extract_if(.., |name| !is_inside(name)) {
        if creates && is_plain(&name) {
            options
                .say(format_args!("Invalid file name {} -- skipping patch", quote::shell(name)))?;
            return Ok(Choice::Refuse);
        } else if creates || name.is_absolute() && exists(&name) {
            let name = quote::shell(name);
            options.say(format_args!("Ignoring potentially dangerous file name {name}"))?;
        }
    }

    if let Some(moved) = header.moved {
        let pair = header.old.name.clone().zip(header.new.name.clone());
        let pair = pair.filter(|(old, new)| names.contains(old) && names.contains(new));
        return Ok(match pair {
            Some((source, destination)) if exists(&source) => {
                Choice::Patch(Target { source, destination })
            }
            Some((_, destination)) if exists(&destination) => {
                Choice::Patch(Target { source: destination.clone(), destination })
            }
            _ => {
                let verb = if moved == Move::Rename { "rename" } else { "copy" };
                options.say(format_args!("Cannot {verb} file without two valid file names"))?;
                Choice::Skip
            }
        });
    }
    if let Some(name) = names.iter().filter(|name| exists(name)).min_by_key(|name| rank(name)) {
        return in_place(name.clone(), header, options);
    }

    let Some(last) = names.last() else { return Ok(Choice::NotFound) };
    if !check_direction(last, header, options)? {
        return Ok(Choice::Skip);
    }
    if header.old.presence == Presence::Present {
        return Ok(Choice::NotFound);
    }
    let missing = |name: &Path| name.ancestors().filter(|path| !exists(path)).count();
    let name = names.iter().min_by_key(|name| (missing(name), rank(name))).unwrap_or(last);
    Ok(Choice::Patch(Target { source: name.clone(), destination: name.clone() }))
}

fn in_place(path: PathBuf, header: &mut Header, options: &Options) -> io::Result<Choice> {
    if !check_direction(&path, header, options)? {
        return Ok(Choice::Skip);
    }
    Ok(Choice::Patch(Target { source: path.clone(), destination: path }))
}

/// Of several names, the one with the lowest rank is taken.
fn rank(name: &Path) -> [usize; 3] {
    [name.components().count(), name.file_name().unwrap_or_default().len(), name.as_os_str().len()]
}

fn exists(path: &Path) -> bool {
    os::symlink_metadata(path).is_ok()
}

/// Whether a name is relative and has no `..`.
fn is_plain(name: &Path) -> bool {
    name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Whether a name from a diff stays within the working directory, symlinks included.
fn is_inside(name: &Path) -> bool {
    let Ok(top) = os::canonicalize(".") else { return false };
    // An absolute name is fine if the working directory is `/`.
    if !is_plain(name) && top.parent().is_some() {
        return false;
    }
    let parent = name.ancestors().skip(1).find(|dir| exists(dir));
    parent.is_none_or(|dir| os::canonicalize(dir).is_ok_and(|real| real.starts_with(top)))
}

/// Looks whether the diff would create a file that exists, or remove one that does not. Returns
/// false if it is to be skipped.
fn check_direction(path: &Path, header: &mut Header, options: &Options) -> io::Result<bool> {
    let (action, state) = match os::symlink_metadata(path).map(|found| found.size) {
        Err(_) if header.new.presence != Presence::Present => ("delete", "does not exist"),
        Ok(0) if header.new.presence != Presence::Present && header.has_hunks => {
            ("empty out", "is already empty")
        }
        Ok(1..) if header.old.presence == Presence::Missing => ("create", "already exists"),
        _ => return Ok(true),
    };
    let reversed = if header.is_reversed { ", when reversed," } else { "" };
    let name = quote::shell(path);
    let sign = format!("The next patch{reversed} would {action} the file {name},\nwhich {state}!");
    let decision = options.on_wrong_direction(&sign, header.is_reversed)?;
    if decision == Decision::Turn {
        header.reverse();
    }
    Ok(decision != Decision::Skip)
}

/// Says that no file was found for the diff whose first hunk is at the line `number`.
pub(super) fn report_missing(
    header: &Header,
    number: usize,
    preamble: &[&[u8]],
    options: &Options,
) -> io::Result<()> {
    options.note(format_args!("can't find file to patch at input line {number}"))?;
    if header.format != Format::Normal {
        options.note(match options.strip {
            Some(_) => "Perhaps you used the wrong -p or --strip option?",
            None => "Perhaps you should have used the -p or --strip option?",
        })?;
    }
    show_preamble(preamble, options)?;
    if options.force || options.batch {
        return options.say("No file to patch.  Skipping patch.");
    }
    options.say("File to patch: \nSkip this patch? [y] ")?;
    options.note("Skipping patch.")
}

/// Prints the lines between the previous diff and the first hunk of this one.
pub(super) fn show_preamble(lines: &[&[u8]], options: &Options) -> io::Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let rule = "-".repeat(26);
    let quoted: String = lines.iter().map(|line| format!("|{}", line.as_bstr())).collect();
    options.say(format_args!("The text leading up to this was:\n{rule}\n{quoted}{rule}"))
}
