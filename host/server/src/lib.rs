//! Serves a [`toolcell::Host`] to other programs, over the Model Context Protocol.

pub mod mcp;
