//! The command line of the program.

use std::{ffi::OsString, rc::Rc};

use bstr::ByteSlice;
use toolcell_os::{self as os, SignalAction, Status};

use crate::{
    builtins,
    execution::{Origin, RESUME, resume},
    startup::{MACHINE, VERSION},
    state::{Flag, Frame, GLOBAL, Input, Setting, Shell, Variable},
    syntax::{Context, Parser},
    text::{Bytes, Text, join, show},
    unwind::{Result, Unwind, misuse},
};

/// The builtins that are programs too, for `xargs`, `find -exec` and `env`.
const PROGRAMS: [&str; 8] = ["[", "echo", "false", "kill", "printf", "pwd", "test", "true"];

const USAGE: &str = "\
Usage: bash [OPTION]... [FILE [ARGUMENT]...]
       bash [OPTION]... -c COMMANDS [NAME [ARGUMENT]...]
Runs the commands of FILE, of COMMANDS or of stdin. There is no interactive mode.

  -abefhkmnptuvxBCEHPT, -o NAME  set an option, as `set` does
  -O NAME                        set an option, as `shopt` does
  -s                             read stdin, and take all operands as arguments
  -l, --login                    first run /etc/profile and ~/.bash_profile or ~/.profile
  --noprofile, --norc, --posix, --verbose, --version";

/// Runs the program as what it is called by, and ends the process.
pub fn main() -> ! {
    os::start();
    let mut arguments: Vec<Bytes> =
        os::arguments().into_iter().map(OsString::into_encoded_bytes).collect();
    let name = if arguments.is_empty() { join!("bash") } else { arguments.remove(0) };
    let (mut shell, result) = match &arguments[..] {
        [option, number] if option == RESUME.as_bytes() => resume(number),
        _ => {
            let mut shell = Shell::start(name);
            let result = run(&mut shell, &arguments);
            (shell, result)
        }
    };
    let status = shell.finish(result);
    if let Status::Signaled(signal) = status {
        os::set_signal_action(signal, SignalAction::Default);
        // If this fails, the exit code says the same.
        let _ = os::kill(os::id(), signal);
    }
    os::exit(status.code())
}

fn run(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let name = shell.name.clone();
    let name = name.rsplit_str("/").next().unwrap_or_default();
    let builtin = builtins::find(name).filter(|builtin| PROGRAMS.contains(&builtin.name));
    let result = match builtin {
        Some(builtin) => (builtin.run)(shell, arguments),
        None => {
            if name == b"sh" {
                enter_posix_mode(shell)?;
            }
            run_script(shell, arguments)
        }
    };
    let Err(Unwind::Error(message, status)) = result else { return result };
    shell.write_stderr(&join!(name, ": ", *message, "\n"));
    Ok(status)
}

fn enter_posix_mode(shell: &mut Shell) -> Result<()> {
    builtins::change_option(shell, b"posix", Setting::Flag(Flag::Posix), true)
}

fn run_script(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let Request { has_commands, reads_stdin, reads_profile, mut operands } =
        read_options(shell, arguments)?;
    let script = if reads_stdin && !has_commands { None } else { operands.split_off_first() };
    if has_commands && let Some(name) = operands.split_off_first() {
        shell.name = name.clone().into();
    }
    shell.positional = Rc::new(operands.iter().cloned().map(Text::new).collect());
    run_startup_files(shell, reads_profile)?;
    match script {
        Some(commands) if has_commands => {
            shell.variables.insert(
                GLOBAL,
                "BASH_EXECUTION_STRING",
                Variable::scalar(commands.clone(), 0),
            );
            shell.run_script(&mut Parser::new(commands, 1), Origin::Argument)
        }
        None if has_commands => Err(misuse!("-c: option requires an argument")),
        Some(path) => run_file(shell, path),
        None => run_stdin(shell),
    }
}

fn run_file(shell: &mut Shell, path: &[u8]) -> Result<u8> {
    let found = if shell.file_metadata(path).is_some() { None } else { shell.find_script(path) };
    let script = shell.read_file(found.as_deref().unwrap_or(path)).map_err(|cause| {
        let status = if cause.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 };
        Unwind::Error(format!("{}: {}", show(path), os::describe(&cause)).into(), status)
    })?;
    if script.lines().next().is_some_and(|line| line.contains(&0)) {
        return Err(Unwind::Error(
            format!("{}: cannot execute binary file", show(path)).into(),
            126,
        ));
    }
    shell.input = Input::File;
    shell.name = path.to_vec().into();
    let main = Frame {
        name: join!("main").into(),
        source: shell.name.clone(),
        called_at_line: 0,
        is_function: false,
    };
    shell.frames = Rc::new(vec![main]);
    shell.run_script(&mut Parser::new(&script.replace("\0", ""), 1), Origin::File)
}

fn run_stdin(shell: &mut Shell) -> Result<u8> {
    shell.input = Input::Stdin;
    shell.run_script(&mut Parser::new(b"", 1), Origin::File)
}

fn run_startup_files(shell: &mut Shell, reads_profile: bool) -> Result<()> {
    let mut paths = Vec::new();
    if reads_profile {
        let home = shell.scalar("HOME").unwrap_or_default();
        let own = ["/.bash_profile", "/.bash_login", "/.profile"].map(|name| join!(*home, name));
        paths.push(join!("/etc/profile"));
        paths.extend(own.into_iter().find(|path| shell.file_metadata(path).is_some()));
    }
    if !shell.is(Flag::Posix)
        && let Some(path) = shell.scalar("BASH_ENV")
    {
        paths.push(shell.expand_text(&path, Context::DoubleQuotes)?);
    }
    for path in paths {
        if let Ok(script) = shell.read_file(&path) {
            shell.source(&path, &script, &[])?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Request<'a> {
    has_commands: bool,
    reads_stdin: bool,
    reads_profile: bool,
    operands: &'a [Bytes],
}

fn read_options<'a>(shell: &mut Shell, mut arguments: &'a [Bytes]) -> Result<Request<'a>> {
    let mut request = Request::default();
    let mut skips_profile = false;
    while let Some(option @ [sign @ (b'-' | b'+'), letters @ ..]) =
        arguments.first().map(Vec::as_slice)
    {
        arguments = &arguments[1..];
        match option {
            b"-" | b"--" => break,
            b"--help" => return shell.print_line(USAGE.as_bytes()).and(Err(Unwind::Exit(0))),
            b"--version" => {
                let version = join!("toolcell bash, version ", VERSION, " (", MACHINE, ")");
                return shell.print_line(&version).and(Err(Unwind::Exit(0)));
            }
            b"--login" => request.reads_profile = true,
            b"--noprofile" => skips_profile = true,
            // Only an interactive shell would read ~/.bashrc, or edit lines.
            b"--norc" | b"--noediting" => {}
            b"--posix" => enter_posix_mode(shell)?,
            b"--verbose" => shell.options.set(Flag::Verbose, true),
            [b'-', b'-', ..] => return Err(misuse!("{}: invalid option", show(option))),
            _ => {
                for letter in letters {
                    match letter {
                        b'c' => request.has_commands = true,
                        b's' => request.reads_stdin = true,
                        b'l' => request.reads_profile = true,
                        b'i' => return Err(misuse!("-i: this shell has no interactive mode")),
                        _ => set_option(shell, *sign, *letter, &mut arguments)?,
                    }
                }
            }
        }
    }
    request.reads_profile &= !skips_profile;
    Ok(Request { operands: arguments, ..request })
}

fn set_option(shell: &mut Shell, sign: u8, letter: u8, arguments: &mut &[Bytes]) -> Result<()> {
    let option = [sign, letter];
    let name = if matches!(letter, b'o' | b'O') { arguments.split_off_first() } else { None };
    let setting = match name {
        Some(name) if letter == b'o' => Setting::of_set(name),
        Some(name) => Setting::of_shopt(name),
        None => Setting::of_letter(letter),
    };
    let name = name.map_or(&option[..], Vec::as_slice);
    let setting = setting.ok_or_else(|| misuse!("{}: invalid option", show(name)))?;
    builtins::change_option(shell, name, setting, sign == b'-')
}
