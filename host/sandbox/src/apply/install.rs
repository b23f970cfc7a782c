//! Moving the temporary files into their places, and removing what the plan removes.

use std::{
    collections::{BTreeSet, HashMap},
    io,
    os::unix::fs::PermissionsExt,
};

use cap_std::fs::MetadataExt;
use rustix::io::Errno;

use super::{
    exchange::relative,
    manifest::{Method, Outcome},
    moves::source_of,
    plan::{Plan, Step},
    temp_files::{TempFiles, copy},
};
use crate::{
    Result,
    error::name_some,
    fs::{DIRECTORY_BITS, Fs, HostDir, Source, host_error, records, reference},
    path::GuestPath,
    tree::Entry,
};

/// What the user should know of the files that a landing has replaced.
#[derive(Default)]
pub(super) struct Warnings {
    split_links: Vec<GuestPath>,
    still_open: Vec<GuestPath>,
    saved_twice: Vec<String>,
}

impl Warnings {
    pub(super) fn into_notes(self) -> Vec<String> {
        let mut notes = self.saved_twice;
        if !self.split_links.is_empty() {
            notes.push(format!(
                "{} had other hard links, which keep the old content: the link is split.",
                name_some(&self.split_links)
            ));
        }
        if !self.still_open.is_empty() {
            notes.push(format!(
                "A program has {} open for writing. The file is replaced, so that program must open it again.",
                name_some(&self.still_open)
            ));
        }
        notes
    }
}

/// Changes the host's directory. Moved files get their new names first, so that no crash leaves a
/// file without a name. Then come the removals from the bottom up, and the rest from the top down.
pub(super) async fn install(
    temp_files: &mut TempFiles,
    fs: &mut Fs,
    plan: &Plan,
    warnings: &mut Warnings,
) -> Result<()> {
    let steps: Vec<_> = plan.pending().collect();
    let numbers: HashMap<_, _> =
        steps.iter().enumerate().map(|(index, step)| (&step.path, index)).collect();
    let groups = groups_of_moved_dirs(fs, &steps)?;
    // A chain of moves is made from its end. Once one move is left undone, so are all before it.
    for end in (0..steps.len()).filter(|index| !steps[*index].is_moved_away) {
        let mut index = end;
        let mut outcome = Outcome::Landed;
        while let Some(&source) = source_of(steps[index]).and_then(|source| numbers.get(source)) {
            if outcome == Outcome::Landed {
                outcome = place(temp_files, fs, index, steps[index], warnings).await?;
            }
            end_step(temp_files, index, outcome)?;
            index = source;
        }
        if outcome == Outcome::Left {
            end_step(temp_files, index, outcome)?;
        }
    }
    for (index, step) in steps.iter().enumerate().rev() {
        if temp_files.outcomes[index].is_none() {
            match clear_place(temp_files, fs, index, step, warnings).await? {
                Outcome::Landed if step.change.now.is_some() => {}
                outcome => end_step(temp_files, index, outcome)?,
            }
        }
    }
    for (index, step) in steps.iter().enumerate() {
        if temp_files.outcomes[index].is_none() {
            match place(temp_files, fs, index, step, warnings).await? {
                Outcome::Landed if step.change.dirs().1 => {}
                outcome => end_step(temp_files, index, outcome)?,
            }
        }
    }
    // Directories get their modes last, since a new mode may forbid the writes above.
    for (index, Step { path, change, .. }) in steps.iter().enumerate().rev() {
        if temp_files.outcomes[index].is_none()
            && let Some(dir) = &change.now
        {
            let group = groups.get(&(dir.mode, dir.mtime)).copied();
            let set = set_dir_mode(&mut temp_files.host.places, relative(path), dir.mode, group);
            end_step(temp_files, index, outcome_of(set, path)?)?;
        }
    }
    if temp_files.sync {
        for dir in steps.iter().map(|step| step.path.parent()).collect::<BTreeSet<_>>() {
            match temp_files.host.places.dir(relative(&dir)).and_then(|dir| dir.open(".")) {
                Ok(opened) => opened.sync_all().map_err(host_error(&dir))?,
                Err(_removed) => {}
            }
        }
    }
    Ok(())
}

/// The groups of the setgid directories that are removed. A moved directory keeps its mode and
/// time, so those are the key by which its new place finds the group.
fn groups_of_moved_dirs(fs: &mut Fs, steps: &[&Step]) -> Result<HashMap<(u32, i64), u32>> {
    let mut groups = HashMap::new();
    for Step { path, change, .. } in steps {
        if let Some(dir) = change.base.as_ref().filter(|base| base.mode & DIRECTORY_BITS != 0)
            && let Some(details) = reference::host_details(fs, path)?
        {
            groups.insert((dir.mode, dir.mtime), details.gid());
        }
    }
    Ok(groups)
}

/// Records how a step has ended, and only then removes its temporary file. Until the outcome is
/// recorded, that file is how recovery finds it out.
fn end_step(temp_files: &mut TempFiles, index: usize, outcome: Outcome) -> Result<()> {
    temp_files.manifest.mark(index, outcome)?;
    temp_files.outcomes[index] = Some(outcome);
    let method = &temp_files.methods[index];
    let is_renamed = matches!(method, Method::Create(_)) && outcome == Outcome::Landed;
    if !is_renamed && let Some(name) = method.temporary() {
        temp_files.host.unlink(name);
    }
    Ok(())
}

/// Removes what is at a step's path, unless a rename can replace it.
async fn clear_place(
    temp_files: &mut TempFiles,
    fs: &mut Fs,
    index: usize,
    step: &Step,
    warnings: &mut Warnings,
) -> Result<Outcome> {
    let Step { path, change, .. } = step;
    if let Method::Remove(temporary) = temp_files.methods[index].clone() {
        if !step.is_still_valid(fs)? {
            return Ok(Outcome::Left);
        }
        return match outcome_of(temp_files.host.set_aside(path, &temporary), path)? {
            Outcome::Landed => {
                check_displaced(temp_files, fs, &temporary, step, None, warnings).await
            }
            Outcome::Left => Ok(Outcome::Left),
        };
    }
    if !step.had_dir() || change.dirs().1 {
        return Ok(Outcome::Landed);
    }
    let removed =
        temp_files.host.places.entry(relative(path)).and_then(|(dir, name)| dir.remove_dir(name));
    outcome_of(removed, path)
}

async fn place(
    temp_files: &mut TempFiles,
    fs: &mut Fs,
    index: usize,
    step: &Step,
    warnings: &mut Warnings,
) -> Result<Outcome> {
    let Step { path, change, .. } = step;
    match temp_files.methods[index].clone() {
        Method::Create(temporary) => {
            let made = make_dirs(&mut temp_files.host.places, relative(&path.parent()));
            outcome_of(made.and_then(|()| temp_files.host.create(&temporary, path)), path)
        }
        Method::Replace(_) if !step.is_still_valid(fs)? => Ok(Outcome::Left),
        Method::Replace(temporary) => {
            match outcome_of(temp_files.host.exchange(&temporary, path), path)? {
                Outcome::Landed => {
                    check_displaced(temp_files, fs, &temporary, step, change.now.as_ref(), warnings)
                        .await
                }
                Outcome::Left => Ok(Outcome::Left),
            }
        }
        Method::Append => append(temp_files, fs, step).await,
        Method::Remove(_) | Method::Directory => {
            outcome_of(make_dirs(&mut temp_files.host.places, relative(path)), path)
        }
    }
}

/// Puts back what a rename has displaced to `temporary`, unless it is what the plan expected.
async fn check_displaced(
    temp_files: &mut TempFiles,
    fs: &mut Fs,
    temporary: &GuestPath,
    step: &Step,
    ours: Option<&Entry>,
    warnings: &mut Warnings,
) -> Result<Outcome> {
    if step.is_linked_at(fs, temporary)? {
        return Ok(Outcome::Landed);
    }
    let is_closed = step.is_moved_away || temp_files.host.wait_for_writers(temporary);
    if !records::host_has(fs, temporary, step.change.base.as_ref()).await? {
        warnings
            .saved_twice
            .extend(temp_files.host.put_back(fs, temporary, &step.path, ours).await?);
        return Ok(Outcome::Left);
    }
    if ours.is_some() && !step.is_moved_away {
        if reference::host_details(fs, temporary)?.is_some_and(|details| details.nlink() > 1) {
            warnings.split_links.push(step.path.clone());
        }
        if !is_closed {
            warnings.still_open.push(step.path.clone());
        }
    }
    Ok(Outcome::Landed)
}

/// Appends to the host's file in place. Other programs may append at the same time.
async fn append(
    temp_files: &mut TempFiles,
    fs: &mut Fs,
    Step { path, change, .. }: &Step,
) -> Result<Outcome> {
    let [Some(old), Some(new)] = [&change.base, &change.now].map(|entry| entry.as_ref()?.content())
    else {
        return Ok(Outcome::Left);
    };
    let mut file = match temp_files.host.open_to_append(path) {
        Ok(file) => file,
        Err(error) => return outcome_of(Err(error), path),
    };
    let meta = file.metadata().map_err(host_error(path))?;
    if !meta.is_file() || meta.len() < old.size() {
        return Ok(Outcome::Left);
    }
    copy(fs, &Source::Own(new.clone()), old.size(), &mut file, path).await?;
    if temp_files.sync {
        file.sync_data().map_err(host_error(path))?;
    }
    Ok(Outcome::Landed)
}

/// An error that only says that the directory has changed leaves the step undone. Any other is
/// returned.
fn outcome_of(result: io::Result<()>, path: &GuestPath) -> Result<Outcome> {
    let Err(error) = result else { return Ok(Outcome::Landed) };
    match Errno::from_io_error(&error) {
        Some(
            Errno::NOENT
            | Errno::EXIST
            | Errno::NOTDIR
            | Errno::ISDIR
            | Errno::NOTEMPTY
            | Errno::LOOP,
        ) => Ok(Outcome::Left),
        _ => Err(host_error(path)(error)),
    }
}

fn make_dirs(host: &mut HostDir, path: &str) -> io::Result<()> {
    if host.dir(path).is_ok() {
        return Ok(());
    }
    make_dirs(host, path.rsplit_once('/').map_or("", |(parent, _)| parent))?;
    host.entry(path).and_then(|(dir, name)| dir.create_dir(name))
}

fn set_dir_mode(host: &mut HostDir, path: &str, mode: u32, group: Option<u32>) -> io::Result<()> {
    if let Some(group) = group {
        // Only a member of the group may do this. For others, `mv` between filesystems loses the
        // group too.
        let _ = std::os::unix::fs::fchown(host.dir(path)?.open(".")?, None, Some(group));
    }
    let (dir, name) = host.entry(path)?;
    let found = dir.symlink_metadata(&name)?;
    if !found.is_dir() {
        return Err(Errno::NOTDIR.into());
    }
    let old = found.mode() & 0o7777;
    let new = found.mode() & 0o7000 | mode;
    if old == new {
        return Ok(());
    }
    let permissions = std::fs::Permissions::from_mode(new);
    dir.set_permissions(name, cap_std::fs::Permissions::from_std(permissions))
}
