//! `toolcell sandbox diff`, `apply` and `discard`.

use std::{
    env,
    io::{self, IsTerminal, Write},
};

use anyhow::Result;
use toolcell::{Apply, Change, ChangeKind, Diff, FileDiff};

use super::{
    here::Subject,
    which::{Which, in_workspace, revision},
};
use crate::terminal::{self, count, escape_controls};

pub(super) async fn diff(which: Which, stat: bool) -> Result<()> {
    let subject = if which.words.is_empty() { Subject::Held } else { Subject::History };
    let (sandbox, words) = which.find_for(subject, 0..=2, "diff [NAME] [FROM [TO]]").await?;
    let ids: Vec<_> = words.iter().map(|word| revision(word)).collect::<Result<_>>()?;
    let mut diff = match ids.first() {
        Some(&from) => sandbox.diff_between(from, ids.get(1).copied()).await?,
        None => sandbox.diff().await?,
    };
    if !stat {
        return print_diff(diff).await;
    }
    let mut rows = Vec::new();
    let mut added = 0;
    let mut removed = 0;
    while let Some(file) = diff.next().await? {
        rows.push([letter(&file.change).into(), file.change.path.clone(), summary(&file)]);
        if let Some((more, fewer)) = file.lines {
            added += more;
            removed += fewer;
        }
    }
    if !rows.is_empty() {
        let paths = count(rows.len() as u64, "path", "paths");
        terminal::table(["", "PATH", "CHANGE"], rows)?;
        terminal::line(format_args!("{paths} changed, +{added} -{removed}"))?;
    }
    Ok(())
}

pub(crate) async fn print_diff(mut diff: Diff) -> Result<()> {
    while let Some(file) = diff.next().await? {
        print_patch(&file.patch)?;
        for remark in remarks(&file) {
            terminal::say(format_args!("note: {:?} {remark}", file.change.path));
        }
    }
    Ok(())
}

fn letter(change: &Change) -> &'static str {
    match change.kind {
        ChangeKind::Added => "A",
        ChangeKind::Deleted => "D",
        _ => "M",
    }
}

fn summary(file: &FileDiff) -> String {
    let mut parts = Vec::new();
    match file.lines {
        None => parts.push("binary".into()),
        Some((0, 0)) => {}
        Some((added, removed)) => parts.push(format!("+{added} -{removed}")),
    }
    if let Some((old, new)) = file.modes {
        parts.push(format!("mode {old:o} → {new:o}"));
    }
    if file.change.merged {
        parts.push("merged with yours".into());
    }
    if file.change.conflicts {
        parts.push("conflicts with yours".into());
    }
    parts.join(", ")
}

/// Returns what a reviewer should know about a file and can't tell from its patch.
fn remarks(FileDiff { change, patch, modes, .. }: &FileDiff) -> Vec<String> {
    let mut remarks = Vec::new();
    match modes {
        // A patch can express only a change of the executable bits, and only for a file.
        Some((old, new)) if patch.is_empty() || (old ^ new) & !0o111 != 0 => {
            remarks.push(format!("goes from mode {old:o} to {new:o}, which a patch can't say"));
        }
        None if patch.is_empty() => {
            let verb = if change.kind == ChangeKind::Deleted { "removed" } else { "made" };
            remarks.push(format!("is an empty directory that is {verb}, which a patch can't say"));
        }
        _ => {}
    }
    if change.merged {
        remarks.push("has changed on the host too; this is what the merge adds".into());
    }
    if change.conflicts {
        remarks.push("conflicts with a change on the host; this is what apply --force does".into());
    }
    remarks
}

/// Prints a patch unchanged to a pipe or a file. On a terminal it adds colour and escapes control
/// characters.
fn print_patch(patch: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if !stdout.is_terminal() {
        return stdout.write_all(patch).and_then(|()| stdout.flush());
    }
    let coloured = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|term| term != "dumb");
    let mut in_hunks = false;
    let mut in_binary = false;
    for line in String::from_utf8_lossy(patch).split_terminator('\n') {
        if line.starts_with("diff --git ") {
            in_hunks = false;
            in_binary = false;
        }
        in_hunks |= line.starts_with("@@ ");
        let (colour, line) = match line.as_bytes().first() {
            _ if in_binary => continue,
            _ if line == "GIT binary patch" => {
                in_binary = true;
                ("", "(a binary patch, printed only to a file or a pipe)")
            }
            _ if !in_hunks => ("1", line),
            Some(b'@') => ("36", line),
            Some(b'-') => ("31", line),
            Some(b'+') => ("32", line),
            _ => ("", line),
        };
        match escape_controls(line) {
            line if coloured && !colour.is_empty() => {
                writeln!(stdout, "\x1b[{colour}m{line}\x1b[m")?
            }
            line => writeln!(stdout, "{line}")?,
        }
    }
    Ok(())
}

pub(super) async fn apply(which: Which, mut how: Apply, dry_run: bool) -> Result<()> {
    let (sandbox, paths) =
        which.find_for(Subject::Held, 0..=usize::MAX, "apply [NAME] [PATH…]").await?;
    for path in paths {
        how = how.path(in_workspace(&sandbox, path));
    }
    let applied = sandbox.apply(how.dry_run(dry_run)).await?;
    for change in &applied.changes {
        let remark = match change {
            Change { merged: true, .. } => " (merged with yours)",
            Change { conflicts: true, .. } => " (replaces yours)",
            _ => "",
        };
        terminal::line(format_args!(
            "{}  {}{remark}",
            letter(change),
            change.path.replace(['\n', '\r'], " ")
        ))?;
    }
    for note in &applied.notes {
        terminal::say(format_args!("note: {note}"));
    }
    let name = sandbox.name();
    let paths = count(applied.changes.len() as u64, "path", "paths");
    terminal::say(match (applied.changes.len(), applied.replaced) {
        (0, _) => "Nothing to apply.".into(),
        _ if dry_run => format!("This would change {paths}. Nothing was written."),
        (_, None) => format!("Changed {paths}."),
        (_, Some(id)) => format!(
            "Changed {paths}. Your versions are in revision {id}: see `toolcell sandbox diff {name} {id}`, or rewind to it."
        ),
    });
    Ok(())
}

pub(super) async fn discard(which: Which) -> Result<()> {
    let (sandbox, paths) =
        which.find_for(Subject::Held, 1..=usize::MAX, "discard [NAME] PATH…").await?;
    let undo = sandbox.discard(paths.into_iter().map(|path| in_workspace(&sandbox, path))).await?;
    terminal::say(format_args!(
        "Discarded. To undo: toolcell sandbox rewind {} {undo}",
        sandbox.name()
    ));
    Ok(())
}
