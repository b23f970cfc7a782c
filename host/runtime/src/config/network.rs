//! `[network]`, `[connections.NAME]` and `[mcp]`.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    net::IpAddr,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use crate::{
    names::is_name_char,
    policy::{Secret, Time},
};

/// `[network]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NetworkConfig {
    /// More certificate authorities for guests and connections to trust, in PEM or DER.
    pub ca_file: Option<PathBuf>,
    /// Host names that are answered without asking DNS.
    pub names: BTreeMap<String, Vec<IpAddr>>,
}

/// `[mcp]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct McpConfig {
    /// The connections whose tools are offered outside sessions.
    pub servers: Vec<String>,
}

/// `[connections.NAME]`. It has either a `url` or a `command`, and only the keys that follow that
/// field here.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ConnectionConfig {
    /// Requests beneath this URL get the `headers`. Guests can see it, so it must hold no secret.
    pub url: Option<String>,
    /// The headers that the host adds.
    pub headers: BTreeMap<String, Secret>,
    /// A header that gets the name of the call's tenant.
    pub tenant_header: Option<String>,
    /// A header that gets the name of the call's member.
    pub member_header: Option<String>,
    /// More certificate authorities to trust for this server.
    pub ca_file: Option<PathBuf>,

    /// A program that is an MCP server on stdin and stdout: a path, or a name to find in `PATH`.
    pub command: Option<PathBuf>,
    /// The program's arguments.
    pub args: Vec<Secret>,
    /// The program's environment variables.
    pub env: BTreeMap<String, Secret>,
    /// The program's working directory. Default: one of its own in the state directory.
    pub cwd: Option<PathBuf>,
    /// How long sessions keep the program running unused. Default: 30 minutes.
    pub idle_timeout: Option<Time>,
    /// For how many members at once sessions run the program. Default: 32.
    pub max_processes: Option<NonZeroUsize>,
}

impl ConnectionConfig {
    /// Checks its name, and that its keys go together.
    pub(crate) fn check(&self, name: &str) -> Result<(), String> {
        if name.is_empty() || !name.chars().all(is_name_char) {
            return Err("name it with letters, digits, `_` and `-`".into());
        }
        let of_url = [
            ("headers", !self.headers.is_empty()),
            ("tenant_header", self.tenant_header.is_some()),
            ("member_header", self.member_header.is_some()),
            ("ca_file", self.ca_file.is_some()),
        ];
        let of_command = [
            ("args", !self.args.is_empty()),
            ("env", !self.env.is_empty()),
            ("cwd", self.cwd.is_some()),
            ("idle_timeout", self.idle_timeout.is_some()),
            ("max_processes", self.max_processes.is_some()),
        ];
        let (kind, misplaced) = match (&self.url, &self.command) {
            (Some(_), None) => ("url", &of_command[..]),
            (None, Some(_)) => ("command", &of_url[..]),
            _ => return Err("give it either a `url` or a `command`".into()),
        };
        match misplaced.iter().find(|(_, is_set)| *is_set) {
            Some((key, _)) => Err(format!("`{key}` does not go with `{kind}`")),
            None => Ok(()),
        }
    }

    /// Whether `command` is a path, and not a name that is looked up in `PATH`.
    pub(crate) fn command_is_path(&self) -> bool {
        self.command.as_ref().is_some_and(|command| command.components().count() > 1)
    }

    pub(super) fn secrets_mut(&mut self) -> impl Iterator<Item = &mut Secret> {
        self.headers.values_mut().chain(&mut self.args).chain(self.env.values_mut())
    }

    /// The paths that it loads code and trusted certificates from.
    pub(super) fn code_paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let command = if self.command_is_path() { self.command.as_mut() } else { None };
        command.into_iter().chain(&mut self.ca_file)
    }

    /// The other files that its program may run code from, which no sandbox may change.
    pub(super) fn code_files(&self) -> impl Iterator<Item = PathBuf> {
        self.places_in_path().into_iter().chain(self.argument_files())
    }

    /// Each place where `command` is looked up. A file put in an earlier one would be found first.
    fn places_in_path(&self) -> Vec<PathBuf> {
        let Some(name) = &self.command else { return Vec::new() };
        if self.command_is_path() || name.file_name().is_none() {
            return Vec::new();
        }
        let own = self.env.get("PATH").and_then(Secret::known_text).map(OsString::from);
        let dirs = own.or_else(|| env::var_os("PATH")).unwrap_or_default();
        env::split_paths(&dirs).filter_map(|dir| self.as_program_sees(&dir.join(name))).collect()
    }

    /// The files that its arguments name, alone or as `--option=FILE`, such as the script that an
    /// interpreter runs. One that has yet to be made counts if its name has an extension.
    fn argument_files(&self) -> impl Iterator<Item = PathBuf> {
        let paths = self.args.iter().filter_map(Secret::known_text).filter_map(|argument| {
            let path = match argument.split_once('=') {
                Some((option, value)) if option.starts_with('-') => value,
                _ => &argument,
            };
            self.as_program_sees(Path::new(path))
        });
        paths.filter(|path| path.is_file() || (!path.exists() && path.extension().is_some()))
    }

    /// Resolves `path` against the program's `cwd`. Returns `None` for a path relative to the default
    /// working directory, which no sandbox can reach.
    fn as_program_sees(&self, path: &Path) -> Option<PathBuf> {
        match &self.cwd {
            Some(cwd) => Some(cwd.join(path)),
            None => path.is_absolute().then(|| path.into()),
        }
    }
}
