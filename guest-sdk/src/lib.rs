//! Write toolcell plugins as typed Rust functions.
//!
//! ```
//! use toolcell_sdk::tool;
//!
//! /// Greet someone by name.
//! #[tool(read_only)]
//! fn hello(name: String) -> String {
//!     format!("Hello, {name}!")
//! }
//! ```
//!
//! That is a whole plugin. Give its crate `crate-type = ["cdylib"]`, build it with
//! `cargo build --release --target wasm32-wasip2`, and pass the `.wasm` file to `--plugin`.
//!
//! Every call runs in a fresh instance, so a `static` keeps nothing from one call to the next.
//! What should last goes to [`fs`] or [`store`], and is committed if the tool returns `Ok`.

pub mod backend;
mod errors;
pub mod http;
mod output;
#[expect(missing_docs, reason = "public only for the macro")]
mod registry;

pub use output::{IntoOutput, Json, Output};
/// Makes a function a tool: its doc comment is the description, and its parameters, with their
/// doc comments, are the arguments and their schema. `Option` makes one optional.
///
/// A parameter may be any owned type with serde's `Deserialize` and schemars' `JsonSchema`, and
/// may carry `#[serde(…)]` and `#[schemars(…)]` attributes. The result is anything [`IntoOutput`].
///
/// | Option | Meaning |
/// |---|---|
/// | `read_only` | The tool changes nothing. It runs beside other calls, and its writes are refused. |
/// | `files = "read"` or `"write"` | It requests [`fs`]. |
/// | `stores = ["notes"]` | It requests these stores; `"*"` is whichever the operator allows. |
/// | `hosts = ["api.example.com:443"]` | It requests [`http`] and TCP to these; `"*"` as for stores. |
/// | `connections = ["issues"]` | It requests these connections, whose credentials the host adds. |
/// | `tools = ["grep"]`, `commands = ["bash"]` | It requests these [`tools`], and these commands of [`exec`]. |
/// | `name = "…"` | Its name, if not the function's. |
///
/// A tool gets what it requests and the operator allows, and nothing else.
///
/// ```
/// use toolcell_sdk::{Json, Result, fs, tool};
///
/// /// Count the lines of a text file.
/// #[tool(read_only, files = "read")]
/// fn count_lines(
///     /// The file, relative to the workspace.
///     path: String,
/// ) -> Result<Json<usize>> {
///     Ok(Json(String::from_utf8(fs::read(&path)?)?.lines().count()))
/// }
/// ```
pub use toolcell_sdk_macros::tool;

/// Any error. Its message goes to the model, so say what to do instead. `"text".into()` makes one.
pub type Error = Box<dyn std::error::Error>;

/// What a tool that can fail returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

#[allow(unsafe_code, missing_docs, unreachable_pub, clippy::all, reason = "generated")]
mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "tool",
        additional_derives: [PartialEq, Eq],
        with: {
            "toolcell:plugin/fs@0.1.0/error": crate::errors::FsError,
            "toolcell:plugin/spill@0.1.0/error": crate::errors::SpillError,
            "toolcell:plugin/store@0.1.0/error": crate::errors::StoreError,
            "toolcell:plugin/exec@0.1.0/error": crate::errors::ExecError,
            "toolcell:plugin/exec@0.1.0/io-error": crate::errors::IoError,
            "toolcell:plugin/tools@0.1.0/error": crate::errors::ToolsError,
        },
    });

    #[cfg(target_arch = "wasm32")]
    use crate::registry::Plugin;
    #[cfg(target_arch = "wasm32")]
    export!(Plugin with_types_in self);
}

/// The sandbox's files. Relative paths start at `/workspace`, and none leads out.
pub mod fs {
    pub use crate::{bindings::toolcell::plugin::fs::*, errors::FsError as Error};
}

/// Text too large for a model's context, reached by a ref. Large results are spilled anyway:
/// this is for text too large to hold in memory, or to pass on beside a summary.
pub mod spill {
    pub use crate::{bindings::toolcell::plugin::spill::*, errors::SpillError as Error};
}

/// JSON values by store name and key, shared by a project's sandboxes.
pub mod store {
    pub use crate::{bindings::toolcell::plugin::store::*, errors::StoreError as Error};
}

/// The shell, Python and other commands, run with this call's rights and in its transaction.
///
/// ```no_run
/// use toolcell_sdk::exec::{self, Command};
///
/// let output = exec::run(&Command::new(["bash", "-c", "ls | wc -l"]))?;
/// # Ok::<(), exec::Error>(())
/// ```
///
/// A process that is spawned runs beside the tool, and is reached through pipes:
///
/// ```no_run
/// use toolcell_sdk::exec::{self, Descriptor, Invocation};
///
/// let (reader, writer) = Descriptor::pipe(true);
/// let id = exec::spawn("seq", &Invocation::new(["seq", "1000000"]), &[(1, &writer)])?;
/// drop(writer);
/// let first_line = reader.read(100, Some(b'\n'))?;
/// drop(reader);
/// exec::wait(Some(id), None)?;
/// # Ok::<(), exec::IoError>(())
/// ```
pub mod exec {
    pub use crate::{
        bindings::toolcell::plugin::exec::*,
        errors::{ExecError as Error, IoError},
    };

    impl Invocation {
        /// A command's name and arguments, with the surroundings of this call.
        pub fn new(argv: impl IntoIterator<Item: Into<Vec<u8>>>) -> Self {
            Self { argv: argv.into_iter().map(Into::into).collect(), ..current() }
        }
    }

    impl Command {
        /// A command's name and arguments, with no input and no time limit of its own.
        pub fn new(argv: impl IntoIterator<Item: Into<String>>) -> Self {
            let argv = argv.into_iter().map(Into::into).collect();
            Self { argv, cwd: None, env: None, stdin: Vec::new(), timeout_ms: None }
        }
    }
}

/// Other tools, called in this call's transaction.
pub mod tools {
    pub use crate::{
        bindings::toolcell::plugin::{tools::*, types::File},
        errors::ToolsError as Error,
    };
}

/// The call in progress: its ids, the plugin's config, the log and progress.
pub mod context {
    pub use crate::bindings::toolcell::plugin::context::*;
}

/// What `#[tool]` expands to refers to this. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use {schemars, serde};

    pub use crate::registry::{Plugin, Tool, register, run, schema};
}
