//! One tool of a plugin.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use serde_json::{Map, Value};

use super::Plugin;
use crate::{
    Error, ErrorKind, Result,
    policy::{Grantee, Limits, Rights},
    tool::{Arguments, Checker, Export, External, ToolSpec, publish},
};

/// A tool that a [`Host`](crate::Host) can call. Cheap to clone.
#[derive(Clone)]
pub struct Tool(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) plugin: Arc<Plugin>,
    pub(crate) grantee: Arc<Grantee>,
    /// What its plugin calls it.
    pub(crate) declared_name: String,
    pub(crate) export: Option<Export>,
    description: String,
    schema: Value,
    published: OnceLock<Map<String, Value>>,
    checker: OnceLock<Result<Checker, String>>,
}

impl Tool {
    pub(crate) fn new(plugin: Arc<Plugin>, declared: ToolSpec) -> Self {
        let published = declared.published_name();
        let ToolSpec { name, description, input_schema, read_only, requests, export } = declared;
        let grantee = Grantee {
            tool: published,
            plugin: plugin.name.clone(),
            table: plugin.table(),
            read_only,
            requests,
            allowed: plugin.allowed.clone(),
        };
        Self(Arc::new(Inner {
            plugin,
            grantee: grantee.into(),
            export,
            declared_name: name,
            description,
            schema: input_schema,
            published: OnceLock::new(),
            checker: OnceLock::new(),
        }))
    }

    /// Unique in its host, and within `[A-Za-z0-9_-]{1,48}`.
    ///
    /// A plugin's name for it that is not has its other characters replaced and a hash added, so
    /// the result does not depend on which other tools there are.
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

    /// The same, but for what the tools that it calls may do.
    pub(crate) fn has_network(&self) -> bool {
        match &self.0.plugin.native {
            Some(native) => !native.is_repeatable(),
            None => self.0.grantee.requests.has_network() && self.0.plugin.allowed.has_network(),
        }
    }

    /// What it does there, if it is the tool of another program such as an MCP server.
    pub fn external(&self) -> Option<External> {
        self.0.plugin.native.as_ref()?.external
    }

    /// Whether it may change anything, be that in the sandbox or in the program that it is of.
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

    /// The arguments as its guest gets them.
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

    /// The same tool, with more in its description.
    pub(crate) fn also_described(&self, more: &str) -> Self {
        let Inner { plugin, declared_name, grantee, description, schema, .. } = &*self.0;
        Self::new(
            Arc::clone(plugin),
            ToolSpec {
                name: declared_name.clone(),
                description: [description, more].concat(),
                input_schema: schema.clone(),
                read_only: grantee.read_only,
                requests: grantee.requests.clone(),
                export: self.0.export.clone(),
            },
        )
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
