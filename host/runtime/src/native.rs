//! Tools that are functions of the embedder.

use std::{error, fmt, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{
    Access, Error, ErrorKind, Output, Result, Tool,
    config::{Limits, PluginConfig},
    engine::Limiter,
    grant::{Need, Rights},
    lent::{Lent, denied},
    output,
    plugin::{Declared, Keyed, Plugin, Role, Source},
};

type Failure = Box<dyn error::Error + Send + Sync>;
type Function = dyn Fn(NativeCall) -> BoxFuture<'static, Result<Output, Failure>> + Send + Sync;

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
    declared: Declared,
    function: Arc<Function>,
    timeout: Option<Duration>,
    is_repeatable: bool,
    files: Access,
    pub(crate) external: Option<External>,
}

/// What the tool of another program, such as an MCP server, does there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum External {
    /// The program says that it changes nothing.
    Reads,
    /// It may change something, which no rollback undoes.
    Writes,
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
        F: Future<Output = Result<Output, Failure>> + Send + 'static,
    {
        let (name, description) = (name.into(), description.into());
        Self {
            declared: Declared { name, description, input_schema, ..Declared::default() },
            function: Arc::new(move |call| run(call).boxed()),
            timeout: None,
            is_repeatable: false,
            files: Access::None,
            external: None,
        }
    }

    /// Says that it changes no file and no store, so that it runs beside other calls.
    pub fn read_only(mut self) -> Self {
        self.declared.read_only = true;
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

    /// Lets an agent's own tool use [`NativeCall::read`].
    #[doc(hidden)]
    pub fn reads_files(self) -> Self {
        Self { files: Access::Read, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.declared.check().map_err(|error| Error::config(error.to_string()))
    }

    /// `rights` are both requested and allowed.
    pub(crate) fn into_tool(self, mut rights: Rights, limits: &Limits) -> Tool {
        rights.files = rights.files.max(self.files);
        let (config, source) =
            (PluginConfig::default(), Source::Bytes(Default::default(), blake3::hash(&[])));
        let mut plugin = Plugin::unshared("native", Role::Tools, source, &config, limits);
        if let Some(limit) = self.timeout {
            plugin.timeout = Keyed { limit, key: "NativeTool::timeout".into() };
        }
        let declared = Declared { requests: rights.clone(), ..self.declared.clone() };
        Tool::new(Plugin { allowed: rights, native: Some(self), ..plugin }.into(), declared)
    }

    pub(crate) fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    /// The outer error stops the call, as a trap does; the inner one is the tool's own.
    pub(crate) async fn run(
        &self,
        lent: Lent,
        arguments: &str,
        limiter: Limiter,
    ) -> Result<Result<Output>> {
        let arguments_json = arguments.to_owned();
        let arguments = serde_json::from_str(arguments)
            .map_err(|error| Error::new(ErrorKind::InvalidArguments, error.to_string()))?;
        if let Some(name) = lent.name.as_ref().filter(|_| !self.is_repeatable) {
            name.start().await?;
        }
        let (sandbox, member) = (lent.sandbox.clone(), lent.grant.member().map(String::from));
        let session = lent.origin.session.clone();
        let loan = Arc::new(Mutex::new(Some(Loan { lent, limiter, fault: None })));
        let call =
            NativeCall { arguments, arguments_json, member, session, loan: Arc::downgrade(&loan) };
        let run = AssertUnwindSafe(async { (self.function)(call).await }).catch_unwind();
        let result = sandbox.inner.inside(run).await;
        if let Some(fault) = loan.lock().await.take().and_then(|loan| loan.fault) {
            return Err(fault);
        }
        let limits = sandbox.host.shared.engine.limits();
        match result.map_err(|_| Error::new(ErrorKind::Trap, "its function panicked"))? {
            Ok(output) => output.check(limits).map(Ok),
            Err(error) => {
                let why = error.to_string();
                output::check_size(why.len(), limits)?;
                Ok(Err(Error::new(ErrorKind::Tool, why)))
            }
        }
    }
}

impl fmt::Debug for NativeTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NativeTool").field("name", &self.declared.name).finish_non_exhaustive()
    }
}

struct Loan {
    lent: Lent,
    limiter: Limiter,
    /// Why the call fails, whatever its function returns.
    fault: Option<Error>,
}

/// One call of a [`NativeTool`]: its arguments, and its way into the sandbox.
#[derive(Debug)]
pub struct NativeCall {
    arguments: Value,
    arguments_json: String,
    member: Option<String>,
    session: Option<String>,
    loan: std::sync::Weak<Mutex<Option<Loan>>>,
}

impl NativeCall {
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
        let arguments = arguments.into();
        let loan = self.loan.upgrade().ok_or_else(call_has_ended)?;
        let mut loan = loan.lock().await;
        let Loan { lent, limiter, fault } = loan.as_mut().ok_or_else(call_has_ended)?;
        fault.clone().map_or(Ok(()), Err)?;
        *fault = Some(Error::new(ErrorKind::Trap, format!("it gave up on `{name:.100}` midway")));
        let result = lent.clone().call_tool(name, arguments, limiter).await;
        *fault = result
            .as_ref()
            .err()
            .filter(|error| matches!(error.kind(), ErrorKind::Limit | ErrorKind::Unavailable))
            .cloned();
        result
    }

    /// Reads a file as a plugin would, with the rights of the call's tenant and member. None if it
    /// has more than `most` bytes.
    #[doc(hidden)]
    pub async fn read(&self, path: &str, most: u64) -> Result<Option<Vec<u8>>> {
        let loan = self.loan.upgrade().ok_or_else(call_has_ended)?;
        let loan = loan.lock().await;
        let Loan { lent, .. } = loan.as_ref().ok_or_else(call_has_ended)?;
        lent.grant.check(Need::Files(Access::Read)).map_err(denied)?;
        let mut transaction = lent.transaction.borrow()?;
        transaction.fs.confine(lent.grant.paths());
        let range = transaction.fs.read(path, 0, u64::MAX, most).await?;
        Ok(range.map(|range| range.bytes))
    }
}

fn call_has_ended() -> Error {
    Error::new(ErrorKind::Invalid, "the call that this handle belongs to has ended")
}
