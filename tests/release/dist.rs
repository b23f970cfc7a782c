//! The tarball, and `toolcell doctor`.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

#[test]
fn the_tarball_does_the_main_job_in_an_empty_directory() {
    let world = World::new();
    let mut dist = world.program(repository().join("scripts/dist"));
    let tarball = Ran::of(dist.args([World::BINARY, "../dist"]).env("GZIP_LEVEL", "-1"), b"").ok();
    Ran::of(
        world.program("tar").args(["-xf", tarball.trim(), "--strip-components=1", "-C", "../dist"]),
        b"",
    )
    .ok();
    let unpacked = |path: &str| world.beside("dist").join(path);

    let mut server = Mcp::start(
        world.program(unpacked("bin/toolcell")).args(["mcp", "--mount", ".:rw"]).env("PATH", ""),
    );
    server.call("bash", json!({ "command": "echo hello | tr h j > greeting" }));
    assert_eq!(world.text("greeting"), "jello\n");

    let complete = r#"source "$0"; COMP_WORDS=(toolcell sandbox rew); COMP_CWORD=2; _toolcell toolcell rew sandbox; echo "${COMPREPLY[@]}""#;
    let completed = Ran::of(
        world
            .program("bash")
            .args(["-c", complete])
            .arg(unpacked("share/bash-completion/completions/toolcell")),
        b"",
    );
    assert_eq!(completed.ok(), "rewind\n");
    assert_has!(
        fs::read_to_string(unpacked("share/man/man1/toolcell.1")).unwrap(),
        "TOOLCELL_HOME"
    );
    assert_has!(
        fs::read_to_string(unpacked("share/man/man1/toolcell-run.1")).unwrap(),
        "max\\-turns"
    );
}

#[test]
fn the_doctor_says_what_it_finds_and_fails_for_what_is_broken() {
    let world = World::new();
    let (home, cache) = (world.home.display().to_string(), cache_dir().display().to_string());
    assert_has!(
        world.cli(&["doctor"]).ok(),
        home,
        cache,
        "config      none",
        "allocator   pooling",
        "Rust        rustc 1.",
        "Python      componentize-py 0."
    );

    let mut cramped = world.program("/bin/sh");
    cramped.args(["-c", "ulimit -v 8000000; exec \"$0\" doctor", World::BINARY]).env("PATH", "");
    assert_has!(
        Ran::of(&mut cramped, b"").ok(),
        "allocator   on demand",
        "rustc is not installed",
        "jco is not installed"
    );

    let (world, open) =
        (World::new().with_config("[plugins.lost]\nsource = 'lost.wasm'"), world.beside("open"));
    fs::create_dir(&open)
        .and_then(|()| fs::set_permissions(&open, fs::Permissions::from_mode(0o777)))
        .unwrap();
    let ran = Ran::of(world.command(&["doctor"]).env("TOOLCELL_CACHE", open).env("PATH", ""), b"");
    assert_eq!(ran.code, 1);
    assert_has!(ran.stdout, "config.toml", "others can write to it", "lost.wasm");
}
