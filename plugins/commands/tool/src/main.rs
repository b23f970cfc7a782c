//! `tool`, which calls the agent's other tools. It works only in the sandbox.

use std::io::{Read, Write};

use bindings::toolcell::plugin::{tools, types::Content};
use lexopt::{Parser, ValueExt};
use toolcell_command::{Command, Error, Input, Result, Stdout, warn};

#[allow(unsafe_code, unreachable_pub, clippy::all, reason = "generated")]
mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package toolcell:tool; world tool { import toolcell:plugin/tools@0.1.0; }",
        generate_all,
    });
}

const USAGE: &str =
    "usage: tool NAME [JSON | -]   call a tool; with -, its arguments come from stdin
       tool NAME --help       print its description and schema";

fn main() {
    toolcell_command::dispatch(&[Command { name: "tool", main: tool, error_code: 2 }])
}

fn tool(mut parser: Parser) -> Result<u8> {
    let words: Vec<String> = parser.raw_args()?.map(ValueExt::string).collect::<Result<_, _>>()?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        [] | ["--help" | "-h"] => {
            let names: Vec<_> = tools::list().into_iter().map(|tool| tool.name).collect();
            writeln!(Stdout, "{USAGE}\nThe tools: {}", names.join(" "))?;
        }
        [name, "--help" | "-h"] => {
            let Some(tool) = tools::list().into_iter().find(|tool| tool.name == name) else {
                return Err(Error::new(format!(
                    "there is no tool named `{name}`; `tool` lists them"
                )));
            };
            writeln!(Stdout, "{}\n\n{}", tool.description, tool.input_schema)?;
        }
        [name] => call(name, "{}")?,
        [name, "-"] => {
            let mut json = Vec::new();
            Input::open("-")?.read_to_end(&mut json)?;
            let json = String::from_utf8(json);
            call(name, &json.map_err(|_| Error::new("stdin is not UTF-8, which JSON must be"))?)?;
        }
        [name, json] => call(name, json)?,
        _ => return Err(Error::new(format!("put the JSON in single quotes\n{USAGE}"))),
    }
    Ok(0)
}

/// The data goes to stdout, each block starting a line, and the notes to stderr.
fn call(name: &str, arguments: &str) -> Result<()> {
    let blocks = tools::call(name, arguments).map_err(|error| match error {
        tools::Error::NotFound(why) => Error::new(why).with_code(127),
        tools::Error::Denied(why) => Error::new(why).with_code(126),
        tools::Error::InvalidArguments(why) => Error::new(why),
        tools::Error::Failed(why) | tools::Error::Other(why) => Error::new(why).with_code(1),
    })?;
    let mut is_in_line = false;
    for block in blocks {
        let bytes = match block {
            Content::Text(text) => text.into_bytes(),
            Content::Json(json) => (json + "\n").into_bytes(),
            Content::File(file) => file.bytes,
            Content::Note(note) => {
                warn(note);
                continue;
            }
        };
        if is_in_line {
            writeln!(Stdout)?;
        }
        Stdout.write_all(&bytes)?;
        is_in_line = bytes.last().is_some_and(|last| *last != b'\n');
    }
    Ok(())
}
