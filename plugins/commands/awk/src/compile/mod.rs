//! From a syntax tree to instructions, with every name resolved to a slot.

mod code;
mod compiler;
mod expression;
mod special;
mod statement;

pub(crate) use code::{Code, Op, Outcome, Place, Variable};
pub(crate) use compiler::compile;
pub(crate) use special::Special;
