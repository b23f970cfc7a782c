//! How `sed`, `rg`, `zip` and `unzip` meet the shell and the sandbox. plugins/commands compares
//! their own behaviour with that of the real programs.

use toolcell::Exec;

use crate::support::*;

#[test]
fn rg_searches_the_working_directory_unless_it_has_input() {
    let world = World::new().file("src/a.py", "x = 1\n# TODO\n").file("empty", "");
    let world = world.file(".gitignore", "*.log\n").file(".git/HEAD", "").file("a.log", "TODO\n");
    let cell = world.mount(Held);
    let found = "src/a.py:2:# TODO\n";
    assert_eq!(cell.ok("bash", json!({ "command": "rg -n TODO" })), found);
    for line in [
        "rg -n TODO",
        "rg -n TODO | cat",
        "seq 1 >/dev/null; rg -n TODO | head",
        "echo \"$(rg -n TODO)\"",
        "f() { rg -n TODO; }; for i in 1; do f; done",
        "bash -c 'rg -n TODO'",
        "timeout 60 rg -n TODO",
        "echo src | xargs rg -n TODO",
        "echo TODO | xargs rg -n",
        "rg -n TODO < /dev/null",
        "rg -n TODO > /tmp/found; cat /tmp/found",
    ] {
        assert_eq!(cell.sh(line), found, "{line}");
    }
    assert_eq!(cell.sh("cd src; rg TODO"), "a.py:# TODO\n");

    for line in
        ["echo TODO | rg TODO", "rg TODO < a.log", "rg TODO <<< TODO", "rg TODO <(cat a.log)"]
    {
        assert_eq!(cell.sh(line), "TODO\n", "{line}");
    }
    assert_eq!(cell.sh(Exec::new("rg TODO").stdin("TODO\n")), "TODO\n");
    for line in ["true | rg TODO", "seq 0 | rg TODO", "rg TODO < empty"] {
        assert_eq!(cell.exec(line), (1, String::new(), String::new()), "{line}");
    }
}

#[test]
fn rg_keeps_bytes_and_refuses_an_option_that_it_lacks() {
    let cell = World::new().file("f", b"caf\xe9 x\n").mount(ReadWrite);
    cell.sh("rg x f > one; cat f | rg x | cat > two");
    assert_eq!([cell.bytes("one"), cell.bytes("two")], [b"caf\xe9 x\n"; 2]);
    let (code, _, stderr) = cell.exec("rg --pre cat x");
    assert_eq!(code, 2);
    assert_has!(stderr, "--pre is not supported");
}

#[test]
fn hidden_and_protected_files_stay_so() {
    let world =
        World::new().file(".env", "TOKEN=1\n").file(".git/hooks/run", "old\n").file("f", "");
    let cell = world.mount(ReadWrite);
    let before = cell.on_disk();
    assert_eq!(cell.exec("rg -uuu TOKEN").1, "");
    assert_eq!(cell.exec("sed p .env").1, "");
    assert_eq!(cell.exec("sed -i s/old/new/ .git/hooks/run").0, 4);
    let names = cell.exec("zip -qr /tmp/a.zip .; unzip -Z1 /tmp/a.zip").1;
    assert!(names.contains("hooks/run") && !names.contains(".env"), "{names}");
    assert_eq!(cell.exec("unzip -qo /tmp/a.zip .git/hooks/run").0, 2);
    assert_eq!(cell.on_disk(), before);
}

#[test]
fn archives_pass_between_the_sandbox_and_info_zip() {
    let bytes: Vec<u8> = (0..=255).cycle().take(300_000).collect();
    let world = World::new().file("word/document.xml", "<w:t>old</w:t>").file("word/a.png", &bytes);
    assert!(world.program("zip").args(["-qrm", "a.docx", "word"]).status().unwrap().success());
    let cell = world.mount(ReadWrite);
    cell.sh("unzip -q a.docx -d /tmp/doc && cd /tmp/doc && sed -i s/old/new/ word/*.xml && zip -qr /workspace/b.docx .");
    assert!(cell.program("unzip").args(["-q", "b.docx"]).status().unwrap().success());
    assert_eq!(cell.text("word/document.xml"), "<w:t>new</w:t>");
    assert!(cell.bytes("word/a.png") == bytes);
}

#[test]
fn files_larger_than_the_shell_s_memory_are_streamed() {
    let line = format!("{}\n", "x".repeat(9_999));
    let world = World::new().file("big", line.repeat(4_000) + "end\n");
    let cell = world.configured("[plugins.bash]\nmemory = '32MiB'", Held);
    let printed = cell.sh("sed -i s/end/one/ big; sed s/one/two/ big > copy; rg -n two copy; \
         zip -q0 a copy; unzip -q a -d out; sed -n '$p' out/copy");
    assert_eq!(printed, "4001:two\ntwo\n");
}

#[test]
fn an_edit_in_place_builds_on_what_the_user_has_saved() {
    let cell = World::new().file("f", "one\n").mount(ReadWrite);
    cell.sh("sed -i s/one/1/ f; zip -q a f");
    cell.write("f", "1\ntwo\n");
    cell.sh("sed -i s/two/2/ f; zip -q a f");
    assert_eq!(cell.text("f"), "1\n2\n");
    assert_eq!(cell.sh("unzip -p a; ls -A"), "1\n2\na.zip\nf\n");
}
