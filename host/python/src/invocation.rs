//! A call of a tool that is a Python function.

use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::{exceptions::PyValueError, prelude::*};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use toolcell::{Content, Error, ErrorKind, NativeCall, NativeTool, Output};

use crate::{
    op::{Op, send_to_waiter},
    process::ProcessLocal,
    values::{self, seconds},
};

type Reply = oneshot::Sender<Result<Output, String>>;

/// The description of a Python function, from `toolcell._functions.Function`.
#[derive(FromPyObject)]
pub(crate) struct Function {
    name: String,
    description: String,
    schema_json: String,
    read_only: bool,
    timeout: Option<f64>,
}

/// A request to the Python half to run a function and reply with its result.
#[pyclass(frozen)]
pub(crate) struct Invocation {
    #[pyo3(get)]
    tool: String,
    #[pyo3(get)]
    arguments: String,
    #[pyo3(get)]
    member: Option<String>,
    state: ProcessLocal<CallState>,
}

struct CallState {
    call: Arc<NativeCall>,
    reply: Mutex<Option<Reply>>,
    is_over: CancellationToken,
}

impl Function {
    pub(crate) fn into_tool(self) -> PyResult<NativeTool> {
        let Self { name, description, schema_json, read_only, timeout } = self;
        let schema = serde_json::from_str(&schema_json)
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        let mut tool = NativeTool::new(name.clone(), description, schema, move |call| {
            let tool = name.clone();
            async move { Ok(invoke(tool, call).await?) }
        });
        if read_only {
            tool = tool.read_only();
        }
        if let Some(timeout) = timeout {
            tool = tool.timeout(seconds(timeout)?);
        }
        Ok(tool)
    }
}

async fn invoke(tool: String, call: NativeCall) -> Result<Output, String> {
    let (reply, replied) = oneshot::channel();
    let is_over = CancellationToken::new();
    let _cancel_on_drop = is_over.clone().drop_guard();
    let arguments = call.arguments_json().to_owned();
    let member = call.member().map(String::from);
    let state = CallState { call: Arc::new(call), reply: Mutex::new(Some(reply)), is_over };
    send_to_waiter(Invocation { tool, arguments, member, state: ProcessLocal::new(state) });
    replied.await.unwrap_or_else(|_| Err("its function was given up".into()))
}

#[pymethods]
impl Invocation {
    fn call(&self, tool: String, arguments: String) -> PyResult<Op> {
        let CallState { call, is_over, .. } = self.state.get()?;
        let call = Arc::clone(call);
        let is_over = is_over.clone();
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
        if let Some(reply) = self.state.get()?.reply.lock().take() {
            // The receiver is gone if the call has timed out.
            let _ = reply.send(result);
        }
        Ok(())
    }
}
