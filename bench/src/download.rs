//! What a download costs in memory.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{SocketAddr, TcpListener},
    process::Command,
    thread,
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::{
    mcp::Server,
    measure::Samples,
    report::{Target, Unit, row_in},
    setup::Setup,
};

const SIZE: usize = 200_000_000;

/// How far a server's peak rises over what it holds after a small download.
pub(crate) fn memory(setup: &Setup) -> Result<()> {
    let address = server()?;
    let extra = |mode: &str| {
        let mut server = Command::new(setup.target.join("release/toolcell"));
        server
            .env("TOOLCELL_HOME", setup.dir()?)
            .env("TOOLCELL_CACHE", setup.target.join("code-cache"));
        server.args([
            "mcp",
            &format!("--grant=fetch.hosts={address}"),
            &format!("--mount={}{mode}", setup.dir()?.display()),
        ]);
        let mut client = Server::start(&mut server, "read_file")?;
        let process = format!("/proc/{}", client.child.id());
        let mut fetch = |size: usize| {
            let arguments = json!({ "url": format!("http://{address}/{size}"), "save_to": "file" });
            let said = client
                .request("tools/call", json!({ "name": "fetch", "arguments": arguments }))?
                .0
                .to_string();
            ensure!(said.contains(&format!("Saved {size} bytes")), "{said}");
            Ok(())
        };
        fetch(1000)?;
        // This sets the peak to what is resident now.
        fs::write(format!("{process}/clear_refs"), "5")?;
        let before = peak(&process)?;
        fetch(SIZE)?;
        anyhow::Ok(peak(&process)? - before)
    };
    extra("")?;
    let budget = Samples(vec![f64::from(32 << 20)]);
    for (mode, work) in
        [("", "extra memory for a 200 MB download"), (":rw", "the same under `:rw`")]
    {
        let ours = Samples((0..3).map(|_| extra(mode)).collect::<Result<_>>()?);
        row_in(Unit::Bytes, work, &ours, "the budget", &budget, Target::AtMost(1.0));
    }
    Ok(())
}

pub(crate) fn peak(process: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("{process}/status"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(kib.context("no VmHWM")?.trim().parse::<f64>()? * 1024.0)
}

/// `/SIZE` has that many bytes, in blocks that all differ.
pub(crate) fn server() -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    thread::spawn(move || serve(&listener));
    Ok(address)
}

fn serve(listener: &TcpListener) -> io::Result<()> {
    for socket in listener.incoming() {
        let mut socket = socket?;
        let head = Vec::from_iter(
            BufReader::new(&socket)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty()),
        );
        let size =
            head.first().and_then(|line| line.split([' ', '/']).nth(2)?.parse().ok()).unwrap_or(0);
        write!(socket, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {size}\r\n\r\n")?;
        for start in (0..size).step_by(50_000) {
            socket.write_all(
                &format!("{start:>49}\n").repeat(1000).as_bytes()[..50_000.min(size - start)],
            )?;
        }
    }
    Ok(())
}
