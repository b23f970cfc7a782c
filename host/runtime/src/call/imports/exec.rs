//! `toolcell:plugin/exec`.

use std::time::Duration;

use wasmtime::Result;

use super::{
    Guest,
    bindings::toolcell::plugin::exec::{Command, Error, Host, Output},
};
use crate::{
    ErrorKind,
    call::{Process, nested},
    tool::ExecOutput,
};

impl Host for Guest {
    async fn commands(&mut self) -> Result<Vec<String>> {
        Ok(nested::commands(self.context()?))
    }

    async fn run(&mut self, command: Command) -> Result<Result<Output, Error>> {
        let context = self.context()?.clone();
        let Command { argv, cwd, env, stdin, timeout_ms } = command;
        let process = Process {
            argv,
            cwd: cwd.unwrap_or_default(),
            env: env.unwrap_or_else(|| context.env()),
            stdin: stdin.into(),
        };
        let timeout = timeout_ms.map(Duration::from_millis);
        let error = match nested::run_command(&context, process, timeout, self.limiter.nested(None))
            .await
        {
            Ok(ExecOutput { exit_code, stdout, stderr, .. }) => {
                return Ok(Ok(Output { exit_code, stdout, stderr }));
            }
            Err(error) => error,
        };
        let case = match error.kind() {
            ErrorKind::NotFound => Error::NotFound,
            ErrorKind::Denied => Error::Denied,
            ErrorKind::Invalid => Error::Invalid,
            ErrorKind::Timeout => Error::TimedOut,
            ErrorKind::Tool | ErrorKind::Trap | ErrorKind::Plugin => Error::Failed,
            _ => return Err(error.into()),
        };
        Ok(Err(case(error.to_string())))
    }
}
