//! What nothing reaches leaves the bucket, and nothing else does.

use std::time::Duration;

use toolcell_agent::Upload;

use super::*;

const HASTY: &str = "tidy_every = '1s'\nlost_after = '1s'\n[sandbox]\nkeep_revisions = 2\n[limits]\nnamed_call_ttl = '1s'\n";

#[test]
fn dropped_revisions_and_sandboxes_go_and_snapshots_stay() {
    let world = World::new();
    let one = world.machine(HASTY);
    let write = |sandbox: &Sandbox, text: &str| Cell::wait(sandbox.write("f", text)).unwrap();
    write(&one.sandbox, "pinned");
    let pinned = one.snapshot();
    (0..30).for_each(|round| write(&one.sandbox, &format!("old {round}")));
    one.send(steps(json!([["write", "f", "last"]])).named("call")).unwrap();
    let gone = Cell::wait(one.host.sandbox().file("g", "gone").create()).unwrap();
    Cell::wait(gone.remove()).unwrap();
    assert!(world.keys("objects") >= 33 && world.keys("calls") == 1);

    let mut revisions = 0;
    eventually("only three files and the pages of revisions are left", || {
        revisions += Cell::wait(one.host.tidy()).unwrap().revisions;
        world.keys("objects") <= 5 && world.keys("unused") + world.keys("calls") == 0
    });
    let cold = world.machine("");
    let log = Vec::from_iter(
        Cell::wait(cold.sandbox.log(None, 9)).unwrap().into_iter().map(|entry| entry.id),
    );
    assert_eq!((revisions, log, cold.read("f")), (29, vec![32, 31, pinned, 0], "last".into()));
    assert_eq!(cold.rewind(5).unwrap_err().kind(), ErrorKind::NotFound);
    for (id, text) in [(31, "old 29"), (pinned, "pinned")] {
        cold.rewind(id).unwrap();
        assert_eq!(cold.read("f"), text);
    }
}

#[test]
fn an_object_that_was_set_aside_by_mistake_is_still_read_and_is_put_back() {
    let world = World::new();
    let one = world.machine(HASTY);
    Cell::wait(one.sandbox.write("f", "needed")).unwrap();
    let listing = world.s3("?list-type=2&prefix=PREFIX%2Fobjects%2F", &[]);
    let hash = &listing.split("</Key>").next().unwrap().rsplit('/').next().unwrap();
    world.s3(&format!("unused/{hash}"), &["-X", "PUT", "--data-binary", "needed"]);
    world.s3(&format!("objects/{hash}"), &["-X", "DELETE"]);
    assert_eq!(world.machine("").read("f"), "needed");
    std::thread::sleep(Duration::from_secs(2));
    Cell::wait(one.host.tidy()).unwrap();
    assert_eq!((world.keys("objects"), world.keys("unused")), (1, 0));
}

#[test]
fn workers_collect_by_themselves_and_spare_threads() {
    let world = World::new();
    let one = world.machine(&format!("{HASTY}spill_ttl = '2s'\n[sessions]\nattachment_ttl = '2s'"));
    let model = async |_| Ok(Answer::new().text("word ".repeat(4000)));
    let sessions = |host: &Host| {
        Cell::wait(
            Sessions::builder(host)
                .clustered()
                .agent(Agent::new("main").prompt("Talk.").model("m"))
                .model("m", model)
                .build(),
        )
        .unwrap()
    };
    let own = sessions(&one.host);
    let _worker = LocalWorker::of(&own);
    let session = Cell::wait(own.session("main").id("talk").create()).unwrap();
    Cell::wait(session.run().message("go").into_future()).unwrap();
    let pages = world.keys("objects");
    one.send(Call::new("bash", json!({ "command": "seq 20000" })).for_model()).unwrap();
    Cell::wait(own.attach(Upload::new("a.txt"), &b"text"[..])).unwrap();
    assert!(pages > 0 && world.keys("objects") > pages);
    eventually("the spill and the attachment are gone", || {
        world.keys("objects") == pages
            && ["spills", "unused", "attachment-content"].iter().all(|dir| world.keys(dir) == 0)
    });
    let session = Cell::wait(sessions(&world.machine("").host).get("talk")).unwrap();
    assert_eq!(Cell::wait(session.events(None, 99)).unwrap().len(), 4);
}

#[test]
fn idle_sandboxes_expire_and_the_oldest_spills_make_room() {
    let world = World::new();
    let one = world.machine("[limits]\nspill_size = '250KiB'");
    let spill = || {
        one.send(Call::new("bash", json!({ "command": "seq 20000" })).for_model())
            .unwrap()
            .spill
            .unwrap()
    };
    let spills = [spill(), spill(), spill()];
    Cell::wait(one.host.tidy()).unwrap();
    assert_eq!(
        spills.map(|spill| Cell::wait(one.sandbox.read(&spill)).is_ok()),
        [false, true, true]
    );

    let strict = world.machine("[sandbox]\nexpire_after = '1s'");
    eventually("it expires", || Cell::wait(strict.host.tidy()).unwrap().sandboxes == 1);
    assert_eq!(world.keys("sandboxes"), 0);
}

#[test]
fn a_damaged_sandbox_stops_the_deleting_of_objects_and_nothing_else() {
    let world = World::new();
    let one = world.machine(HASTY);
    for text in ["old", "older", "new"] {
        one.send(steps(json!([["write", "f", text]])).named(text)).unwrap();
    }
    world.s3("sandboxes/local/damaged", &["-X", "PUT", "--data-binary", "\u{1}"]);
    eventually("the calls are forgotten", || {
        Cell::wait(one.host.tidy()).is_err() && world.keys("calls") == 0
    });
    assert_eq!((world.keys("objects"), world.keys("unused")), (3, 0));
}

#[test]
fn workers_let_idle_sessions_expire() {
    let world = World::new();
    let one = world.machine(&format!("{HASTY}[sessions]\nexpire_after = '1s'"));
    let sessions = Cell::wait(Sessions::builder(&one.host).clustered().build()).unwrap();
    let unread = Cell::wait(sessions.session("default").id("unread").create()).unwrap();
    Cell::wait(unread.send("later")).unwrap();
    Cell::wait(sessions.tenant("acme").unwrap().session("default").create()).unwrap();
    assert_eq!(world.keys("threads"), 2);
    let _worker = LocalWorker::of(&sessions);
    eventually("one expires", || world.keys("threads") + world.keys("threads-by-age") == 2);
    assert_eq!(Cell::wait(sessions.list(None, 9)).unwrap(), ["unread"]);
}
