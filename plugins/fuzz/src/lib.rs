//! The parsers of the shell, sed and awk must end soon and within their stack, whatever their
//! input. `make fuzz` searches for inputs that break this.
//!
//! Each check panics on a fault, and otherwise returns whether its input was accepted. `seeds/` has
//! the inputs that the search starts from, and every one that has ever found a fault.

use std::thread;

/// The stack of a command in the sandbox.
const COMMAND_STACK: usize = 1 << 20;

/// The shell measures its own use of the stack, and on Unix it counts on this much.
const SHELL_STACK: usize = 8 << 20;

/// Parses and compiles a program of awk.
pub fn awk(program: &[u8]) -> bool {
    with_stack(COMMAND_STACK, || toolcell_awk::check(program).is_ok())
}

/// Parses a script of sed: with basic expressions as UTF-8, and with extended ones as bytes.
pub fn sed(script: &[u8]) -> bool {
    with_stack(COMMAND_STACK, || {
        let basic = toolcell_sed::check_script(script, false, true);
        let extended = toolcell_sed::check_script(script, true, false);
        basic.is_ok() || extended.is_ok()
    })
}

/// Parses and prints a script of the shell.
pub fn shell(script: &[u8]) -> bool {
    with_stack(SHELL_STACK, || toolcell_shell::parse(script).is_ok())
}

fn with_stack(size: usize, check: impl FnOnce() -> bool + Send) -> bool {
    let builder = thread::Builder::new().stack_size(size);
    thread::scope(|scope| builder.spawn_scoped(scope, check).unwrap().join().unwrap())
}
