//! What git runs from outside `.git`, and the credentials in its config.

use std::fs;

use super::*;

fn git(world: &World, line: &str) -> String {
    run(world, "git", &Vec::from_iter(line.split(' ')))
}

fn repository() -> World {
    let world = World::new();
    git(&world, "init -q");
    world
}

#[test]
fn the_hooks_directory_is_read_only_however_the_config_spells_it() {
    for config in [
        "[core]\n\thooksPath = tools/hooks\n",
        "\u{FEFF}[CORE]\r\n\tHOOKSPATH=./tools/hooks/\r\n",
        "[core] hooksPath = \"tools/my hooks\" # a comment\n",
        "[core]\n; hooksPath = src\nhooksPath = tools/ho\\\noks;comment",
        "[alias \"a]b\"]\nx = \"[core] hooksPath = src\"\n[core]\nbare\nhooksPath = tools/\"a#\\\"b\"  \n",
        "[core]\nhooksPath = DIR/tools/hooks",
    ] {
        let world = repository();
        world.write(".git/config", config.replace("DIR", world.dir.to_str().unwrap()));
        let hooks = git(&world, "config --file .git/config core.hooksPath");
        let cell = world.mount(ReadWrite);
        let refusal = write(&cell, &format!("{}/pre-commit", hooks.trim_end())).unwrap_err();
        assert_has!(refusal, "core.hooksPath", "not_protected");
        assert_writable(&cell, "src/pre-commit");
        cell.refused(json!(["symlink", "src", "tools"]), "ReadOnly");
        assert_writable(&cell, "tools/build.sh");
    }
}

#[test]
fn a_hooks_path_that_is_set_while_the_sandbox_is_open_takes_effect() {
    let cell = repository().mount(Held);
    assert_writable(&cell, "hooks/pre-commit");
    git(&cell, "config core.hooksPath hooks");
    eventually("the hooks are protected", || write(&cell, "hooks/pre-push").is_err());
    assert_has!(cell.apply(Apply::new()).unwrap_err(), "core.hooksPath");
}

#[test]
fn included_global_and_enclosing_configs_count() {
    let world = repository().file("team.conf", "[core]\nhooksPath = app/hooks\n").file("app/f", "");
    git(&world, "config include.path ../team.conf");
    git(&world, "config core.fsmonitor tools/watch");
    fs::write(world.beside(".gitconfig"), "[core]\nhooksPath = global-hooks").unwrap();
    let touch = |mount: &str, path: &str| {
        let mut command = world.command(&["exec", &format!("mkdir -p {path}"), "--mount", mount]);
        Ran::of(command.env("HOME", world.beside("")), b"")
    };
    assert_has!(touch("app", "hooks").fails(1), "core.hooksPath");
    assert_has!(touch(".", "global-hooks").fails(1), "core.hooksPath");
    touch(".", "hooks").ok();
    assert_read_only(&world.mount(Held), "team.conf tools/watch app/hooks/pre-commit");
}

#[test]
fn the_directory_that_a_git_file_names_is_read_only() {
    let world = World::new().file("meta/notes", "");
    git(&world, "init -q --separate-git-dir meta/app app");
    git(&world, "-C app config core.hooksPath ../app-hooks");
    git(&world, "-C app remote add origin https://me:LEAK@example.com/app");
    git(&world, "-C app -c user.name=a -c user.email=a@example.com commit -qm first --allow-empty");
    git(&world, "-C app worktree add -q ../second");
    git(&world, "-C second config core.hooksPath hooks");
    let cell = world.mount(ReadWrite);
    assert_read_only(&cell, "meta/app/config meta/app/hooks/pre-commit app/.git second/hooks/x");
    cell.refused(json!(["mv", "meta", "moved"]), "ReadOnly");
    assert_writable(&cell, "meta/notes app/main.rs");
    assert_has!(cell.read("meta/app/config"), "url = https://example.com/app\n");
}

#[test]
fn the_config_is_shown_without_its_credentials() {
    let world = repository();
    let settings = [
        ("remote.a.url", "https://me:LEAK@example.com/a.git", "https://example.com/a.git"),
        ("remote.a.pushurl", "https://LEAK@example.com:8443/a@b", "https://example.com:8443/a@b"),
        ("remote.b.url", "https://me:LE@K;LEAK@example.com", "https://example.com"),
        ("remote.c.url", "https://me:LEAK/LEAK@example.com/c", "https://example.com/c"),
        ("remote.d.url", "https://example.com/d?private_token=LEAK", "https://example.com/d"),
        ("remote.e.url", "https://a.test/https://LEAK@b.test/e", "https://a.test/https://b.test/e"),
        ("remote.f.url", "ssh://git@example.com:22/f", "ssh://git@example.com:22/f"),
        ("remote.g.url", "git@example.com:g.git", "git@example.com:g.git"),
        ("http.https://example.com/.extraheader", "AUTHORIZATION: basic LEAK", ""),
        ("http.proxy", "me:LEAK@proxy.test:3128", ""),
        ("credential.helper", "!f() { echo password=LEAK; }; f", ""),
        ("sendemail.smtppass", "LEAK", ""),
        ("github.token", "LEAK", ""),
        ("user.email", "zoë@example.com", "zoë@example.com"),
    ];
    for (name, value, _) in settings {
        run(&world, "git", &["config", name, value]);
    }
    git(&world, "config url.https://x:LEAK@example.com/.insteadOf gh:");
    let more = "# url = https://LEAK@example.com\r\n[http]\r\nextraHeader = X-Key: \\\r\n LEAK\r\n";
    let config = world.text(".git/config") + more;
    let cell = world
        .file(".git/config", &config)
        .file(".git/modules/lib/config", &config)
        .file(
            ".hg/hgrc",
            "[paths]\ndefault = https://me:LEAK@example.com\n[auth]\na.password = LEAK",
        )
        .link("peek", ".git/config")
        .hosted(ReadWrite, |host| host.command("prog", PROGRAM));

    let shown = cell.sh("cat .git/config");
    assert!(!shown.contains("LEAK"), "{shown}");
    fs::write(cell.beside("shown"), &shown).unwrap();
    for (name, _, expected) in settings {
        assert_eq!(git(&cell, &format!("config --file ../shown {name}")), format!("{expected}\n"));
    }
    for line in
        ["cat peek", "prog cat .git/modules/lib/config", "cp -r .git /tmp/g; cat /tmp/g/config"]
    {
        assert_eq!(cell.sh(line), shown);
    }
    assert_has!(cell.sh("prog ls .git"), format!("config {}\n", shown.len()));
    assert!(!cell.read(".git/config").contains("LEAK"));
    assert_eq!(cell.exec("grep -r LEAK .git").1, "");
    assert!(!exported(&cell).contains("LEAK"));
    assert_eq!(cell.text(".git/config"), config);
}

#[test]
fn a_config_that_is_shown_in_part_is_never_written_back() {
    let config = "[remote \"origin\"]\nurl = https://TOKEN@example.com\n";
    let open = |toml: &str| World::new().file(".git/config", config).configured(toml, ReadWrite);
    let cell = open("sandbox.not_protected = ['.git']");
    assert_has!(cell.exec("echo >> .git/config").2, r#"not_hidden = ["./.git/config"]"#);
    cell.refused(json!(["mv", ".git", "moved"]), "ReadOnly");
    assert_eq!(cell.text(".git/config"), config);

    let cell = open("[sandbox]\nnot_protected = ['.git']\nnot_hidden = ['./.git/config']");
    assert_eq!(cell.sh("echo >> .git/config; cat .git/config"), format!("{config}\n"));
}
