//! What a tool declares, takes and returns. None of this depends on how the tool is run.

mod export;
mod output;
mod schema;
mod spec;

pub(crate) use self::{
    export::Export,
    output::{ToolFailure, check_result_size, push_block},
    schema::{Arguments, Checker, publish},
    spec::{Description, ToolSpec},
};
pub use self::{
    output::{Content, ExecOutput, Output},
    schema::{InputSchema, has_more_json_values},
    spec::External,
};
