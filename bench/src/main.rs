//! Measures toolcell against its peers in one run, and prints the table of docs/performance.md.
//!
//! `make bench` installs the peers and runs this. An argument picks the groups with that word in
//! their name.

mod calls;
mod cluster;
mod download;
mod floor;
mod grep;
mod history;
mod http;
mod mcp;
mod measure;
mod plugins;
mod report;
mod script;
mod sessions;
mod setup;
mod shell;
mod stores;
mod telegram;

use anyhow::{Result, ensure};

use crate::setup::Setup;

type Group = fn(&Setup) -> Result<()>;

const GROUPS: [(&str, Group); 30] = [
    ("read", calls::read),
    ("write", calls::write),
    ("mcp", mcp::read),
    ("start", mcp::start),
    ("grep", grep::both_trees),
    ("spill", calls::spill_window),
    ("history", history::scaling),
    ("fork", history::fork),
    ("append", history::appends),
    ("idle", history::idle),
    ("shell", shell::pipeline),
    ("shell-grep", shell::grep),
    ("python", shell::python),
    ("wasi", shell::wasi_files),
    ("store-redis", stores::redis),
    ("store-list", stores::listing),
    ("download", download::memory),
    ("plugin-call", plugins::trivial),
    ("plugin-many", plugins::hundred),
    ("session-turn", sessions::turn),
    ("session-bytes", sessions::written),
    ("session-memory", sessions::thousand),
    ("http-cpu", http::cpu),
    ("http-fairness", http::fairness),
    ("http-million", http::million),
    ("wheel", calls::from_python),
    ("telegram", telegram::many_chats),
    ("cluster-turn", cluster::turn),
    ("cluster-requests", cluster::requests),
    ("cluster-traffic", cluster::traffic),
];

fn main() -> Result<()> {
    let word = std::env::args().nth(1).unwrap_or_default();
    if word == http::BARE {
        return http::serve_bare();
    }
    let picked = Vec::from_iter(GROUPS.iter().filter(|(name, _)| name.contains(&word)));
    ensure!(!picked.is_empty(), "the groups are {}", GROUPS.map(|(name, _)| name).join(", "));
    report::heading();
    picked.into_iter().try_for_each(|(_, run)| run(&Setup::new()?))
}
