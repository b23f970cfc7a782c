//! Creates a plugin author's project, and builds it with its language's toolchain.
//!
//! This crate implements `toolcell plugin new` and `toolcell plugin build`. Its API is not stable.

mod error;
mod project;
mod scaffold;
mod toolchain;

pub use error::Error;
pub use project::Project;
pub use scaffold::Template;
pub use toolchain::toolchains;
