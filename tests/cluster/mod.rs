//! What only a cluster has. `make test-cluster` runs these, and the other tests of sessions again.

mod credentials;
mod faults;
mod heartbeats;
mod refusals;
mod released;
mod sharing;
mod tidying;
mod workflows;

use std::process::Command;

use toolcell::{Host, Sandbox};
use toolcell_agent::{Agent, Answer, Input, Reason, Session, Sessions, Status};
use toolcell_cluster::Clustered;

use crate::{
    sessions::{
        provider::{Api, Provider, Reply},
        worker::LocalWorker,
    },
    support::*,
};

fn ports() -> (u16, u16) {
    shared_ports().expect("`make test-cluster` starts the servers")
}

/// One of scripts/cluster-server, for a test that can't share it.
fn server(kind: &str) -> Server {
    let script = repository().join("scripts/cluster-server");
    let server = Server::new(script.to_str().unwrap(), |command, port, dir| {
        _ = command.arg(kind).arg(port.to_string()).arg(dir)
    });
    Ran::of(Command::new(script).args([format!("await-{kind}"), server.port.to_string()]), b"")
        .ok();
    server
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
