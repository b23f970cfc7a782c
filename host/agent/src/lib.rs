//! Durable agent sessions on [`toolcell`].
//!
//! ```no_run
#![doc = include_str!("../examples/agent.rs")]
//! ```
//!
//! A [`Session`] is a thread: an append-only list of what has happened. Sending a message,
//! approving a call and cancelling all add to it, from any process, and [`Session::run`] does
//! whatever the thread calls for next. So a run that is killed goes on where it stopped.
//!
//! Errors are [`toolcell::Error`]s.

mod agent;
mod attachment;
mod config;
mod driver;
mod event;
mod hooks;
#[doc(hidden)]
pub mod layers;
mod machine;
mod message;
mod model;
mod provider;
mod rules;
#[expect(missing_docs, reason = "it is public only through `layers`")]
mod scheduler;
mod session;
mod sessions;
mod tap;
mod thread;
mod upstream;
mod util;
mod wire;

pub use agent::{Agent, Workspace};
/// For implementing [`Hooks`], [`Model`] and [`Threads`].
pub use async_trait::async_trait;
pub use attachment::{Attachment, AttachmentState, Upload};
pub use event::{Event, EventKind};
pub use hooks::{Context, Flow, Hooks, Verdict};
pub use machine::Reason;
pub use message::{File, Message, Part, Role, ToolCall, ToolResult};
pub use model::{Answer, Model, Request, Usage};
pub use provider::Provider;
pub use session::{Approval, Decision, Info, Input, Outcome, Run, Session, SessionBuilder, Status};
pub use sessions::{Sessions, SessionsBuilder};
pub use thread::Threads;
pub use wire::{Finding, Wire};
