//! Finding what to run, as `execvp(3)` and the kernel do.

use std::sync::Arc;

use toolcell_sandbox::{self as sandbox, FileType, name_as_text};

use super::{Invocation, IoFault};
use crate::{
    Error, Result,
    call::{CallContext, guest::Fault},
    plugin::{Plugin, SHELL},
    policy::{Access, Permission},
};

pub(super) const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// As on Linux: how much of a script is searched for its `#!` line, and how many scripts may
/// interpret one another.
const SHEBANG_LENGTH: u64 = 256;
const MAX_INTERPRETERS: usize = 5;

/// One of the host's commands.
pub(crate) struct Program {
    pub(super) name: String,
    pub(crate) plugin: Arc<Plugin>,
}

impl Program {
    pub(crate) fn new(name: &str, plugin: &Arc<Plugin>) -> Self {
        Self { name: name.into(), plugin: Arc::clone(plugin) }
    }

    /// The command of this name, if the call may run it.
    pub(crate) fn named(context: &CallContext, name: &str) -> Result<Self> {
        let plugin = context.services.command(name)?;
        if let Some(needed) = right_to_run(context, name, plugin) {
            context.grant.check(needed).map_err(Error::denied)?;
        }
        Ok(Self::new(name, plugin))
    }

    /// Follows a name or a path to a command. For a script, that is its interpreter, and `argv` is
    /// changed to suit. The `cwd` of `invocation` is absolute.
    pub(super) async fn find(
        context: &CallContext,
        wanted: &str,
        invocation: &mut Invocation,
    ) -> Result<Self, IoFault> {
        let limit = context.services.limits().path_length.0;
        if wanted.len().max(invocation.cwd.len()) as u64 > limit {
            let exceeded =
                sandbox::Exceeded::bytes("the length of a path", limit, "limits.path_length");
            return Err(sandbox::Error::TooLarge(exceeded).into());
        }
        let mut path = if wanted.contains('/') {
            wanted.to_owned()
        } else {
            search(context, wanted, invocation).await?
        };
        for _ in 0..=MAX_INTERPRETERS {
            let mut interpreter = match identify(context, &absolute(&invocation.cwd, &path)).await?
            {
                Executable::Command(name) => {
                    let denied = |error: Error| Fault::Denied(error.to_string()).into();
                    return Self::named(context, &name).map_err(denied);
                }
                Executable::Script(interpreter) => interpreter,
            };
            let next = name_as_text(interpreter.first().map_or(&[], Vec::as_slice));
            interpreter.push(path.into_bytes());
            invocation.argv.splice(..invocation.argv.len().min(1), interpreter);
            path = next;
        }
        Err(sandbox::Error::SymlinkLoop(wanted.into()).into())
    }

    pub(super) fn is_bundled_shell(&self) -> bool {
        self.plugin.is_bundled_command() && is_shell(&self.name)
    }
}

/// Whether the call may run the command `name`, whose code is `plugin`.
pub(crate) fn may_run(context: &CallContext, name: &str, plugin: &Arc<Plugin>) -> bool {
    right_to_run(context, name, plugin)
        .is_none_or(|needed| context.grant.check_quietly(needed).is_ok())
}

/// Returns `None` if the call needs no right for it.
fn right_to_run<'a>(
    context: &CallContext,
    name: &'a str,
    plugin: &'a Arc<Plugin>,
) -> Option<Permission<'a>> {
    let own = &context.tool.0.plugin;
    if !plugin.is_bundled_command() {
        // A plugin that runs itself gains nothing.
        return (!Arc::ptr_eq(plugin, own)).then_some(Permission::Run(&plugin.name));
    }
    if own.name == SHELL || context.grant.check_quietly(Permission::Run(SHELL)).is_ok() {
        return None;
    }
    Some(Permission::Run(if is_shell(name) { SHELL } else { name }))
}

fn is_shell(name: &str) -> bool {
    name == SHELL || name == "sh"
}

enum Executable {
    Command(String),
    /// It has the interpreter's path, and perhaps one argument.
    Script(Vec<Vec<u8>>),
}

/// The first executable file of this name in the `PATH`.
async fn search(
    context: &CallContext,
    name: &str,
    invocation: &Invocation,
) -> Result<String, IoFault> {
    let dirs = name_as_text(invocation.variable("PATH").unwrap_or(DEFAULT_PATH.as_bytes()));
    for dir in dirs.split(':') {
        // A PATH can be long enough to outlast the call's time.
        tokio::task::coop::consume_budget().await;
        let path = format!("{}/{name}", if dir.is_empty() { "." } else { dir });
        if command_at(context, &path).is_some() {
            return Ok(path);
        }
        if context.may_read_files() {
            let mut fs = context.files(Access::Read).await?;
            let found = fs.stat(&absolute(&invocation.cwd, &path)).await;
            fs.check_reached()?;
            if found.is_ok_and(|found| found.file_type == FileType::File && found.mode & 0o111 != 0)
            {
                return Ok(path);
            }
        }
    }
    Err(IoFault::NoSuchCommand(match context.services.command(name) {
        Ok(_) => format!("`{name}` is in /usr/bin, which the PATH does not have"),
        Err(missing) => missing.to_string(),
    }))
}

async fn identify(context: &CallContext, path: &str) -> Result<Executable, IoFault> {
    if let Some(name) = command_at(context, path) {
        return Ok(Executable::Command(name.into()));
    }
    let mut fs = context.files(Access::Read).await?;
    if let Some(name) = command_at(context, &fs.resolve(path).await?) {
        return Ok(Executable::Command(name.into()));
    }
    let start = fs.read(path, 0, SHEBANG_LENGTH, u64::MAX).await?.map(|range| range.bytes);
    if fs.stat(path).await?.mode & 0o111 == 0 {
        let why = "its mode has no execute permission".into();
        return Err(sandbox::Error::Denied { path: path.into(), why }.into());
    }
    let start = start.unwrap_or_default();
    let line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if line.contains(&0) {
        let why = "cannot execute binary file: a sandbox runs only its own commands, and scripts";
        return Err(sandbox::Error::Invalid(why.into()).into());
    }
    let shebang = line.strip_prefix(b"#!").map(<[u8]>::trim_ascii).filter(|rest| !rest.is_empty());
    let words = shebang.unwrap_or(b"/bin/sh").splitn(2, u8::is_ascii_whitespace);
    Ok(Executable::Script(words.map(|word| word.trim_ascii().to_vec()).collect()))
}

/// The name of the command that `path` is the plain path of.
pub(crate) fn command_at<'a>(context: &CallContext, path: &'a str) -> Option<&'a str> {
    let name = path.strip_prefix("/usr/bin/").or(path.strip_prefix("/bin/"))?;
    context.services.commands.contains_key(name).then_some(name)
}

/// `path` as seen from the directory `cwd`. An empty path is that directory.
pub(super) fn absolute(cwd: &str, path: &str) -> String {
    match path.bytes().next() {
        None => cwd.into(),
        Some(b'/') => path.into(),
        Some(_) => format!("{}/{path}", cwd.trim_end_matches('/')),
    }
}
