//! A call of a tool that is a Python function.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use pyo3::{exceptions::PyValueError, prelude::*};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use toolcell::{Content, Error, ErrorKind, NativeCall, NativeTool, Output};

use crate::{
    op::Op,
    process::Owned,
    values::{self, seconds},
};

tokio::task_local! {
    /// Whoever waits for the operation that is running.
    pub(crate) static CALLER: mpsc::UnboundedSender<Invocation>;
}

type Reply = oneshot::Sender<Result<Output, String>>;

#[derive(FromPyObject)]
pub(crate) struct Function {
    name: String,
    description: String,
    schema_json: String,
    read_only: bool,
    timeout: Option<f64>,
}

#[pyclass(frozen)]
pub(crate) struct Invocation {
    #[pyo3(get)]
    tool: String,
    #[pyo3(get)]
    arguments: String,
    #[pyo3(get)]
    member: Option<String>,
    live: Owned<Live>,
}

struct Live {
    call: Arc<NativeCall>,
    reply: Mutex<Option<Reply>>,
    is_over: CancellationToken,
}

impl Function {
    pub(crate) fn into_tool(self) -> PyResult<NativeTool> {
        let Self { name, description, schema_json, read_only, timeout } = self;
        let schema = serde_json::from_str(&schema_json)
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        let tool = NativeTool::new(name.clone(), description, schema, move |call| {
            let tool = name.clone();
            async move { Ok(invoke(tool, call).await?) }
        });
        let timeout: Option<Duration> = timeout.map(seconds).transpose()?;
        Ok(timeout
            .into_iter()
            .fold(if read_only { tool.read_only() } else { tool }, NativeTool::timeout))
    }
}

async fn invoke(tool: String, call: NativeCall) -> Result<Output, String> {
    let ((reply, replied), is_over) = (oneshot::channel(), CancellationToken::new());
    let _until_dropped = is_over.clone().drop_guard();
    let (arguments, member) = (call.arguments_json().to_owned(), call.member().map(String::from));
    let live = Owned::new(Live { call: call.into(), reply: Some(reply).into(), is_over });
    let invocation = Invocation { tool, arguments, member, live };
    drop(CALLER.try_with(|caller| caller.send(invocation)));
    replied.await.unwrap_or_else(|_| Err("its function was given up".into()))
}

#[pymethods]
impl Invocation {
    fn call(&self, tool: String, arguments: String) -> PyResult<Op> {
        let Live { call, is_over, .. } = self.live.get()?;
        let (call, is_over) = (Arc::clone(call), is_over.clone());
        let ended =
            || Error::new(ErrorKind::Invalid, "the call that this handle belongs to has ended");
        Ok(Op::new(async move {
            is_over
                .run_until_cancelled(call.call_json(&tool, arguments))
                .await
                .ok_or_else(ended)?
                .map(values::output)
        }))
    }

    fn succeed(&self, blocks: Vec<values::Block>) -> PyResult<()> {
        self.reply(Ok(Output::new(blocks.into_iter().map(Content::from).collect())))
    }

    fn fail(&self, message: String) -> PyResult<()> {
        self.reply(Err(message))
    }
}

impl Invocation {
    fn reply(&self, result: Result<Output, String>) -> PyResult<()> {
        // Nobody listens if the call has run out of time.
        drop(self.live.get()?.reply.lock().take().map(|reply| reply.send(result)));
        Ok(())
    }
}
