//! Filters.

pub(crate) mod cat;
mod ends;
pub(crate) mod head;
pub(crate) mod nl;
mod scratch;
pub(crate) mod sort;
mod stream;
pub(crate) mod tac;
pub(crate) mod tail;
pub(crate) mod wc;
