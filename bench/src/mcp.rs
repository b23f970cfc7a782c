//! `toolcell mcp` and npm's filesystem server, each as a process behind the same small client.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    measure::{alternate, time},
    report::{Target, Unit, headline, row, row_in},
    setup::{FILE, Setup, text},
};

const PEER: &str = "npm filesystem server";

pub(crate) fn read(setup: &Setup) -> Result<()> {
    let (dir, home) = (setup.dir_with_file()?, setup.dir()?);
    let (mut ours, mut theirs) = (Server::toolcell(setup, &dir, &home)?, Server::npm(setup, &dir)?);
    ours.finish_compiling(&dir)?;
    let mut cat = Server::spawn(&mut Command::new("cat"), "")?;
    let mut echo = |_| Ok(cat.request("echo", json!({ "text": text(0) }))?.1);
    let [ours, theirs, echo] =
        alternate(10_000, [&mut |_| ours.read(&dir), &mut |_| theirs.read(&dir), &mut echo])?;
    row("`read_file` over MCP stdio", &ours, PEER, &theirs, Target::TimesFaster(5.0));
    row("the same", &ours, "`cat`, echoing as many bytes", &echo, Target::None);
    headline("read_file over MCP", &ours, PEER, &theirs);
    Ok(())
}

pub(crate) fn start(setup: &Setup) -> Result<()> {
    let (dir, home) = (setup.dir_with_file()?, setup.dir()?);
    let (usual, npm) = (|| Server::toolcell(setup, &dir, &home), || Server::npm(setup, &dir));
    usual()?.finish_compiling(&dir)?;
    let mut first_ever = |_| {
        let empty = setup.dir()?;
        time(|| Server::toolcell(setup, &dir, &empty))
    };
    let [ours, first, theirs] =
        alternate(40, [&mut |_| time(usual), &mut first_ever, &mut |_| time(npm)])?;
    row("process start to `tools/list`", &ours, PEER, &theirs, Target::TimesFaster(10.0));
    headline("From the start of the process to tools/list", &ours, PEER, &theirs);
    row("the same on the first ever start", &first, PEER, &theirs, Target::TimesFaster(1.0));

    // After a call and a pause, so that the engine and all the plugins' code count too.
    let resident = |mut server: Server| {
        server.read(&dir)?;
        std::thread::sleep(std::time::Duration::from_millis(200));
        server.resident()
    };
    let [ours, theirs] = alternate(10, [&mut |_| resident(usual()?), &mut |_| resident(npm()?)])?;
    row_in(
        Unit::Bytes,
        "resident memory after one call",
        &ours,
        PEER,
        &theirs,
        Target::AtMost(0.5),
    );
    Ok(())
}

/// A server that has listed its tools.
pub(crate) struct Server {
    pub(crate) child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    read_tool: &'static str,
    last_id: u64,
}

impl Server {
    fn toolcell(setup: &Setup, dir: &Path, home: &Path) -> Result<Self> {
        let mut command = Command::new(setup.target.join("release/toolcell"));
        command.args(["mcp", "--mount", &format!("{}:rw", dir.display())]);
        Self::start(command.env("TOOLCELL_HOME", home).env_remove("TOOLCELL_CACHE"), "read_file")
    }

    /// Started with `node`, not `npx`, which would add its own time.
    fn npm(setup: &Setup, dir: &Path) -> Result<Self> {
        let script = "peers/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";
        Self::start(Command::new("node").arg(setup.target.join(script)).arg(dir), "read_text_file")
    }

    fn spawn(command: &mut Command, read_tool: &'static str) -> Result<Self> {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        Ok(Self { child, input, output: BufReader::new(output), read_tool, last_id: 0 })
    }

    pub(crate) fn start(command: &mut Command, read_tool: &'static str) -> Result<Self> {
        let mut server = Self::spawn(command, read_tool)?;
        let client = json!({ "name": "bench", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        server.request("initialize", hello)?;
        let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        server.input.write_all(format!("{initialized}\n").as_bytes())?;
        ensure!(server.request("tools/list", json!({}))?.0["tools"][0].is_object());
        Ok(server)
    }

    /// The result, and the seconds from sending the request's line to having the answer's.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Result<(Value, f64)> {
        self.last_id += 1;
        let request =
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params });
        let (request, mut answer, start) = (format!("{request}\n"), String::new(), Instant::now());
        self.input.write_all(request.as_bytes())?;
        self.output.read_line(&mut answer)?;
        let seconds = start.elapsed().as_secs_f64();
        let mut answer: Value =
            serde_json::from_str(&answer).context("the server did not answer")?;
        Ok((answer["result"].take(), seconds))
    }

    fn read(&mut self, dir: &Path) -> Result<f64> {
        let call = json!({ "name": self.read_tool, "arguments": { "path": dir.join(FILE) } });
        let (result, seconds) = self.request("tools/call", call)?;
        ensure!(result["content"][0]["text"] == text(0), "{result}");
        Ok(seconds)
    }

    /// Waits until everything is compiled, as it is after the first use.
    fn finish_compiling(&mut self, dir: &Path) -> Result<()> {
        self.read(dir)?;
        let call = json!({ "name": "bash", "arguments": { "command": "true" } });
        self.request("tools/call", call).map(drop)
    }

    fn resident(&self) -> Result<f64> {
        crate::measure::resident(self.child.id())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
