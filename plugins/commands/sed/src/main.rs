//! The program behind `sed`, `grep`, `egrep` and `fgrep`.

fn main() {
    toolcell_command::dispatch(&toolcell_sed::COMMANDS)
}
