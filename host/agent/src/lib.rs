//! Durable agent sessions on [`toolcell`].
//!
//! ```no_run
#![doc = include_str!("../examples/agent.rs")]
//! ```
//!
//! A [`Session`] is a thread: an append-only list of what has happened. Sending a message,
//! approving a call and cancelling all add to the thread, from any process, and [`Session::run`]
//! does whatever the thread calls for next. So a run that is killed goes on where it stopped.
//!
//! Errors are [`toolcell::Error`]s. Methods that return a boxed future are awaited like any
//! `async fn`. The box keeps their bodies from being compiled again in your crate.

// Each module uses only those above it.
mod util;

mod error;
mod machine;
mod message;

mod attachment;
mod wire_log;

mod event;

mod model;
mod thread;

mod mcp;
mod provider;

mod agent;
mod hooks;

mod config;

mod rules;

mod run;

mod session;

mod sessions;

pub mod backend;

pub use agent::{Agent, Workspace};
/// For implementing [`Hooks`], [`Model`] and [`Threads`].
pub use async_trait::async_trait;
pub use attachment::{Attachment, AttachmentState, Upload};
pub use config::{CONFIG_TABLES, DEFAULT_AGENT};
pub use error::SessionError;
pub use event::{Event, EventKind};
pub use hooks::{Context, Flow, Hooks, Verdict};
pub use machine::Reason;
pub use mcp::McpServers;
pub use message::{File, Message, Part, Role, ToolCall, ToolResult, Usage};
pub use model::{Answer, Model, Request};
pub use provider::{Finding, Provider, RecordedAnswer, Wire};
pub use run::Outcome;
pub use session::{
    Approval, DEFAULT_DENIAL, Decision, Events, Info, Input, Run, Session, SessionBuilder, Starter,
    Status,
};
pub use sessions::{SessionExport, Sessions, SessionsBuilder};
pub use thread::Threads;
