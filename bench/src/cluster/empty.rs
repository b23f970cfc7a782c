//! The floor: a workflow whose activities do nothing, on a worker with the SDK's defaults.

use std::{thread, time::Duration};

use anyhow::Result;
use temporalio_client::{Client, ClientOptions, ConnectionOptions, Url, WorkflowStartOptions};
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, Worker, WorkerOptions, WorkflowContext, WorkflowResult,
    activities::{ActivityContext, ActivityError},
};
use tokio::{runtime::Runtime, sync::oneshot};

use crate::setup::Setup;

const QUEUE: &str = "empty";

struct Nothing;

#[activities]
impl Nothing {
    #[activity]
    async fn nothing(_: ActivityContext) -> Result<(), ActivityError> {
        Ok(())
    }
}

#[workflow]
#[derive(Default)]
struct Turns;

#[workflow_methods]
impl Turns {
    #[run]
    async fn run(ctx: &mut WorkflowContext<Self>, turns: usize) -> WorkflowResult<()> {
        for _ in 0..2 * turns {
            ctx.execute_activity(
                Nothing::nothing,
                (),
                ActivityOptions::start_to_close_timeout(Duration::from_secs(10)),
            )
            .await?;
        }
        Ok(())
    }
}

/// Its worker stops when it is dropped.
pub(super) struct Peer {
    client: Client,
    _running: oneshot::Sender<()>,
}

impl Peer {
    pub(super) fn start(setup: &Setup, port: u16) -> Result<Self> {
        let options =
            ConnectionOptions::new(Url::parse(&format!("http://127.0.0.1:{port}"))?).build();
        let connect = async move || {
            anyhow::Ok(Client::connect(options, ClientOptions::new("default").build()).await?)
        };
        let (own, (_running, stopped)) = (connect.clone(), oneshot::channel());
        thread::spawn(move || {
            Runtime::new()?.block_on(async {
                let options = WorkerOptions::new(QUEUE)
                    .register_activities(Nothing)
                    .register_workflow::<Turns>()?;
                let runtime = temporalio_sdk::Runtime::from_current_tokio(Default::default())?;
                let mut worker = Worker::new(&runtime, own().await?, options.build())?;
                let stop = worker.shutdown_handle();
                tokio::spawn(async move { stopped.await.inspect_err(|_| stop()) });
                anyhow::Ok(worker.run().await?)
            })
        });
        Ok(Self { client: setup.run(connect())?, _running })
    }

    pub(super) async fn run(&self, number: usize, turns: usize) -> Result<()> {
        let options = WorkflowStartOptions::new(QUEUE, format!("{QUEUE}-{number}")).build();
        Ok(self
            .client
            .start_workflow(Turns::run, turns, options)
            .await?
            .get_result(Default::default())
            .await?)
    }
}
