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
    policy::{Template, Time},
};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NetworkConfig {
    pub(crate) ca_file: Option<PathBuf>,
    /// Answered without asking DNS.
    pub(crate) names: BTreeMap<String, Vec<IpAddr>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct McpConfig {
    /// The connections whose tools are offered outside sessions.
    pub(crate) servers: Vec<String>,
}

/// It has a `url` or a `command`, and the keys that follow that one.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ConnectionConfig {
    pub(crate) url: Option<String>,
    pub(crate) headers: BTreeMap<String, Template>,
    pub(crate) tenant_header: Option<String>,
    pub(crate) member_header: Option<String>,
    pub(crate) ca_file: Option<PathBuf>,

    pub(crate) command: Option<PathBuf>,
    pub(crate) args: Vec<Template>,
    pub(crate) env: BTreeMap<String, Template>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) idle_timeout: Option<Time>,
    pub(crate) max_processes: Option<NonZeroUsize>,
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

    /// False for a name that is looked up in `PATH`.
    pub(crate) fn command_is_path(&self) -> bool {
        self.command.as_ref().is_some_and(|command| command.components().count() > 1)
    }

    pub(super) fn templates(&mut self) -> impl Iterator<Item = &mut Template> {
        self.headers.values_mut().chain(&mut self.args).chain(self.env.values_mut())
    }

    /// What code and trust are loaded from.
    pub(super) fn host_paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let command = if self.command_is_path() { self.command.as_mut() } else { None };
        command.into_iter().chain(&mut self.ca_file)
    }

    /// What its program may be run from, beside a `command` that is a path.
    pub(super) fn code_files(&self) -> impl Iterator<Item = PathBuf> {
        self.places_in_path().into_iter().chain(self.argument_files())
    }

    /// Each place where `command` is looked up. A file put in an earlier one would be found first.
    fn places_in_path(&self) -> Vec<PathBuf> {
        let Some(name) = &self.command else { return Vec::new() };
        if self.command_is_path() || name.file_name().is_none() {
            return Vec::new();
        }
        let own = self.env.get("PATH").and_then(Template::known_text).map(OsString::from);
        let dirs = own.or_else(|| env::var_os("PATH")).unwrap_or_default();
        env::split_paths(&dirs).filter_map(|dir| self.as_program_sees(&dir.join(name))).collect()
    }

    /// The files that its arguments name, alone or as `--option=FILE`, such as the script that an
    /// interpreter runs. One that has yet to be made counts if its name has an extension.
    fn argument_files(&self) -> impl Iterator<Item = PathBuf> {
        let paths = self.args.iter().filter_map(Template::known_text).filter_map(|argument| {
            let path = match argument.split_once('=') {
                Some((option, value)) if option.starts_with('-') => value,
                _ => &argument,
            };
            self.as_program_sees(Path::new(path))
        });
        paths.filter(|path| path.is_file() || (!path.exists() && path.extension().is_some()))
    }

    /// None for a path relative to the default working directory, which no sandbox can reach.
    fn as_program_sees(&self, path: &Path) -> Option<PathBuf> {
        match &self.cwd {
            Some(cwd) => Some(cwd.join(path)),
            None => path.is_absolute().then(|| path.into()),
        }
    }
}
