//! Reading variables, among them those whose values the shell computes.

use std::{
    hash::{BuildHasher, RandomState},
    rc::Rc,
    time::{Duration, SystemTime},
};

use super::{
    Arguments, Flag, Frame, Input, Key, SET_OPTIONS, SHOPT_OPTIONS, Shell, Variable, attribute,
};
use crate::{
    syntax,
    text::{self, Bytes, Text, decimal},
};

/// Each has this meaning until it is unset.
pub(crate) const DYNAMIC_VARIABLES: [(&str, u16); 21] = [
    ("BASHOPTS", attribute::READONLY),
    ("BASHPID", attribute::INTEGER),
    ("BASH_ALIASES", 0),
    ("BASH_ARGC", 0),
    ("BASH_ARGV", 0),
    ("BASH_ARGV0", 0),
    ("BASH_CMDS", 0),
    ("BASH_COMMAND", 0),
    ("BASH_LINENO", 0),
    ("BASH_SOURCE", 0),
    ("BASH_SUBSHELL", 0),
    ("DIRSTACK", 0),
    ("EPOCHREALTIME", 0),
    ("EPOCHSECONDS", 0),
    ("FUNCNAME", 0),
    ("LINENO", 0),
    ("PIPESTATUS", 0),
    ("RANDOM", attribute::INTEGER),
    ("SECONDS", attribute::INTEGER),
    ("SHELLOPTS", attribute::READONLY),
    ("SRANDOM", attribute::INTEGER),
];

/// The time since 1970.
pub(crate) fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn random_bits() -> u32 {
    RandomState::new().hash_one(0) as u32
}

impl Shell {
    /// The variable of this very name, even if it is a nameref.
    pub(crate) fn variable(&self, name: &str) -> Option<Variable> {
        let variable = self.variables.get(name)?;
        if !variable.has(attribute::DYNAMIC) {
            return Some(variable.clone());
        }
        let mut computed = self.compute(name);
        computed.attributes |= variable.attributes;
        Some(computed)
    }

    /// The value of a variable that steers the shell, such as `IFS`.
    pub(crate) fn scalar(&self, name: &str) -> Option<Text> {
        let mut variable = self.variables.get(name)?;
        if variable.has(attribute::NAMEREF) {
            variable = self.variables.get(text::name(variable.get(None)?)?)?;
        }
        variable.get(None).cloned()
    }

    fn compute(&self, name: &str) -> Variable {
        let frames = |field: fn(&Frame) -> Text| {
            Variable::array(self.frames.iter().rev().map(field).collect())
        };
        let text = match name {
            "_" => return Variable::scalar(self.last_argument.clone(), 0),
            "BASHOPTS" => {
                let on = SHOPT_OPTIONS.iter().filter(|option| self.options.get(option.1));
                bstr::join(":", on.map(|option| option.0))
            }
            "BASHPID" => decimal(self.subshell_pid),
            "BASH_ALIASES" => return table(&mut self.aliases.iter()),
            "BASH_ARGC" => {
                let counts = self.noted_calls().map(|call| decimal(call.len() as i64).into());
                return Variable::array(counts.collect());
            }
            "BASH_ARGV" => {
                let arguments = self.noted_calls().flat_map(|call| call.iter().rev().cloned());
                return Variable::array(arguments.collect());
            }
            "BASH_ARGV0" => self.name.to_vec(),
            "BASH_CMDS" => {
                return table(&mut self.hashed.iter().map(|hashed| (&hashed.name, &hashed.path)));
            }
            "BASH_COMMAND" => self.current_command.as_deref().map_or(Bytes::new(), syntax::heading),
            "BASH_LINENO" => return frames(|frame| decimal(frame.called_at_line).into()),
            "BASH_SOURCE" => return frames(|frame| frame.source.clone()),
            "BASH_SUBSHELL" => decimal(self.subshell_depth),
            "DIRSTACK" => return Variable::array(self.directories()),
            "EPOCHREALTIME" => {
                let now = now();
                format!("{}.{:06}", now.as_secs(), now.subsec_micros()).into()
            }
            "EPOCHSECONDS" => decimal(now().as_secs() as i64),
            "FUNCNAME" if self.is_in_function() => return frames(|frame| frame.name.clone()),
            "LINENO" => decimal(self.line),
            "PIPESTATUS" => {
                let statuses = self.pipe_status.iter().map(|status| decimal(*status).into());
                return Variable::array(statuses.collect());
            }
            "RANDOM" => decimal(self.next_random()),
            "SECONDS" => decimal((now().as_secs() as i64).wrapping_sub(self.started)),
            "SHELLOPTS" => {
                let on = SET_OPTIONS.iter().filter(|option| self.options.get(option.2));
                bstr::join(":", on.map(|option| option.0))
            }
            "SRANDOM" => decimal(random_bits()),
            _ => return Variable { attributes: attribute::UNSET, ..Variable::array(Vec::new()) },
        };
        Variable::scalar(text, 0)
    }

    /// The arguments of the calls that `$BASH_ARGV` knows of, the innermost first.
    fn noted_calls(&self) -> impl Iterator<Item = &Arguments> {
        let is_outermost = self.call_arguments.is_empty() && !self.is_in_function();
        self.call_arguments.iter().rev().chain(is_outermost.then_some(&self.positional))
    }

    /// Most of these variables ignore an assignment.
    pub(crate) fn assign_dynamic(&mut self, name: &str, key: Option<&Key>, value: Bytes) {
        let number = text::integer(&value).unwrap_or(0);
        match (name, key) {
            ("RANDOM", _) => self.random.set((Some(number as u32), 0)),
            ("SECONDS", _) => self.started = (now().as_secs() as i64).wrapping_sub(number),
            ("BASH_ARGV0", _) => self.name = value.into(),
            ("BASH_ALIASES", Some(Key::Name(alias))) => {
                Rc::make_mut(&mut self.aliases).insert(alias.clone(), value);
            }
            ("BASH_CMDS", Some(Key::Name(program))) => self.remember_program(program, value, 0),
            ("DIRSTACK", Some(&Key::Index(index @ 1..)))
                if index <= self.directory_stack.len() as i64 =>
            {
                self.directory_stack[index as usize - 1] = value.into();
            }
            _ => {}
        }
    }

    /// Does what goes with setting or unsetting one of the variables that steer the shell.
    pub(crate) fn variable_changed(&mut self, name: &str) {
        match name {
            "PATH" => self.hashed = Rc::default(),
            "OPTIND" => self.getopts_offset = 0,
            "POSIXLY_CORRECT" => self.options.set(Flag::Posix, self.scalar(name).is_some()),
            "BASH_COMPAT"
                if !matches!(&self.scalar(name).unwrap_or_default()[..], b"" | b"5.2" | b"52") =>
            {
                self.warn(&"BASH_COMPAT: only the level 5.2 is supported");
            }
            "GLOBIGNORE" => {
                let is_set = self.scalar(name).is_some_and(|patterns| !patterns.is_empty());
                self.options.set(Flag::Dotglob, is_set);
            }
            _ => {}
        }
    }

    /// `$-`
    pub(crate) fn option_letters(&self) -> Bytes {
        let mut letters = self.options.letters();
        letters.extend(match self.input {
            Input::Argument => Some(b'c'),
            Input::Stdin => Some(b's'),
            Input::File => None,
        });
        letters
    }

    /// The generator is Park and Miller's, so that a seed gives the same numbers as in bash.
    fn next_random(&self) -> u32 {
        let (seed, last) = self.random.get();
        let mut seed = seed.unwrap_or_else(random_bits);
        loop {
            let state = if seed == 0 { 123_459_876 } else { u64::from(seed) };
            seed = (state * 16_807 % 0x7FFF_FFFF) as u32;
            let number = (seed >> 16 ^ seed) & 0x7FFF;
            if number != last {
                self.random.set((Some(seed), number));
                return number;
            }
        }
    }
}

fn table(entries: &mut dyn Iterator<Item = (&Bytes, &Bytes)>) -> Variable {
    let mut table = Variable::scalar(Text::default(), 0);
    table.clear(true);
    for (key, value) in entries {
        *table.entry(Some(&Key::Name(key.clone()))) = value.clone().into();
    }
    table
}
