//! A request to run a tool.

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::sync::Semaphore;

use crate::{
    Member, Tool,
    case::Tape,
    engine::Clock,
    nested::{Interceptor, ToolSource},
    schema::Arguments,
    tenant::Tenancy,
};

type OnProgress = Box<dyn Fn(Progress) + Send + Sync>;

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

/// What to run, for [`Host::call`](crate::Host::call).
#[must_use]
pub struct Call {
    pub(crate) tool: String,
    /// The tool itself, if it is not to be found by name.
    pub(crate) found: Option<Tool>,
    /// The only tools that it may call from inside.
    pub(crate) only: Option<Arc<[String]>>,
    pub(crate) arguments: Arguments,
    pub(crate) name: Option<String>,
    pub(crate) member: Option<Arc<Member>>,
    pub(crate) tenancy: Option<Arc<Tenancy>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) for_model: bool,
    pub(crate) slots: Option<Arc<Semaphore>>,
    pub(crate) origin: Origin,
}

/// What a guest can learn of its call, and tell its caller.
pub(crate) struct Origin {
    pub(crate) id: Arc<str>,
    pub(crate) task: Arc<str>,
    pub(crate) session: Option<String>,
    pub(crate) attachments: Option<PathBuf>,
    pub(crate) on_progress: Option<OnProgress>,
    pub(crate) clock: Clock,
    pub(crate) tape: Option<Arc<Tape>>,
    pub(crate) more_tools: Option<Arc<dyn ToolSource>>,
    pub(crate) interceptor: Option<Arc<dyn Interceptor>>,
}

impl Origin {
    pub(crate) fn new() -> Self {
        let id = new_id();
        Self {
            task: Arc::clone(&id),
            id,
            session: None,
            attachments: None,
            on_progress: None,
            clock: Clock::default(),
            tape: None,
            more_tools: None,
            interceptor: None,
        }
    }
}

pub(crate) fn new_id() -> Arc<str> {
    format!("{:032x}", rand::random::<u128>()).into()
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

    fn with(tool: String, arguments: Arguments) -> Self {
        let origin = Origin::new();
        Self {
            tool,
            found: None,
            only: None,
            arguments,
            name: None,
            member: None,
            tenancy: None,
            timeout: None,
            for_model: false,
            slots: None,
            origin,
        }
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
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Makes the call on someone's behalf, with no more than their rights.
    pub fn member(self, member: impl Into<Arc<Member>>) -> Self {
        Self { member: Some(member.into()), ..self }
    }

    /// The task that the call belongs to, which is recorded with what it stores.
    /// By default each call is a task of its own.
    pub fn task(mut self, id: &str) -> Self {
        self.origin.task = id.into();
        self
    }

    /// The agent session that makes the call, for tools that ask.
    pub fn session(mut self, id: impl Into<String>) -> Self {
        self.origin.session = Some(id.into());
        self
    }

    /// How long the tool may run, in place of what is configured. Compiling and waiting for a
    /// turn don't count.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Has it hold one of these while it runs, for a server's quotas. It takes one only when it has
    /// its turn on the sandbox, so that calls which queue for one sandbox leave them to others.
    #[doc(hidden)]
    pub fn slots(self, slots: Option<Arc<Semaphore>>) -> Self {
        Self { slots, ..self }
    }

    /// Hears of the tool's progress. `report` runs inside the call, as often as the tool likes,
    /// and must not block.
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.origin.on_progress = Some(Box::new(report));
        self
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("tool", &self.tool)
            .field("id", &self.origin.id)
            .finish_non_exhaustive()
    }
}
