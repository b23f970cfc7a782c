//! Real servers on loopback, which scripts/install-clients has installed.

use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
};

use super::*;

pub(crate) struct Server {
    pub(crate) port: u16,
    command: Command,
    child: Option<Child>,
    dir: TempDir,
}

impl Server {
    /// `set_up` gets the command, a free port and an empty directory.
    pub(crate) fn new(program: &str, set_up: impl FnOnce(&mut Command, u16, &Path)) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (mut command, dir) = (Command::new(program), tempfile::tempdir().unwrap());
        set_up(
            command.current_dir(&dir).stdout(Stdio::null()).stderr(Stdio::null()),
            port,
            dir.path(),
        );
        let mut server = Self { port, command, child: None, dir };
        server.start();
        server
    }

    /// It keeps its data when it is stopped.
    pub(crate) fn redis(password: &str) -> Self {
        Self::new("redis-server", |command, port, _| {
            command.args([
                "--bind",
                "127.0.0.1",
                "--appendonly",
                "yes",
                "--save",
                "",
                "--requirepass",
                password,
            ]);
            command.args(["--port", &port.to_string()]);
        })
    }

    pub(crate) fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub(crate) fn start(&mut self) {
        self.child = Some(self.command.spawn().expect("`make test` installs the server"));
        eventually("the server listens", || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    pub(crate) fn stop(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}
