//! Processes that run side by side in one call.

use std::{
    io,
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use tokio::io::AsyncWriteExt;
use toolcell::{Exec, OutputStream};

use crate::support::*;

fn with_program() -> Cell {
    World::new().hosted(ReadWrite, |host| host.command("program", PROGRAM))
}

#[test]
fn an_ordinary_wasi_program_takes_part_in_a_pipeline() {
    let cell = with_program();
    assert_eq!(cell.sh("program flood | head -c 3; echo ${PIPESTATUS[*]}"), "\n\n\n141 0\n");
    assert_eq!(cell.sh("seq 100000 | program upper | tail -n 1"), "100000\n");
    assert_eq!(cell.sh("program cat <(echo piped); program cat /dev/null"), "piped\n");
    assert_eq!(
        cell.sh("program cat /dev/stdin <<< here; program write /dev/stdout out"),
        "here\nout"
    );
    assert_eq!(cell.sh("{ echo a; program args; echo b; } > f; cat f"), "a\nprogram|args\nb\n");
    assert_eq!(cell.sh("printf '1\\nb\\n' > f; { read x; program upper; } < f"), "B\n");
    assert_eq!(cell.sh("mkdir dev; program write dev/f x; program ls dev"), "f 1\n");
    assert_eq!(cell.sh("umask 77; program write secret x; stat -c %a secret"), "600\n");
}

#[test]
fn what_a_process_wrote_before_it_died_stays() {
    let cell = with_program();
    let (_, stdout, stderr) = cell.exec("program crash f; echo $?");
    assert_eq!((stdout.as_str(), cell.text("f").as_str()), ("134\n", "lost"));
    assert_has!(stderr, "the reason", "the command `program` crashed");

    let line =
        "{ echo begun > g; while :; do :; done; } & until [ -s g ]; do :; done; kill $!; wait $!";
    assert_eq!((cell.exec(line).0, cell.text("g").as_str()), (143, "begun\n"));
}

#[test]
fn a_call_lasts_until_its_last_process_has_ended() {
    let cell = World::new().mount(ReadWrite);
    cell.sh("(sleep 0.2; echo late > f) > /dev/null 2>&1 &");
    assert_eq!(cell.text("f"), "late\n");
}

#[test]
fn a_rollback_undoes_no_write_of_another_process() {
    let cell = World::new().mount(ReadWrite);
    let steps = json!({ "steps": [["write", "inner", "x"], ["sleep", 300], ["fail", "no"]] });
    let line = format!(
        "exec 3> open; for i in $(seq 30); do echo $i >&3; echo $i >> reopened; sleep 0.02; done &
         sleep 0.1; tool run '{steps}'; echo $?; wait"
    );
    assert_eq!(cell.exec(line).1, "1\n");
    let numbers = cell.sh("seq 30");
    assert_eq!((cell.text("open"), cell.text("reopened")), (numbers.clone(), numbers));
    assert_eq!(cell.listing(), "open reopened");
}

#[test]
fn a_rollback_brings_back_what_another_process_has_open() {
    let cell = World::new().mount(ReadWrite);
    for change in [json!(["rm", "log", false, false]), json!(["mv", "log", "moved"])] {
        let steps = json!({ "steps": [change, ["fail", "no"]] });
        cell.sh(format!("exec 3> log; echo a >&3; tool run '{steps}'; echo b >&3"));
        assert_eq!((cell.listing().as_str(), cell.text("log").as_str()), ("log", "a\nb\n"));
    }
}

#[test]
fn a_tool_that_is_killed_is_rolled_back_alone() {
    let cell = World::new().mount(ReadWrite);
    let steps = json!({ "steps": [["write", "inner", "x"], ["spin"]] });
    let line = format!("echo > before; timeout 0.3 tool run '{steps}'; echo $? > after");
    cell.sh(line);
    assert_eq!((cell.listing().as_str(), cell.text("after").as_str()), ("after before", "124\n"));
}

#[test]
fn an_open_file_follows_another_process_s_rename_and_outlives_its_removal() {
    let cell = World::new().mount(ReadWrite);
    cell.sh("exec 3> a; echo 1 >&3; mv a b; echo 2 >&3; chmod 444 b; echo 3 >&3");
    assert_eq!((cell.listing().as_str(), cell.text("b").as_str()), ("b", "1\n2\n3\n"));
    assert_eq!(cell.sh("exec 3< b; rm -f b; cat <&3"), "1\n2\n3\n");
    let steps = json!({ "steps": [["mv", "d/a", "d/b"], ["rm", "d", true, false]] });
    cell.sh(format!("mkdir d; exec 3> d/a; tool run '{steps}'; echo late >&3"));
    assert_eq!(cell.sh("ls -A . /tmp"), ".:\n\n/tmp:\n");
}

#[test]
fn a_reader_sees_what_is_written_ahead_of_it() {
    let cell = World::new().mount(Held);
    let line = "printf 'a\\nb\\n' > f; exec 3< f 4<> f; read x <&3; printf 'a\\nc' >&4; read y <&3; echo $x$y";
    assert_eq!(cell.sh(line), "ac\n");
}

#[test]
fn modes_are_enforced() {
    let cell = World::new().mount(Held);
    cell.sh("echo 'echo ran' > f; chmod 200 f");
    for (line, why) in
        [("cat f", "read"), ("cat < f", "read"), ("sort f", "read"), ("./f", "execute")]
    {
        let (code, stdout, stderr) = cell.exec(line);
        assert_eq!((code != 0, stdout.as_str()), (true, ""), "{line}");
        assert_has!(stderr, "Permission denied", &format!("no {why} permission"));
    }
    assert_eq!(cell.sh("chmod 700 f; ./f; PATH=$PWD:$PATH; echo | xargs f"), "ran\nran\n");
}

#[test]
fn the_number_of_processes_has_a_limit() {
    let cell = limited("processes = 4");
    assert_eq!(cell.sh("seq 1000000 | cat | cat | tail -n 1"), "1000000\n");
    assert_eq!(cell.sh("for i in $(seq 50); do sleep 0 & done; wait; echo done"), "done\n");
    let error = Cell::wait(cell.sandbox.exec("yes | cat | cat | cat | head -n 1")).unwrap_err();
    assert_limit(error, "4 (limits.processes)");
}

#[test]
fn the_search_for_a_program_ends_with_the_call_s_time() {
    let cell = World::new().mount(Held);
    let path = format!("PATH={}", ":".repeat(4 << 20));
    let exec = Exec::new(format!("env {path} missing")).timeout(Duration::from_secs(2));
    assert_eq!(Cell::wait(cell.sandbox.exec(exec)).unwrap_err().kind(), ErrorKind::Timeout);
}

#[test]
fn processes_and_their_pipes_share_the_call_s_memory() {
    let cell = limited("memory = '32MiB'");
    assert_eq!(cell.sh("for i in $(seq 100); do cat /dev/null; done; echo done"), "done\n");
    assert_eq!(cell.sh("head -c 100000000 /dev/zero | wc -c"), "100000000\n");
    for line in
        ["for i in $(seq 40); do sleep 9 & done", "x=$(yes)", r#"tool bash '{"command": "yes"}'"#]
    {
        assert_limit(Cell::wait(cell.sandbox.exec(line)).unwrap_err(), "limits.memory");
    }
}

#[test]
fn output_and_input_are_streamed() {
    let cell = World::new().mount(Held);
    let (mut stdin, stream) = tokio::io::duplex(64);
    let (sender, printed) = mpsc::channel();
    let exec = Exec::new("while read x; do echo out $x; echo err $x >&2; done")
        .stdin_stream(stream)
        .on_output(move |stream, bytes| {
            sender.send((stream, bytes.to_vec())).map_err(io::Error::other)
        });
    let sandbox = cell.sandbox.clone();
    let running = Cell::spawn(async move { sandbox.exec(exec).await });
    for word in ["one", "two"] {
        Cell::wait(stdin.write_all(format!("{word}\n").as_bytes())).unwrap();
        assert_eq!(printed.recv().unwrap(), (OutputStream::Stdout, format!("out {word}\n").into()));
        assert_eq!(printed.recv().unwrap(), (OutputStream::Stderr, format!("err {word}\n").into()));
    }
    drop(stdin);
    assert_eq!(Cell::wait(running).unwrap().unwrap().stdout, b"out one\nout two\n");
    assert_eq!(printed.iter().count(), 0);
}

#[test]
fn a_caller_that_stops_listening_ends_the_writer() {
    let cell = World::new().mount(Held);
    let exec =
        Exec::new("yes; echo $? > code").on_output(|_, _| Err(io::ErrorKind::BrokenPipe.into()));
    cell.sh(exec);
    assert_eq!(cell.sh("cat code"), "141\n");
}

#[test]
fn a_named_command_that_is_repeated_passes_on_its_first_output() {
    let cell = World::new().mount(Held);
    let heard = Arc::new(Mutex::new(Vec::new()));
    for _ in 0..2 {
        let heard = Arc::clone(&heard);
        let exec = Exec::new("cat >> f; cat f").named("once").stdin_stream(&b"x"[..]);
        cell.sh(exec
            .on_output(move |_, bytes| io::Write::write_all(&mut *heard.lock().unwrap(), bytes)));
    }
    assert_eq!(*heard.lock().unwrap(), b"xx");
    assert_eq!(cell.sh("cat f"), "x");
}

#[test]
fn a_call_that_is_stopped_returns_what_it_had_printed() {
    let cell = World::new().mount(ReadWrite);
    let line = "echo > f; echo so far; echo a warning >&2; sleep 30";
    let timeout = Duration::from_secs(1);
    let error = Cell::wait(cell.sandbox.exec(Exec::new(line).timeout(timeout))).unwrap_err();
    assert_eq!((error.stdout(), error.stderr()), (&b"so far\n"[..], &b"a warning\n"[..]));
    assert_has!(error, "changed nothing");

    let by_host = cell.send(Call::new("bash", json!({ "command": line })).timeout(timeout));
    let by_argument = cell.err("bash", json!({ "command": line, "timeout": 1 }));
    for error in [by_host.unwrap_err(), by_argument] {
        assert_has!(error, "changed nothing", "until then:\nso far", "a warning");
    }
    assert_eq!(cell.listing(), "");
}
