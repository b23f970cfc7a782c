//! `toolcell:plugin/exec`: running commands, and their processes. Its descriptors are in
//! [`descriptor`](super::descriptor).

use std::time::Duration;

use toolcell_sandbox as sandbox;
use wasmtime::{Result, component::Resource, format_err};

use super::{
    Fault, Guest,
    bindings::toolcell::plugin::exec::{
        Command, Error, Host, Invocation, IoError, Output, SignalAction, Status,
    },
};
use crate::{
    ErrorKind,
    call::{
        CallContext,
        nested::{self, NestedCommand},
        process::{self, Descriptor, IoFault, Killed},
    },
    tool::ExecOutput,
};

type IoResult<T> = std::result::Result<T, IoFault>;

impl Host for Guest {
    async fn commands(&mut self) -> Result<Vec<String>> {
        Ok(nested::commands(self.context()?))
    }

    async fn run(&mut self, command: Command) -> Result<Result<Output, Error>> {
        let context = self.context()?.clone();
        let Command { argv, cwd, env, stdin, timeout_ms } = command;
        let timeout = timeout_ms.map(Duration::from_millis);
        let command = NestedCommand { argv, cwd, env, stdin, timeout };
        let error = match nested::run_command(&context, command, self.limiter.nested(None)).await {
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

    async fn current(&mut self) -> Result<Invocation> {
        let process::Invocation { argv, env, cwd, umask } = self.context()?.invocation();
        Ok(Invocation { argv, env, cwd, umask })
    }

    async fn process_ids(&mut self) -> Result<(u32, u32)> {
        Ok((self.context()?.process_id(), self.process().map_or(1, |process| process.parent)))
    }

    async fn descriptors(&mut self, take: bool) -> Result<Vec<(u32, Resource<Descriptor>)>> {
        let descriptors = match self.process() {
            Some(process) if take => process.take_descriptors(),
            Some(process) => process.descriptors(),
            None => Vec::new(),
        };
        let add = |(number, descriptor)| Ok((number, self.table.push(descriptor)?));
        descriptors.into_iter().map(add).collect()
    }

    async fn spawn(
        &mut self,
        program: String,
        invocation: Invocation,
        descriptors: Vec<(u32, Resource<Descriptor>)>,
    ) -> IoResult<u32> {
        if descriptors.len() > self.limits.handles as usize {
            let what = "the number of a process's descriptors";
            let exceeded = sandbox::Exceeded::count(what, self.limits.handles, "limits.handles");
            return Err(crate::Error::limit(exceeded).into());
        }
        let mut inherited = Vec::new();
        for (number, handle) in descriptors {
            inherited.push((number, self.table.get(&handle)?.clone()));
        }
        let Invocation { argv, env, cwd, umask } = invocation;
        let invocation = process::Invocation { argv, env, cwd, umask: umask & 0o777 };
        let limiter = self.limiter.nested(None);
        let parent = self.context()?;
        process::spawn(parent, &program, invocation, inherited, limiter).await
    }

    async fn wait(
        &mut self,
        id: Option<u32>,
        timeout_ms: Option<u64>,
    ) -> IoResult<Option<(u32, Status)>> {
        let context = self.context()?;
        let waiting = context.group.wait(context.process.as_deref(), id);
        let ended = within(context, timeout_ms, waiting).await.transpose()?.flatten();
        Ok(ended.map(|(id, status)| match status {
            process::Status::Exited(code) => (id, Status::Exited(code)),
            process::Status::Signaled(signal) => (id, Status::Signaled(signal)),
        }))
    }

    async fn kill(&mut self, id: u32, signal: u8, with_descendants: bool) -> IoResult<()> {
        self.context()?.group.kill(id, signal, with_descendants)?;
        match self.process().and_then(|own| own.signals.fatal()) {
            Some(signal) => Err(Fault::Trap(Killed(signal).into()).into()),
            None => Ok(()),
        }
    }

    async fn set_signal_action(&mut self, signal: u8, action: SignalAction) -> Result<()> {
        let action = match action {
            SignalAction::Default => process::SignalAction::Default,
            SignalAction::Ignore => process::SignalAction::Ignore,
            SignalAction::Catch => process::SignalAction::Catch,
        };
        if let Some(process) = self.process() {
            process.signals.set_action(signal, action);
        }
        Ok(())
    }

    async fn take_signal(&mut self) -> Result<Option<u8>> {
        Ok(self.process().and_then(|process| process.signals.take_caught()))
    }

    async fn output_descriptors(&mut self) -> Result<(Resource<Descriptor>, Resource<Descriptor>)> {
        let context = context_of_tool(self)?;
        let (stdout, stderr) = context.group.output(context, &self.limiter);
        Ok((self.table.push(stdout)?, self.table.push(stderr)?))
    }

    async fn collect(&mut self, timeout_ms: Option<u64>) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let context = context_of_tool(self)?;
        let ended = within(context, timeout_ms, context.group.wait_for_all()).await;
        Ok(ended.map(|()| context.group.printed().map(|all| all.take()).unwrap_or_default()))
    }

    fn convert_io_error(&mut self, fault: IoFault) -> Result<IoError> {
        use sandbox::Error as Failed;
        let error = match fault.raise_sigpipe(self.process()) {
            IoFault::File(Fault::Failed(error)) => error,
            IoFault::File(Fault::Denied(why)) => return Ok(IoError::Denied(why)),
            IoFault::File(Fault::Trap(trap)) => return Err(trap),
            IoFault::NoSuchCommand(advice) => return Ok(IoError::NotFound(advice)),
            IoFault::BadDescriptor => {
                return Ok(IoError::BadDescriptor("the descriptor is not open for that".into()));
            }
            IoFault::BrokenPipe => return Ok(IoError::BrokenPipe("the pipe has no reader".into())),
            IoFault::NotSeekable => return Ok(IoError::NotSeekable("a pipe has no offset".into())),
            IoFault::NoSuchProcess => {
                return Ok(IoError::NoSuchProcess("there is no such process".into()));
            }
        };
        let case = match error {
            Failed::NotFound(_) | Failed::Outside(_) => IoError::NotFound,
            Failed::AlreadyExists(_) => IoError::AlreadyExists,
            Failed::NotADirectory(_) => IoError::NotADirectory,
            Failed::IsADirectory(_) => IoError::IsADirectory,
            Failed::SymlinkLoop(_) => IoError::SymlinkLoop,
            Failed::ReadOnly { .. } | Failed::Denied { .. } => IoError::Denied,
            _ => IoError::Other,
        };
        Ok(case(error.to_string()))
    }
}

/// A command that could reach the group's output would escape its redirections.
fn context_of_tool(guest: &Guest) -> Result<&CallContext> {
    if guest.process().is_some() {
        return Err(format_err!("only a tool may use `output-descriptors` and `collect`"));
    }
    Ok(guest.context()?)
}

/// Waits for `work`, on the call's clock. Even a timeout of 0 gives it one try.
pub(super) async fn within<T>(
    context: &CallContext,
    timeout_ms: Option<u64>,
    work: impl Future<Output = T>,
) -> Option<T> {
    let Some(milliseconds) = timeout_ms else { return Some(work.await) };
    let limit = Duration::from_millis(milliseconds);
    tokio::select! {
        biased;
        done = work => Some(done),
        _ = context.info.clock.within(limit, std::future::pending::<()>()) => None,
    }
}
