//! One tool of a plugin.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use serde_json::{Map, Value};

use crate::{
    Error, ErrorKind, Result,
    config::Limits,
    export::Export,
    grant::Rights,
    native::External,
    plugin::{Declared, Plugin},
    schema::{self, Arguments, Checker},
};

/// Clients put their own name for the server in front, and model APIs take 64 characters in all.
const MAX_NAME: usize = 48;

/// A tool that a [`Host`](crate::Host) can call. Cheap to clone.
#[derive(Clone)]
pub struct Tool(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) plugin: Arc<Plugin>,
    pub(crate) name: String,
    /// What its plugin calls it.
    pub(crate) declared_name: String,
    pub(crate) read_only: bool,
    pub(crate) requests: Rights,
    pub(crate) export: Option<Export>,
    description: String,
    schema: Value,
    published: OnceLock<Map<String, Value>>,
    checker: OnceLock<Result<Checker, String>>,
}

impl Tool {
    pub(crate) fn new(plugin: Arc<Plugin>, declared: Declared) -> Self {
        let published = declared.published_name();
        let Declared { name, description, input_schema, read_only, requests, export } = declared;
        Self(Arc::new(Inner {
            plugin,
            name: published,
            export,
            declared_name: name,
            read_only,
            requests,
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
        &self.0.name
    }

    /// What it does, for a model.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The JSON Schema of its arguments, in a form that every model API takes: an object with
    /// no references, no `true` for a schema, and no alternatives at its root. An argument whose
    /// name is not within `[A-Za-z0-9_.-]{1,64}` has another here, and a call may use either.
    pub fn input_schema(&self) -> &Map<String, Value> {
        self.0.published.get_or_init(|| schema::publish(&self.0.schema))
    }

    /// Whether it is certain to change no file and no store.
    pub fn is_read_only(&self) -> bool {
        self.0.read_only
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
            None => self.0.requests.has_network() && self.0.plugin.allowed.has_network(),
        }
    }

    /// Set if it is another program's.
    pub(crate) fn external(&self) -> Option<External> {
        self.0.plugin.native.as_ref()?.external
    }

    /// Whether it may change anything, be that in the sandbox or in the program that it is of.
    pub(crate) fn may_write(&self) -> bool {
        !self.is_read_only() || self.external() == Some(External::Writes)
    }

    /// Whether it may call other tools.
    pub(crate) fn may_call_tools(&self) -> bool {
        !self.0.requests.tools.is_empty() && !self.0.plugin.allowed.tools.is_empty()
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
        let Inner { plugin, declared_name, read_only, requests, description, schema, .. } =
            &*self.0;
        Self::new(
            Arc::clone(plugin),
            Declared {
                name: declared_name.clone(),
                description: [description, more].concat(),
                input_schema: schema.clone(),
                read_only: *read_only,
                requests: requests.clone(),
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

impl Declared {
    pub(crate) fn published_name(&self) -> String {
        let short =
            self.export.as_ref().filter(|_| self.name.len() > MAX_NAME).map(Export::short_name);
        publishable(short.as_ref().unwrap_or(&self.name))
    }
}

/// Whether a character may be in the name of a tool or a plugin.
pub fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

pub(crate) fn is_publishable(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len()) && name.chars().all(is_plain)
}

pub(crate) fn publishable(name: &str) -> String {
    if is_publishable(name) {
        return name.into();
    }
    let plain: String =
        name.chars().map(|c| if is_plain(c) { c } else { '_' }).take(MAX_NAME - 7).collect();
    format!("{plain}_{:.6}", blake3::hash(name.as_bytes()).to_hex().as_str())
}
