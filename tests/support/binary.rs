//! Running the `toolcell` binary, and speaking JSON-RPC to it.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use super::*;

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A command may refuse without reading all of it.
        drop(child.stdin.take().unwrap().write_all(stdin));
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Stdout, of a run that must have succeeded.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.stdout
    }

    /// Stderr, of a run that must have failed with `code` and printed no data.
    #[track_caller]
    pub(crate) fn fails(self, code: i32) -> String {
        assert_eq!((self.code, self.stdout.as_str()), (code, ""), "{self:?}");
        self.stderr
    }
}

impl World {
    /// Only the tests of `toolcell-cli` have the binary.
    pub(crate) const BINARY: &str = match option_env!("CARGO_BIN_EXE_toolcell") {
        Some(path) => path,
        None => "/only-toolcell-cli-has-the-binary",
    };

    /// A program that runs in the directory, with toolcell's variables pointing into this world.
    pub(crate) fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.dir)
            .env("TOOLCELL_HOME", &self.home)
            .env("TOOLCELL_CACHE", cache_dir())
            .env_remove("TOOLCELL_LOG")
            .env_remove("TOOLCELL_PROVIDER_EVENTS");
        for proxy in ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"] {
            command.env_remove(proxy).env_remove(proxy.to_lowercase());
        }
        command
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(Self::BINARY);
        command.args(arguments);
        command
    }

    /// Runs `git apply` in the directory.
    pub(crate) fn git_apply(&self, patch: &[u8]) {
        let mut git = self.program("git");
        git.args(["apply", "--allow-empty", "--whitespace=nowarn"])
            .env("GIT_CEILING_DIRECTORIES", self.beside(""));
        let ran = Ran::of(&mut git, patch);
        assert_eq!(
            (ran.code, ran.stderr.as_str()),
            (0, ""),
            "{:.5000}",
            String::from_utf8_lossy(patch)
        );
    }

    pub(crate) fn cli(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments), b"")
    }
}

/// A running server, after its `initialize`.
pub(crate) struct Mcp {
    pub(crate) child: Child,
    pub(crate) info: Value,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Mcp {
    /// One that has heard nothing yet.
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self { child, info: Value::Null, output, last_id: 0 }
    }

    pub(crate) fn start(command: &mut Command) -> Self {
        let mut mcp = Self::spawn(command);
        let client = json!({ "name": "test", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        mcp.info = mcp.request("initialize", hello)["result"].take();
        mcp.notify("notifications/initialized", json!({}));
        mcp
    }

    pub(crate) fn write(&mut self, line: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    pub(crate) fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params })
                .to_string(),
        );
        self.last_id
    }

    /// The next line of stdout, which must be JSON-RPC. None at its end.
    pub(crate) fn receive(&mut self) -> Option<Value> {
        receive(&mut self.output)
    }

    /// Runs `talk`, which may receive messages, and kills the server meanwhile.
    pub(crate) fn kill_after<T>(
        &mut self,
        delay: Duration,
        talk: impl FnOnce(&mut dyn FnMut() -> Option<Value>) -> T,
    ) -> T {
        let Self { child, output, .. } = self;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(delay);
                child.kill().and_then(|()| child.wait()).unwrap()
            });
            talk(&mut || receive(output))
        })
    }

    /// Sends a request, whose answer must be the next message.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let answer = self.receive().unwrap();
        assert_eq!(answer["id"], id, "{answer}");
        answer
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }))["result"].take()
    }
}

fn receive(output: &mut impl BufRead) -> Option<Value> {
    let mut line = String::new();
    output.read_line(&mut line).unwrap();
    let message: Value = serde_json::from_str(line.strip_suffix('\n')?).unwrap();
    assert_eq!(message["jsonrpc"], "2.0");
    Some(message)
}

impl Drop for Mcp {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
