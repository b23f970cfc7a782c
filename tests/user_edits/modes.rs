//! A mount's mode belongs to whoever asked for it.

use super::*;
use crate::{
    serve::Served,
    sessions::provider::{Api, Provider, Reply},
};

const TOKEN: &str = "A_TOKEN_FOR_THE_TEST";

/// Both with the directory's own sandboxes, and with one that all of them name.
const SANDBOXES: [&[&str]; 2] = [&[], &["--sandbox", "work"]];

fn call(world: &World, flags: &[&[&str]], path: &str) -> Ran {
    let arguments = json!({ "path": path, "content": "" }).to_string();
    world.cli(&[&["call", "write_file", &arguments][..], &flags.concat()].concat())
}

#[test]
fn a_session_keeps_its_mode_whoever_opens_the_directory() {
    for (sandbox, is_first) in SANDBOXES.into_iter().zip([true, false]) {
        let (world, rw) = (World::new(), [&["--mount", ".:rw"][..], sandbox]);
        let write = Reply::call("write_file", json!({ "path": "f", "content": "" }));
        let model = Provider::new(Api::OpenAi, [Reply::text("Seen."), write, Reply::text("No.")]);
        if !is_first {
            call(&world, &rw, "rw").ok();
        }
        model.run(&world, &[&["look", "--mount", ".:ro"], sandbox].concat()).ok();
        call(&world, &rw, "rw").ok();
        model.run(&world, &["write", "--session", "s"]).ok();
        assert_has!(model.messages(), "is read-only");
        assert_eq!(world.listing(), "rw");

        let other_mode = [&["again", "--session", "s"][..], &rw.concat()].concat();
        assert_has!(model.run(&world, &other_mode).fails(2), "leave out --mount");
    }
}

#[test]
fn a_read_only_server_writes_to_its_directory_through_no_sandbox() {
    for sandbox in SANDBOXES {
        let (world, rw) = (World::new(), [&["--mount", ".:rw"][..], sandbox]);
        call(&world, &rw, "before").ok();
        let mut serve = world.command(&[&["serve", "--mount", ".:ro"], sandbox].concat());
        let served = Served::start(&world, serve.env("TOOLCELL_TOKEN", TOKEN));
        call(&world, &rw, "after").ok();
        let listed = served.bare(TOKEN, "GET /v1/sandboxes").ok();
        assert_eq!(
            listed["items"].as_array().unwrap().len(),
            if sandbox.is_empty() { 2 } else { 1 }
        );
        for found in listed["items"].as_array().unwrap() {
            let route =
                format!("PUT /v1/sandboxes/{}/file?path=f", found["name"].as_str().unwrap());
            assert_has!(served.send(TOKEN, &route, &[], "x").fails(403, "denied"), ":ro");
        }
        assert_eq!(world.listing(), "after before");
    }
}

#[test]
fn held_and_rw_users_of_a_directory_both_go_on_and_the_sandbox_commands_find_each() {
    let world = World::new();
    let mut server = Mcp::start(&mut world.command(&["mcp", "--mount", ".:rw"]));
    let mut write =
        |path| server.call("write_file", json!({ "path": path, "content": "" }))["isError"].take();
    world.cli(&["exec", "touch held", "--mount", "."]).ok();
    assert_eq!(write("direct"), false);
    assert_eq!(world.listing(), "direct");

    // What is held is what there is to review, and the history is that of whoever wrote last.
    assert_has!(world.cli(&["sandbox", "diff", "--stat"]).ok(), "A  held");
    let log = world.cli(&["sandbox", "log"]);
    assert_has!(log.stderr, "note: this is about");
    assert_has!(log.ok(), "direct");
    world.cli(&["sandbox", "rewind", "0", "--mount", "."]).ok();
    assert_eq!(world.listing(), "");
    world.cli(&["sandbox", "apply"]).ok();
    assert_eq!(write("again"), false);
    assert_eq!(world.listing(), "again held");
}

#[test]
fn opening_a_named_sandbox_changes_nobody_else_s_mode() {
    let (world, named) = (World::new(), SANDBOXES[1]);
    call(&world, &[named, &["--mount", ".:ro"]], "f").fails(1);
    call(&world, &[named, &["--mount", ".:rw"]], "direct").ok();
    assert_has!(call(&world, &[named], "f").fails(1), ":ro");
    assert_has!(world.cli(&["sandbox", "list"]).ok(), "work  ro");

    call(&world, &[named, &["--mount", "."]], "held").ok();
    assert_has!(
        call(&world, &[named, &["--mount", ".:rw"]], "f").fails(2),
        "in another mode",
        "apply"
    );
    world.cli(&["sandbox", "apply", "work"]).ok();
    assert_eq!(world.listing(), "direct held");
}
