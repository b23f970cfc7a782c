//! Tools that are functions of the embedder.

use std::{
    error, fmt,
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use serde_json::Value;

use super::{Plugin, Tool, ToolImpl};
use crate::{
    Error, ErrorKind, Result,
    policy::{Access, Limits, Rights},
    tool::{External, Output, ToolSpec},
};

type BoxError = Box<dyn error::Error + Send + Sync>;
type Function = dyn Fn(NativeCall) -> BoxFuture<'static, Result<Output, BoxError>> + Send + Sync;

/// A tool that is a function of yours, for [`HostBuilder::tool`](crate::HostBuilder::tool).
///
/// It is called as any other is, from the shell too: with checked arguments, in a transaction,
/// and under a timeout. It is not isolated.
///
/// ```
/// # use serde_json::json;
/// # use toolcell::NativeTool;
/// let schema = json!({ "type": "object", "properties": { "path": { "type": "string" } } });
/// let count = NativeTool::new("count_words", "Count a file's words.", schema, |call| async move {
///     let file = call.call("read_file", json!({ "path": call.arguments()["path"] })).await?;
///     Ok(file.text().split_whitespace().count().to_string().into())
/// });
/// let builder = toolcell::Host::builder().tool(count.read_only().repeatable());
/// ```
#[derive(Clone)]
#[must_use]
pub struct NativeTool {
    spec: ToolSpec,
    function: Arc<Function>,
    timeout: Option<Duration>,
    is_repeatable: bool,
    files: Access,
    pub(crate) external: Option<External>,
}

impl NativeTool {
    /// `input_schema` is the JSON Schema of an object. An error of `run` is a
    /// [`Tool`](ErrorKind::Tool) error, and rolls back what the tools that it called have written.
    pub fn new<F>(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: Value,
        run: impl Fn(NativeCall) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Output, BoxError>> + Send + 'static,
    {
        let name = name.into();
        let description = description.into();
        Self {
            spec: ToolSpec { name, description, input_schema, ..ToolSpec::default() },
            function: Arc::new(move |call| run(call).boxed()),
            timeout: None,
            is_repeatable: false,
            files: Access::None,
            external: None,
        }
    }

    /// Says that it changes no file and no store, so that it runs beside other calls.
    pub fn read_only(mut self) -> Self {
        self.spec.read_only = true;
        self
    }

    /// Says that it does nothing that a rollback would leave behind. Without this it is taken to
    /// use the network, and a [named](crate::Call::named) call of it never starts twice.
    pub fn repeatable(self) -> Self {
        Self { is_repeatable: true, ..self }
    }

    /// How long it may run, in place of `limits.timeout`.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Marks it as the tool of another program, such as an MCP server. It is read-only to the
    /// sandbox, and its arguments are checked leniently, since that program checks them too.
    pub fn external(self, effect: External) -> Self {
        Self { external: Some(effect), ..self.read_only() }
    }

    /// Lets it use [`NativeCall::read`].
    pub fn reads_files(self) -> Self {
        Self { files: Access::Read, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.spec.check().map_err(|error| error.with_kind(ErrorKind::Config))
    }

    /// Makes the tool, which both requests and is allowed `rights`.
    pub(crate) fn into_tool(self, mut rights: Rights, limits: &Limits) -> Tool {
        rights.files = rights.files.max(self.files);
        let spec = ToolSpec { requests: rights.clone(), ..self.spec.clone() };
        Tool::with_impl(
            Plugin::native(rights, self.timeout, limits),
            spec,
            ToolImpl::Native(Box::new(self)),
        )
    }

    pub(crate) fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    /// Calls the embedder's function.
    pub(crate) fn start(&self, call: NativeCall) -> BoxFuture<'static, Result<Output, BoxError>> {
        (self.function)(call)
    }
}

impl fmt::Debug for NativeTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeTool").field("name", &self.spec.name).finish_non_exhaustive()
    }
}

/// The running call behind a [`NativeCall`]. The part `call` implements it.
pub(crate) trait NativeContext: Send + Sync {
    fn call<'a>(&'a self, name: &'a str, arguments: String) -> BoxFuture<'a, Result<Output>>;
    fn read<'a>(&'a self, path: &'a str, max_size: u64) -> BoxFuture<'a, Result<Option<Vec<u8>>>>;
}

/// One call of a [`NativeTool`]: its arguments, and its way into the sandbox.
#[derive(Debug)]
pub struct NativeCall {
    arguments: Value,
    arguments_json: String,
    member: Option<String>,
    session: Option<String>,
    context: Weak<dyn NativeContext>,
}

impl NativeCall {
    pub(crate) fn new(
        arguments: &str,
        member: Option<String>,
        session: Option<String>,
        context: Weak<dyn NativeContext>,
    ) -> Result<Self> {
        let parsed = serde_json::from_str(arguments)
            .map_err(|error| Error::new(ErrorKind::InvalidArguments, error.to_string()))?;
        Ok(Self { arguments: parsed, arguments_json: arguments.into(), member, session, context })
    }

    pub(crate) fn has_ended() -> Error {
        Error::invalid("the call that this handle belongs to has ended")
    }

    /// An object that fits the tool's schema.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }

    /// The same as JSON text, in which an integer beyond 64 bits has all its digits.
    pub fn arguments_json(&self) -> &str {
        &self.arguments_json
    }

    /// The name of the [member](crate::Call::member) that it is made for.
    pub fn member(&self) -> Option<&str> {
        self.member.as_deref()
    }

    /// The [session](crate::Call::session) that makes it.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    /// Calls another tool inside this call's transaction, one at a time. Entering the sandbox in
    /// any other way is an error.
    ///
    /// If the tool passes a limit, or the future is dropped before its end, this call fails too.
    pub async fn call(&self, name: &str, arguments: Value) -> Result<Output> {
        self.call_json(name, arguments.to_string()).await
    }

    /// As [`call`](Self::call), from JSON text, so that numbers of any length survive.
    pub async fn call_json(&self, name: &str, arguments: impl Into<String>) -> Result<Output> {
        let context = self.context.upgrade().ok_or_else(Self::has_ended)?;
        context.call(name, arguments.into()).await
    }

    /// Reads a file as a plugin would, with the rights of the call's tenant and member. Returns
    /// `None` if it has more than `max_size` bytes. The tool needs [`NativeTool::reads_files`].
    pub async fn read(&self, path: &str, max_size: u64) -> Result<Option<Vec<u8>>> {
        let context = self.context.upgrade().ok_or_else(Self::has_ended)?;
        context.read(path, max_size).await
    }
}
