//! Asking Temporal for runs, and after them.

use std::{sync::Arc, time::Duration};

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
use toolcell_agent::layers::{Assignment, Progress, Scheduler};

use crate::{
    activities::LASTING,
    config::Settings,
    workflow::{Resumption, Session, id_of},
};

type Run = <Session as WorkflowImplementation>::Run;

/// It connects when it is first needed, so that looking at a session takes no Temporal.
pub(crate) struct Temporal {
    pub(crate) settings: Settings,
    key: Option<String>,
    client: OnceCell<Client>,
}

pub(crate) fn open(host: &Host) -> Result<Arc<dyn Scheduler>> {
    Ok(Arc::new(Temporal::new(host)?))
}

impl Temporal {
    pub(crate) fn new(host: &Host) -> Result<Self> {
        let (settings, config) = Settings::of(host)?;
        Ok(Self {
            settings,
            key: config.secret("temporal_key").map(String::from),
            client: OnceCell::new(),
        })
    }

    pub(crate) async fn client(&self) -> Result<&Client> {
        let connect = || async {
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
        self.client.get_or_try_init(connect).await
    }

    /// Tells the last cause, since those before it only repeat that in their debug form.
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

    async fn handle(&self, key: &str) -> Result<WorkflowHandle<Client, Run>> {
        Ok(self.client().await?.get_workflow_handle(id_of(key)))
    }
}

fn identity() -> String {
    format!(
        "toolcell {} on {}",
        std::process::id(),
        rustix::system::uname().nodename().to_string_lossy()
    )
}

/// Within the bounds that Temporal has for it.
pub(crate) fn task_timeout(lost_after: Duration) -> Duration {
    lost_after.clamp(Duration::from_secs(2), Duration::from_secs(120))
}

#[async_trait]
impl Scheduler for Temporal {
    async fn start(&self, run: &Assignment) -> Result<(bool, BoxFuture<'static, Result<()>>)> {
        let (id, progress) = (id_of(&run.key()), Progress::new(run.clone()));
        let input = Resumption { progress, news: 0, lost_after: self.settings.lost_after.0 };
        let (is_new, execution) = self.start_workflow(Session::run, input, &id).await?;
        let info = WorkflowExecutionInfo::builder()
            .namespace(&self.settings.namespace)
            .workflow_id(id)
            .maybe_run_id(execution);
        Ok((
            is_new,
            Box::pin(ended(WorkflowHandle::new(self.client().await?.clone(), info.build()))),
        ))
    }

    async fn is_running(&self, key: &str) -> Result<bool> {
        match self.handle(key).await?.describe(Default::default()).await {
            Ok(found) => Ok(found.status() == WorkflowExecutionStatus::Running),
            Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
            Err(error) => Err(self.failed(&error)),
        }
    }

    async fn wake(&self, key: &str, length: u64) -> Result<()> {
        match self.handle(key).await?.signal(Session::news, length, Default::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(self.failed(&error)),
        }
    }
}

/// The run goes on while Temporal is away, and so does the wait.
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
                        "Temporal has stopped the run ({error}); run the session again to go on, as with `toolcell run --session ID`"
                    ),
                ));
            }
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// The error that a step has failed with.
fn cause_of(mut failure: &IncomingError) -> Error {
    while let Some(cause) = failure.cause() {
        failure = cause;
    }
    let name =
        if let IncomingError::Application(failure) = failure { failure.type_name() } else { None };
    let kind = LASTING.into_iter().find(|kind| name == Some(kind.as_str()));
    Error::new(kind.unwrap_or(ErrorKind::Storage), &failure.failure().message)
}
