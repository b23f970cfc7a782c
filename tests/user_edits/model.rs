//! Any interleaving of an agent, a person's edits, applies, rewinds and kills loses no line of the
//! person's. The agent works as a model does: it rewrites a file from what it remembers of it.

use std::collections::BTreeMap;

use proptest::{prelude::*, sample::Index};

use super::*;

const FILES: [&str; 2] = ["a", "b"];

/// Written with a killed call, so that its landing takes a while. One sorts before the files.
const FILLERS: usize = 60;

#[derive(Clone, Debug)]
enum Action {
    Save {
        file: usize,
        line: Index,
        by_rename: bool,
    },
    Read {
        file: usize,
    },
    Search,
    Rewrite {
        file: usize,
        line: Index,
    },
    Edit {
        file: usize,
        line: Index,
    },
    Append {
        file: usize,
    },
    Apply,
    Rewind(Index),
    Tidy,
    /// A rewrite whose landing is killed when so many files are in place.
    Kill {
        file: usize,
        line: Index,
        after: Option<usize>,
    },
}

fn action() -> impl Strategy<Value = Action> {
    let place = || (0..FILES.len(), any::<Index>());
    prop_oneof![
        6 => (place(), any::<bool>()).prop_map(|((file, line), by_rename)| Action::Save { file, line, by_rename }),
        3 => (0..FILES.len()).prop_map(|file| Action::Read { file }),
        1 => Just(Action::Search),
        6 => place().prop_map(|(file, line)| Action::Rewrite { file, line }),
        2 => place().prop_map(|(file, line)| Action::Edit { file, line }),
        1 => (0..FILES.len()).prop_map(|file| Action::Append { file }),
        3 => Just(Action::Apply),
        3 => any::<Index>().prop_map(Action::Rewind),
        1 => Just(Action::Tidy),
        1 => (place(), prop::option::of(0..FILLERS)).prop_map(|((file, line), after)| Action::Kill { file, line, after }),
    ]
}

fn insert(text: &str, at: &Index, line: &str) -> String {
    let mut lines = Vec::from_iter(text.split_inclusive('\n'));
    lines.insert(at.index(lines.len() + 1), line);
    lines.concat()
}

struct Model {
    /// The person's handle.
    cell: Cell,
    /// The agent is the command line's client, so that a killed process shares its memory.
    agent: Cell,
    /// Each file as the agent believes it to be.
    believed: BTreeMap<usize, String>,
    /// Every line that the person has saved, by file.
    saved: Vec<(usize, String)>,
}

impl Model {
    fn new(mode: MountMode) -> Self {
        let text = String::from_iter((0..12).map(|line| format!("line {line}\n")));
        let world = FILES.into_iter().fold(World::new(), |world, path| world.file(path, &text));
        let cell = world.configured("sandbox.keep_revisions = 4", mode);
        let agent = cell.with(cell.sandbox.for_client("command line"));
        let believed = (0..FILES.len()).map(|file| (file, agent.read(FILES[file]))).collect();
        Self { cell, agent, believed, saved: Vec::new() }
    }

    fn is_direct(&self) -> bool {
        self.cell.sandbox.mount().unwrap().1 == ReadWrite
    }

    /// Whether a write was taken. One that is taken under `:rw` is in the directory.
    fn write(&self, file: usize, call: Call, line: &str) -> bool {
        match self.agent.send(call) {
            Ok(_) if self.is_direct() => assert_has!(self.cell.text(FILES[file]), line),
            Ok(_) => {}
            Err(error) if matches!(error.kind(), ErrorKind::Conflict | ErrorKind::Tool) => {
                return false;
            }
            Err(error) => panic!("{error}"),
        }
        true
    }

    fn perform(&mut self, number: usize, action: Action) {
        let own = format!("agent {number}\n");
        match action {
            Action::Save { file, line, by_rename } => {
                let saved = format!("person {number}\n");
                let text = insert(&self.cell.text(FILES[file]), &line, &saved);
                let written = if by_rename { "swap" } else { FILES[file] };
                self.cell.write(written, text);
                fs::rename(self.cell.dir.join(written), self.cell.dir.join(FILES[file])).unwrap();
                self.saved.push((file, saved));
            }
            Action::Read { file } => drop(self.believed.insert(file, self.agent.read(FILES[file]))),
            Action::Search => drop(self.agent.ok("grep", json!({ "pattern": "person" }))),
            Action::Rewrite { file, line } => {
                let text = insert(&self.believed[&file], &line, &own);
                if self.write(file, write_file(FILES[file], &text), &own) {
                    self.believed.insert(file, text);
                }
            }
            Action::Edit { file, line } => {
                let old = format!("line {}\n", line.index(12));
                let new = format!("{old}{own}");
                let arguments =
                    json!({ "path": FILES[file], "edits": [{ "old": old, "new": new }] });
                if self.write(file, Call::new("edit_file", arguments), &own) {
                    self.believed.insert(file, self.believed[&file].replace(&old, &new));
                }
            }
            Action::Append { file } => {
                assert!(self.write(file, steps(json!([["append", FILES[file], own]])), &own));
                self.believed.entry(file).or_default().push_str(&own);
            }
            Action::Apply => self.apply(),
            Action::Rewind(to) => {
                let log = Cell::wait(self.cell.sandbox.log(None, 99)).unwrap();
                if let Err(error) = self.cell.rewind(to.get(&log).id) {
                    assert_eq!(error.kind(), ErrorKind::Conflict, "{error}");
                }
            }
            Action::Tidy => drop(Cell::wait(self.cell.host.tidy()).unwrap()),
            Action::Kill { file, line, after } => {
                self.kill(file, &insert(&self.believed[&file], &line, &own), &own, after)
            }
        }
    }

    /// At a conflict, the person keeps their own version.
    fn apply(&self) {
        for path in FILES {
            if let Err(error) = self.cell.apply(Apply::new()) {
                assert_eq!(error.kind(), ErrorKind::Conflict, "{error}");
                if error.to_string().contains(&format!("`{path}`")) {
                    Cell::wait(self.cell.sandbox.discard([path])).unwrap();
                }
            }
        }
    }

    fn kill(&self, file: usize, text: &str, own: &str, after: Option<usize>) {
        let filler =
            |number: usize| format!("{}{number:02}", if number < FILLERS / 2 { "0" } else { "z" });
        let mut writes =
            Vec::from_iter((0..FILLERS).map(|number| json!(["write", filler(number), own])));
        writes.push(json!(["write", FILES[file], text]));
        let mut command = if self.is_direct() {
            let arguments = json!({ "steps": writes }).to_string();
            self.cell.command(&[
                "call",
                "run",
                &arguments,
                "--mount",
                ".:rw",
                "--plugin",
                PROBE,
                "--grant",
                "probe.files=write",
            ])
        } else if self.agent.send(steps(writes.into())).is_ok() {
            self.cell.command(&["sandbox", "apply"])
        } else {
            return;
        };
        let mut child = spawn_quietly(&mut command);
        watch(&mut child, || match after {
            Some(number) => fs::read(self.cell.dir.join(filler(number)))
                .is_ok_and(|found| found == own.as_bytes()),
            None => temporary_files(&self.cell) > 0,
        });
        child.kill().and_then(|()| child.wait()).unwrap();
    }

    fn check(&self) {
        for (file, line) in &self.saved {
            assert_has!(self.cell.text(FILES[*file]), line);
        }
    }
}

proptest! {
    #![proptest_config(seeded(std::env::var("CASES").map_or(60, |cases| cases.parse().unwrap())))]

    #[test]
    fn no_line_of_the_person_s_is_lost(actions in prop::collection::vec(action(), 10..40), is_direct: bool) {
        let mut model = Model::new(if is_direct { ReadWrite } else { Held });
        for (number, action) in actions.into_iter().enumerate() {
            model.perform(number, action);
            model.check();
        }
        model.apply();
        model.check();
        assert_eq!(temporary_files(&model.cell), 0);
    }
}
