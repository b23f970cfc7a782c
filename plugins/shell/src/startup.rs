//! The state in which a shell starts.

use std::rc::Rc;

use bstr::ByteSlice;
use toolcell_os as os;

use crate::{
    state::{
        DEFAULT_PATH, DYNAMIC_VARIABLES, Descriptors, Function, GLOBAL, Setting, Shell, Variable,
        WorkingDirectory,
        attribute::{DYNAMIC, EXPORTED, INTEGER, READONLY, UNSET},
        now,
    },
    syntax::{Kind, Parser},
    text::{self, Bytes, Text, decimal, join},
};

pub(crate) const VERSION: &str = "5.2.15(1)-release";
pub(crate) const MACHINE: &str = "wasm32-toolcell-linux-gnu";
const USER_ID: &str = "1000";

/// These replace what the environment has.
const FIXED: [(&str, &str, u16); 8] = [
    ("BASH", "/usr/bin/bash", 0),
    ("BASH_VERSION", VERSION, 0),
    ("EUID", USER_ID, INTEGER | READONLY),
    ("IFS", " \t\n", 0),
    ("OPTERR", "1", 0),
    ("OPTIND", "1", INTEGER),
    ("UID", USER_ID, INTEGER | READONLY),
    ("_", "", DYNAMIC),
];

/// These are set unless the environment has them.
const DEFAULTS: [(&str, &str); 8] = [
    ("HOSTNAME", "sandbox"),
    ("HOSTTYPE", "wasm32"),
    ("MACHTYPE", MACHINE),
    ("OSTYPE", "linux-gnu"),
    ("PATH", DEFAULT_PATH),
    ("PS4", "+ "),
    ("SHELL", "/bin/bash"),
    ("TERM", "dumb"),
];

impl Shell {
    /// A shell with the descriptors, the directory and the environment of this process.
    pub(crate) fn start(name: Bytes) -> Self {
        let name = Text::new(name);
        let pid = os::id();
        let mut shell = Self {
            last_argument: name.clone(),
            name,
            pid,
            subshell_pid: pid,
            umask: os::umask(),
            started: now().as_secs() as i64,
            descriptors: Descriptors::inherit(),
            ..Self::default()
        };
        for (name, value) in DEFAULTS {
            shell.define(name, Variable::scalar(join!(value), 0));
        }
        for (name, value) in os::environment() {
            shell.import(name.into_encoded_bytes(), value.into_encoded_bytes());
        }
        shell.define_own_variables();
        shell.find_directory();
        shell.signals.apply(&shell.traps);
        shell
    }

    fn define(&mut self, name: &str, variable: Variable) {
        self.variables.insert(GLOBAL, name, variable);
    }

    fn import(&mut self, name: Bytes, value: Bytes) {
        if let Some(name) = text::name(&name) {
            let lookup = match name {
                "SHELLOPTS" => Setting::of_set,
                "BASHOPTS" => Setting::of_shopt,
                _ => |_: &[u8]| None,
            };
            for setting in value.split_str(":").map_while(lookup) {
                self.options.change(setting, true);
            }
            self.define(name, Variable::scalar(value, EXPORTED));
            self.variable_changed(name);
        } else if let Some(name) =
            name.strip_prefix(b"BASH_FUNC_").and_then(|n| n.strip_suffix(b"%%"))
        {
            self.import_function(name, &value);
        } else {
            Rc::make_mut(&mut self.variables.foreign).push((name, value));
        }
    }

    /// Nothing in the definition is run, and anything after the function's body is ignored.
    fn import_function(&mut self, name: &[u8], definition: &[u8]) {
        let text = join!("f ", definition);
        let mut parser = Parser::new(&text, 0);
        parser.extglob = true;
        if let Ok(Some(list)) = parser.complete_command()
            && let Some(command) = list[0].pipelines[0].commands.first()
            && let Kind::Function { body, .. } = &command.kind
        {
            let source = join!("environment").into();
            let function = Function { body: body.clone(), source, line: 0, attributes: EXPORTED };
            Rc::make_mut(&mut self.functions).insert(name.to_vec(), function);
        }
    }

    fn define_own_variables(&mut self) {
        for (name, value, attributes) in FIXED {
            self.define(name, Variable::scalar(join!(value), attributes));
        }
        for (name, attributes) in DYNAMIC_VARIABLES {
            let variable = self.variables.entry(Some(GLOBAL), name);
            variable.attributes = variable.attributes & EXPORTED | attributes | DYNAMIC;
        }
        let version = ["5", "2", "15", "1", "release", MACHINE].map(|part| join!(part).into());
        self.define(
            "BASH_VERSINFO",
            Variable { attributes: READONLY, ..Variable::array(version.into()) },
        );
        self.define("GROUPS", Variable::array(vec![join!(USER_ID).into()]));
        self.define("PPID", Variable::scalar(decimal(os::parent_id()), INTEGER | READONLY));
        let level = self.scalar("SHLVL").and_then(|level| text::integer(&level)).unwrap_or(0);
        self.define("SHLVL", Variable::scalar(decimal(level.saturating_add(1)), EXPORTED));
    }

    /// An inherited `$PWD` is kept if it leads to the working directory.
    fn find_directory(&mut self) {
        let actual = os::current_dir().unwrap_or_default();
        let leads_there = |path: &Text| {
            let path = os::os_string(&path[..]);
            path == actual || os::canonicalize(path).is_ok_and(|path| path == actual)
        };
        let inherited =
            self.scalar("PWD").filter(|path| path.starts_with(b"/") && leads_there(path));
        let logical =
            inherited.unwrap_or_else(|| actual.as_os_str().as_encoded_bytes().to_vec().into());
        self.directory = WorkingDirectory::open(&actual, logical);
        self.define("PWD", Variable::scalar(self.directory.logical.clone(), EXPORTED));
        if !self.scalar("OLDPWD").is_some_and(|path| self.is_directory(&path)) {
            self.define("OLDPWD", Variable::scalar(Text::default(), EXPORTED | UNSET));
        }
    }
}
