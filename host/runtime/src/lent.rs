//! What a call is lent, and how it lends that on to the tools and commands that it calls.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::sync::{Mutex, MutexGuard};
use toolcell_sandbox::{CallName, Exceeded, FileType, Transaction};

use crate::{
    Access, Error, ErrorKind, ExecOutput, Output, Result, Sandbox, Tool,
    backend::{self, Loan},
    call::Origin,
    engine::{DEPTH, Limiter},
    grant::{Grant, Need},
    nested::Proceed,
    plugin::{Keyed, Plugin},
    schema::Arguments,
};

/// One transaction, for a call, the calls inside it and their open files. They take turns.
#[derive(Clone)]
pub(crate) struct SharedTransaction(Arc<Mutex<Transaction>>);

impl SharedTransaction {
    pub(crate) fn new(transaction: Transaction) -> Self {
        Self(Arc::new(Mutex::new(transaction)))
    }

    pub(crate) fn borrow(&self) -> Result<MutexGuard<'_, Transaction>> {
        self.0.try_lock().map_err(|_| still_lent())
    }

    pub(crate) fn take_back(self) -> Result<Transaction> {
        let mut transaction = Arc::into_inner(self.0).ok_or_else(still_lent)?.into_inner();
        transaction.fs.confine(None);
        Ok(transaction)
    }
}

fn still_lent() -> Error {
    Error::new(ErrorKind::Busy, "the call's transaction is in use; this is a bug in toolcell")
}

/// What a command is started with.
pub(crate) struct Process {
    pub(crate) argv: Vec<String>,
    /// Absolute, or relative to the caller's.
    pub(crate) cwd: String,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) stdin: Bytes,
}

#[derive(Clone)]
pub(crate) struct Lent {
    pub(crate) grant: Grant,
    pub(crate) sandbox: Sandbox,
    pub(crate) transaction: SharedTransaction,
    pub(crate) origin: Arc<Origin>,
    pub(crate) name: Option<CallName>,
    /// How many calls this one is inside.
    pub(crate) depth: u32,
    /// None for a tool.
    pub(crate) process: Option<Arc<Process>>,
    /// Set for a store's backend, and not for what that runs.
    pub(crate) backend: Option<Arc<Loan>>,
}

impl Lent {
    pub(crate) fn new(
        grant: Grant,
        sandbox: &Sandbox,
        transaction: &SharedTransaction,
        origin: &Arc<Origin>,
    ) -> Self {
        let (sandbox, transaction, origin) =
            (sandbox.clone(), transaction.clone(), Arc::clone(origin));
        Self {
            grant,
            sandbox,
            transaction,
            origin,
            name: None,
            depth: 0,
            process: None,
            backend: None,
        }
    }

    pub(crate) fn cwd(&self) -> &str {
        self.process.as_ref().map_or("/workspace", |process| &process.cwd)
    }

    pub(crate) fn env(&self) -> Vec<(String, String)> {
        match &self.process {
            Some(process) => process.env.clone(),
            // The environment is part of the sandbox, as its files are.
            None if self.grant.judge(Need::Files(Access::Read)).is_err() => {
                self.granted_variables()
            }
            None => {
                let mut env = self.sandbox.inner.env().clone();
                env.extend(self.granted_variables());
                env.into_iter().collect()
            }
        }
    }

    /// Those of the host's environment that the plugin may have.
    pub(crate) fn granted_variables(&self) -> Vec<(String, String)> {
        let of_case = self.origin.tape.as_ref().and_then(|tape| tape.env());
        of_case.unwrap_or_else(|| self.grant.tool.0.plugin.variables.clone())
    }

    /// The config of the plugin that runs, as JSON.
    pub(crate) fn config<'a>(&'a self, plugin: &'a Plugin) -> &'a str {
        let of_case =
            self.origin.tape.as_ref().filter(|_| self.depth == 0).and_then(|tape| tape.config());
        self.backend.as_ref().map(|loan| loan.config.as_str()).or(of_case).unwrap_or(&plugin.config)
    }

    pub(crate) async fn tools(self) -> Vec<Tool> {
        let mut tools = self.sandbox.host.tools().unwrap_or_default();
        if let Some(source) = &self.origin.more_tools {
            tools.extend(source.list().await);
        }
        tools.retain(|tool| self.grant.judge(Need::Call(tool.name())).is_ok());
        tools
    }

    pub(crate) fn commands(&self) -> Vec<String> {
        let commands = self.sandbox.host.shared.commands.iter();
        let granted =
            commands.filter(|(_, command)| self.grant.judge(Need::Run(&command.name)).is_ok());
        granted.map(|(name, _)| name.clone()).collect()
    }

    pub(crate) async fn call_tool(
        self,
        name: &str,
        arguments: String,
        memory: &Limiter,
    ) -> Result<Output> {
        let tool = self.sandbox.host.find_for(&self.origin, name).await?;
        self.grant.check_call(&tool).map_err(denied)?;
        let limits = self.sandbox.host.shared.engine.limits();
        let arguments = tool.check(Arguments::Text(arguments), limits)?;
        let Some(interceptor) = &self.origin.interceptor else {
            return self.run_tool(&tool, &arguments, memory).await;
        };
        let proceed: Proceed<'_> = Box::new(|arguments| {
            Box::pin(async {
                let arguments = tool.check(Arguments::Text(arguments), limits)?;
                self.run_tool(&tool, &arguments, memory).await
            })
        });
        let intercepted = interceptor.intercept(&tool, arguments, proceed);
        self.in_savepoint(self.sandbox.inner.refusing_writes(intercepted)).await
    }

    async fn run_tool(&self, tool: &Tool, arguments: &str, memory: &Limiter) -> Result<Output> {
        let (engine, plugin) = (&self.sandbox.host.shared.engine, &tool.0.plugin);
        let inner = Self {
            grant: self.grant.for_callee(tool.clone()),
            process: None,
            ..self.nested(plugin).await?
        };
        let limiter = memory.nested(Some(&plugin.memory));
        let done = self
            .in_savepoint(Box::pin(engine.call(inner, arguments, &plugin.timeout, limiter)))
            .await;
        // To a guest, a timeout is one that it has set itself, and may carry on after.
        done.map_err(|error| match error.kind() {
            ErrorKind::Timeout => Error::new(ErrorKind::Limit, error.to_string()),
            _ => error,
        })
    }

    pub(crate) async fn run_command(
        self,
        process: Process,
        timeout: Option<Duration>,
        limiter: Limiter,
    ) -> Result<ExecOutput> {
        if let Some(dir) = self.backend.as_ref().and_then(|loan| loan.native_dir.as_ref()) {
            let limit = self.sandbox.host.shared.engine.limits().result.0;
            return Box::pin(backend::run_natively(process, dir, limit)).await;
        }
        let no_name = || {
            Error::new(ErrorKind::Invalid, "argv is empty, and must start with the command's name")
        };
        let command = self.sandbox.host.command(process.argv.first().ok_or_else(no_name)?)?;
        // A plugin that runs itself gains nothing.
        if !Arc::ptr_eq(command, &self.grant.tool.0.plugin) {
            self.grant.check(Need::Run(&command.name)).map_err(denied)?;
        }
        let inner = self.nested(command).await?.with_process(process).await?;
        let timeout =
            Keyed { limit: timeout.unwrap_or(Duration::MAX), key: "its caller's timeout".into() };
        let engine = &self.sandbox.host.shared.engine;
        self.in_savepoint(Box::pin(engine.exec(command, inner, &timeout, limiter))).await
    }

    /// Makes the working directory absolute, and checks it if the call may know whether it is there.
    pub(crate) async fn with_process(self, mut process: Process) -> Result<Self> {
        if !process.cwd.starts_with('/') {
            process.cwd = [self.cwd(), &process.cwd].join("/").trim_end_matches('/').into();
        }
        if self.grant.judge(Need::Files(Access::Read)).is_ok() {
            let found = self.transaction.borrow()?.fs.stat(&process.cwd).await;
            self.transaction.borrow()?.fs.check_reached()?;
            if !found.is_ok_and(|meta| meta.file_type == FileType::Directory) {
                let why = format!("`{:.200}` is not a directory to work in", process.cwd);
                return Err(Error::new(ErrorKind::Invalid, why));
            }
        }
        Ok(Self { process: Some(process.into()), ..self })
    }

    /// The same, one level down, once `plugin` is ready to run there.
    async fn nested(&self, plugin: &Arc<Plugin>) -> Result<Self> {
        if self.depth + 1 >= DEPTH {
            return Err(Error::limit(Exceeded::count(
                "the nesting of tools and commands",
                DEPTH,
                "fixed",
            )));
        }
        let _compiling = self.origin.clock.pause();
        self.sandbox.host.shared.engine.ready(plugin).await?;
        Ok(Self { depth: self.depth + 1, backend: None, ..self.clone() })
    }

    async fn in_savepoint<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let savepoint = self.transaction.borrow()?.savepoint();
        let done = work.await;
        let mut transaction = self.transaction.borrow()?;
        if done.is_ok() {
            transaction.release(savepoint)
        } else {
            transaction.roll_back(savepoint)
        }
        done
    }
}

pub(crate) fn denied(why: String) -> Error {
    Error::new(ErrorKind::Denied, why)
}
