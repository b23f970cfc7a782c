//! `jq`. The language is parsed and evaluated by jaq, on values and builtins that behave as jq's.

mod builtins;
mod inputs;
mod options;
mod program;
mod value;

use std::io::Write;

use jaq_core::{Ctx, Exn, Vars};
use toolcell_command::{Command, Error, Result, Stdout, dispatch, warn};

use crate::{
    builtins::{Context, Jq},
    inputs::Inputs,
    options::Options,
    value::Value,
};

const FALSE_OUTPUT: u8 = 1;
const BAD_USAGE: u8 = 2;
const BAD_FILTER: u8 = 3;
const NO_OUTPUT: u8 = 4;
const FAILED: u8 = 5;

fn main() {
    dispatch(&[Command { name: "jq", main: jq, error_code: BAD_USAGE }])
}

fn jq(arguments: lexopt::Parser) -> Result<u8> {
    let Some(options) = Options::parse(arguments)? else {
        Stdout.write_all(options::HELP.as_bytes())?;
        return Ok(0);
    };
    let (names, values): (Vec<_>, Vec<_>) = variables(&options).into_iter().unzip();
    let filter = program::compile(&options.filter, &names)
        .map_err(|message| Error::new(format_args!("error: {message}")).with_code(BAD_FILTER))?;
    let context = Context::new(&filter.lut, Inputs::new(&options));
    let scope = Ctx::<Jq>::new(&context, Vars::new(values));

    // As in jq, the last input that has had any outcome decides.
    let mut code = if options.sets_exit_code { NO_OUTPUT } else { 0 };
    let mut null = Some(Value::Null);
    let mut next_input = || {
        let next = if options.is_null_input {
            Ok(null.take())
        } else {
            context.inputs.borrow_mut().next()
        };
        next.map_err(|error| Error::new(format_args!("parse error: {error}")).with_code(FAILED))
    };
    while let Some(input) = next_input()? {
        if !options.sets_exit_code {
            code = 0;
        }
        for output in filter.id.run((scope.clone(), input)) {
            match output.map_err(Exn::get_err) {
                Ok(value) => {
                    print(&value, &options)?;
                    code =
                        if options.sets_exit_code && !value.is_true() { FALSE_OUTPUT } else { 0 };
                }
                Err(Ok(error)) => {
                    report(&error.into_val(), &context.inputs.borrow());
                    code = FAILED;
                    break;
                }
                Err(Err(halt)) => return Ok(halt.get_halt().map_or(FAILED, |code| code as u8)),
            }
        }
    }
    Ok(if context.inputs.borrow().has_missed_a_file() { BAD_USAGE } else { code })
}

fn variables(options: &Options) -> Vec<(String, Value)> {
    let positional = options.positional.iter().cloned().collect();
    let arguments = [("positional", positional), ("named", Value::object(options.named.clone()))];
    let environment = toolcell_os::environment().into_iter().map(|(name, value)| {
        (name.to_string_lossy().into_owned(), value.as_encoded_bytes().into())
    });
    let mut variables = vec![
        ("$ENV".into(), Value::object(environment)),
        ("$ARGS".into(), Value::object(arguments)),
    ];
    variables.extend(options.named.iter().map(|(name, value)| (format!("${name}"), value.clone())));
    variables
}

fn print(value: &Value, options: &Options) -> Result<()> {
    let mut json = String::new();
    let text = match value.as_str() {
        Some(text) if options.terminator == "\0" && text.contains('\0') => {
            return Err(
                Error::new("--raw-output0 can't print a string with a NUL").with_code(FAILED)
            );
        }
        Some(text) if options.is_raw_output && !options.style.is_ascii => text,
        _ => {
            options.style.write(value, &mut json);
            &json
        }
    };
    Stdout.write_all(text.as_bytes())?;
    Stdout.write_all(options.terminator.as_bytes())?;
    if options.is_unbuffered {
        Stdout.flush()?;
    }
    Ok(())
}

fn report(error: &Value, inputs: &Inputs) {
    let place = match inputs.file_name() {
        Some(name) => format!("{name}:{}", inputs.line_number()),
        None => "<unknown>".into(),
    };
    match error.as_str() {
        Some(message) => warn(format_args!("error (at {place}): {message}")),
        None => warn(format_args!("error (at {place}) (not a string): {error}")),
    }
}
