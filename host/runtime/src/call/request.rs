//! A request to run a tool.

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::sync::Semaphore;

use super::{case::Recording, process::OnOutput, transaction::Restart};
use crate::{
    call::{Interceptor, ToolSource},
    names::new_id,
    plugin::Tool,
    policy::Member,
    tool::Arguments,
    wasm::Clock,
};

type OnProgress = Arc<dyn Fn(Progress) + Send + Sync>;

/// How far a running tool says it has come.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// In the tool's own unit.
    pub done: f64,
    /// In the same unit, if it is known.
    pub total: Option<f64>,
    /// What it is doing.
    pub message: Option<String>,
}

/// What to run, for [`Sandbox::call`](crate::Sandbox::call).
#[must_use]
pub struct Call {
    pub(crate) tool: String,
    /// The tool itself, if it is not to be found by name.
    pub(crate) found: Option<Tool>,
    pub(crate) arguments: Arguments,
    pub(crate) for_model: bool,
    pub(crate) options: CallOptions,
}

/// What a tool call and a command have in common. [`Call`]'s methods say what each field means.
#[derive(Clone, Default)]
pub(crate) struct CallOptions {
    pub(crate) name: Option<String>,
    pub(crate) member: Option<Arc<Member>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) slots: Option<Arc<Semaphore>>,
    pub(crate) task: Option<Arc<str>>,
    pub(crate) session: Option<String>,
    pub(crate) only_tools: Option<Arc<[String]>>,
    pub(crate) more_tools: Option<Arc<dyn ToolSource>>,
    pub(crate) interceptor: Option<Arc<dyn Interceptor>>,
    pub(crate) read_only_mounts: Vec<(String, PathBuf)>,
    pub(crate) on_progress: Option<OnProgress>,
    pub(crate) on_output: Option<OnOutput>,
    pub(crate) recording: Option<Arc<Recording>>,
}

/// What a call shares with the calls inside it, and with the store backends that work for it.
pub(crate) struct CallInfo {
    pub(crate) id: Arc<str>,
    pub(crate) task: Arc<str>,
    pub(crate) clock: Clock,
    pub(crate) options: CallOptions,
    pub(super) restart: Restart,
}

impl CallInfo {
    pub(crate) fn new(options: CallOptions) -> Arc<Self> {
        let id = options.recording.as_ref().map_or_else(new_id, |recording| recording.call_id());
        let task = Arc::clone(options.task.as_ref().unwrap_or(&id));
        Arc::new(Self { id, task, clock: Clock::default(), options, restart: Restart::default() })
    }
}

impl Call {
    /// A call of `tool`. The arguments are an object; `null` stands for an empty one.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self::with(tool.into(), Arguments::Value(arguments))
    }

    /// As [`Call::new`], from JSON text. Unless it needs mending to fit the tool's schema, the
    /// tool gets this very text, so numbers of any length survive.
    pub fn from_json(tool: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self::with(tool.into(), Arguments::Text(arguments.into()))
    }

    /// As [`Call::from_json`], for this very tool, whichever has its name by now. The tool need not
    /// be the host's: see [`Host::adopt`](crate::Host::adopt).
    pub fn of(tool: Tool, arguments: impl Into<String>) -> Self {
        let call = Self::from_json(tool.name(), arguments);
        Self { found: Some(tool), ..call }
    }

    fn with(tool: String, arguments: Arguments) -> Self {
        Self { tool, found: None, arguments, for_model: false, options: CallOptions::default() }
    }

    /// Says that the result is bound for a model. If its text, or an error's, is over the spill
    /// threshold, it is saved as a spill and replaced by a preview that says how to read on.
    pub fn for_model(self) -> Self {
        Self { for_model: true, ..self }
    }

    /// Makes the call happen once only, under a name that is unique in its tenant.
    ///
    /// Its result is committed with its writes, and a call of the same name returns that result
    /// without running. So is a failure that the tool itself reports. After a timeout, a crash or
    /// a cancellation the call runs again, unless it had used the network: then it fails as
    /// [`Interrupted`](crate::ErrorKind::Interrupted).
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.options.name = Some(name.into());
        self
    }

    /// Makes the call on someone's behalf, with no more than their rights. To narrow more than one
    /// call, use [`Sandbox::as_member`](crate::Sandbox::as_member).
    pub fn member(mut self, member: impl Into<Arc<Member>>) -> Self {
        self.options.member = Some(member.into());
        self
    }

    /// The task that the call belongs to, which is recorded with what it stores.
    /// By default each call is a task of its own.
    pub fn task(mut self, id: &str) -> Self {
        self.options.task = Some(id.into());
        self
    }

    /// The agent session that makes the call, for tools that ask.
    pub fn session(mut self, id: impl Into<String>) -> Self {
        self.options.session = Some(id.into());
        self
    }

    /// How long the tool may run, in place of what is configured. Compiling and waiting for a
    /// turn don't count.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout);
        self
    }

    /// Has the call hold a permit of `slots` while it runs, which bounds how many of one client's
    /// calls run at once. It takes the permit only when it has its turn on the sandbox, so calls
    /// that queue for one sandbox leave the permits to others.
    pub fn slots(mut self, slots: impl Into<Option<Arc<Semaphore>>>) -> Self {
        self.options.slots = slots.into();
        self
    }

    /// Adds tools to the host's. The call may be of one of them, and may call them from inside.
    pub fn more_tools(mut self, source: Arc<dyn ToolSource>) -> Self {
        self.options.more_tools = Some(source);
        self
    }

    /// Lets the tool call no tools but these from inside, except those that the operator has
    /// granted its plugin by name.
    pub fn only_tools(mut self, tools: Arc<[String]>) -> Self {
        self.options.only_tools = Some(tools);
        self
    }

    /// Passes each call that the tool makes from inside through `interceptor`.
    pub fn interceptor(mut self, interceptor: Arc<dyn Interceptor>) -> Self {
        self.options.interceptor = Some(interceptor);
        self
    }

    /// Shows a directory of your program's own at `/NAME`, read-only and for this call alone.
    /// The directory may lie inside the state directory.
    pub fn read_only_mount(mut self, name: impl Into<String>, dir: impl Into<PathBuf>) -> Self {
        self.options.read_only_mounts.push((name.into(), dir.into()));
        self
    }

    /// Hears of the tool's progress. `report` runs inside the call, as often as the tool likes,
    /// and must not block. The progress of `bash` is its output, as it comes.
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.options.on_progress = Some(Arc::new(report));
        self
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("tool", &self.tool)
            .field("name", &self.options.name)
            .finish_non_exhaustive()
    }
}
