//! Loading a host's plugins and commands. One that fails is left out, and stops no other.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    Error, ErrorKind, Result, Skills, Tool,
    config::{Config, PluginConfig},
    engine::Engine,
    host::Tools,
    plugin::{BUNDLED, Plugin, Role, SHELL, Source},
    python::PYTHON,
};

pub(crate) type Commands = BTreeMap<String, Arc<Plugin>>;

/// Second names of commands.
const ALIASES: [(&str, &str); 2] = [("sh", SHELL), ("python3", PYTHON)];

pub(crate) struct Loader<'a> {
    pub(crate) config: &'a Config,
    pub(crate) engine: &'a Engine,
    pub(crate) tools: Tools,
    pub(crate) commands: Commands,
}

impl Loader<'_> {
    pub(crate) fn commands(&mut self) {
        let limits = self.engine.limits();
        for (name, command) in &self.config.commands {
            match Source::read_later(&command.source, limits) {
                Ok(source) => {
                    let command =
                        Plugin::new(name, Role::Command, source, &PluginConfig::default(), limits);
                    self.commands.insert(name.clone(), command);
                }
                Err(error) => {
                    self.failed(&format!("the command `{name}`"), Some(&command.source), &error)
                }
            }
        }
    }

    /// After the commands, which the shell's description names.
    pub(crate) fn bundled(&mut self) -> Result<()> {
        let added = Vec::from_iter(self.commands.keys().map(String::as_str)).join(", ");
        for bundled in &BUNDLED {
            let config = &self.config.plugins[bundled.name];
            let plugin = Plugin::new(
                bundled.name,
                Role::Tools,
                bundled.source(),
                config,
                self.engine.limits(),
            );
            let describe = |tool: Tool| match tool.name() {
                SHELL if !added.is_empty() => {
                    tool.also_described(&format!("\n\nAlso installed: {added}."))
                }
                _ => tool,
            };
            plugin
                .tools(bundled.description.as_bytes())?
                .into_iter()
                .for_each(|tool| self.tools.add(describe(tool)));
            if bundled.name == SHELL {
                self.commands.insert(SHELL.into(), plugin);
            }
        }
        for (alias, name) in ALIASES {
            if let Some(command) = self.commands.get(name).cloned() {
                self.commands.entry(alias.into()).or_insert(command);
            }
        }
        Ok(())
    }

    pub(crate) async fn plugin(
        &mut self,
        name: &str,
        file: Option<&PathBuf>,
        bytes: Option<Vec<u8>>,
    ) {
        let limits = self.engine.limits();
        let describe = async {
            let source = match file {
                Some(file) => Source::read_now(file, limits)?,
                None => Source::bytes(bytes.unwrap_or_default(), limits)?,
            };
            Plugin::new(name, Role::Tools, source, &self.config.plugins[name], limits)
                .describe(self.engine)
                .await
        };
        match describe.await {
            Ok(tools) => tools.into_iter().for_each(|tool| self.tools.add(tool)),
            Err(error) => {
                self.failed(&format!("the plugin `{name}`"), file.map(PathBuf::as_path), &error)
            }
        }
    }

    pub(crate) async fn skills(&mut self, skills: &Skills) {
        for skill in skills.iter() {
            for file in skill.components() {
                self.plugin(&skill.plugin_name(), Some(file), None).await;
            }
        }
    }

    fn failed(&mut self, what: &str, file: Option<&Path>, error: &Error) {
        let file = file.map(|file| format!(" ({})", file.display())).unwrap_or_default();
        self.tools
            .errors
            .push(Error::new(ErrorKind::Plugin, format!("{what}{file} is not loaded: {error}")));
    }
}
