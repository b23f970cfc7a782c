//! A person works in the mounted directory while an agent does, and loses nothing.

mod crashes;
mod landing;
mod large;
mod model;
mod modes;
mod stale;
mod undo;

use std::{
    fs,
    io::Write,
    process::{Child, Command, Stdio},
};

use toolcell::{MountMode, Remedy};

use crate::support::*;

const BOTH_MODES: [MountMode; 2] = [Held, ReadWrite];

/// A file, and the same with an edit of the user's, of the agent's, and of both.
const ORIGINAL: &str = "one\ntwo\nthree\nfour\n";
const USERS: &str = "one\ntwo\nthree\nfour\nthe user's\n";
const AGENTS: &str = "ONE\ntwo\nthree\nfour\n";
const MERGED: &str = "ONE\ntwo\nthree\nfour\nthe user's\n";

fn write_file(path: &str, content: &str) -> Call {
    Call::new("write_file", json!({ "path": path, "content": content }))
}

/// What the directory has once all that is held is applied.
fn applied(cell: &Cell, path: &str) -> String {
    cell.apply(Apply::new()).unwrap();
    cell.text(path)
}

/// As `echo >>` does.
fn append(world: &World, path: &str, text: &str) {
    let mut file =
        fs::File::options().append(true).create(true).open(world.dir.join(path)).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

fn temporary_files(world: &World) -> usize {
    let names = fs::read_dir(&world.dir).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with(".toolcell-")).count()
}

fn spawn_quietly(command: &mut Command) -> Child {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Waits until something holds, or the process has ended.
fn watch(child: &mut Child, mut holds: impl FnMut() -> bool) {
    while !holds() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
}

/// Runs `work` while no commit can get to the database, and calls `meanwhile` once `drafts` drafts
/// are written. So `meanwhile` falls between a landing's plan and its renames.
fn before_the_renames<T: Send>(
    world: &World,
    drafts: usize,
    work: impl FnOnce() -> T + Send,
    meanwhile: impl FnOnce(),
) -> T {
    let database = rusqlite::Connection::open(world.home.join("state.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    std::thread::scope(|scope| {
        let work = scope.spawn(work);
        eventually("the drafts are written", || temporary_files(world) == drafts);
        // Earlier, the landing would notice before its commit, which is tested apart.
        std::thread::sleep(std::time::Duration::from_millis(500));
        meanwhile();
        database.execute_batch("ROLLBACK").unwrap();
        work.join().unwrap()
    })
}
