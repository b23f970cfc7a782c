//! Sessions and attachments belong to the user who has made them.

use futures_util::StreamExt;
use toolcell::{ErrorKind, Ownership, Share};
use toolcell_agent::{Decision, Upload};

use super::*;

impl Stage {
    fn with_helper(model: impl Fn(&Asked) -> Answer + Send + Sync + 'static) -> Self {
        Self::with(World::new().mount(Held), model, |sessions| {
            sessions
                .agent(agent("main").subagents(["helper"]).approve(["edit_file"]))
                .agent(agent("helper"))
        })
    }

    fn of(&self, user: &str) -> Sessions {
        self.sessions.on(&self.host.as_user(user).unwrap()).unwrap()
    }

    fn of_member(&self, member: Member) -> Sessions {
        self.sessions.on(&self.host.as_member(member).unwrap()).unwrap()
    }
}

/// Makes a session with a sandbox of the same name.
fn create(sessions: &Sessions, id: &str) -> Session {
    let sandbox = Cell::wait(sessions.host().sandbox().name(id).open()).unwrap();
    Cell::wait(sessions.session("main").id(id).sandbox(&sandbox).create()).unwrap()
}

fn share(session: &Session, user: &str, share: Option<Share>) {
    let change = |ownership: &mut Ownership| {
        ownership.shared = share.map(|share| (user.to_owned(), share)).into_iter().collect();
    };
    Cell::wait(session.change_ownership(change)).unwrap();
}

#[track_caller]
fn kind<T: std::fmt::Debug>(work: impl Future<Output = toolcell::Result<T>>) -> ErrorKind {
    Cell::wait(work).unwrap_err().kind()
}

#[test]
fn a_session_and_its_subagents_are_missing_to_others_until_it_is_shared() {
    let stage = Stage::with_helper(|asked| match (asked.system.as_deref(), turn(asked)) {
        (Some("You are main."), 0) => call("helper", json!({ "prompt": "help" })),
        _ => say("done"),
    });
    let alices = create(&stage.of("alice"), "a");
    run(&alices, "go");
    let all = Cell::wait(stage.sessions.list(None, 10)).unwrap();
    assert_eq!(all.len(), 2);

    let bob = stage.of("bob");
    let missing = Cell::wait(bob.get("b")).unwrap_err().to_string();
    assert_eq!(Cell::wait(bob.get("a")).unwrap_err().to_string(), missing.replace("`b`", "`a`"));
    assert_eq!(kind(bob.get(&all[0])), ErrorKind::NotFound);
    assert!(Cell::wait(bob.list(None, 10)).unwrap().is_empty());
    assert_eq!(kind(bob.list(Some("a"), 10)), kind(bob.list(Some("b"), 10)));
    assert_eq!(kind(bob.export_session("a")), ErrorKind::Denied);

    share(&alices, "bob", Some(Share::Read));
    assert_eq!(Cell::wait(bob.list(None, 10)).unwrap(), all);
    let seen = Cell::wait(bob.get("a")).unwrap();
    assert_eq!(info(&seen).turns, 2);
    assert_eq!(kind(seen.send("more")), ErrorKind::Denied);
    assert_eq!(kind(seen.run().into_future()), ErrorKind::Denied);
    assert_eq!(kind(seen.cancel()), ErrorKind::Denied);
    assert_eq!(kind(seen.clone().remove()), ErrorKind::Denied);
    assert_eq!(kind(seen.change_ownership(|all| all.owner = None)), ErrorKind::Denied);
    assert_eq!(kind(seen.sandbox()), ErrorKind::NotFound);

    share(&alices, "bob", None);
    assert_eq!(kind(seen.info()), ErrorKind::NotFound);
    assert!(Cell::wait(seen.follow(None).collect::<Vec<_>>()).is_empty());
}

#[test]
fn a_list_reads_on_past_the_sessions_of_others() {
    let stage = Stage::with_helper(script([]));
    let make = |user: &str, id: String| {
        Cell::wait(stage.of(user).session("main").id(id).create()).unwrap();
    };
    for round in 0..3 {
        make("bob", format!("b{round}"));
        for count in 0..20 {
            make("alice", format!("a{round}-{count}"));
        }
    }
    let bob = stage.of("bob");
    assert_eq!(Cell::wait(bob.list(None, 2)).unwrap(), ["b2", "b1"]);
    assert_eq!(Cell::wait(bob.list(Some("b1"), 2)).unwrap(), ["b0"]);
}

#[test]
fn a_run_uses_the_sandbox_as_its_owner_with_the_rights_of_the_sender() {
    let stage = Stage::with_helper(|asked| match asked.messages.last().unwrap().text() {
        path if path.is_empty() => say("done"),
        path => write(&path, "x"),
    });
    let alices = create(&stage.of("alice"), "a");
    let files = Cell::wait(alices.sandbox()).unwrap().unwrap();
    share(&alices, "*", Some(Share::Write));
    let open = |member| Cell::wait(stage.of_member(member).get("a")).unwrap();

    run(&open(everything("bob")), "by-bob");
    assert_eq!(Cell::wait(files.read("by-bob")).unwrap(), b"x");
    run(
        &open(everything("carol").tools(["read_file"])),
        Input::new("by-carol").member(everything("x")),
    );
    assert_eq!(kind(files.read("by-carol")), ErrorKind::NotFound);

    let reader = || everything("dan").files(Access::Read);
    assert_eq!(kind(open(reader()).send("hi")), ErrorKind::Denied);
    assert!(Cell::wait(create(&stage.of_member(reader()), "d").send("hi")).unwrap());

    // Its new owner can't reach Alice's sandbox through it.
    let tenants = Cell::wait(stage.sessions.get("a")).unwrap();
    Cell::wait(tenants.change_ownership(|all| all.owner = Some("bob".into()))).unwrap();
    assert_eq!(kind(tenants.run().message("later").into_future()), ErrorKind::NotFound);
}

#[test]
fn a_session_of_the_tenant_lends_no_user_a_sandbox_that_is_not_theirs() {
    let stage = Stage::with_helper(script([]));
    let sandbox = Cell::wait(create(&stage.sessions, "s").sandbox()).unwrap().unwrap();
    Cell::wait(sandbox.change_ownership(|all| all.owner = Some("alice".into()))).unwrap();
    let send = |user| Cell::wait(async { stage.of(user).get("s").await?.send("hi").await });
    assert_eq!(send("bob").unwrap_err().kind(), ErrorKind::NotFound);
    assert!(send("alice").unwrap());
}

#[test]
fn a_fork_belongs_to_whoever_makes_it_or_stays_with_the_owner() {
    let stage = Stage::with_helper(script([]));
    let alices = Cell::wait(stage.of("alice").session("main").id("a").create()).unwrap();
    run(&alices, "go");
    share(&alices, "bob", Some(Share::Read));
    for (sessions, owner) in [(stage.of("bob"), "bob"), (stage.sessions.clone(), "alice")] {
        let copy = Cell::wait(async { sessions.get("a").await?.fork(None, None).await }).unwrap();
        let expected = Ownership { owner: Some(owner.into()), ..Ownership::default() };
        assert_eq!(Cell::wait(copy.ownership()).unwrap(), expected);
    }
}

#[test]
fn a_member_decides_in_their_own_name_and_only_on_tools_that_they_may_call() {
    let stage = Stage::with_helper(script([call("edit_file", json!({}))]));
    let alices = create(&stage.of_member(everything("alice")), "a");
    share(&alices, "*", Some(Share::Write));
    let running = start(&alices, "go");
    await_status(&alices, Status::Waiting);
    let id = info(&alices).approvals.remove(0).call.id;
    let open = |member| Cell::wait(stage.of_member(member).get("a")).unwrap();
    assert_eq!(kind(open(everything("carol").tools(["grep"])).approve(&id)), ErrorKind::Denied);
    let bobs = open(everything("bob"));
    assert_eq!(kind(bobs.deny(&id, "do this instead")), ErrorKind::Denied);
    Cell::wait(bobs.decide(&id, Decision::approve().by("alice"))).unwrap();
    Cell::wait(running).unwrap();
    let by_bob = |event: &EventKind| matches!(event, EventKind::Decided { member, .. } if member.as_deref() == Some("bob"));
    assert!(events(&alices).iter().any(by_bob));
}

#[test]
fn an_attachment_is_missing_to_others_until_it_is_shared() {
    let stage = Stage::with_helper(script([]));
    let alice = stage.of("alice");
    let bob = stage.of("bob");
    let upload = |sessions: &Sessions, content: &[u8]| {
        Cell::wait(sessions.attach(Upload::new("a.txt").source("same"), content)).unwrap()
    };
    let alices = upload(&alice, b"secret");
    assert_ne!(upload(&bob, b"other").sha256, alices.sha256);
    let bobs_session = create(&bob, "b");
    let send = || bobs_session.send(Input::new("look").attach(&alices.id));
    assert_eq!(kind(bob.attachment(&alices.id)), ErrorKind::NotFound);
    assert_eq!(kind(send()), ErrorKind::NotFound);
    assert_eq!(Cell::wait(stage.sessions.attachment(&alices.id)).unwrap(), alices);

    let share = |share: Share| {
        let change = move |all: &mut Ownership| all.shared = [("bob".to_owned(), share)].into();
        Cell::wait(alice.change_attachment_ownership(&alices.id, change)).unwrap();
    };
    share(Share::Read);
    assert_eq!(Cell::wait(bob.attachment(&alices.id)).unwrap(), alices);
    assert_eq!(kind(send()), ErrorKind::Denied);
    share(Share::Write);
    assert!(Cell::wait(send()).unwrap());
}

#[test]
fn a_session_of_the_tenant_lends_no_user_the_stores_of_another() {
    let stage = Stage::with_helper(script([]));
    Cell::wait(stage.sessions.session("main").id("s").create()).unwrap();
    let assign = |all: &mut Ownership| all.owner = Some("alice".into());
    Cell::wait(stage.host.change_project_ownership("default", assign)).unwrap();
    let send = |user| Cell::wait(async { stage.of(user).get("s").await?.send("hi").await });
    assert_eq!(send("bob").unwrap_err().kind(), ErrorKind::Denied);
    assert!(send("alice").unwrap());
}

#[test]
fn a_session_that_the_tenant_makes_in_the_sandbox_of_a_user_is_that_users() {
    let stage = Stage::with_helper(script([]));
    Cell::wait(stage.of("alice").host().sandbox().name("a").open()).unwrap();
    let sandbox = Cell::wait(stage.host.sandbox().name("a").get()).unwrap();
    Cell::wait(stage.sessions.session("main").id("s").sandbox(&sandbox).create()).unwrap();
    assert_eq!(kind(stage.of("bob").get("s")), ErrorKind::NotFound);
    assert_eq!(Cell::wait(stage.of("alice").get("s")).unwrap().id(), "s");
}

#[test]
fn no_user_can_take_the_id_of_a_subagent_or_the_name_of_a_sessions_own_sandbox() {
    let stage = Stage::with_helper(script([write("secret", "x")]));
    let bob = stage.of("bob");
    let id = format!("sub-{}", "0".repeat(24));
    assert_eq!(kind(bob.session("main").id(&id).create()), ErrorKind::Invalid);
    assert_eq!(kind(create(&bob, "b").fork(Some(&id), None)), ErrorKind::Invalid);

    let alices = Cell::wait(stage.of("alice").session("main").create()).unwrap();
    let name = format!("session-{}", alices.uid());
    let planted = Cell::wait(bob.host().sandbox().name(name).open()).unwrap();
    let share = |all: &mut Ownership| all.shared = [("alice".to_owned(), Share::Write)].into();
    Cell::wait(planted.change_ownership(share)).unwrap();
    run(&alices, "go");
    assert_has!(stage.results()[0], "belongs to another user");
}
