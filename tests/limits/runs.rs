//! The limits of sessions whose tests need the one machine's database or process.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use toolcell_agent::{Agent, Input, Sessions};

use super::*;
use crate::sessions::provider::{Api, Provider, Reply};

#[test]
fn a_message_arrives_once_among_the_last_1000() {
    let cell = limited("");
    let sessions = Sessions::builder(&cell.host).agent(Agent::new("main").prompt("Listen."));
    let sessions = Cell::wait(sessions.build()).unwrap();
    let session = Cell::wait(sessions.session("main").create()).unwrap();
    let is_new = |key: &str| Cell::wait(session.send(Input::new("hi").key(key))).unwrap();
    assert!(is_new("key-1"));
    // Each `send` reads the thread, so 999 more of them would take long.
    cell.sql("WITH RECURSIVE more(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM more WHERE n < 1000)
         INSERT INTO thread_entries SELECT thread, number + n - 1, replace(entry, 'key-1', 'key-' || n)
         FROM thread_entries, more WHERE entry LIKE '%key-1%'",
    );
    assert_eq!(["key-1", "key-1001", "key-2", "key-1"].map(is_new), [false, true, false, true]);
}

#[test]
fn a_provider_may_ask_for_a_wait_of_ten_minutes() {
    for (header, expected) in [
        ("retry-after: 600\r\n", "trying again in 600.0 s"),
        ("retry-after: 601\r\n", "it asks for a wait of 601 s"),
    ] {
        let (world, provider) =
            (World::new(), Provider::new(Api::OpenAi, [Reply::Raw(429, header, String::new())]));
        let mut run = provider.command(&world, &["go"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
        let said = lines.find(|line| line.contains("HTTP 429"));
        run.kill().and_then(|()| run.wait()).unwrap();
        assert_has!(said.unwrap(), expected);
    }
}
