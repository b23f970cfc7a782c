//! Running things in a sandbox.
//!
//! Start with [`pipeline`]: every tool call, command, file operation and operation of a store's
//! backend goes through it. [`authorize`] decides who may do what. A running guest has a
//! [`context`], and reaches the host through [`imports`] and [`wasi`]. The commands of a call run
//! side by side as [`process`]es, and take turns on its [`transaction`].

mod authorize;
pub(crate) mod case;
mod command;
mod context;
mod file_op;
mod guest;
mod hooks;
mod imports;
mod instance;
mod listing;
mod named;
mod native;
mod nested;
pub(crate) mod ownership;
mod pipeline;
mod preview;
mod principal;
mod process;
mod request;
mod runner;
mod services;
mod store_backend;
mod tenant_policy;
mod tool_call;
mod transaction;
mod wasi;

pub use self::{
    authorize::Action,
    case::{Case, Difference, Recorded, Replayed},
    command::Exec,
    hooks::{Interceptor, Proceed, ToolSource},
    process::OutputStream,
    request::{Call, Progress},
    tenant_policy::TenantConnection,
};
pub(crate) use self::{
    authorize::{Target, authorize, may_see, no_project, require_operator},
    command::exec,
    context::CallContext,
    file_op::{FileOp, run_file_op},
    listing::{find_tool, list_tools, unknown_tool},
    named::recall,
    pipeline::client_of_session,
    preview::fit_for_model,
    principal::{Caller, Principal, bytes_in, bytes_out},
    request::{CallInfo, CallOptions},
    runner::GuestRunner,
    services::Services,
    store_backend::{BackendClient, Backends},
    tenant_policy::{TenantConfig, TenantPolicies, TenantPolicy},
    tool_call::call_tool,
    transaction::SharedTransaction,
};
