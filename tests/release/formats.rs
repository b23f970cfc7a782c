//! What 0.1 has stored opens, whole. `TOOLCELL_BLESS=VERSION` writes the files for a new release.

use std::{env, path::Path};

use toolcell::{Condition, Host};
use toolcell_agent::{Reason, Sessions, Status};

use super::*;
use crate::{
    serve::Served,
    sessions::provider::{Api, Provider, Reply},
};

/// So that nothing in a fixture expires.
const CONFIG: &str = "
    limits = { spill_ttl = '100 years', named_call_ttl = '100 years' }
    sandbox.keep_for = '100 years'
    sessions.attachment_ttl = '100 years'
    stores.kept.backend = 'files'
";

/// It fills several levels of the tree, and has a file of several chunks.
const FILL: &str = "mkdir many; for n in $(seq 1200); do echo $n > many/$n; done
    yes 0123456789 | head -n 60000 > large; echo tail >> large; ln -s many/7 link
    printf '\\xff\\0' > ü; chmod 755 ü; touch -d '2020-01-02 03:04:05' ü; echo scratch > /tmp/t";

const LOOK: &str = "cat many/* | sha256sum; sha256sum large whole ü; readlink link; stat -c '%a %Y' ü; cat /tmp/t; echo $WHO";

const SEVEN: &str = r#"(component
    (core module $m (func (export "f") (result i32) i32.const 7))
    (core instance $i (instantiate $m))
    (func (export "seven") (result u32) (canon lift (core func $i "f"))))"#;

fn once() -> Call {
    Call::new("bash", json!({ "command": "echo once >> count; seq 9000" })).named("once")
}

fn host(world: &World) -> Host {
    Cell::wait(Host::builder().state_dir(&world.home).cache_dir(cache_dir()).build()).unwrap()
}

fn redis_config(redis: &Server) -> String {
    format!("stores.memory = {{ backend = 'redis', url = 'redis://127.0.0.1:{}' }}", redis.port)
}

/// A Redis that loads `dir/redis.rdb`, and saves there when it is told to.
fn redis_in(dir: &Path) -> Server {
    Server::new("redis-server", |command, port, _| {
        command.args(["--bind", "127.0.0.1", "--save", "", "--dbfilename", "redis.rdb"]);
        command.args(["--port", &port.to_string(), "--dir"]).arg(dir);
    })
}

fn write_fixtures(to: &Path) {
    let world =
        World::new().with_config(CONFIG).file("edited", "one\n").file("note.txt", "attached");
    let cli = |arguments: &[&str]| world.cli(arguments).ok();
    let (host, path) = (host(&world), |name: &str| to.join(name).display().to_string());
    Cell::wait(async {
        let own = host.sandbox().name("own").env("WHO", "ada").create().await?;
        own.exec(FILL).await?;
        own.write("whole", "0123456789\n".repeat(60_000)).await?;
        fs::write(path("look.txt"), own.exec(LOOK).await?.stdout).unwrap();
        own.snapshot().await?;
        own.export(fs::File::create(world.beside("export.tar")).unwrap()).await?;
        let spill = host.call(&own, once().for_model()).await?.spill.unwrap();
        own.store("memory").put("spill", json!(spill).to_string(), Condition::Always).await?;
        own.store("kept").put("Key/ü", r#"{"n": 1.0}"#, Condition::Always).await?;
        let mounted =
            host.sandbox().name("mounted").project("p").mount(&world.dir, Held).create().await?;
        mounted.write("edited", "two\n").await?;
        mounted.apply(Apply::new()).await?;
        mounted.write("held", "three\n").await
    })
    .unwrap();
    world.write("seven.wasm", wat::parse_str(SEVEN).unwrap());
    cli(&["plugin", "add", "seven.wasm", "--yes"]);
    cli(&["tenant", "add", "acme", "files=read"]);
    fs::write(path("token.txt"), cli(&["tenant", "token", "acme"])).unwrap();
    cli(&[
        "call",
        "grep",
        r#"{"pattern": "7", "path": "link"}"#,
        "--sandbox",
        "own",
        "--record",
        &path("case.toml"),
    ]);

    let model = Provider::new(
        Api::Anthropic,
        [
            Reply::call("write_file", json!({ "path": "made", "content": "it" })),
            Reply::text("Made."),
        ],
    );
    let mut run = model.command(&world, &["make it", "--attach", "note.txt"]);
    Ran::of(run.env("TOOLCELL_PROVIDER_EVENTS", "1"), b"").ok();
    fs::copy(world.home.join("provider-events/s.jsonl"), path("recording.jsonl")).unwrap();

    let redis = redis_in(to);
    let put = World::new().with_config(&redis_config(&redis));
    put.cli(&["store", "put", "memory", "k", "[1]"]).ok();
    Ran::of(world.program("redis-cli").args(["-p", &redis.port.to_string(), "save"]), b"").ok();

    cli(&["backup", "../copy"]);
    let pack = r#"tar --owner=0 --group=0 -czf "$0" -C ../copy . && gzip -9n <../export.tar >"$1""#;
    Ran::of(
        world.program("sh").args(["-c", pack, &path("state.tar.gz"), &path("export.tar.gz")]),
        b"",
    )
    .ok();
}

/// The released state, with its mounted directory as it was then.
fn unpacked() -> World {
    let world = World::new().with_config("").file("edited", "two\n");
    let mut tar = world.program("tar");
    Ran::of(
        tar.arg("-xf").arg(released("state.tar.gz")).args(["--no-same-owner", "-C", "../home"]),
        b"",
    )
    .ok();
    let moved = "UPDATE sandboxes SET mount_dir = ?1, mount_alias = ?1 WHERE mount_dir IS NOT NULL";
    let database = rusqlite::Connection::open(world.home.join("state.db")).unwrap();
    database.execute(moved, [world.dir.canonicalize().unwrap().to_str()]).unwrap();
    world
}

fn open(world: World, name: &str) -> Cell {
    let host = Host::builder().state_dir(&world.home).cache_dir(cache_dir());
    world.cell(host, |sandbox| sandbox.name(name))
}

fn look() -> String {
    fs::read_to_string(released("look.txt")).unwrap()
}

#[test]
fn a_state_directory_has_its_files_history_stores_and_outcomes() {
    if let Ok(version) = env::var("TOOLCELL_BLESS") {
        write_fixtures(&released("..").join(version));
    }
    let cell = open(unpacked(), "own");
    assert_eq!(cell.sh(LOOK), look());
    let whole = cell.send(once()).unwrap().text();
    assert_eq!((whole.lines().count(), cell.read("count")), (9000, "once\n".into()));
    let stored =
        |store, key| Cell::wait(cell.sandbox.store(store).get(key)).unwrap().unwrap().value;
    let spill = Cell::wait(cell.sandbox.read(stored("memory", "spill").trim_matches('"')));
    assert_has!(String::from_utf8(spill.unwrap()).unwrap(), whole);
    assert_eq!(stored("kept", "Key/ü").replace([' ', '\n'], ""), r#"{"n":1.0}"#);
    assert_eq!(cell.ok("seven", json!({})), "7");

    Cell::wait(cell.host.tidy()).unwrap();
    let log = Cell::wait(cell.sandbox.log(None, 10)).unwrap();
    cell.rewind(log.iter().find(|revision| revision.is_snapshot).unwrap().id).unwrap();
    assert_eq!((cell.sh(LOOK), cell.exec("test -e count").0), (look(), 1));
}

#[test]
fn a_mounted_sandbox_has_what_it_holds_and_can_undo_what_it_applied() {
    let cell = open(unpacked(), "mounted");
    assert_has!(String::from_utf8(cell.diff()).unwrap(), "+three");
    cell.rewind(0).unwrap();
    cell.apply(Apply::new()).unwrap();
    assert_eq!((cell.listing(), cell.text("edited")), ("edited".into(), "one\n".into()));
}

#[test]
fn a_session_goes_on_with_its_thread_and_attachment() {
    let world = unpacked();
    let host = host(&world);
    let info =
        Cell::wait(async { Sessions::builder(&host).build().await?.get("s").await?.info().await })
            .unwrap();
    assert_eq!((info.status, info.turns), (Status::Ended(Reason::Completed), 2));
    let model = Provider::new(
        Api::Anthropic,
        [
            Reply::call("bash", json!({ "command": "cat made /attachments/*/*" })),
            Reply::text("Read."),
        ],
    );
    model.run(&world, &["read it", "--session", "s"]).ok();
    assert_has!(model.messages(), "make it", "Made.", "itattached");
}

#[test]
fn a_tenant_keeps_its_token_and_grants() {
    let (world, token) = (unpacked(), fs::read_to_string(released("token.txt")).unwrap());
    let served = Served::start(&world, &mut world.command(&["serve"]));
    served.bare(token.trim(), "GET /v1/sandboxes").ok();
    assert_has!(
        served.json(token.trim(), "POST /v1/sandboxes", json!({})).fails(403, "denied"),
        "`acme`"
    );
}

#[test]
fn an_export_is_imported() {
    let cell = World::new().mount(Held);
    let export = fs::File::open(released("export.tar.gz")).unwrap();
    assert_eq!(cell.with(Cell::wait(cell.host.sandbox().import(export)).unwrap()).sh(LOOK), look());
}

#[test]
fn a_recording_and_a_case_are_replayed() {
    let (world, file) = (World::new(), |name| released(name).display().to_string());
    assert_has!(
        world.cli(&["run", "again", "--replay", &file("recording.jsonl")]).ok(),
        "Made.",
        "+it"
    );
    assert_has!(world.cli(&["plugin", "test", &file("case.toml")]).ok(), "ok  ");

    let recording = fs::read_to_string(released("recording.jsonl")).unwrap();
    world.write("newer.jsonl", recording.replace(r#""format":1"#, r#""format":1000"#));
    assert_has!(
        world.cli(&["run", "again", "--replay", "newer.jsonl"]).fails(2),
        "format 1000",
        "upgrade"
    );
}

#[test]
fn a_store_in_redis_is_read() {
    let redis = redis_in(&released(""));
    let world = World::new().with_config(&redis_config(&redis));
    eventually("Redis has loaded it", || {
        world.cli(&["store", "get", "memory", "k"]).stdout == "[1]\n"
    });
}
