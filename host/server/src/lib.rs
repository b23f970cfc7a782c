//! Serves a [`toolcell::Host`] to other programs, over the Model Context Protocol and HTTP.
//!
//! - [`mcp::Server`] offers the tools of one sandbox on stdin and stdout.
//! - [`http::Server`] offers MCP and a REST API to the tenants and users that tokens name. [`Routes`]
//!   adds routes of your own to it.
//! - [`tenants`] manages tenants together with their sessions.
//!
//! The server decides who is asking, and nothing else. Each request gets a host and sessions that act
//! for its tenant, user and member, and those refuse what the caller may not do.

// Each group of modules uses only the groups above it.

mod config;
mod error;

mod auth;
mod quota;

pub mod mcp;
mod runs;
pub mod tenants;

pub mod http;

pub use auth::Identity;
pub use config::CONFIG_TABLES;
pub use error::HttpError;
pub use http::extension::Routes;
