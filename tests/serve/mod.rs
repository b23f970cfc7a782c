//! `toolcell serve`.

pub(crate) mod access;
mod api;
mod conformance;
mod limits;
mod names;
mod oidc;
mod operation;
mod owners;
mod restarts;
mod rights;
mod sessions;
mod tenants;

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
};

use reqwest::header::HeaderMap;

use crate::support::*;

/// Each of these tokens is in the variable of its name.
const ACME: &str = "TOKEN_OF_ACME_0123";
const RIVAL: &str = "TOKEN_OF_RIVAL_0123";
const READER: &str = "TOKEN_OF_READER_0123";
const LOCAL: &str = "TOOLCELL_TOKEN_0123";

const ADMIN: &str = "TOOLCELL_ADMIN_TOKEN_0123";

const TOKENS: &str = r#"
[[server.tokens]]
env = "TOKEN_OF_ACME_0123"
tenant = "acme"
[[server.tokens]]
env = "TOKEN_OF_RIVAL_0123"
tenant = "rival"
[[server.tokens]]
env = "TOKEN_OF_READER_0123"
tenant = "acme"
member = "reader"
[members.reader]
files = "read"
tools = ["read_file", "write_file"]
"#;

pub(crate) struct Served {
    child: Child,
    pub(crate) url: String,
    /// The line after the URL, if it has made a token.
    stdout: BufReader<std::process::ChildStdout>,
    log: std::path::PathBuf,
}

#[derive(Debug)]
pub(crate) struct Got {
    pub(crate) status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Got {
    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.text());
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The message of an error, which must have the one shape.
    #[track_caller]
    pub(crate) fn fails(self, status: u16, kind: &str) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        assert_eq!(
            (self.status, body["error"]["kind"].as_str()),
            (status, Some(kind)),
            "{}",
            self.text()
        );
        body["error"]["message"].as_str().unwrap().into()
    }
}

fn command(world: &World, config: &str) -> Command {
    granting(world, config, "")
}

/// With more keys for the probe.
fn granting(world: &World, config: &str, keys: &str) -> Command {
    let probe = format!(
        "[plugins.probe]\nsource = '{PROBE}'\nfiles = 'write'\ndigest = '{}'\n{keys}",
        probe_digest()
    );
    std::fs::write(
        world.beside("config.toml"),
        world.config(&format!("{config}\n{TOKENS}\n{probe}")),
    )
    .unwrap();
    let mut command = world.command(&["serve", "--config", "../config.toml"]);
    command
        .envs([ACME, RIVAL, READER].map(|token| (token, token)))
        .env("TOOLCELL_TOKEN", LOCAL)
        .env("TOOLCELL_ADMIN_TOKEN", ADMIN);
    command
}

impl Served {
    fn new(world: &World, config: &str) -> Self {
        Self::start(world, &mut command(world, config))
    }

    pub(crate) fn start(world: &World, command: &mut Command) -> Self {
        let log = world.beside("server.log");
        world.staff(command, &["--config", "../config.toml"]);
        let command = command.args(["--listen", "127.0.0.1:0"]).stdout(Stdio::piped());
        let mut child = command.stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
        let (mut stdout, mut url) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        stdout.read_line(&mut url).unwrap();
        let served = Self { child, url: url.trim().into(), stdout, log };
        assert!(served.url.starts_with("http://127.0.0.1:"), "{}", served.log());
        served
    }

    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// `route` is a method and a path.
    pub(crate) fn send(
        &self,
        token: &str,
        route: &str,
        headers: &[(&str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> Got {
        let (method, path) = route.split_once(' ').unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let request = client
            .request(method.parse().unwrap(), format!("{}{path}", self.url))
            .body(body.into());
        let request = if token.is_empty() { request } else { request.bearer_auth(token) };
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        Cell::wait(async {
            let response = request.send().await.unwrap();
            Got {
                status: response.status().as_u16(),
                headers: response.headers().clone(),
                body: response.bytes().await.unwrap().into(),
            }
        })
    }

    pub(crate) fn json(&self, token: &str, route: &str, body: Value) -> Got {
        self.send(token, route, &[JSON], body.to_string())
    }

    pub(crate) fn bare(&self, token: &str, route: &str) -> Got {
        self.send(token, route, &[], "")
    }

    /// A request whose response is left to be read, or never to be.
    fn open(&self, token: &str, route: &str, headers: &str, body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.url["http://".len()..]).unwrap();
        let head = format!(
            "{route} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\ncontent-type: application/json\r\n{headers}"
        );
        socket
            .write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
        socket
    }

    /// With the sandbox `box` of the tenant `acme`, which has the file `a`.
    fn with_box(self) -> Self {
        self.json(
            ACME,
            "POST /v1/sandboxes",
            json!({ "name": "box", "project": "default", "files": { "a": "private" } }),
        )
        .ok();
        self
    }

    fn terminate(&self) {
        Ran::of(
            Command::new("sh").args(["-c", "kill -TERM $0", &self.child.id().to_string()]),
            b"",
        )
        .ok();
    }
}

pub(crate) const JSON: (&str, &str) = ("content-type", "application/json");
const CALL: &str = "POST /v1/sandboxes/box/calls";

fn probe(steps: Value) -> Value {
    json!({ "tool": "run", "arguments": { "steps": steps } })
}

fn rest(mut socket: TcpStream) -> String {
    let mut text = String::new();
    drop(socket.read_to_string(&mut text));
    text
}

impl Drop for Served {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}
