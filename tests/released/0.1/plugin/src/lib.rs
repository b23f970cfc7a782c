//! A tool that calls every function of the WIT of 0.1, and a backend that keeps its last batch.

#![allow(unsafe_code, missing_docs, reason = "generated bindings")]

use std::{error::Error, fmt::Debug, sync::Mutex};

use exports::toolcell::plugin::{
    backend::{self, Entry, Page, Scope, Write},
    handler::{self, Content, Failure},
};
use toolcell::plugin::{context, exec, fs, http, spill, store, tools};

wit_bindgen::generate!({
    path: "../wit",
    inline: "package test:released; world both { include toolcell:plugin/tool@0.1.0; export toolcell:plugin/backend@0.1.0; }",
    generate_all,
});

pub struct Old;

impl handler::Guest for Old {
    fn describe() -> String {
        r#"{"tools": [{"name": "everything", "description": "Uses everything.", "input_schema": {},
            "requests": {"files": "write", "stores": ["*"], "hosts": ["*"], "tools": ["*"], "commands": ["*"]}}]}"#
            .into()
    }

    fn call(_: String, arguments: String) -> Result<Vec<Content>, Failure> {
        let url = arguments.split('"').nth(3).unwrap_or_default();
        let lines = [files(), spills(), stores(), Ok(about()), commands(), others(), network(url)];
        let lines: Result<Vec<_>, _> = lines.into_iter().collect();
        Ok(vec![Content::Text(
            lines.map_err(|error| Failure::Other(error.to_string()))?.join("\n"),
        )])
    }
}

type Line = Result<String, Box<dyn Error>>;

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().into()
}

/// The name of an error's case.
fn case<T>(result: Result<T, impl Debug>) -> String {
    format!("{:?}", result.err()).split(['(', ':']).nth(3).unwrap_or_default().into()
}

fn files() -> Line {
    fs::mkdir("d", true)?;
    fs::write("a", b"12")?;
    fs::append("a", b"34")?;
    fs::write_at("a", 1, b"x")?;
    fs::truncate("a", 3)?;
    fs::cp("a", "b", false)?;
    fs::mv("b", "d/f")?;
    fs::rm("a", false, false)?;
    fs::symlink("../d/f", "d/l")?;
    fs::chmod("d/f", 0o600)?;
    fs::set_times("d/f", 7)?;
    let first = fs::read_batch(&["d/f".into()], 1).remove(0)?.bytes;
    Ok(format!(
        "fs: {} {} {} {} {} {:o} {} {:?} {} {} {}",
        text(&fs::read("d/l")?),
        text(&fs::read_range("d/f", 1, 1)?.bytes),
        text(&first),
        &fs::readlink("d/l")?[3..],
        fs::resolve("d/l")?,
        fs::stat("d/l")?.mode,
        fs::lstat("d/f")?.mtime,
        Vec::from_iter(fs::readdir("d")?.into_iter().map(|entry| entry.name)),
        fs::walk(".", None)?.next(10)?.len(),
        fs::exists("a")?,
        case(fs::read("a")),
    ))
}

fn spills() -> Line {
    let writer = spill::create(spill::Format::Text)?;
    writer.write("spilled")?;
    let window = spill::read(&spill::Writer::finish(writer)?.ref_, 2, 3)?;
    Ok(format!("spill: {} {}", window.text, window.size))
}

fn stores() -> Line {
    let put = || store::put("notes", "k", "1", &store::Condition::Absent);
    put()?;
    let again = case(put());
    Ok(format!(
        "store: {} {} {} {} {again}",
        store::get("notes", "k")?.ok_or("absent")?.value,
        store::list("notes", "", None, 10)?.entries.len(),
        store::prune("notes", Some(0), None)?,
        store::delete("notes", "k")?,
    ))
}

fn about() -> String {
    context::log(context::Level::Debug, "here");
    context::progress(1.0, None, None);
    if context::call_id().is_empty() {
        context::fail("it has no id");
    }
    let is_own_task = context::task_id() == context::call_id();
    let (config, session) = (context::config(), context::session_id());
    format!("context: {config} {session:?} {is_own_task} {}", context::spill_threshold())
}

fn commands() -> Line {
    let argv = ["bash", "-c", "tr a-z A-Z; exit 3"].map(Into::into).into();
    let ran = exec::run(&exec::Command {
        argv,
        cwd: None,
        env: None,
        stdin: b"in".into(),
        timeout_ms: None,
    })?;
    let has_bash = exec::commands().contains(&"bash".into());
    Ok(format!("exec: {} {} {has_bash}", ran.exit_code, text(&ran.stdout)))
}

fn others() -> Line {
    let Content::Text(found) = tools::call("glob", r#"{"pattern": "**/f"}"#)?.remove(0) else {
        return Err("no text".into());
    };
    let names = Vec::from_iter(tools::list().into_iter().map(|tool| tool.name));
    Ok(format!("tools: {} {names:?}", found.trim()))
}

fn network(url: &str) -> Line {
    let post = |url: &str| {
        let (method, url, body) = ("POST".into(), url.into(), b"ping".into());
        http::send(&http::Request { method, url, headers: Vec::new(), body, is_download: false })
    };
    let response = post(url)?;
    Ok(format!("http: {} {} {}", response.status, text(&response.body), case(post("nowhere"))))
}

static KEPT: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

impl backend::Guest for Old {
    fn keeps_versions() -> bool {
        true
    }

    fn get(_: Scope, key: String) -> Result<Option<Entry>, backend::Error> {
        Ok(KEPT.lock().unwrap().iter().find(|entry| entry.key == key).cloned())
    }

    fn list(_: Scope, _: String, _: Option<String>, _: u32) -> Result<Page, backend::Error> {
        Ok(Page { entries: KEPT.lock().unwrap().clone(), more: false })
    }

    fn apply(_: Scope, writes: Vec<Write>) -> Result<(), backend::Error> {
        *KEPT.lock().unwrap() = writes.into_iter().filter_map(|write| write.entry).collect();
        Ok(())
    }

    fn apply_once(_: Scope, _: String, _: Vec<Write>) -> Result<(), backend::Error> {
        Err(backend::Error::NotSupported("it remembers no batch".into()))
    }

    fn prune(_: Scope, _: Option<u64>, _: Option<u32>) -> Result<(), backend::Error> {
        Err(backend::Error::NotSupported("it keeps one batch".into()))
    }
}

#[cfg(target_arch = "wasm32")]
export!(Old);
