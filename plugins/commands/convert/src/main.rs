//! Small filters that change the form of a text.

mod column;
mod envsubst;
mod iconv;
mod lines;
mod rev;

use toolcell_command::{Command, dispatch};

fn main() {
    dispatch(&[
        Command { name: "column", main: column::main, error_code: 1 },
        Command { name: "envsubst", main: envsubst::main, error_code: 1 },
        Command { name: "iconv", main: iconv::main, error_code: 1 },
        Command { name: "rev", main: rev::main, error_code: 1 },
    ])
}
