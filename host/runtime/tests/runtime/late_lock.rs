//! A command line starts on a snapshot, and takes the sandbox's lock when it first writes.

use std::{io, sync::mpsc};

use tokio::{io::DuplexStream, task::JoinHandle};
use toolcell::{Error, Exec, ExecOutput};

use crate::support::*;

/// A command line that has printed something, and waits for the end of its stdin.
struct Paused {
    stdin: DuplexStream,
    running: JoinHandle<Result<ExecOutput, Error>>,
}

impl Paused {
    /// Runs `before`, and keeps `after` for later. Its output has reached its caller by then.
    fn new(cell: &Cell, before: &str, after: &str) -> Self {
        let (stdin, stream) = tokio::io::duplex(1);
        let (sender, printed) = mpsc::channel();
        let exec = Exec::new(format!("{{ {before}; }} > /dev/null 2>&1; echo; read; {after}"))
            .stdin_stream(stream)
            .on_output(move |_, _| sender.send(()).map_err(io::Error::other));
        let sandbox = cell.sandbox.clone();
        let running = Cell::spawn(async move { sandbox.exec(exec).await });
        printed.recv().unwrap();
        Self { stdin, running }
    }

    fn resume(self) -> Result<ExecOutput, Error> {
        drop(self.stdin);
        Cell::wait(self.running).unwrap()
    }
}

#[test]
fn a_line_that_only_reads_waits_for_nobody() {
    for cell in Cell::every_kind() {
        cell.sh("echo old > f");
        let writer = Paused::new(&cell, "echo new > f", "true");
        assert_eq!(cell.sh("ls; cat f 2> /dev/null | sort"), "f\nold\n");
        assert_eq!(
            cell.ok(
                "bash",
                json!({ "command": r#"tool read_file '{"path": "f"}' | grep -c old"# })
            ),
            "1\n"
        );
        writer.resume().unwrap();
        assert_eq!(cell.sh("cat f"), "new\n");
    }
}

#[test]
fn changes_to_what_it_has_not_looked_at_do_not_matter() {
    for cell in Cell::every_kind() {
        cell.sh("mkdir d; echo 1 > d/a; echo 1 > d/b");
        let paused = Paused::new(&cell, "cat d/a; echo d/*", "cat d/a d/b > both");
        cell.sh("echo 2 > d/b; echo > other");
        paused.resume().unwrap();
        assert_eq!(cell.sh("cat both; ls"), "1\n2\nboth\nd\nother\n");
    }
}

#[test]
fn a_change_to_what_it_has_seen_is_a_conflict_once_output_has_left() {
    for cell in Cell::every_kind() {
        for (look, change, path) in [
            ("cat d/a", "echo 2 > d/a", "d/a"),
            ("[ -e d/new ]", "echo > d/new", "d/new"),
            ("echo d/*", "echo > d/new", "d/new"),
            ("cat link", "rm d/a", "d/a"),
        ] {
            cell.sh("rm -rf d link; mkdir d; echo 1 > d/a; ln -s d/a link");
            let paused = Paused::new(&cell, look, "echo > result");
            cell.sh(change);
            let error = paused.resume().unwrap_err();
            assert_eq!(
                (error.kind(), error.conflicts()),
                (ErrorKind::Conflict, &[path.to_owned()][..])
            );
            assert_has!(error, "changed nothing", "run it again");
            assert_eq!(cell.sh("ls"), "d\nlink\n");
        }
    }
}

#[test]
fn no_update_is_lost_when_lines_race() {
    for cell in Cell::every_kind() {
        cell.sh("echo 0 > count");
        let line = "n=$(cat count); sleep 0.05; echo $((n + 1)) > count; echo $n";
        let add = |_| {
            let sandbox = cell.sandbox.clone();
            Cell::spawn(async move { sandbox.exec(line).await })
        };
        let running: Vec<_> = (0..8).map(add).collect();
        let mut seen: Vec<_> =
            running.into_iter().map(|task| Cell::wait(task).unwrap().unwrap().stdout).collect();
        seen.sort();
        assert_eq!(seen.concat(), b"0\n1\n2\n3\n4\n5\n6\n7\n");
        assert_eq!(cell.sh("cat count"), "8\n");
    }
}

#[test]
fn a_line_that_waits_for_the_lock_gives_up_its_place_among_the_running_calls() {
    let cell = limited("concurrent_calls = 2");
    let holder = Paused::new(&cell, "echo first > f", "true");
    let sandbox = cell.sandbox.clone();
    let waiter = Cell::spawn(async move { sandbox.exec("echo second >> f").await });
    // A third call gets to run only when the second has made room.
    std::thread::sleep(std::time::Duration::from_millis(100));
    assert_eq!(cell.sh("ls"), "");
    holder.resume().unwrap();
    Cell::wait(waiter).unwrap().unwrap();
    assert_eq!(cell.sh("cat f"), "first\nsecond\n");
}
