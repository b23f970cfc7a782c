//! `expire_after` under `[sessions]`.

use std::{future::poll_fn, pin::pin, task::Poll, thread::sleep, time::Duration};

use toolcell_agent::{AttachmentState, Upload};

use super::*;

/// What `toolcell session expire` says, with that limit.
fn expire(stage: &Stage, after: &str) -> String {
    let config = stage.config(&format!("[sessions]\nexpire_after = '{after}'"));
    std::fs::write(stage.beside("expiring.toml"), config).unwrap();
    sleep(Duration::from_millis(5));
    let ran = stage.cli(&["session", "expire", "--config", "../expiring.toml"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stderr
}

fn ids(sessions: &Sessions) -> Vec<String> {
    Cell::wait(sessions.list(None, 1000)).unwrap()
}

#[test]
fn an_idle_session_takes_its_subagents_attachments_and_recording_and_leaves_its_sandbox() {
    let model = |asked: &Asked| match (asked.system.as_deref(), turn(asked)) {
        (Some("You are helper."), 0) => write("made", "held for review"),
        (_, 0) => call("helper", json!({ "prompt": "make it" })),
        _ => say("done"),
    };
    let stage = Stage::with(World::new().mount(Held), model, |sessions| {
        sessions.agent(agent("main").subagents(["helper"])).agent(agent("helper"))
    });
    stage.sessions.record_wire(true);
    let attached = Cell::wait(stage.sessions.attach(Upload::new("a.txt"), &b"text"[..])).unwrap();
    run(&stage.session(), Input::new("go").attach(&attached.id));
    let recordings = || stage.home.join("provider-events").read_dir().map_or(0, Iterator::count);
    assert_eq!(recordings(), usize::from(!in_cluster()));

    assert_has!(stage.cli(&["session", "expire"]).fails(2), "set `expire_after`");
    assert_has!(expire(&stage, "1h"), "Removed 0 sessions");
    assert_eq!(ids(&stage.sessions).len(), 2);

    assert_has!(expire(&stage, "1ms"), "Removed 1 session.");
    assert_eq!((ids(&stage.sessions).len(), recordings()), (0, 0));
    let attachment = Cell::wait(stage.sessions.attachment(&attached.id)).unwrap();
    assert_eq!(attachment.state, AttachmentState::Discarded);
    assert_has!(String::from_utf8(stage.diff()).unwrap(), "+held for review");
}

#[test]
fn a_session_that_runs_waits_or_has_an_unread_message_stays() {
    let stage = Stage::with(World::new().mount(Held), script([write("a", "")]), |sessions| {
        let silent = |_: Asked| std::future::pending();
        sessions.agent(agent("main").approve(["write_file"])).model("silent", silent)
    });
    let [running, waiting, unread] = [(); 3].map(|()| stage.session());
    let runs = [start(&running, Input::new("go").model("silent")), start(&waiting, "go")];
    Cell::wait(unread.send("later")).unwrap();
    await_status(&running, Status::Running);
    await_status(&waiting, Status::Waiting);
    // More than are looked at side by side, in another tenant.
    let acme = stage.sessions.tenant("acme").unwrap();
    for _ in 0..40 {
        Cell::wait(acme.session("main").create()).unwrap();
    }

    assert_has!(expire(&stage, "1ms"), "Removed 40 sessions");
    assert_eq!((ids(&stage.sessions).len(), ids(&acme).len()), (3, 0));

    for (session, run) in [running, waiting].iter().zip(runs) {
        Cell::wait(session.cancel()).unwrap();
        assert_eq!(Cell::wait(run).unwrap().reason, Reason::Cancelled);
    }
    assert_has!(expire(&stage, "1ms"), "Removed 2 sessions");
    assert_eq!(ids(&stage.sessions), [unread.id()]);
}

#[test]
fn a_message_either_keeps_its_session_from_expiring_or_is_refused() {
    let cell = World::new().configured("[sessions]\nexpire_after = '1ms'", Held);
    let stage = Stage::with(cell, script([]), |sessions| sessions);
    for round in 0..40 {
        let session = stage.session();
        sleep(Duration::from_millis(2));
        let sessions = stage.sessions.clone();
        let expiring = Cell::spawn(async move { sessions.expire().await });
        sleep(Duration::from_micros(50) * round);
        let input = if round % 2 == 0 { Input::new("hi") } else { Input::new("hi").key("k") };
        let sent = Cell::wait(session.send(input));
        Cell::wait(expiring).unwrap().unwrap();
        match sent {
            Ok(_) => {
                assert_eq!(info(&session).unread, 1);
                eventually("it is removed", || Cell::wait(session.clone().remove()).is_ok());
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::NotFound, "{error}"),
        }
    }
}

#[test]
fn a_round_goes_on_when_sessions_are_removed_in_the_middle_of_it() {
    let cell = World::new().configured("[sessions]\nexpire_after = '1h'", Held);
    let stage = Stage::with(cell, script([]), |sessions| sessions);
    let sessions = [(); 70].map(|()| stage.session());
    let mut round = pin!(stage.sessions.expire());
    let first_poll = Cell::wait(poll_fn(|context| Poll::Ready(round.as_mut().poll(context))));
    assert!(first_poll.is_pending());
    for session in sessions {
        Cell::wait(session.remove()).unwrap();
    }
    assert_eq!(Cell::wait(round).unwrap(), 0);
}

#[test]
fn a_removal_that_was_interrupted_takes_no_message_and_is_finished_by_the_next_round() {
    let stage = Stage::new(script([]));
    let session = stage.session();
    stage.sql(
        r#"INSERT INTO thread_entries SELECT id, 1, '{"time":9999999999999,"entry":"expired"}' FROM threads"#,
    );
    for input in [Input::new("hi"), Input::new("hi").key("k")] {
        assert_has!(Cell::wait(session.send(input)).unwrap_err(), "has expired");
    }
    assert_has!(Cell::wait(session.run().into_future()).unwrap_err(), "has expired");
    assert_has!(expire(&stage, "1h"), "Removed 1 session.");
}
