//! Measures toolcell against its peers in one run, and writes the table and the chart of docs/performance.md.
//!
//! `make bench` installs the peers and runs this. An argument picks the groups with that word in
//! their name, whose rows are only printed.

mod calls;
mod chart;
mod cluster;
mod commands;
mod cores;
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
mod tenfold;

use anyhow::{Result, ensure};

use crate::setup::Setup;

type Group = fn(&Setup) -> Result<()>;

const GROUPS: [(&str, Group); 36] = [
    ("read", calls::read),
    ("write", calls::write),
    ("cores", cores::calls),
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
    ("shell-read", commands::while_read),
    ("shell-first", commands::first_command),
    ("filters", commands::filters),
    ("gigabyte", commands::filters_of_a_gigabyte),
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
    ("tenfold", tenfold::all),
];

fn main() -> Result<()> {
    let word = std::env::args().nth(1).unwrap_or_default();
    match &*word {
        http::BARE => return http::serve_bare(),
        tenfold::JOB => return tenfold::run_job(),
        _ => {}
    }
    let picked = Vec::from_iter(GROUPS.iter().filter(|(name, _)| name.contains(&word)));
    ensure!(!picked.is_empty(), "the groups are {}", GROUPS.map(|(name, _)| name).join(", "));
    report::heading();
    picked.into_iter().try_for_each(|(_, run)| run(&Setup::new()?))?;
    if word.is_empty() { report::publish() } else { Ok(()) }
}
