//! The floor: a workflow whose activities do nothing, on a worker with the SDK's defaults.

use std::{sync::mpsc, thread, time::Duration};

use anyhow::Result;
use temporalio_client::{Client, ClientOptions, ConnectionOptions, Url, WorkflowStartOptions};
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::{
    ActivityOptions, Worker, WorkerOptions, WorkflowContext, WorkflowResult,
    activities::{ActivityContext, ActivityError},
};
use tokio::runtime::Runtime;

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

pub(super) struct Peer {
    client: Client,
    stop: Box<dyn Fn() + Send>,
}

impl Peer {
    pub(super) fn start(runtime: &Runtime, port: u16) -> Result<Self> {
        let options =
            ConnectionOptions::new(Url::parse(&format!("http://127.0.0.1:{port}"))?).build();
        let client =
            runtime.block_on(Client::connect(options, ClientOptions::new("default").build()))?;
        let (own, handle, (started, stop)) =
            (client.clone(), runtime.handle().clone(), mpsc::channel());
        thread::spawn(move || {
            handle.block_on(async {
                let options = WorkerOptions::new(QUEUE)
                    .register_activities(Nothing)
                    .register_workflow::<Turns>()?;
                let runtime = temporalio_sdk::Runtime::from_current_tokio(Default::default())?;
                let mut worker = Worker::new(&runtime, own, options.build())?;
                drop(started.send(Box::new(worker.shutdown_handle()) as Box<dyn Fn() + Send>));
                anyhow::Ok(worker.run().await?)
            })
        });
        Ok(Self { client, stop: stop.recv()? })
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

impl Drop for Peer {
    fn drop(&mut self) {
        (self.stop)();
    }
}
