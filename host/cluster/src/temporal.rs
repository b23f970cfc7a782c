//! The client that starts workflows, signals them, and waits for their end.

use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use temporalio_client::{
    Client, ClientOptions, ConnectionOptions, TlsOptions, WorkflowExecutionInfo,
    WorkflowExecutionStatus, WorkflowHandle, WorkflowStartOptions,
    errors::{WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError},
    tonic::Status,
};
use temporalio_common::{WorkflowDefinition, error::IncomingError};
use temporalio_sdk::workflows::WorkflowImplementation;
use tokio::sync::OnceCell;
use toolcell::{Error, ErrorKind, Host, Result};
use toolcell_agent::backend::Assignment;

use crate::{
    activities::FATAL,
    config::Settings,
    run::{Progress, follow::Waker},
    workflow::{Session, SessionInput, task_timeout, workflow_id},
};

type Run = <Session as WorkflowImplementation>::Run;

/// It connects when it is first needed, so that looking at a session takes no Temporal.
pub(crate) struct Temporal {
    pub(crate) settings: Settings,
    key: Option<String>,
    client: OnceCell<Client>,
}

impl Temporal {
    pub(crate) fn new(host: &Host) -> Result<Self> {
        let settings = Settings::of(host)?;
        Ok(Self {
            key: settings.temporal_key(host.configuration())?,
            settings,
            client: OnceCell::new(),
        })
    }

    pub(crate) fn client(&self) -> BoxFuture<'_, Result<&Client>> {
        let connect = move || async move {
            let url = self.settings.temporal_url()?;
            let tls = (url.scheme() == "https").then(TlsOptions::default);
            let options =
                ConnectionOptions::new(url).maybe_tls_options(tls).maybe_api_key(self.key.clone());
            let options =
                options.connect_timeout(Duration::from_secs(5)).identity(identity()).build();
            let connected =
                Client::connect(options, ClientOptions::new(&self.settings.namespace).build())
                    .await;
            connected.map_err(|error| self.failed(&error))
        };
        Box::pin(self.client.get_or_try_init(connect))
    }

    /// Makes an error of the root cause alone, since the outer errors only repeat it in debug form.
    pub(crate) fn failed(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        let Settings { temporal, namespace, .. } = &self.settings;
        let cause = crate::root_cause(error);
        let why = cause
            .downcast_ref::<Status>()
            .map_or_else(|| cause.to_string(), |status| status.message().into());
        Error::new(
            ErrorKind::Unavailable,
            format!("Temporal at {temporal}, namespace `{namespace}`, failed: {why:.400}"),
        )
    }

    /// Returns whether the workflow is new, and the id of its execution.
    pub(crate) async fn start_workflow<W>(
        &self,
        workflow: W,
        input: W::Input,
        id: &str,
    ) -> Result<(bool, Option<String>)>
    where
        W: temporalio_common::HasWorkflowDefinition + WorkflowDefinition<Input: Send>,
    {
        let options = WorkflowStartOptions::new(self.settings.queue()?, id)
            .task_timeout(task_timeout(self.settings.lost_after.0));
        match self.client().await?.start_workflow(workflow, input, options.build()).await {
            Ok(started) => Ok((true, started.run_id().map(String::from))),
            Err(WorkflowStartError::AlreadyStarted { run_id, .. }) => Ok((false, run_id)),
            Err(error) => Err(self.failed(&error)),
        }
    }

    /// Starts the run's workflow, unless the session has one already. Returns whether it is new, and
    /// a future for the end of either.
    pub(crate) async fn start_run(
        &self,
        run: &Assignment,
    ) -> Result<(bool, BoxFuture<'static, Result<()>>)> {
        let id = workflow_id(&run.key());
        let input = SessionInput::new(Progress::new(run.clone()), self.settings.lost_after.0);
        let (is_new, execution) = self.start_workflow(Session::run, input, &id).await?;
        let info = WorkflowExecutionInfo::builder()
            .namespace(&self.settings.namespace)
            .workflow_id(id)
            .maybe_run_id(execution);
        let workflow = WorkflowHandle::new(self.client().await?.clone(), info.build());
        Ok((is_new, Box::pin(ended(workflow))))
    }

    pub(crate) async fn is_running(&self, key: &str) -> Result<bool> {
        match self.handle(key).await?.describe(Default::default()).await {
            Ok(found) => Ok(found.status() == WorkflowExecutionStatus::Running),
            Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
            Err(error) => Err(self.failed(&error)),
        }
    }

    async fn handle(&self, key: &str) -> Result<WorkflowHandle<Client, Run>> {
        Ok(self.client().await?.get_workflow_handle(workflow_id(key)))
    }
}

fn identity() -> String {
    format!(
        "toolcell {} on {}",
        std::process::id(),
        rustix::system::uname().nodename().to_string_lossy()
    )
}

#[async_trait]
impl Waker for Temporal {
    async fn wake(&self, key: &str, length: u64) -> Result<()> {
        match self.handle(key).await?.signal(Session::news, length, Default::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(self.failed(&error)),
        }
    }
}

/// Waits for a workflow's end. The run goes on during an outage of Temporal, and so does this wait.
async fn ended(workflow: WorkflowHandle<Client, Run>) -> Result<()> {
    loop {
        match workflow.get_result(Default::default()).await {
            Ok(()) => return Ok(()),
            Err(WorkflowGetResultError::Rpc(error)) => {
                tracing::warn!("can't hear from Temporal, and trying on: {}", error.message())
            }
            Err(WorkflowGetResultError::Failed(failure)) => return Err(cause_of(&failure)),
            Err(error) => {
                return Err(Error::new(
                    ErrorKind::Interrupted,
                    format!(
                        "Temporal has stopped the run ({error}); run the session again to go on"
                    ),
                ));
            }
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// Recovers the error that a step has failed with.
fn cause_of(mut failure: &IncomingError) -> Error {
    while let Some(cause) = failure.cause() {
        failure = cause;
    }
    let name =
        if let IncomingError::Application(failure) = failure { failure.type_name() } else { None };
    let kind = FATAL.into_iter().find(|kind| name == Some(kind.as_str()));
    Error::new(kind.unwrap_or(ErrorKind::Storage), &failure.failure().message)
}
