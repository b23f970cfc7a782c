//! `toolcell:plugin/tools`.

use wasmtime::Result;

use super::{
    Guest,
    bindings::toolcell::plugin::{
        tools::{Error, Host, Tool},
        types::{self, Content},
    },
};
use crate::{ErrorKind, call::nested};

impl types::Host for Guest {}

impl Host for Guest {
    async fn list(&mut self) -> Result<Vec<Tool>> {
        let describe = |tool: crate::plugin::Tool| Tool {
            name: tool.name().into(),
            description: tool.description().into(),
            input_schema: serde_json::json!(tool.input_schema()).to_string(),
            read_only: !tool.may_write(),
        };
        let context = self.context()?.clone();
        Ok(nested::tools(&context).await.into_iter().map(describe).collect())
    }

    async fn call(
        &mut self,
        name: String,
        arguments: String,
    ) -> Result<Result<Vec<Content>, Error>> {
        let context = self.context()?.clone();
        let error = match nested::call_tool(&context, &name, arguments, &self.limiter).await {
            Ok(output) => return Ok(Ok(output.content.into_iter().map(super::to_guest).collect())),
            Err(error) => error,
        };
        let case = match error.kind() {
            ErrorKind::UnknownTool => Error::NotFound,
            ErrorKind::Denied => Error::Denied,
            ErrorKind::InvalidArguments => Error::InvalidArguments,
            ErrorKind::Tool | ErrorKind::Trap | ErrorKind::Plugin => Error::Failed,
            _ => return Err(error.into()),
        };
        Ok(Err(case(error.to_string())))
    }
}
