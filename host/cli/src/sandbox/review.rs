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
use crate::terminal::{self, count, harmless};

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
    let (mut rows, mut added, mut removed) = (Vec::new(), 0, 0);
    while let Some(file) = diff.next().await? {
        rows.push([letter(&file.change).into(), file.change.path.clone(), summary(&file)]);
        (added, removed) =
            file.lines.map_or((added, removed), |(more, fewer)| (added + more, removed + fewer));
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
        remarks(&file).for_each(|remark| {
            terminal::say(format_args!("note: {:?} {remark}", file.change.path))
        });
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
    let lines = match file.lines {
        None => Some("binary".into()),
        Some((0, 0)) => None,
        Some((added, removed)) => Some(format!("+{added} -{removed}")),
    };
    let mode = file.modes.map(|(old, new)| format!("mode {old:o} → {new:o}"));
    let on_host = [
        (file.change.merged, "merged with yours"),
        (file.change.conflicts, "conflicts with yours"),
    ];
    let on_host = on_host.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.into());
    Vec::from_iter(lines.into_iter().chain(mode).chain(on_host)).join(", ")
}

/// What a reviewer can't tell from the patch.
fn remarks(FileDiff { change, patch, modes, .. }: &FileDiff) -> impl Iterator<Item = String> {
    let unusual = |(old, new): &(u32, u32)| patch.is_empty() || (old ^ new) & !0o111 != 0;
    let mode = modes
        .filter(unusual)
        .map(|(old, new)| format!("goes from mode {old:o} to {new:o}, which a patch can't say"));
    let empty = (patch.is_empty() && modes.is_none()).then(|| {
        let verb = if change.kind == ChangeKind::Deleted { "removed" } else { "made" };
        format!("is an empty directory that is {verb}, which a patch can't say")
    });
    let merged =
        change.merged.then(|| "has changed on the host too; this is what the merge adds".into());
    let conflicts = change
        .conflicts
        .then(|| "conflicts with a change on the host; this is what apply --force does".into());
    [mode, empty, merged, conflicts].into_iter().flatten()
}

/// Exactly as it is to a program; to a person in colour, and unable to drive their terminal.
fn print_patch(patch: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if !stdout.is_terminal() {
        return stdout.write_all(patch).and_then(|()| stdout.flush());
    }
    let coloured = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|term| term != "dumb");
    let (mut in_hunks, mut in_binary) = (false, false);
    for line in String::from_utf8_lossy(patch).split_terminator('\n') {
        if line.starts_with("diff --git ") {
            (in_hunks, in_binary) = (false, false);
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
        match harmless(line) {
            line if coloured && !colour.is_empty() => {
                writeln!(stdout, "\x1b[{colour}m{line}\x1b[m")?
            }
            line => writeln!(stdout, "{line}")?,
        }
    }
    Ok(())
}

pub(super) async fn apply(which: Which, how: Apply, dry_run: bool) -> Result<()> {
    let (sandbox, paths) =
        which.find_for(Subject::Held, 0..=usize::MAX, "apply [NAME] [PATH…]").await?;
    let how = paths.into_iter().map(|path| in_workspace(&sandbox, path)).fold(how, Apply::path);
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
    applied.notes.iter().for_each(|note| terminal::say(format_args!("note: {note}")));
    let (name, paths) = (sandbox.name(), count(applied.changes.len() as u64, "path", "paths"));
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
