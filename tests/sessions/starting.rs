//! A run that can't start.

use super::*;

/// The error of the last event, which must say that a run has failed.
#[track_caller]
fn failure(session: &Session) -> String {
    match events(session).pop() {
        Some(EventKind::Ended { reason: Reason::Failed, error: Some(error), .. }) => error,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_run_that_cannot_start_says_so_in_the_events_and_keeps_its_message() {
    let stage = Stage::new(script([]));
    let session = stage.session();
    let without_agent = Cell::wait(Sessions::builder(&stage.host).clustered().build()).unwrap();
    let stranger = Cell::wait(without_agent.get(session.id())).unwrap();
    Cell::wait(stranger.run().into_future()).unwrap_err();
    Cell::wait(session.run().model("nosuch").message("unsaved").into_future()).unwrap_err();
    assert!(events(&session).is_empty(), "nothing was waiting for those runs");

    Cell::wait(session.send("go")).unwrap();
    for doomed in [stranger.run(), session.run().model("nosuch")] {
        let error = Cell::wait(doomed.into_future()).unwrap_err();
        assert_eq!(failure(&session), error.to_string());
        let now = info(&session);
        assert_eq!((now.status, now.unread), (Status::Ended(Reason::Failed), 1));
    }
    let outcome = Cell::wait(session.run().only_pending().into_future()).unwrap();
    assert_eq!((outcome.reason, outcome.error, outcome.turns), (Reason::Completed, None, 1));
}

#[test]
fn a_run_whose_sandbox_is_gone_says_so_in_the_events() {
    let stage = Stage::new(script([]));
    let sandbox = Cell::wait(stage.host.sandbox().name("gone").create()).unwrap();
    let session = Cell::wait(stage.sessions.session("main").sandbox(&sandbox).create()).unwrap();
    Cell::wait(session.send("go")).unwrap();
    Cell::wait(sandbox.remove()).unwrap();
    Cell::wait(session.run().into_future()).unwrap_err();
    assert_has!(failure(&session), "`gone`");
}

#[test]
fn the_events_do_not_have_the_details_of_a_failure_of_the_storage() {
    let stage = Stage::new(script([]));
    let session = stage.session();
    Cell::wait(session.send("go")).unwrap();
    let database = rusqlite::Connection::open(stage.home.join("state.db")).unwrap();
    database.execute_batch("ALTER TABLE sandboxes RENAME TO elsewhere").unwrap();
    assert_has!(Cell::wait(session.run().into_future()).unwrap_err(), "no such table");
    assert_eq!(failure(&session), "the storage has failed; toolcell's log says why");
}
