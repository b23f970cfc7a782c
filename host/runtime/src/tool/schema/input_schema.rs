//! A tool's schema on its own, without a host.

use std::fmt;

use serde_json::{Map, Value};

use super::{Arguments, Checker, publish};
use crate::{Error, Result, policy::Limits};

/// The JSON Schema of a tool's arguments, treated as a host treats it. With it you can test a
/// schema without running the tool.
///
/// ```
/// # use serde_json::json;
/// # use toolcell::{InputSchema, Limits};
/// let schema = InputSchema::new(&json!({ "properties": { "count": { "type": "integer" } } }))?;
/// assert_eq!(schema.check(r#"{"count":"3"}"#, &Limits::default())?, r#"{"count":3}"#);
/// # Ok::<(), toolcell::Error>(())
/// ```
pub struct InputSchema {
    checker: Checker,
    published: Map<String, Value>,
}

impl InputSchema {
    /// Compiles `schema`.
    ///
    /// # Errors
    /// [`Plugin`](crate::ErrorKind::Plugin) if it is malformed, or refers to another document.
    pub fn new(schema: &Value) -> Result<Self> {
        let published = publish(schema);
        Ok(Self { checker: Checker::new(schema).map_err(Error::plugin)?, published })
    }

    /// The schema as a model is shown it. See [`Tool::input_schema`](crate::Tool::input_schema).
    pub fn published(&self) -> &Map<String, Value> {
        &self.published
    }

    /// Coerces and checks `arguments`, and returns the JSON text that the tool would get.
    ///
    /// # Errors
    /// [`InvalidArguments`](crate::ErrorKind::InvalidArguments) if they don't fit, and
    /// [`Limit`](crate::ErrorKind::Limit) if they are too large.
    pub fn check(&self, arguments: &str, limits: &Limits) -> Result<String> {
        self.checker.check(Arguments::Text(arguments.into()), limits)
    }
}

impl fmt::Debug for InputSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("InputSchema").field(&self.published).finish()
    }
}
