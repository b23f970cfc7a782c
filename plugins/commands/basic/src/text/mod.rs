//! Filters.

pub(crate) mod cat;
mod ends;
pub(crate) mod head;
pub(crate) mod nl;
pub(crate) mod paste;
pub(crate) mod pr;
mod scratch;
pub(crate) mod sort;
pub(crate) mod split;
pub(crate) mod tac;
pub(crate) mod tail;
pub(crate) mod wc;
