//! `set` and `shopt`.

use std::rc::Rc;

use super::{
    arguments::{Given, for_each},
    declare::print_everything,
};
use crate::{
    state::{Flag, GLOBAL, SET_OPTIONS, SHOPT_OPTIONS, Setting, Shell, Variable},
    text::{Bytes, Text, show},
    unwind::{Result, error, misuse},
};

pub(crate) fn change_option(
    shell: &mut Shell,
    name: &[u8],
    setting: Setting,
    is_on: bool,
) -> Result<()> {
    // The option and the variable follow each other.
    if let Setting::Flag(Flag::Posix) = setting {
        if !is_on {
            shell.variables.remove(GLOBAL, "POSIXLY_CORRECT");
        } else if shell.scalar("POSIXLY_CORRECT").is_none() {
            shell.variables.insert(GLOBAL, "POSIXLY_CORRECT", Variable::scalar(b"y".to_vec(), 0));
        }
    }
    if shell.options.change(setting, is_on) {
        Ok(())
    } else {
        Err(misuse!("{}: option not supported", show(name)))
    }
}

pub(crate) fn set(shell: &mut Shell, mut arguments: &[Bytes]) -> Result<u8> {
    if arguments.is_empty() {
        return print_everything(shell);
    }
    let mut replaces_arguments = false;
    while let Some(word @ [sign @ (b'-' | b'+'), letters @ ..]) =
        arguments.first().map(Vec::as_slice)
    {
        arguments = &arguments[1..];
        if word == b"--" {
            replaces_arguments = true;
            break;
        }
        if word == b"-" {
            shell.options.set(Flag::Xtrace, false);
            shell.options.set(Flag::Verbose, false);
            break;
        }
        for letter in letters {
            let is_on = *sign == b'-';
            if *letter != b'o' {
                let option = [*sign, *letter];
                let setting = Setting::of_letter(*letter)
                    .ok_or_else(|| misuse!("{}: invalid option", show(&option)))?;
                change_option(shell, &option, setting, is_on)?;
            } else if let Some(name) =
                arguments.first().filter(|name| !matches!(name.first(), None | Some(b'-' | b'+')))
            {
                arguments = &arguments[1..];
                let setting = Setting::of_set(name)
                    .ok_or_else(|| misuse!("{}: invalid option name", show(name)))?;
                change_option(shell, name, setting, is_on)?;
            } else {
                for (name, _, setting) in SET_OPTIONS {
                    print(shell, name.as_bytes(), setting, (!is_on).then_some(SET_COMMANDS))?;
                }
            }
        }
    }
    if replaces_arguments || !arguments.is_empty() {
        shell.positional = Rc::new(arguments.iter().cloned().map(Text::new).collect());
    }
    Ok(0)
}

/// The commands that turn an option off and on.
type Commands = [&'static str; 2];
const SET_COMMANDS: Commands = ["set +o", "set -o"];
const SHOPT_COMMANDS: Commands = ["shopt -u", "shopt -s"];

fn print(shell: &Shell, name: &[u8], setting: Setting, commands: Option<Commands>) -> Result<()> {
    let state = usize::from(shell.options.get(setting));
    let line = match commands {
        Some(commands) => format!("{} {}", commands[state], show(name)),
        None => format!("{:15}\t{}", show(name).to_string(), ["off", "on"][state]),
    };
    shell.print_line(line.as_bytes())
}

pub(crate) fn shopt(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, names) = Given::parse(arguments, "opqsu")?;
    if given.has(b's') && given.has(b'u') {
        return Err(error!("cannot set and unset shell options simultaneously"));
    }
    let wanted = given.last_of("su").map(|letter| letter == b's');
    let is_set = given.has(b'o');
    let commands = given.has(b'p').then_some(if is_set { SET_COMMANDS } else { SHOPT_COMMANDS });
    if names.is_empty() && !given.has(b'q') {
        let all: &[_] =
            if is_set { &SET_OPTIONS.map(|option| (option.0, option.2)) } else { &SHOPT_OPTIONS };
        for (name, setting) in all {
            if wanted.is_none_or(|is_on| is_on == shell.options.get(*setting)) {
                print(shell, name.as_bytes(), *setting, commands)?;
            }
        }
    }
    for_each(shell, "shopt", names, &mut |shell, name| {
        let setting = if is_set { Setting::of_set(name) } else { Setting::of_shopt(name) };
        let setting = setting.ok_or_else(|| error!("{}: invalid shell option name", show(name)))?;
        if let Some(is_on) = wanted {
            return change_option(shell, name, setting, is_on).map(|()| 0);
        }
        if !given.has(b'q') {
            print(shell, name, setting, commands)?;
        }
        Ok((!shell.options.get(setting)).into())
    })
}
