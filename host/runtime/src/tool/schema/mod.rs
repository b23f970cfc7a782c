//! JSON Schemas: the form in which they are published, and the checking of arguments.

mod alias;
mod arguments;
mod coerce;
mod publish;
mod text;

pub(crate) use arguments::{Arguments, Checker};
pub(crate) use publish::publish;
pub use text::has_more_values;
