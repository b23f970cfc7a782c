//! Serves a [`toolcell::Host`] to other programs, over the Model Context Protocol and HTTP.

pub mod http;
pub mod mcp;
mod members;
#[doc(hidden)]
pub mod tenants;
