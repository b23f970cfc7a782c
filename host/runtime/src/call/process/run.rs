//! Starting a process, and seeing it to its end.

use std::{sync::Arc, time::Duration};

use toolcell_sandbox::FileType;

use super::{
    Descriptor, Invocation, IoFault, Killed, OutputStream, Pid, Process, Program, Status,
    program::{DEFAULT_PATH, absolute},
    signal::SIGABRT,
};
use crate::{
    Error, ErrorKind, Result,
    call::{CallContext, guest::Fault, instance},
    policy::Limit,
    tool::ExecOutput,
    wasm::Limiter,
};

/// What the first shell of a call finds in its environment, unless its caller has set them.
const SHELL_DEFAULTS: [(&str, &str); 4] =
    [("HOME", "/tmp"), ("LANG", "C.UTF-8"), ("PATH", DEFAULT_PATH), ("USER", "sandbox")];

/// Runs `program` as the leader of the new group that `context` has, until all of that group's
/// processes have ended. The program is compiled already.
pub(crate) async fn run_to_end(
    context: CallContext,
    program: Program,
    mut invocation: Invocation,
    stdin: Descriptor,
    timeout: &Limit<Duration>,
    limiter: Limiter,
) -> Result<ExecOutput> {
    invocation.cwd = absolute(context.cwd(), &invocation.cwd);
    check_cwd(&context, &invocation.cwd).await?;
    let caller = CallContext { process: None, ..context };
    let group = &caller.group;
    let (stdout, stderr) = group.output(&caller, &limiter);
    let descriptors = vec![(0, stdin), (1, stdout), (2, stderr)];
    let context = create(&caller, group.leader, &program, invocation, descriptors);

    let leader = async {
        let status = run(&context, &program, limiter).await?;
        end(&context, status);
        Ok(status)
    };
    let ended = instance::lead(&caller, timeout, leader).await;
    let (stdout, stderr) = group.printed().map(|printed| printed.take()).unwrap_or_default();
    match ended {
        Ok(status) => {
            Ok(ExecOutput { exit_code: status.code(), stdout, stderr, notes: Vec::new() })
        }
        Err(error) => {
            Err(instance::stopped(&program.name, caller.depth, error).with_output(stdout, stderr))
        }
    }
}

/// Starts a process beside the guest of `parent`, and returns its id.
pub(crate) async fn spawn(
    parent: &CallContext,
    wanted: &str,
    mut invocation: Invocation,
    descriptors: Vec<(u32, Descriptor)>,
    limiter: Limiter,
) -> Result<Pid, IoFault> {
    invocation.cwd = absolute(parent.cwd(), &invocation.cwd);
    let program = Program::find(parent, wanted, &mut invocation).await?;
    // A command that can't be loaded is a failure of that command alone.
    parent.compile(&program.plugin).await.map_err(|error| match error.kind() {
        ErrorKind::Plugin => Fault::Failed(toolcell_sandbox::Error::Invalid(error.to_string())),
        _ => error.into(),
    })?;
    let mut memory = limiter.reservation();
    memory.raise_to(invocation.size())?;
    let (id, permit) = parent.group.admit_process(parent.services.limits()).await?;
    // A process runs on for a moment after a fatal signal, and must leave no child that has missed it.
    if let Some(signal) = parent.process.as_ref().and_then(|own| own.signals.fatal()) {
        return Err(Fault::Trap(Killed(signal).into()).into());
    }

    let context = create(parent, id, &program, invocation, descriptors);
    parent.group.start(Box::pin(async move {
        let _held = (permit, memory);
        let status = match run(&context, &program, limiter).await {
            Ok(status) => status,
            Err(crash) if crash.kind() == ErrorKind::Trap => {
                tell(&context, &crash.to_string());
                Status::Signaled(SIGABRT)
            }
            Err(error) => return Err(error.about(format_args!("in `{}`", program.name))),
        };
        end(&context, status);
        Ok(())
    }));
    Ok(id)
}

/// Adds a process to the group, and returns its context.
fn create(
    parent: &CallContext,
    id: Pid,
    program: &Program,
    mut invocation: Invocation,
    descriptors: Vec<(u32, Descriptor)>,
) -> CallContext {
    if program.is_bundled_shell() && parent.process.is_none() {
        for (name, value) in SHELL_DEFAULTS {
            if invocation.variable(name).is_none() {
                invocation.env.push((name.into(), value.into()));
            }
        }
    }
    // Bundled commands come in groups, which go by the name that they are called by.
    if program.plugin.is_bundled_command() && !program.is_bundled_shell() {
        invocation.argv.splice(..invocation.argv.len().min(1), [program.name.clone().into()]);
    }
    let process = Arc::new(Process {
        id,
        parent: if id == parent.group.leader { 1 } else { parent.process_id() },
        name: program.name.clone(),
        invocation,
        signals: parent.process.as_ref().map(|own| own.signals.inherit()).unwrap_or_default(),
        descriptors: descriptors.into(),
    });
    parent.group.add(&process);
    let transaction = parent.transaction.clone().for_command(&parent.services.command_names);
    CallContext { process: Some(process), transaction, backend: None, ..parent.clone() }
}

/// Runs a process's instance until it exits or a signal ends it.
async fn run(context: &CallContext, program: &Program, limiter: Limiter) -> Result<Status> {
    let killed = async {
        let Some(process) = &context.process else { return std::future::pending().await };
        let signal = process.signals.wait_for_fatal().await;
        // The process must not be dropped in the middle of an operation on the files.
        context.transaction.wait_until_idle().await;
        signal
    };
    tokio::select! {
        biased;
        signal = killed => Ok(Status::Signaled(signal)),
        ended = Box::pin(instance::run_program(context, &program.plugin, limiter)) => {
            let (status, refusal) = ended?;
            context.transaction.remove_closed_copies().await?;
            // WASI has given the program only an error code, and this is the reason.
            if let (Status::Exited(1..), Some(why)) = (status, refusal) {
                tell(context, &format!("({why})"));
            }
            Ok(status)
        }
    }
}

fn end(context: &CallContext, status: Status) {
    if let Some(process) = &context.process {
        process.take_descriptors();
        context.group.note_end(process.id, status);
    }
}

/// Writes a line to a process's stderr, or if it has none to its group's.
fn tell(context: &CallContext, line: &str) {
    let line = format!("{line}\n");
    // If this fails, there is nowhere else to say it.
    let _ =
        match (context.process.as_ref().and_then(|own| own.descriptor(2)), context.group.printed())
        {
            (Some(stderr), _) => stderr.write_now(line.as_bytes()),
            (None, Some(printed)) => printed.write(OutputStream::Stderr, line.as_bytes()),
            (None, None) => Ok(()),
        };
}

/// A call that may not read files may not learn whether the directory exists either.
async fn check_cwd(context: &CallContext, cwd: &str) -> Result<()> {
    if !context.may_read_files() {
        return Ok(());
    }
    let mut transaction = context.transaction.read().await?;
    let found = transaction.fs.stat(cwd).await;
    transaction.fs.check_reached()?;
    if !found.is_ok_and(|found| found.file_type == FileType::Directory) {
        return Err(Error::invalid(format!("`{cwd:.200}` is not a directory to work in")));
    }
    Ok(())
}
