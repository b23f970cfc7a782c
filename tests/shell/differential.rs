//! The same command lines in toolcell's shell and in the machine's bash.

use crate::support::*;

const FILES: [(&str, &str); 19] = [
    (".hidden", "dot\n"),
    ("a.txt", "one\ntwo\nthree\nfour\n"),
    ("b.txt", "one\nthree\nfour\nfive\n"),
    (
        "app.log",
        "2026-01-02 10:00:01 INFO start user=ann\n2026-01-02 10:00:05 ERROR failed after 120ms\n2026-01-02 10:01:00 INFO retry user=bob\n2026-01-02 10:02:30 WARN slow 950ms\n2026-01-02 10:03:00 INFO done\n",
    ),
    (
        "config.json",
        r#"{"name":"demo","version":"1.0","deps":{"b":"2","a":"1"},"items":[{"id":1,"ok":true,"tags":["x"]},{"id":2,"ok":false,"tags":[]}]}"#,
    ),
    ("crlf.txt", "one\r\ntwo\r\n"),
    ("data.csv", "name,city,age\nann,Oslo,31\nbob,Lima,25\ncy,Oslo,40\n"),
    ("docs/guide.md", "# Guide\n"),
    ("empty", ""),
    ("fruit.txt", "banana\napple\ncherry\napp\napple\nDate\n"),
    ("nonl.txt", "start\nend"),
    ("notes.md", "# Notes\n\nUse a.b or axb, with -v.\nThe end of the notes.\n\nthe rest\n"),
    ("numbers.txt", "10\n9\n-1\n100\n2.5\n"),
    ("run.sh", "#!/usr/bin/env bash\necho \"$# $1\"\n"),
    ("src/lib.rs", "// todo: document\npub fn helper() -> u32 {\n    42\n}\n"),
    ("src/main.rs", "fn main() {\n    // TODO: more\n    todo!()\n}\n"),
    ("src/tool.py", "def run():\n    pass\n"),
    ("src/util/io.rs", "pub fn read() {}\n"),
    ("with space.txt", "spaced\n"),
];

fn fill(world: &World) {
    std::fs::read_dir(&world.dir)
        .unwrap()
        .for_each(|entry| world.remove(entry.unwrap().file_name().to_str().unwrap()));
    FILES.iter().for_each(|(path, text)| world.write(path, text));
    world.write("data.bin", b"\x89PNG\r\n\x00\xff\xfe\x80tail");
    world.chmod("run.sh", 0o755);
    std::os::unix::fs::symlink("a.txt", world.dir.join("link.txt")).unwrap();
}

#[test]
fn command_lines_do_what_they_do_in_bash() {
    let (cell, real) = (World::new().mount(ReadWrite), World::new());
    let lines =
        include_str!("cases.sh").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (lines, mut differences) =
        (Vec::from_iter(lines.map(|line| line.replace('⏎', "\n"))), Vec::new());
    let path = std::env::var("PATH").unwrap();
    for (number, line) in lines.iter().enumerate() {
        [&*cell, &real].into_iter().for_each(fill);
        let mut bash = real.program("bash");
        let theirs = bash
            .args(["-c", line])
            .env_clear()
            .env("PATH", &path)
            .env("LC_ALL", "C.UTF-8")
            .env("TZ", "UTC")
            .output()
            .unwrap();
        let seen = |code: i32, stdout: &[u8], stderr: &[u8]| {
            (code, stdout.escape_ascii().to_string(), !stderr.is_empty())
        };
        let theirs = seen(theirs.status.code().unwrap(), &theirs.stdout, &theirs.stderr);
        // To the client of the line before, the fresh files would be somebody else's edits.
        let sandbox = cell.sandbox.for_client(&number.to_string());
        let ours = Cell::wait(sandbox.exec(line.as_str()));
        let (our_files, their_files) = (cell.on_disk(), real.on_disk());
        match ours {
            Err(error) => differences.push(format!("$ {line}\n  {error}")),
            Ok(ours) if seen(ours.exit_code.into(), &ours.stdout, &ours.stderr) != theirs => {
                differences.push(format!(
                    "$ {line}\n  ours {} {:.300} [{:.200}]\n  bash {} {:.300} [{}]",
                    ours.exit_code,
                    ours.stdout.escape_ascii().to_string(),
                    ours.stderr.escape_ascii().to_string(),
                    theirs.0,
                    theirs.1,
                    theirs.2
                ))
            }
            Ok(_) if our_files != their_files => {
                let only = |one: &Files, other: &Files| {
                    Vec::from_iter(
                        one.clone()
                            .into_iter()
                            .filter(|(path, file)| other.get(path) != Some(file)),
                    )
                };
                differences.push(format!(
                    "$ {line}\n  ours {:?}\n  bash {:?}",
                    only(&our_files, &their_files),
                    only(&their_files, &our_files)
                ));
            }
            Ok(_) => {}
        }
    }
    assert!(lines.len() >= 300);
    assert!(
        differences.is_empty(),
        "{} of {} differ:\n{}",
        differences.len(),
        lines.len(),
        differences.join("\n")
    );
}

type Files = std::collections::BTreeMap<String, String>;
