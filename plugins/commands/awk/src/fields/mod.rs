//! The current record and its fields.

mod record;
mod splitter;

pub(crate) use record::Record;
pub(crate) use splitter::Splitter;
