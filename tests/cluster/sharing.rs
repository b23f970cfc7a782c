//! Machines with nothing in common but a bucket and a Redis.

use super::*;

#[test]
fn writers_on_three_machines_lose_no_write() {
    let world = World::new();
    let machines = [(); 3].map(|()| world.machine(""));
    std::thread::scope(|scope| {
        for (name, machine) in ["a", "b", "c"].into_iter().zip(&machines) {
            scope.spawn(move || {
                for round in 0..15 {
                    let call = steps(json!([["append", "log", name]]));
                    machine
                        .send(if round % 2 == 0 {
                            call.named(format!("{name}{round}"))
                        } else {
                            call
                        })
                        .unwrap();
                }
            });
        }
    });
    let mut log = machines[0].read("log").into_bytes();
    log.sort_unstable();
    assert_eq!(log, [[b'a'; 15], [b'b'; 15], [b'c'; 15]].concat());
    assert_eq!(Cell::wait(machines[1].sandbox.log(None, 100)).unwrap().len(), 46);
}

#[test]
fn a_named_call_is_made_once_with_its_batch_whichever_machine_is_asked() {
    let world = World::new();
    let (one, other) = (world.machine(""), world.machine(""));
    let call = || steps(json!([["append", "log", "x"], ["put", "notes", "k", "1"]])).named("once");
    let first = one.send(call()).unwrap().text();
    Cell::wait(other.sandbox.store("notes").put("k", "2", toolcell::Condition::Always)).unwrap();
    assert_eq!(other.send(call()).unwrap().text(), first);
    assert_eq!(
        (
            other.read("log"),
            Cell::wait(one.sandbox.store("notes").get("k")).unwrap().unwrap().value
        ),
        ("x".into(), "2".into())
    );
    assert_has!(other.send(steps(json!([])).named("once")).unwrap_err(), "use a new name");
}

#[test]
fn a_spill_that_one_machine_makes_another_reads_a_piece_at_a_time() {
    let world = World::new();
    let (one, other) = (world.machine(""), world.machine(""));
    let text = String::from_iter((0..400_000).map(|line| format!("{line:07}\n")));
    Cell::wait(one.sandbox.write("big", text.clone())).unwrap();
    let output = one.send(Call::new("bash", json!({ "command": "cat big" })).for_model()).unwrap();
    let spill = output.spill.unwrap();
    // Across the end of its first piece.
    let window = other.ok("read_file", json!({ "path": spill, "offset": 1_048_568, "limit": 16 }));
    assert_eq!((window.as_str(), cached(&other)), ("0131071\n0131072\n", 2));
    assert!(Cell::wait(other.sandbox.read(&spill)).unwrap().starts_with(text.as_bytes()));
    let stranger = other.host.tenant("rival").unwrap();
    let sandbox = Cell::wait(stranger.sandbox().create()).unwrap();
    assert_eq!(Cell::wait(sandbox.read(&spill)).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_cold_machine_fetches_only_what_it_reads_and_mends_a_damaged_copy() {
    let world = World::new();
    let one = world.machine("");
    let files = (0..400).fold(one.host.sandbox().name("large"), |sandbox, file| {
        sandbox.file(format!("d{}/f{file}", file % 20), format!("{file}"))
    });
    Cell::wait(files.create()).unwrap();
    let cold = world.machine("");
    let cold = cold.with(Cell::wait(cold.host.sandbox().name("large").get()).unwrap());
    assert_eq!(cold.read("d7/f207"), "207");
    assert!((2..=6).contains(&cached(&cold)), "{} of {}", cached(&cold), cached(&one));

    let dir = cold.home.join("bucket/objects");
    snapshot(&dir)
        .keys()
        .filter(|path| path.contains('/'))
        .for_each(|path| std::fs::write(dir.join(path), "rot").unwrap());
    assert_eq!(cold.read("d7/f207"), "207");
}

#[test]
fn the_cache_keeps_to_its_size() {
    let world = World::new();
    let one = world.machine("cache_size = '400KiB'");
    for round in 0..60_u8 {
        Cell::wait(one.sandbox.write(&format!("f{round}"), vec![round; 40 << 10])).unwrap();
    }
    eventually("it is trimmed", || cached(&one) <= 14);
    assert_eq!(Cell::wait(one.sandbox.read("f0")).unwrap(), [0; 40 << 10]);
}

#[test]
fn history_is_the_same_from_any_machine() {
    let world = World::new();
    let (one, other) = (world.machine(""), world.machine(""));
    for round in 1..=40 {
        Cell::wait(
            [&one, &other][round % 2].sandbox.write(&format!("f{}", round % 7), round.to_string()),
        )
        .unwrap();
    }
    let pinned = one.snapshot();
    let log = Cell::wait(other.sandbox.log(None, 100)).unwrap();
    assert_eq!(
        (log.len(), log[0].id, log[0].is_snapshot, &*log[37].changed),
        (41, pinned, true, &["f3".to_owned()][..])
    );
    let fork = other.with(Cell::wait(other.sandbox.fork_at("fork", 3)).unwrap());
    assert_eq!(fork.sh("cat f*"), "123");
    assert_eq!((one.rewind(8).unwrap(), other.sh("cat f0 f1")), (40, "78".into()));
    assert_has!(
        String::from_utf8(Cell::patch(other.sandbox.diff_between(7, Some(8)))).unwrap(),
        "-1",
        "+8"
    );

    Cell::wait(fork.sandbox.clone().remove()).unwrap();
    Cell::wait(one.host.sandbox().name("fork").create()).unwrap();
    assert_eq!(
        fork.err("tree", json!({})).kind(),
        ErrorKind::NotFound,
        "a stale handle reaches no successor"
    );
}

#[test]
fn a_tenant_that_is_added_on_one_machine_is_held_to_its_grants_on_another() {
    let world = World::new();
    let other = world.machine("");
    world.cli(&["tenant", "add", "acme", "files=read"]).ok();
    let host = other.host.tenant("acme").unwrap();
    let sandbox = Cell::wait(host.sandbox().create()).unwrap();
    let write = || {
        Cell::wait(
            host.call(&sandbox, Call::new("write_file", json!({ "path": "a", "content": "" }))),
        )
    };
    write().unwrap_err();
    world.cli(&["tenant", "grant", "acme", "files=write"]).ok();
    eventually("the grant arrives", || write().is_ok());
    eventually("its calls are counted", || {
        !world.cli(&["tenant", "usage", "acme"]).ok().contains("\"calls\": 0")
    });
}

#[test]
fn the_same_name_from_another_machine_does_not_stop_a_call_that_is_under_way() {
    let (world, (arrive, arrived), (go, may_go)) =
        (World::new(), std::sync::mpsc::channel(), tokio::sync::watch::channel(false));
    let look = toolcell::NativeTool::new("look", "", json!({ "type": "object" }), move |_| {
        let (arrive, mut may_go) = (arrive.clone(), may_go.clone());
        async move {
            arrive.send(()).unwrap();
            may_go.wait_for(|may_go| *may_go).await.unwrap();
            Ok("seen".into())
        }
    });
    let [one, other] = [(); 2].map(|()| {
        let own = World::new();
        let host = own.granted().config(world.config("")).tool(look.clone().read_only());
        own.cell(host, |sandbox| sandbox.name("shared"))
    });
    let call = || Call::new("look", json!({})).named("once");
    std::thread::scope(|scope| {
        let first = scope.spawn(|| one.send(call()));
        arrived.recv().unwrap();
        let second = other.send(call());
        go.send(true).unwrap();
        assert_eq!(
            (first.join().unwrap().unwrap().text(), second.unwrap_err().kind()),
            ("seen".into(), ErrorKind::Interrupted)
        );
    });
    assert_eq!(other.send(call()).unwrap().text(), "seen");
}

#[test]
fn an_attachment_that_is_replaced_on_one_machine_is_not_read_from_anothers_copy() {
    let world = World::new();
    let machines = [(); 2].map(|()| world.machine(""));
    let [one, other] = machines.each_ref().map(|machine| {
        let model = async |_| Ok(Answer::new().text("done"));
        let builder = Sessions::builder(&machine.host)
            .clustered()
            .agent(Agent::new("main").prompt("Look.").model("m"))
            .model("m", model);
        Cell::wait(builder.build()).unwrap()
    });
    for content in ["first", "second"] {
        let id = Cell::wait(
            one.attach(toolcell_agent::Upload::new("a.txt").source("same"), content.as_bytes()),
        )
        .unwrap()
        .id;
        let (_, file) = Cell::wait(other.open_attachment(&id)).unwrap();
        assert_eq!(std::io::read_to_string(file.unwrap()).unwrap(), content);
        let session = Cell::wait(one.session("main").create()).unwrap();
        Cell::wait(session.send(Input::new("").attach(id))).unwrap();
        Cell::wait(session.remove()).unwrap();
    }
}
