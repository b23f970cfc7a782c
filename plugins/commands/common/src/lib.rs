//! What the bundled commands share.
//!
//! Commands come in groups, each of which is one program that looks at the name it is called by.
//! The host compiles a group when one of its commands is first used.

pub mod arguments;
mod error;
pub mod float;
pub mod fs;
pub mod report;
mod stdio;
pub mod stream;
mod temporary;

use std::{io::Write, path::Path};

pub use error::{Error, Result};
pub use stdio::{BUFFER, Input, Stdout, inherited, warn};
pub use temporary::TemporaryFile;
use toolcell_os as os;

/// One command of a group.
pub struct Command {
    /// The name that it is called by.
    pub name: &'static str,
    /// Gets the arguments after the name, and returns the exit code.
    pub main: fn(lexopt::Parser) -> Result<u8>,
    /// The exit code after an error that has none of its own.
    pub error_code: u8,
}

impl Command {
    /// A row of a group's table.
    pub const fn new(
        name: &'static str,
        main: fn(lexopt::Parser) -> Result<u8>,
        error_code: u8,
    ) -> Self {
        Self { name, main, error_code }
    }
}

/// The `main` of a group: runs the command that the program is called as.
pub fn dispatch(commands: &[Command]) -> ! {
    os::start();
    let mut arguments = os::arguments().into_iter();
    let called_as = arguments.next().unwrap_or_default();
    let name = Path::new(&called_as).file_name().unwrap_or_default();
    let Some(command) = commands.iter().find(|command| name == command.name) else {
        eprintln!("{}: this program has no command of that name", name.display());
        os::exit(127);
    };
    stdio::set_name(command.name);

    let ran = if arguments.as_slice() == ["--version"] {
        print_version(command.name)
    } else {
        let mut parser = lexopt::Parser::from_args(arguments);
        // In `sort -t=`, the `=` is the option's value.
        parser.set_short_equals(false);
        (command.main)(parser)
    };
    let flushed = Stdout.flush().map_err(|error| Error::io("write error", &error));
    match ran.and_then(|code| flushed.map(|()| code)) {
        Ok(code) => os::exit(code),
        Err(error) => {
            warn(&error);
            os::exit(error.code().unwrap_or(command.error_code))
        }
    }
}

/// Scripts try `--version` to tell GNU's commands from BSD's.
fn print_version(name: &str) -> Result<u8> {
    writeln!(Stdout, "{name} (toolcell, in the manner of GNU) {}", env!("CARGO_PKG_VERSION"))?;
    Ok(0)
}
