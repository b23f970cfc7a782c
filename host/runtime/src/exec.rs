//! Running a shell command, as an embedder does.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::future::OptionFuture;
use tokio::sync::Semaphore;
use toolcell_sandbox::{Label, Purpose, Used};

use crate::{
    Error, Member, Result, Sandbox,
    call::Origin,
    engine::Limiter,
    grant::Grant,
    lent::{Lent, Process, SharedTransaction},
    nested::ToolSource,
    plugin::{Keyed, SHELL},
};

/// A command line for [`Sandbox::exec`]. Text converts into one.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Exec {
    command: String,
    cwd: String,
    env: BTreeMap<String, String>,
    stdin: Vec<u8>,
    timeout: Option<Duration>,
    member: Option<Arc<Member>>,
    slots: Option<Arc<Semaphore>>,
    more_tools: Option<Arc<dyn ToolSource>>,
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
        Self { stdin: bytes.into(), ..self }
    }

    /// How long it may run, in place of what is configured for the plugin `bash`.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Runs it on someone's behalf, with no more than their rights. They need the tool `bash`.
    pub fn member(self, member: impl Into<Arc<Member>>) -> Self {
        Self { member: Some(member.into()), ..self }
    }

    /// As [`Call::slots`](crate::Call::slots).
    #[doc(hidden)]
    pub fn slots(self, slots: Option<Arc<Semaphore>>) -> Self {
        Self { slots, ..self }
    }

    /// Tools that `tool` finds beside the host's.
    #[doc(hidden)]
    pub fn more_tools(self, more_tools: Arc<dyn ToolSource>) -> Self {
        Self { more_tools: Some(more_tools), ..self }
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

/// What a command left when it had run to its end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExecOutput {
    /// 0 for success.
    pub exit_code: u8,
    /// All of it, as it was written.
    pub stdout: Vec<u8>,
    /// The same, and after it a line for each thing that toolcell has to say about the writes, such
    /// as that one was merged with the user's edit.
    pub stderr: Vec<u8>,
}

impl Sandbox {
    /// Runs a command line in the sandboxed shell, as one transaction with the grants of the tool
    /// `bash`.
    ///
    /// `Ok` means that its writes are committed, whatever its exit code. After a timeout, a crash
    /// or a limit, the error says so and nothing has changed. Under `:rw` it is also an error if a
    /// write has not reached the directory.
    pub async fn exec(&self, exec: impl Into<Exec>) -> Result<ExecOutput> {
        Box::pin(self.run_shell(exec.into())).await
    }

    async fn run_shell(&self, exec: Exec) -> Result<ExecOutput> {
        let Exec { command, cwd, env, stdin, timeout, member, slots, more_tools } = exec;
        // The bundled shell, whichever plugin has the tool of that name.
        let bundled = self.host.shared.registry.bundled.by_name.get(SHELL).cloned();
        let (engine, tool) =
            (&self.host.shared.engine, bundled.map_or_else(|| self.host.find(SHELL), Ok)?);
        self.host.shared.state.fetch_account(&self.host.tenant).await?;
        let tenancy = self.host.find_tenancy()?;
        let (plugin, grant) = (&tool.0.plugin, Grant::new(tool.clone(), tenancy.clone(), member)?);
        engine.ready(plugin).await?;

        let origin = Arc::new(Origin { more_tools, ..Origin::new() });
        let label = Label::new("exec", &command);
        let mut transaction = self.begin(false, &origin).await?;
        self.inner.watch(&mut transaction, None, Purpose::Work);
        let transaction = SharedTransaction::new(transaction);
        let _slot = OptionFuture::from(slots.as_deref().map(Semaphore::acquire)).await;
        let lent = Lent::new(grant, self, &transaction, &origin);
        let count = |used| self.host.count_for(tenancy.as_deref(), used);
        count(Used { calls: 1, bytes_in: (command.len() + stdin.len()) as u64, ..Used::default() });
        let process = Process {
            argv: vec![SHELL.into(), "-c".into(), command],
            cwd,
            env: BTreeMap::from_iter(lent.env().into_iter().chain(env)).into_iter().collect(),
            stdin: stdin.into(),
        };
        let (timeout, limiter) =
            (Keyed::timeout(timeout, plugin), Limiter::new(plugin.memory.clone()));
        let mut output =
            engine.exec(plugin, lent.with_process(process).await?, &timeout, limiter).await?;
        count(Used {
            bytes_out: (output.stdout.len() + output.stderr.len()) as u64,
            ..Used::default()
        });

        let refused = |error| Error::from(error).uncommitted("the command");
        let mut transaction = transaction.take_back()?;
        transaction.remember_reads(&[&output.stdout]).await?;
        let merged = transaction.rebase(&[&output.stdout]).await.map_err(refused)?;
        let notes = transaction.commit(label, None).await.map_err(refused)?.whole()?;
        for note in merged.into_iter().chain(notes) {
            output.stderr.extend(format!("toolcell: {note}\n").bytes());
        }
        Ok(output)
    }
}
