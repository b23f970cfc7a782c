//! What a running guest can reach: its grant, its transaction, and the host's services.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{Mutex, MutexGuard};
use toolcell_sandbox::{CallName, FileType, Sandbox, Transaction};

use super::{pipeline::Begun, store_backend::BackendConfig};
use crate::{
    Error, ErrorKind, Result,
    call::{CallInfo, Caller, Services},
    net::{Egress, HttpRecorder},
    plugin::{Plugin, Tool},
    policy::{Access, Grant, Permission},
};

/// One transaction, for a call, the calls inside it and their open files. They take turns.
#[derive(Clone)]
pub(crate) struct SharedTransaction(Arc<Mutex<Transaction>>);

impl SharedTransaction {
    pub(super) fn new(transaction: Transaction) -> Self {
        Self(Arc::new(Mutex::new(transaction)))
    }

    pub(crate) fn borrow(&self) -> Result<MutexGuard<'_, Transaction>> {
        self.0.try_lock().map_err(|_| still_in_use())
    }

    /// As [`Self::borrow`], for a guest's streams, several of which may be waited for at once.
    pub(super) async fn borrow_when_free(&self) -> MutexGuard<'_, Transaction> {
        loop {
            // A waiter in the mutex's queue would be handed the lock even if nobody polls it again.
            if let Ok(transaction) = self.0.try_lock() {
                return transaction;
            }
            tokio::task::yield_now().await;
        }
    }

    pub(super) fn take_back(self) -> Result<Transaction> {
        Ok(Arc::into_inner(self.0).ok_or_else(still_in_use)?.into_inner())
    }
}

fn still_in_use() -> Error {
    Error::new(ErrorKind::Busy, "the call's transaction is in use; this is a bug in toolcell")
}

/// What a command is started with.
pub(crate) struct Process {
    pub(super) argv: Vec<String>,
    /// Absolute, or relative to the caller's working directory.
    pub(super) cwd: String,
    pub(super) env: Vec<(String, String)>,
    pub(super) stdin: Bytes,
}

/// The surroundings of one running tool, command or store backend.
#[derive(Clone)]
pub(crate) struct CallContext {
    pub(super) services: Arc<Services>,
    pub(super) caller: Caller,
    /// The tool that runs. For a command, this is the tool under whose grant it runs.
    pub(super) tool: Tool,
    pub(super) grant: Grant,
    pub(super) sandbox: Sandbox,
    pub(super) transaction: SharedTransaction,
    pub(super) info: Arc<CallInfo>,
    pub(super) name: Option<CallName>,
    /// How many calls this one is inside.
    pub(super) depth: u32,
    /// `None` for a tool.
    pub(super) process: Option<Arc<Process>>,
    /// Set for a store's backend, but not for the commands that the backend runs.
    pub(super) backend: Option<Arc<BackendConfig>>,
}

impl CallContext {
    /// The context of an outermost call of `tool`.
    pub(super) fn new(begun: &Begun<'_>, tool: Tool) -> Self {
        let request = begun.request;
        let options = &request.info.options;
        let mut grant = begun.caller.grant(Arc::clone(&tool.0.grantee), request.services);
        grant.only.clone_from(&options.only_tools);
        grant.is_replay = options.recording.as_ref().is_some_and(|recording| recording.is_replay);
        Self {
            services: Arc::clone(request.services),
            caller: begun.caller.clone(),
            tool,
            grant,
            sandbox: request.sandbox.clone(),
            transaction: begun.transaction.clone(),
            info: Arc::clone(request.info),
            name: begun.name.cloned(),
            depth: 0,
            process: None,
            backend: None,
        }
    }

    pub(super) fn cwd(&self) -> &str {
        self.process.as_ref().map_or("/workspace", |process| &process.cwd)
    }

    pub(super) fn env(&self) -> Vec<(String, String)> {
        if let Some(process) = &self.process {
            return process.env.clone();
        }
        // The sandbox's environment is part of the sandbox, as its files are.
        if !self.may_read_files() {
            return self.granted_variables();
        }
        let mut env = self.sandbox.env().clone();
        env.extend(self.granted_variables());
        env.into_iter().collect()
    }

    /// The variables of the host's environment that the plugin may have.
    pub(super) fn granted_variables(&self) -> Vec<(String, String)> {
        let of_case = self.info.options.recording.as_ref().and_then(|recording| recording.env());
        of_case.unwrap_or_else(|| self.tool.0.plugin.variables.clone())
    }

    /// The config of the plugin that runs, as JSON.
    pub(super) fn config<'a>(&'a self, plugin: &'a Plugin) -> &'a str {
        if let Some(backend) = &self.backend {
            return &backend.config;
        }
        match &self.info.options.recording {
            Some(recording) if self.depth == 0 => recording.config().unwrap_or(&plugin.config),
            _ => &plugin.config,
        }
    }

    /// Makes the instance's way to the network.
    pub(super) fn egress(&self) -> Egress {
        let recorder =
            self.info.options.recording.clone().map(|recording| recording as Arc<dyn HttpRecorder>);
        self.caller.egress(self.grant.clone(), &self.services).for_call(self.name.clone(), recorder)
    }

    /// Makes this the context of a command. The working directory becomes absolute, and is checked
    /// if the call may know whether it exists.
    pub(super) async fn with_process(self, mut process: Process) -> Result<Self> {
        if !process.cwd.starts_with('/') {
            process.cwd = [self.cwd(), &process.cwd].join("/").trim_end_matches('/').into();
        }
        if self.may_read_files() {
            let mut transaction = self.transaction.borrow()?;
            let found = transaction.fs.stat(&process.cwd).await;
            transaction.fs.check_reached()?;
            if !found.is_ok_and(|meta| meta.file_type == FileType::Directory) {
                return Err(Error::invalid(format!(
                    "`{:.200}` is not a directory to work in",
                    process.cwd
                )));
            }
        }
        Ok(Self { process: Some(process.into()), ..self })
    }

    fn may_read_files(&self) -> bool {
        self.grant.check_quietly(Permission::Files(Access::Read)).is_ok()
    }
}
