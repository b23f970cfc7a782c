//! Following a session's events as a stream, whoever runs it.

use std::time::Duration;

use futures_util::StreamExt;
use toolcell_agent::{Event, Events};

use super::*;

fn next(events: &mut Events) -> Option<Event> {
    Cell::wait(async { tokio::time::timeout(Duration::from_secs(60), events.next()).await })
        .unwrap()
}

fn until_end_of_run(events: &mut Events) -> Vec<Event> {
    let mut all = vec![next(events).unwrap()];
    while !matches!(all.last().unwrap().kind, EventKind::Ended { .. }) {
        all.push(next(events).unwrap());
    }
    all
}

fn ids(events: &[Event]) -> Vec<u64> {
    events.iter().filter_map(|event| event.id).collect()
}

#[test]
fn a_follower_gets_each_saved_event_once_and_then_those_of_later_runs() {
    let stage = Stage::new(script([write("a", "1")]));
    let session = stage.session();
    run(&session, "first");
    let other_handle = Cell::wait(stage.sessions.get(session.id())).unwrap();
    let mut events = other_handle.follow(None);
    let first = until_end_of_run(&mut events);
    run(&session, "second");
    let second = until_end_of_run(&mut events);
    let saved = Cell::wait(session.events(None, usize::MAX)).unwrap();
    assert_eq!([ids(&first), ids(&second)].concat(), ids(&saved));

    let later = session.follow(first.last().unwrap().id).saved_only();
    assert_eq!(ids(&Cell::wait(later.collect::<Vec<_>>())), ids(&second));
}

#[test]
fn a_follower_gets_streamed_text_while_the_answer_is_being_written() {
    let release = Arc::new(tokio::sync::Notify::new());
    let released = Arc::clone(&release);
    let slow = move |request: Asked| {
        let released = Arc::clone(&released);
        async move {
            request.stream("so far");
            released.notified().await;
            Ok(say("so far"))
        }
    };
    let stage = Stage::with(World::new().mount(Held), script([]), |all| all.model("script", slow));
    let session = stage.session();
    let mut events = session.follow(None);
    Cell::wait(session.send("go")).unwrap();
    assert!(matches!(next(&mut events).unwrap().kind, EventKind::Message { .. }));
    let running = Cell::spawn(session.run().into_future());
    assert!(matches!(next(&mut events).unwrap().kind, EventKind::Started { .. }));
    let live = next(&mut events).unwrap();
    assert!(matches!(&live.kind, EventKind::Text { text, .. } if text == "so far"), "{live:?}");
    release.notify_one();
    assert_eq!(Cell::wait(running).unwrap().unwrap().reason, Reason::Completed);
}

#[test]
fn a_follower_sees_nothing_of_a_later_session_with_the_same_id() {
    let stage = Stage::new(|asked| {
        asked.stream("private");
        say("private")
    });
    let create = || Cell::wait(stage.sessions.session("main").id("s").create()).unwrap();
    let old = create();
    let mut events = old.follow(None);
    Cell::wait(old.remove()).unwrap();
    run(&create(), "private");
    assert!(next(&mut events).is_none());
}
