//! `awk`, which is also called `gawk`.

use toolcell_command::{Command, dispatch};

fn main() {
    dispatch(&["awk", "gawk"].map(|name| Command { name, main: toolcell_awk::main, error_code: 2 }))
}
