//! JSON Schemas: the form in which they are published, and the checking of arguments.

mod alias;
mod arguments;
mod coerce;
mod input_schema;
mod publish;
mod text;

pub(crate) use arguments::{Arguments, Checker};
pub use input_schema::InputSchema;
pub(crate) use publish::publish;
pub use text::has_more_json_values;
