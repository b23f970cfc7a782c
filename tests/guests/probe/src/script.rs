//! Runs a list of operations that a test spells out, and reports what each gave.

use std::{
    fmt::Debug,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    time::Duration,
};

use serde_json::{Value, json};
use toolcell_sdk::{Json, Output, Result, context, exec, fs, http, spill, store, tool, tools};

/// Run steps such as `["write", "a.txt", "text"]`. An error is reported as `{"error": "…"}`.
#[tool(files = "write", stores = ["*"], hosts = ["*"], connections = ["*"], tools = ["*"], commands = ["*"])]
fn run(steps: Vec<Vec<Value>>) -> Result<Json<Vec<Value>>> {
    steps.iter().map(|step| perform(step)).collect::<Result<_>>().map(Json)
}

/// As `run`, in a read-only tool.
#[tool(read_only, files = "read", stores = ["*"], hosts = ["*"], connections = ["*"], tools = ["*"], commands = ["*"])]
fn look(steps: Vec<Vec<Value>>) -> Result<Json<Vec<Value>>> {
    run(steps)
}

/// As `run`, in a tool that requests nothing.
#[tool]
fn bare(steps: Vec<Vec<Value>>) -> Result<Json<Vec<Value>>> {
    run(steps)
}

/// Return `text` a number of `times`, as "text", an "error", "json" or a "file".
#[tool(read_only)]
fn emit(kind: String, text: String, times: usize) -> Result<Output> {
    match kind.as_str() {
        "text" => Ok(Output::new().text(text.repeat(times))),
        "json" => Output::new()
            .json(&json!({ "rows": vec![json!({ "text": text }); times], "total": times })),
        "file" => Ok(Output::new().file("a b.bin", text, vec![7; times])),
        _ => Err(text.repeat(times).into()),
    }
}

/// Read the files `0` to `count - 1`, through `fs` or the standard library, and count their bytes.
#[tool(read_only, files = "read")]
fn read_many(count: usize, with_std: bool) -> Result<Json<usize>> {
    let read =
        |path: String| Ok(if with_std { std::fs::read(path)? } else { fs::read(&path)? }.len());
    (0..count).map(|file| read(format!("dir-{}/{file}", file / 100))).sum::<Result<_>>().map(Json)
}

fn report<T: Into<Value>>(result: Result<T, impl Debug>) -> Value {
    result.map_or_else(|error| json!({ "error": format!("{error:?}") }), Into::into)
}

fn done(step: impl FnOnce()) -> Value {
    step();
    Value::Null
}

fn perform(step: &[Value]) -> Result<Value> {
    let at = |index: usize| step.get(index).unwrap_or(&Value::Null);
    let (text, number, flag) = (
        |i| at(i).as_str().unwrap_or_default(),
        |i| at(i).as_u64().unwrap_or(0),
        |i| at(i) == true,
    );
    let signed = |index| at(index).as_i64().unwrap_or(0);
    let lossy = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let metadata = |meta: fs::Metadata| {
        json!([format!("{:?}", meta.file_type), meta.size, meta.mode, meta.mtime])
    };
    let entry = |entry: store::Entry| json!({ "key": entry.key, "value": entry.value, "version": entry.version, "task": entry.task_id });
    Ok(match text(0) {
        "read" => report(fs::read(text(1)).map(lossy)),
        "read_range" => report(
            fs::read_range(text(1), number(2), number(3))
                .map(|range| json!([lossy(range.bytes), range.size])),
        ),
        "read_batch" => {
            let ranges =
                fs::read_batch(&serde_json::from_value::<Vec<String>>(at(1).clone())?, number(2));
            ranges.into_iter().map(|range| report(range.map(|range| lossy(range.bytes)))).collect()
        }
        "write" => report(fs::write(text(1), text(2).as_bytes())),
        "write_at" => report(fs::write_at(text(1), number(2), text(3).as_bytes())),
        "append" => report(fs::append(text(1), text(2).as_bytes())),
        "truncate" => report(fs::truncate(text(1), number(2))),
        "exists" => report(fs::exists(text(1))),
        "stat" => report(fs::stat(text(1)).map(metadata)),
        "lstat" => report(fs::lstat(text(1)).map(metadata)),
        "mkdir" => report(fs::mkdir(text(1), flag(2))),
        "cp" => report(fs::cp(text(1), text(2), flag(3))),
        "readdir" => report(
            fs::readdir(text(1))
                .map(|entries| Vec::from_iter(entries.into_iter().map(|entry| entry.name))),
        ),
        "walk" => report(walk(text(1), at(2).as_u64().map(|depth| depth as u32))),
        "walk_page" => report(
            fs::walk(text(1), None)
                .and_then(|walker| walker.next(number(2) as u32))
                .map(|page| page.len()),
        ),
        "rm" => report(fs::rm(text(1), flag(2), flag(3))),
        "mv" => report(fs::mv(text(1), text(2))),
        "symlink" => report(fs::symlink(text(1), text(2))),
        "readlink" => report(fs::readlink(text(1))),
        "chmod" => report(fs::chmod(text(1), number(2) as u32)),
        "set_times" => report(fs::set_times(text(1), signed(2))),
        "resolve" => report(fs::resolve(text(1))),

        "spill" => report(write_spill(text(1), number(2))),
        "window" => report(spill::read(text(1), signed(2), signed(3)).map(|window| window.text)),

        "get" => report(store::get(text(1), text(2)).map(|found| found.map(entry))),
        "put" => {
            let condition = match at(4) {
                Value::Null => store::Condition::Always,
                Value::String(version) => store::Condition::Version(version.clone()),
                _ => store::Condition::Absent,
            };
            report(store::put(text(1), text(2), text(3), &condition).map(drop))
        }
        "delete" => report(store::delete(text(1), text(2))),
        "list" => {
            report(store::list(text(1), text(2), at(3).as_str(), number(4) as u32).map(|page| {
                json!([
                    Vec::from_iter(page.entries.into_iter().map(|entry| entry.key)),
                    page.cursor
                ])
            }))
        }
        "prune" => {
            report(store::prune(text(1), at(2).as_u64(), at(3).as_u64().map(|days| days as u32)))
        }

        "commands" => exec::commands().into(),
        "exec" => {
            let mut command =
                exec::Command::new(serde_json::from_value::<Vec<String>>(at(1).clone())?);
            (command.stdin, command.timeout_ms) = (text(2).into(), at(3).as_u64());
            report(
                exec::run(&command)
                    .map(|ran| json!([ran.exit_code, lossy(ran.stdout), lossy(ran.stderr)])),
            )
        }
        "tools" => tools::list().into_iter().map(|tool| tool.name).collect(),
        "call" => {
            report(tools::call(text(1), &at(2).to_string()).map(|blocks| match blocks.first() {
                Some(tools::Content::Json(json)) => serde_json::from_str(json).unwrap(),
                Some(tools::Content::Text(text)) => json!(text),
                _ => Value::Null,
            }))
        }

        "ids" => json!([context::call_id(), context::task_id(), context::session_id()]),
        "config" => serde_json::from_str(&context::config())?,
        "progress" => done(|| context::progress(number(1) as f64, at(2).as_f64(), at(3).as_str())),
        "log" => done(|| context::log(context::Level::Warn, text(1))),

        "env" => std::env::vars().map(|(name, value)| format!("{name}={value}")).collect(),
        "print" => report(
            std::io::stdout()
                .write_all(text(1).as_bytes())
                .and_then(|()| std::io::stdout().flush()),
        ),
        "std_read" => report(std::fs::read_to_string(text(1))),
        "std_write" => report(std::fs::write(text(1), text(2))),
        "hold" => done(|| std::mem::forget(std::hint::black_box(vec![1u8; number(1) as usize]))),
        "allocate" => std::hint::black_box(vec![1u8; number(1) as usize]).len().into(),
        "sleep" => done(|| std::thread::sleep(Duration::from_millis(number(1)))),
        "spin" => loop {
            std::hint::spin_loop();
        },
        "wait_for" => {
            while !fs::exists(text(1))? {
                std::thread::sleep(Duration::from_millis(2));
            }
            Value::Null
        }
        "listen" => report(TcpListener::bind(text(1)).map(drop)),
        "exchange" => {
            let (mut socket, mut reply) = (TcpStream::connect(text(1))?, String::new());
            socket.write_all(text(2).as_bytes())?;
            socket.read_to_string(&mut reply)?;
            reply.into()
        }
        "http" => {
            let request = at(2)
                .as_str()
                .into_iter()
                .fold(http::get(text(1)), |request, q| request.query("q", q));
            request.send()?.check()?.text()?.into()
        }
        "fail" => return Err(text(1).into()),
        other => panic!("no such step: {other}"),
    })
}

/// In pages of two.
fn walk(path: &str, depth: Option<u32>) -> Result<Vec<String>, fs::Error> {
    let (walker, mut paths) = (fs::walk(path, depth)?, Vec::new());
    loop {
        match walker.next(2)? {
            page if page.is_empty() => return Ok(paths),
            page => paths.extend(page.into_iter().map(|entry| entry.path)),
        }
    }
}

fn write_spill(text: &str, times: u64) -> Result<Value, spill::Error> {
    let writer = spill::create(spill::Format::Text)?;
    (0..times).try_for_each(|_| writer.write(text))?;
    spill::Writer::finish(writer).map(|spilled| json!([spilled.ref_, spilled.bytes]))
}
