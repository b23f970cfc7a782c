//! Adding to the two lists, and lifting single rules.

use super::*;

#[test]
fn rules_may_be_paths_and_add_to_the_defaults() {
    let config = "[sandbox]
        also_hidden = ['conf/*.ini', './private/', 'data/**/raw.csv', '.env.example']
        also_protected = ['./Makefile', 'ci/**']";
    let hidden =
        "conf/a.ini app/CONF/b.ini private/x data/raw.csv data/a/b/raw.csv .env.example .npmrc";
    let visible = "a.ini conf/deep/a.ini app/private/x raw.csv";
    let cell =
        with_files(with_files(World::new(), hidden, ""), visible, "").configured(config, Held);
    let found = cell.sh("find . -type f | sort");
    assert_eq!(found, "./a.ini\n./app/private/x\n./conf/deep/a.ini\n./raw.csv\n");
    assert_has!(
        cell.refused(json!(["read", "conf/a.ini"]), "Denied"),
        "`conf/*.ini`",
        "also_hidden"
    );
    assert_read_only(&cell, "Makefile ci/run.sh app/ci/deep/run.sh .vscode/tasks.json");
    assert_writable(&cell, "app/Makefile");
}

#[test]
fn every_form_of_glob_hides_what_it_matches() {
    for (glob, name) in [
        ("a", "A"),
        ("a?", "ab"),
        ("*word*", "passwords.txt"),
        ("[st]op.txt", "top.txt"),
        ("notes.{md,txt}", "notes.md"),
        ("{a,long}", "long"),
        (r"\*star", "*star"),
        ("clé.pem", "CLE\u{301}.pem"),
    ] {
        let config = format!("sandbox.hidden = ['{glob}']");
        let cell = World::new().file(name, "").file("other", "").configured(&config, Held);
        assert_eq!(cell.step(json!(["walk", "."])), json!(["other"]), "{glob}");
    }
}

#[test]
fn an_exception_lifts_what_it_names_and_no_more() {
    let config = "[sandbox]
        not_hidden = ['.npmrc', '.aws/config', './tests/fixtures', 'config']
        not_protected = ['.vscode/settings.json', '.git/info/exclude', '.idea']";
    let files = ".npmrc .netrc .aws/config .aws/credentials .ssh/config tests/fixtures/id_rsa";
    let cell = with_files(World::new(), files, "").configured(config, Held);
    assert_eq!(
        cell.sh("find . -type f | sort"),
        "./.aws/config\n./.npmrc\n./tests/fixtures/id_rsa\n"
    );
    cell.refused(json!(["read", ".aws/credentials"]), "Denied");
    cell.refused(json!(["mv", ".aws", "aws"]), "ReadOnly");
    cell.refused(json!(["symlink", "tests", ".vscode"]), "ReadOnly");
    assert_writable(&cell, ".vscode/settings.json .idea/misc.xml");
    assert_read_only(&cell, ".vscode/tasks.json .git .husky/.idea");
    cell.apply(Apply::new()).unwrap();
    assert_eq!(cell.text(".vscode/settings.json"), "new");
}

#[test]
fn the_line_that_a_refusal_names_lifts_it() {
    let key = "-----BEGIN PRIVATE KEY-----";
    for path in
        ["app/[id]/.npmrc", "Zoë \"{a,b}\\/tls.key", ".vscode/tasks.json", "hooks/pre-commit"]
    {
        let world = World::new().file(path, key).file(".git/config", "[core]\nhooksPath = hooks");
        let arguments = json!({ "path": path, "content": "new" }).to_string();
        let call = ["call", "write_file", &arguments, "--mount", ".:rw"];
        let refusal = world.cli(&call).fails(1);
        let line = refusal.split('`').find(|piece| piece.starts_with("not_")).expect(&refusal);
        let world = world.with_config(&format!("[sandbox]\n{line}"));
        world.cli(&call).ok();
        assert_eq!(world.text(path), "new");
    }
}

#[test]
fn a_store_s_keys_are_not_taken_for_secret_files() {
    let world = World::new().with_config("[stores.memory]\nbackend = 'files'");
    for key in ["credentials", "secrets", "opencode"] {
        world.cli(&["store", "put", "memory", key, "1"]).ok();
        assert_eq!(world.cli(&["store", "get", "memory", key]).ok().trim(), "1");
    }
}
