//! Any sequence of writes, snapshots, forks, rewinds, applies and tidying matches a simple model:
//! a sandbox is a list of the trees that it has shown.

use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::{
    fs_model::{operation, populated},
    support::*,
};

type Tree = BTreeMap<String, String>;

#[derive(Clone, Debug)]
enum Action {
    Write(Vec<Value>),
    Snapshot,
    Fork(prop::sample::Index),
    Rewind(prop::sample::Index),
    Apply,
    Tidy,
}

fn actions() -> impl Strategy<Value = Vec<(prop::sample::Index, Action)>> {
    let action = prop_oneof![
        8 => prop::collection::vec(operation(), 1..10).prop_map(Action::Write),
        2 => Just(Action::Snapshot),
        1 => any::<prop::sample::Index>().prop_map(Action::Fork),
        5 => any::<prop::sample::Index>().prop_map(Action::Rewind),
        3 => Just(Action::Apply),
        2 => Just(Action::Tidy),
    ];
    prop::collection::vec((any::<prop::sample::Index>(), action), 1..25)
}

struct Model {
    cell: Cell,
    now: Tree,
    revisions: BTreeMap<u64, Tree>,
    snapshots: Vec<u64>,
}

impl Model {
    fn new(cell: Cell, now: Tree) -> Self {
        Self { cell, revisions: [(0, now.clone())].into(), now, snapshots: Vec::new() }
    }

    fn ids(&self) -> Vec<u64> {
        Cell::wait(self.cell.sandbox.log(None, 99)).unwrap().iter().map(|entry| entry.id).collect()
    }
}

/// A fork sees what its source writes to their directory, so only one without forks writes there.
fn check(cell: Cell, forks: bool, actions: Vec<(prop::sample::Index, Action)>) {
    let (mode, start) = (cell.sandbox.mount().map(|(_, mode)| mode), view(&cell));
    let (mut disk, mut models) = (cell.on_disk(), vec![Model::new(cell, start)]);
    for (number, (which, action)) in actions.into_iter().enumerate() {
        let (model, mut fork) = (which.get_mut(&mut models), None);
        let (cell, ids) = (&model.cell, model.ids());
        match action {
            Action::Write(operations) => {
                cell.run(operations.into());
                model.now = view(cell);
            }
            Action::Snapshot => model.snapshots.push(cell.snapshot()),
            Action::Fork(at) if forks => {
                let forked =
                    Cell::wait(cell.sandbox.fork_at(format!("fork-{number}"), *at.get(&ids)));
                fork = Some(Model::new(
                    cell.with(forked.unwrap()),
                    model.revisions[at.get(&ids)].clone(),
                ));
            }
            Action::Rewind(to) => {
                assert_eq!(cell.rewind(*to.get(&ids)).unwrap(), ids[0]);
                model.now = model.revisions[to.get(&ids)].clone();
            }
            Action::Apply if !forks => {
                cell.apply(Apply::new()).unwrap();
                assert_eq!(cell.held(), 0);
                disk = model.now.clone();
            }
            Action::Tidy => drop(Cell::wait(cell.host.tidy()).unwrap()),
            Action::Fork(_) | Action::Apply => {}
        }
        let ids = model.ids();
        model.revisions.entry(ids[0]).or_insert_with(|| model.now.clone());
        assert!(model.snapshots.iter().all(|id| ids.contains(id)));
        assert_eq!(model.cell.on_disk(), *if mode == Some(ReadWrite) { &model.now } else { &disk });
        models.extend(fork);
        models.iter().for_each(|model| assert_eq!(view(&model.cell), model.now));
    }
}

const CONFIG: &str = "sandbox.keep_revisions = 3";

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn with_forks(actions in actions(), mounted: bool) {
        let (world, in_memory) = (populated(), |world: &World| world.granted().config(CONFIG).in_memory());
        let host = in_memory(&world);
        check(if mounted { world.configured(CONFIG, Held) } else { world.cell(host, |new| new) }, true, actions);
    }

    #[test]
    fn with_applies(actions in actions()) {
        check(populated().configured(CONFIG, Held), false, actions);
    }

    #[test]
    fn under_rw(actions in actions()) {
        check(populated().configured(CONFIG, ReadWrite), false, actions);
    }

    /// With so small a quota, no removed or moved file is copied while it is held.
    #[test]
    fn with_references_to_the_host_s_files(actions in actions(), is_direct: bool) {
        let config = format!("{CONFIG}\nlimits.sandbox_size = 4000");
        check(populated().configured(&config, if is_direct { ReadWrite } else { Held }), false, actions);
    }
}
