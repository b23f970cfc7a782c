//! Signals and crashes in the middle of a landing.

use std::os::unix::process::ExitStatusExt;

use super::*;

const FILES: usize = 600;

fn name(file: usize) -> String {
    format!("{file:03}")
}

fn count(world: &World, text: &str) -> usize {
    (0..FILES).filter(|file| world.text(&name(*file)) == text).count()
}

/// Starts a process that writes [`AGENTS`] to many files: an apply, or under `:rw` a command.
fn start(mode: MountMode) -> (Cell, Child) {
    let cell =
        (0..FILES).fold(World::new(), |world, file| world.file(&name(file), ORIGINAL)).mount(mode);
    let script = format!("for f in *; do printf '{AGENTS}' > $f; done");
    let mut command = if mode == Held {
        cell.sh(script);
        cell.command(&["sandbox", "apply"])
    } else {
        cell.command(&["exec", &script, "--mount", ".:rw"])
    };
    let child = spawn_quietly(&mut command);
    (cell, child)
}

/// The same, killed when some of the files are in place and others are not.
fn killed(mode: MountMode) -> Cell {
    for _ in 0..20 {
        let (cell, mut child) = start(mode);
        watch(&mut child, || cell.text("005") == AGENTS);
        child.kill().and_then(|()| child.wait()).unwrap();
        if cell.text(&name(FILES - 1)) == ORIGINAL {
            return cell;
        }
    }
    panic!("no kill fell between the renames");
}

#[test]
fn sigint_and_sigterm_finish_or_undo_the_landing() {
    let mut interrupted = 0;
    for (mode, signal) in
        [(Held, "-INT"), (Held, "-TERM"), (ReadWrite, "-INT"), (ReadWrite, "-TERM")]
    {
        for is_renaming in [false, true] {
            let (cell, mut child) = start(mode);
            watch(&mut child, || {
                if is_renaming { cell.text("000") == AGENTS } else { temporary_files(&cell) > 0 }
            });
            if child.try_wait().unwrap().is_none() {
                Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
            }
            interrupted += usize::from(child.wait().unwrap().signal().is_some());
            let written = count(&cell, AGENTS);
            assert!(written == FILES || (written == 0 && !is_renaming), "{written} after {signal}");
            assert_eq!(temporary_files(&cell), 0);
            assert_eq!(cell.held(), if mode == Held { (FILES - written) as u64 } else { 0 });
        }
    }
    assert!(interrupted > 0);
}

#[test]
fn after_a_crash_the_user_s_edit_of_a_written_file_is_no_conflict() {
    for mode in BOTH_MODES {
        let cell = killed(mode);
        let edited = "ONE, and the user's\ntwo\nthree\nfour\n";
        cell.write("000", edited);
        cell.write(&name(FILES - 1), USERS);
        assert!(!cell.cli(&["sandbox", "diff", "--stat"]).ok().contains("conflicts"));
        cell.cli(&["sandbox", "apply"]).ok();
        assert_eq!([cell.text("000"), cell.text(&name(FILES - 1))], [edited, MERGED]);
        assert_eq!((count(&cell, AGENTS), temporary_files(&cell), cell.held()), (FILES - 2, 0, 0));
    }
}

#[test]
fn after_a_crash_files_that_the_user_has_restored_are_not_written_unasked() {
    for mode in BOTH_MODES {
        let cell = killed(mode);
        (0..FILES).for_each(|file| cell.write(&name(file), ORIGINAL));
        let ran = cell.cli(&["exec", "echo x > /tmp/x", "--sandbox", cell.sandbox.name()]);
        assert_eq!((ran.code, count(&cell, ORIGINAL), temporary_files(&cell)), (0, FILES, 0));
        if mode == ReadWrite {
            assert_has!(ran.stderr, "has been restored since", "revision 1");
            assert_eq!(cell.held(), 0);
            cell.rewind(1).unwrap();
        }
        cell.apply(Apply::new()).unwrap();
        assert_eq!(count(&cell, AGENTS), FILES);
    }
}

#[test]
fn after_a_crash_under_rw_a_conflict_blocks_no_later_write() {
    let cell = killed(ReadWrite);
    let last = name(FILES - 1);
    cell.write(&last, "the user's");
    let ran = cell.cli(&["exec", "echo x > new", "--mount", ".:rw"]);
    assert_has!(ran.stderr, format!("`{last}` changed on the host"));
    assert_eq!(
        (ran.code, cell.text("new"), cell.text(&last)),
        (0, "x\n".into(), "the user's".into())
    );
    assert_eq!(
        (count(&cell, AGENTS), cell.read(&last), cell.held()),
        (FILES - 1, "the user's".into(), 0)
    );
}
