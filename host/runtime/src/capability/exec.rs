//! `toolcell:plugin/exec`.

use std::time::Duration;

use wasmtime::Result;

use super::{
    Guest,
    bindings::toolcell::plugin::exec::{Command, Error, Host, Output},
};
use crate::{ErrorKind, ExecOutput, lent::Process};

impl Host for Guest {
    async fn commands(&mut self) -> Result<Vec<String>> {
        Ok(self.lent()?.commands())
    }

    async fn run(&mut self, command: Command) -> Result<Result<Output, Error>> {
        let (lent, Command { argv, cwd, env, stdin, timeout_ms }) = (self.lent()?.clone(), command);
        let process = Process {
            argv,
            cwd: cwd.unwrap_or_default(),
            env: env.unwrap_or_else(|| lent.env()),
            stdin: stdin.into(),
        };
        let timeout = timeout_ms.map(Duration::from_millis);
        let error = match lent.run_command(process, timeout, self.limiter.nested(None)).await {
            Ok(ExecOutput { exit_code, stdout, stderr }) => {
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
