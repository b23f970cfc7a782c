//! One tool of a plugin.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use serde_json::{Map, Value};

use super::{NativeTool, Plugin};
use crate::{
    Error, ErrorKind, Result,
    policy::{Grantee, Limits, Rights},
    tool::{Arguments, Checker, Export, External, ToolSpec, publish},
};

/// A tool that a [`Host`](crate::Host) can call. Cheap to clone.
#[derive(Clone)]
pub struct Tool(pub(crate) Arc<Inner>);

/// What runs when a tool is called.
#[derive(Clone)]
pub(crate) enum ToolImpl {
    /// The `call` of the `handler` interface of the tool's component.
    Handler,
    /// A function that the tool's component exports directly.
    Export(Export),
    /// A function of the embedder.
    Native(Box<NativeTool>),
}

pub(crate) struct Inner {
    pub(crate) plugin: Arc<Plugin>,
    pub(crate) grantee: Arc<Grantee>,
    /// What its plugin calls it.
    pub(crate) declared_name: String,
    pub(crate) implementation: ToolImpl,
    description: String,
    schema: Value,
    published: OnceLock<Map<String, Value>>,
    checker: OnceLock<Result<Checker, String>>,
}

impl Tool {
    /// Makes a tool of a component.
    pub(crate) fn new(plugin: Arc<Plugin>, spec: ToolSpec) -> Self {
        let implementation = spec.export.clone().map_or(ToolImpl::Handler, ToolImpl::Export);
        Self::with_impl(plugin, spec, implementation)
    }

    pub(super) fn with_impl(plugin: Arc<Plugin>, spec: ToolSpec, implementation: ToolImpl) -> Self {
        let published = spec.published_name();
        let ToolSpec { name, description, input_schema, read_only, requests, .. } = spec;
        let grantee = Grantee {
            tool: published,
            plugin: plugin.name.clone(),
            table: plugin.table.clone(),
            read_only,
            requests,
            allowed: plugin.allowed.clone(),
        };
        Self(Arc::new(Inner {
            plugin,
            grantee: grantee.into(),
            implementation,
            declared_name: name,
            description,
            schema: input_schema,
            published: OnceLock::new(),
            checker: OnceLock::new(),
        }))
    }

    /// Unique in its host, and within `[A-Za-z0-9_-]{1,48}`.
    ///
    /// If the plugin's own name for the tool does not fit that pattern, the other characters are
    /// replaced and a hash is added. The result does not depend on which other tools there are.
    pub fn name(&self) -> &str {
        &self.0.grantee.tool
    }

    /// What it does, for a model.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The JSON Schema of its arguments, in a form that every model API takes: an object with
    /// no references, no `true` for a schema, and no alternatives at its root. An argument whose
    /// name is not within `[A-Za-z0-9_.-]{1,64}` has another here, and a call may use either.
    pub fn input_schema(&self) -> &Map<String, Value> {
        self.0.published.get_or_init(|| publish(&self.0.schema))
    }

    /// Whether it is certain to change no file and no store.
    pub fn is_read_only(&self) -> bool {
        self.0.grantee.read_only
    }

    /// Whether it may reach anything beyond the sandbox and the stores. One that may call other
    /// tools is taken to.
    pub fn uses_network(&self) -> bool {
        self.has_network() || self.may_call_tools()
    }

    /// As [`Self::uses_network`], without regard to the tools that it may call.
    pub(crate) fn has_network(&self) -> bool {
        match &self.0.implementation {
            ToolImpl::Native(native) => !native.is_repeatable(),
            ToolImpl::Handler | ToolImpl::Export(_) => {
                self.0.grantee.requests.has_network() && self.0.plugin.allowed.has_network()
            }
        }
    }

    /// If it is the tool of another program, such as an MCP server, whether it writes there.
    pub fn external(&self) -> Option<External> {
        match &self.0.implementation {
            ToolImpl::Native(native) => native.external,
            ToolImpl::Handler | ToolImpl::Export(_) => None,
        }
    }

    /// Whether it may change anything, in the sandbox or in the program that it belongs to.
    pub fn may_write(&self) -> bool {
        !self.is_read_only() || self.external() == Some(External::Writes)
    }

    /// Whether it may call other tools.
    pub fn may_call_tools(&self) -> bool {
        !self.0.grantee.requests.tools.is_empty() && !self.0.plugin.allowed.tools.is_empty()
    }

    /// Whether making a call of it twice is as good as making it once.
    pub fn is_idempotent(&self) -> bool {
        let Rights { tools, commands, .. } = &self.0.grantee.requests;
        self.is_read_only() && !self.has_network() && tools.is_empty() && commands.is_empty()
    }

    /// The arguments under the names that the tool gets them by. Returns `None` if they use no name
    /// that only its [published schema](Self::input_schema) has.
    pub fn unalias(&self, arguments: &str) -> Option<String> {
        self.checker().ok()?.unalias(arguments)
    }

    /// The name of its plugin, or `native`.
    pub fn plugin(&self) -> &str {
        &self.0.plugin.name
    }

    /// Checks and coerces the arguments, and returns the JSON text that the tool gets.
    pub(crate) fn check(&self, arguments: Arguments, limits: &Limits) -> Result<String> {
        self.checker()?.check(arguments, limits).map_err(|error| self.bad_arguments(error))
    }

    pub(crate) fn checker(&self) -> Result<&Checker> {
        let compile = if self.external().is_some() { Checker::lenient } else { Checker::new };
        let checker = self.0.checker.get_or_init(|| compile(&self.0.schema)).as_ref();
        checker.map_err(|why| Error::new(ErrorKind::Plugin, why))
    }

    pub(crate) fn bad_arguments(&self, error: Error) -> Error {
        error.about(format_args!("bad arguments for `{}`", self.name()))
    }

    /// Returns a copy of the tool with `more` at the end of its description.
    pub(crate) fn also_described(&self, more: &str) -> Self {
        Self(Arc::new(Inner {
            plugin: Arc::clone(&self.0.plugin),
            grantee: Arc::clone(&self.0.grantee),
            declared_name: self.0.declared_name.clone(),
            implementation: self.0.implementation.clone(),
            description: [&self.0.description, more].concat(),
            schema: self.0.schema.clone(),
            published: OnceLock::new(),
            checker: OnceLock::new(),
        }))
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name())
            .field("plugin", &self.plugin())
            .finish_non_exhaustive()
    }
}
