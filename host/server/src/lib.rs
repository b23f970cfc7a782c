//! Serves a [`toolcell::Host`] to other programs, over the Model Context Protocol and HTTP.

#[doc(hidden)]
pub mod extension;
pub mod http;
pub mod mcp;
#[doc(hidden)]
pub mod tenants;

pub use extension::Routes;
