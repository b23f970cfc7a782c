//! What toolcell's other crates need to check rules and input. It is hidden from the docs, and
//! changes freely.

pub use crate::{
    grant::{Members, RuleNames, includes_tool, names_tool},
    schema::has_more_values,
};
