//! The interfaces of `toolcell:plugin` that a guest can import, one module for each.
//!
//! A guest's input is never trusted here: no `unwrap`, no indexing, and every length is clamped
//! before anything is allocated for it.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing)]

mod context;
mod descriptor;
mod exec;
mod fs;
mod http;
mod spill;
mod store;
mod tools;

use wasmtime::component::{HasSelf, Linker};

use self::bindings::{exports::toolcell::plugin::handler::Failure, toolcell::plugin::types};
use super::guest::{Fault, Guest, check_open, outside_a_call};
use crate::tool::{Content, ToolFailure};

#[allow(unsafe_code, unreachable_pub, clippy::all, clippy::restriction, reason = "generated")]
pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "tool",
        imports: { "toolcell:plugin/context": trappable, default: async | trappable },
        exports: { default: async },
        with: {
            "toolcell:plugin/exec.descriptor": crate::call::process::Descriptor,
            "toolcell:plugin/fs.walker": toolcell_sandbox::Walker,
            "toolcell:plugin/spill.writer": toolcell_sandbox::SpillWriter,
        },
        trappable_error_type: {
            "toolcell:plugin/exec.io-error" => crate::call::process::IoFault,
            "toolcell:plugin/fs.error" => super::Fault,
            "toolcell:plugin/spill.error" => super::Fault,
            "toolcell:plugin/store.error" => super::Fault,
        },
    });
}

#[allow(unsafe_code, unreachable_pub, clippy::all, clippy::restriction, reason = "generated")]
pub(crate) mod backend_bindings {
    // Its imports are among a tool's.
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package toolcell:host; world store-backend { export toolcell:plugin/backend@0.1.0; }",
        exports: { default: async },
    });
}

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    bindings::Tool::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)
}

/// Takes what a guest's `handler` has returned.
pub(super) fn from_handler(
    result: Result<Vec<types::Content>, Failure>,
) -> Result<Vec<Content>, ToolFailure> {
    match result {
        Ok(blocks) => Ok(blocks.into_iter().map(from_guest).collect()),
        Err(Failure::InvalidArguments(why)) => Err(ToolFailure::InvalidArguments(why)),
        Err(Failure::Other(why)) => Err(ToolFailure::Other(why)),
    }
}

fn from_guest(block: types::Content) -> Content {
    match block {
        types::Content::Text(text) => Content::Text(text),
        types::Content::Json(json) => Content::Json(json),
        types::Content::File(types::File { name, media_type, bytes }) => {
            Content::File { name, media_type, bytes }
        }
        types::Content::Note(note) => Content::Note(note),
    }
}

fn to_guest(block: Content) -> types::Content {
    match block {
        Content::Text(text) => types::Content::Text(text),
        Content::Json(json) => types::Content::Json(json),
        Content::File { name, media_type, bytes } => {
            types::Content::File(types::File { name, media_type, bytes })
        }
        Content::Note(note) => types::Content::Note(note),
    }
}
