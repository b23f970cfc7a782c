//! Commands of the shell, as blocking functions over byte streams.
//!
//! Each takes a [`Process`] and returns its exit code. The commands know nothing of the shell that
//! runs them or of WebAssembly, so their tests run natively, beside the real programs.

mod archive;
mod process;
mod rg;
mod sed;
mod system;
mod wc;

pub use archive::{unzip, zip};
pub use process::Process;
pub use rg::rg;
pub use sed::sed;
pub use system::{FileKind, Metadata, ReadFile, System, WriteFile};
pub use wc::wc;
