//! The shell as a WASI program, which is how `exec` and `toolcell exec` run it.

#![allow(unsafe_code, reason = "generated bindings")]

use std::io::{self, Read, Write};

use toolcell_sdk::{Result, context};
use wasip2::cli::{environment, exit};

use crate::shell::Script;

struct Program;

wasip2::cli::command::export!(Program);

impl wasip2::exports::cli::run::Guest for Program {
    fn run() -> Result<(), ()> {
        match run() {
            Ok(code) => exit::exit_with_code(code),
            Err(error) => context::fail(&error.to_string()),
        }
        Err(())
    }
}

fn run() -> Result<u8> {
    let mut arguments = environment::get_arguments();
    let text = match arguments.as_slice() {
        [_, flag, _, ..] if flag == "-c" => arguments.drain(..3).next_back().unwrap_or_default(),
        // Its own `bash` knows the other forms.
        _ => r#"bash "$@""#.into(),
    };
    let mut stdin = Vec::new();
    io::stdin().read_to_end(&mut stdin)?;
    let (cwd, env) =
        (environment::initial_cwd().unwrap_or_default(), environment::get_environment());
    let ran = Script { text, arguments, cwd, env, stdin }.run()?;
    io::stdout().write_all(&ran.stdout)?;
    io::stdout().flush()?;
    io::stderr().write_all(&ran.stderr)?;
    Ok(ran.exit_code)
}
