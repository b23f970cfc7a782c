//! What only a cluster has. `make test-cluster` runs these, and the other tests of sessions again.

mod faults;
mod refusals;
mod released;
mod sharing;
mod tidying;
mod workflows;

use std::process::Command;

use toolcell::{Host, Sandbox};
use toolcell_agent::{Agent, Answer, Input, Reason, Session, Sessions, Status};

use crate::{
    sessions::provider::{Api, Provider, Reply},
    support::*,
};

fn ports() -> (u16, u16) {
    shared_ports().expect("`make test-cluster` starts the servers")
}

impl World {
    /// Another machine of its cluster, with nothing on its disk. `more` follows `[cluster]`.
    fn machine(&self, more: &str) -> Cell {
        let world = World::new();
        let host = world.granted().config(
            self.cluster.as_ref().expect("`make test-cluster` starts the servers").config.clone()
                + more,
        );
        world.cell(host, |sandbox| sandbox.name("shared"))
    }
}

/// How many objects a machine has fetched or written.
fn cached(machine: &Cell) -> usize {
    let dir = machine.home.join("bucket/objects");
    if dir.exists() {
        snapshot(&dir).values().filter(|what| what.starts_with("file")).count()
    } else {
        0
    }
}
