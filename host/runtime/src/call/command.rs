//! A command line for the shell, and running it as work for the pipeline.

use std::{collections::BTreeMap, fmt, io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    sync::{Mutex, Semaphore},
};
use toolcell_sandbox::{self as sandbox, Purpose, Sandbox, Usage};

use super::{
    instance, named,
    pipeline::{self, Begun, NamedWork, Note, Plan, Request, Work, Writes},
    process::{self, Descriptor, Input, InputStream, Invocation, OutputStream, Program},
};
use crate::{
    Error, ErrorKind, Result,
    call::{
        Action, CallContext, CallInfo, CallOptions, Caller, Interceptor, Principal, Progress,
        Services, ToolSource, bytes_in, bytes_out, unknown_tool,
    },
    plugin::{Plugin, SHELL, Tool},
    policy::Member,
    tool::{Arguments, ExecOutput},
    wasm::Limiter,
};

/// A command line for [`Sandbox::exec`](crate::Sandbox::exec). Text converts into one.
#[derive(Clone, Default)]
#[must_use]
pub struct Exec {
    command: String,
    cwd: String,
    env: BTreeMap<String, String>,
    stdin: Bytes,
    stdin_stream: Option<InputStream>,
    options: CallOptions,
}

impl Exec {
    /// A script for the shell, as `bash -c` takes it.
    pub fn new(command: impl Into<String>) -> Self {
        Self { command: command.into(), ..Self::default() }
    }

    /// Where it starts: absolute, or relative to `/workspace`, which is the default.
    pub fn cwd(self, dir: impl Into<String>) -> Self {
        Self { cwd: dir.into(), ..self }
    }

    /// Sets a variable, on top of the sandbox's environment.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Its input. By default it has none.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into().into(), stdin_stream: None, ..self }
    }

    /// Its input, as a stream that is read only as far as the command asks. The wait for it counts
    /// toward the timeout. For a [named](Self::named) command it is read to its end first.
    pub fn stdin_stream(self, stream: impl AsyncRead + Send + 'static) -> Self {
        let stream: InputStream = Arc::new(Mutex::new(Box::pin(stream)));
        Self { stdin: Bytes::new(), stdin_stream: Some(stream), ..self }
    }

    /// Gets the output as it comes, in the order in which it is written. The result still has all
    /// of it.
    ///
    /// `receive` runs inside the call, which waits for it. If it returns an error, the stream is
    /// taken to be closed, and the process that has written gets SIGPIPE.
    pub fn on_output(
        mut self,
        receive: impl Fn(OutputStream, &[u8]) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.options.on_output = Some(Arc::new(receive));
        self
    }

    /// Makes it happen once only, as [`Call::named`](crate::Call::named) does. The same name again
    /// returns the first exit code and output.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.options.name = Some(name.into());
        self
    }

    /// How long it may run, in place of what is configured for the shell's plugin.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout);
        self
    }

    /// Runs it on someone's behalf, with no more than their rights. They need the tool `bash`.
    pub fn member(mut self, member: impl Into<Arc<Member>>) -> Self {
        self.options.member = Some(member.into());
        self
    }

    /// As [`Call::task`](crate::Call::task).
    pub fn task(mut self, id: &str) -> Self {
        self.options.task = Some(id.into());
        self
    }

    /// As [`Call::session`](crate::Call::session).
    pub fn session(mut self, id: impl Into<String>) -> Self {
        self.options.session = Some(id.into());
        self
    }

    /// As [`Call::slots`](crate::Call::slots).
    pub fn slots(mut self, slots: impl Into<Option<Arc<Semaphore>>>) -> Self {
        self.options.slots = slots.into();
        self
    }

    /// Adds to the tools that the shell's `tool` command finds.
    pub fn more_tools(mut self, source: Arc<dyn ToolSource>) -> Self {
        self.options.more_tools = Some(source);
        self
    }

    /// As [`Call::interceptor`](crate::Call::interceptor).
    pub fn interceptor(mut self, interceptor: Arc<dyn Interceptor>) -> Self {
        self.options.interceptor = Some(interceptor);
        self
    }

    /// As [`Call::on_progress`](crate::Call::on_progress).
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.options.on_progress = Some(Arc::new(report));
        self
    }

    /// A name stands for one input, so all of that must be known before the command starts.
    async fn read_whole_stdin(&mut self, limit: u64) -> Result<()> {
        let Some(stream) = self.stdin_stream.take() else { return Ok(()) };
        let mut stream = stream.lock().await;
        let mut bytes = Vec::new();
        let read = stream.as_mut().take(limit.saturating_add(1)).read_to_end(&mut bytes).await;
        if read.map_err(|error| Error::io("can't read stdin", error))? as u64 > limit {
            let what = "the stdin of a named command";
            return Err(Error::limit(sandbox::Exceeded::bytes(what, limit, "limits.memory")));
        }
        self.stdin = bytes.into();
        Ok(())
    }
}

impl From<&str> for Exec {
    fn from(command: &str) -> Self {
        Self::new(command)
    }
}

impl From<String> for Exec {
    fn from(command: String) -> Self {
        Self::new(command)
    }
}

impl fmt::Debug for Exec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exec")
            .field("command", &self.command)
            .field("cwd", &self.cwd)
            .finish_non_exhaustive()
    }
}

/// Runs a command line in whichever plugin has the tool `bash`.
pub(crate) async fn exec(
    services: &Arc<Services>,
    principal: &Principal,
    sandbox: &Sandbox,
    mut exec: Exec,
) -> Result<ExecOutput> {
    let mut options = std::mem::take(&mut exec.options);
    let principal = principal.for_call(options.member.take())?;
    let Some(shell) = services.tool(SHELL) else {
        return Err(unknown_tool(services, &Caller::fetch(services, &principal).await?, SHELL));
    };
    if options.name.is_some() {
        exec.read_whole_stdin(services.limits().memory.0).await?;
    }
    let mut work = Command {
        services,
        shell,
        exec,
        entry: None,
        output: ExecOutput::default(),
        streamed: (0, 0),
    };
    let info = CallInfo::new(options);
    pipeline::run(Request::new(services, &principal, sandbox, &info), &mut work).await?;

    let Command { output, streamed, .. } = work;
    if let Some(receive) = &info.options.on_output {
        for (stream, all, sent) in [
            (OutputStream::Stdout, &output.stdout, streamed.0),
            (OutputStream::Stderr, &output.stderr, streamed.1),
        ] {
            if let Some(rest) = all.get(sent..).filter(|rest| !rest.is_empty()) {
                // The command has ended, so a stream that is closed changes nothing.
                let _ = receive(stream, rest);
            }
        }
    }
    Ok(output)
}

struct Command<'a> {
    services: &'a Services,
    shell: Tool,
    exec: Exec,
    /// It is set by `prepare`.
    entry: Option<Entry>,
    output: ExecOutput,
    /// How much of stdout and of stderr has been passed on while the command ran.
    streamed: (usize, usize),
}

/// How the shell is run.
enum Entry {
    Program(Arc<Plugin>),
    /// The operator's replacement for the shell is only a tool, and gets these arguments.
    Tool(String),
}

impl Command<'_> {
    /// The arguments for a shell that is only a tool, which can be given nothing but the command.
    fn arguments_for_tool(&self) -> Result<String> {
        let Exec { command, cwd, env, stdin, stdin_stream, .. } = &self.exec;
        if !cwd.is_empty() || !env.is_empty() || !stdin.is_empty() || stdin_stream.is_some() {
            let why = format!(
                "{} replaces the shell and does not export wasi:cli/run, so it takes no working directory, environment or input",
                self.shell.0.plugin
            );
            return Err(Error::new(ErrorKind::NotSupported, why));
        }
        self.shell.check(Arguments::Value(json!({ "command": command })), self.services.limits())
    }

    fn invocation(&self, context: &CallContext) -> Invocation {
        let mut env: BTreeMap<_, _> = context.env().into_iter().collect();
        env.extend(self.exec.env.clone());
        let argv = vec![SHELL.into(), "-c".into(), self.exec.command.clone()];
        Invocation::from_text(argv, env, self.exec.cwd.clone(), context.umask())
    }

    fn stdin(&self, info: &Arc<CallInfo>) -> Descriptor {
        match &self.exec.stdin_stream {
            Some(stream) => {
                Descriptor::input(Input::from_stream(Arc::clone(stream), Arc::clone(info)))
            }
            None => Descriptor::from_bytes(self.exec.stdin.clone()),
        }
    }
}

impl Work for Command<'_> {
    fn name(&self) -> &str {
        "exec"
    }

    fn action(&self) -> Option<Action<'_>> {
        Some(Action::CallTool(self.shell.name()))
    }

    fn uses_stores(&self) -> bool {
        true
    }

    fn prepare(&mut self) -> BoxFuture<'_, Result<Plan>> {
        Box::pin(async move {
            let own = &self.shell.0.plugin;
            // The bundled tool only starts the bundled program.
            let plugin = if own.name == SHELL { self.services.command(SHELL)? } else { own };
            self.entry = Some(if self.services.runner.is_program(plugin).await? {
                Entry::Program(Arc::clone(plugin))
            } else {
                Entry::Tool(self.arguments_for_tool()?)
            });
            let size = self.exec.command.len() + self.exec.stdin.len();
            Ok(Plan {
                writes: Writes::Perhaps,
                purpose: Some(Purpose::Work),
                usage: Usage { calls: 1, ..bytes_in(size) },
            })
        })
    }

    fn arguments(&self) -> &str {
        &self.exec.command
    }

    fn run<'a>(&'a mut self, begun: Begun<'a>) -> BoxFuture<'a, Result<Usage>> {
        Box::pin(async move {
            let runner = &self.services.runner;
            let plugin = &self.shell.0.plugin;
            let timeout = plugin.timeout_or(begun.request.info.options.timeout);
            let limiter = Limiter::new(plugin.memory.clone());
            let context = CallContext::new(&begun, self.shell.clone());
            match self.entry.as_ref().expect("the pipeline prepares its work first") {
                Entry::Tool(arguments) => {
                    let running = instance::run_tool(runner, context, arguments, &timeout, limiter);
                    let output = Box::pin(running).await?;
                    let notes = output.notes().map(String::from).collect();
                    self.output =
                        ExecOutput { stdout: output.text().into(), notes, ..ExecOutput::default() };
                }
                Entry::Program(plugin) => {
                    let program = Program::new(SHELL, plugin);
                    let invocation = self.invocation(&context);
                    let stdin = self.stdin(begun.request.info);
                    self.output =
                        process::run_to_end(context, program, invocation, stdin, &timeout, limiter)
                            .await?;
                    self.streamed = (self.output.stdout.len(), self.output.stderr.len());
                }
            }
            Ok(bytes_out(self.output.stdout.len() + self.output.stderr.len()))
        })
    }

    fn texts(&self) -> Vec<&[u8]> {
        vec![&self.output.stdout]
    }

    fn note(&mut self, note: Note) -> Result<()> {
        match note {
            Note::Write(text) => self.output.stderr.extend(format!("toolcell: {text}\n").bytes()),
            Note::Status(text) => self.output.notes.push(text),
            Note::Unapplied(cause) => {
                return Err(sandbox::Error::PartlyApplied(cause.into()).into());
            }
        }
        Ok(())
    }

    fn not_committed(&self, error: Error) -> Error {
        let ExecOutput { stdout, stderr, .. } = self.output.clone();
        error.uncommitted("the command").with_output(stdout, stderr)
    }

    fn as_named(&mut self) -> Option<&mut dyn NamedWork> {
        Some(self)
    }
}

impl NamedWork for Command<'_> {
    fn fingerprint(&self) -> String {
        let Exec { command, cwd, env, stdin, .. } = &self.exec;
        json!([command, cwd, env, blake3::hash(stdin).to_string()]).to_string()
    }

    fn encode_result(&self) -> Vec<u8> {
        named::encode_exit(&self.output)
    }

    fn restore_result(&mut self, stored: &[u8]) -> Result<()> {
        self.output = named::decode_exit(stored)?;
        Ok(())
    }
}
