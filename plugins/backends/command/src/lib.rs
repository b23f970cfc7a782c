//! A store that the operator's shell lines keep. What they are given is in environment variables,
//! so nothing that a tool stores is ever parsed as shell.

mod listing;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use toolcell_sdk::{
    backend::{self, Backend, Entry, Error, Expected, Page, Result, Scope, Write},
    exec, export_backend,
};

/// How many entries `list` is asked for at a time.
const LIMIT: usize = 1000;

/// What Linux takes for one variable, with its name, `=` and NUL.
const NATIVE_VARIABLE: usize = 128 << 10;

#[derive(Deserialize)]
struct Lines {
    get: String,
    put: String,
    delete: String,
    list: String,
    prune: Option<String>,
    native: bool,
    /// Whether a failure undoes all that the lines have done.
    rolls_back: bool,
}

export_backend!(Lines);

impl Backend for Lines {
    const KEEPS_VERSIONS: bool = false;

    fn open() -> Result<Self> {
        backend::config()
    }

    fn get(&mut self, scope: &Scope, key: &str) -> Result<Option<Entry>> {
        let output = self.run("get", &self.get, scope, &[("KEY", key)])?;
        let value = trimmed("get", &output)?;
        if value.is_empty() {
            return Ok(None);
        }
        serde_json::from_str::<&RawValue>(value).map_err(|error| {
            format!(
                "`get` must print JSON, or nothing for an absent key, but printed {} ({error})",
                quote(value)
            )
        })?;
        Ok(Some(Entry {
            key: key.into(),
            value: value.into(),
            version: String::new(),
            task_id: String::new(),
            updated_at: 0,
        }))
    }

    /// A line may list in any order, so a page is picked from all that it has.
    fn list(
        &mut self,
        scope: &Scope,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page> {
        let (mut wanted, mut offset, mut previous) = (BTreeMap::new(), 0, Vec::new());
        loop {
            let (asked, skipped) = (LIMIT.to_string(), offset.to_string());
            let output =
                self.run("list", &self.list, scope, &[("LIMIT", &asked), ("OFFSET", &skipped)])?;
            let entries = listing::parse(trimmed("list", &output)?)?;
            // A line that ignores OFFSET has printed all that it has.
            if entries.is_empty() || output == previous {
                return Page::fill(limit, wanted.into_values().map(Ok));
            }
            (offset, previous) = (offset + entries.len(), output);
            for entry in entries {
                if entry.key.starts_with(prefix)
                    && after.is_none_or(|after| entry.key.as_str() > after)
                {
                    wanted.insert(entry.key.clone(), entry);
                }
                if wanted.len() > limit + 1 {
                    wanted.pop_last();
                }
            }
        }
    }

    fn apply(&mut self, scope: &Scope, writes: Vec<Write>) -> Result<()> {
        for write in &writes {
            self.check_variables(&variables(write))?;
            if write.expected != Expected::Anything {
                write.check(self.get(scope, &write.key)?.as_ref())?;
            }
        }
        for (done, write) in writes.iter().enumerate() {
            let (name, line) =
                if write.entry.is_some() { ("put", &self.put) } else { ("delete", &self.delete) };
            self.run(name, line, scope, &variables(write)).map_err(|error| match error {
                Error::Other(why) if !self.rolls_back => Error::OutcomeUnknown(format!(
                    "{why}. What it did stays, as do the {done} write(s) before it"
                )),
                error => error,
            })?;
        }
        Ok(())
    }

    fn prune(&mut self, scope: &Scope, max_entries: Option<u64>, days: Option<u32>) -> Result<()> {
        let line = self
            .prune
            .as_ref()
            .ok_or_else(|| Error::NotSupported("it has no `prune` line".into()))?;
        let rules = [("MAX_ENTRIES", max_entries), ("TTL_DAYS", days.map(u64::from))];
        let given = Vec::from_iter(
            rules.into_iter().filter_map(|(name, rule)| Some((name, rule?.to_string()))),
        );
        if !given.is_empty() {
            self.run(
                "prune",
                line,
                scope,
                &Vec::from_iter(given.iter().map(|(name, rule)| (*name, rule.as_str()))),
            )?;
        }
        Ok(())
    }
}

impl Lines {
    /// Returns its stdout.
    fn run(&self, name: &str, line: &str, scope: &Scope, own: &[(&str, &str)]) -> Result<Vec<u8>> {
        let variables =
            [&[("STORE_NAME", &*scope.store), ("PROJECT_ID", &*scope.project)], own].concat();
        self.check_variables(&variables)?;
        let env =
            Some(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect());
        let quiet =
            if self.native && !["get", "list"].contains(&name) { "exec >/dev/null; " } else { "" };
        let ran = exec::run(&exec::Command {
            env,
            ..exec::Command::new(["sh", "-c", &[quiet, line].concat()])
        });
        match ran.map_err(|error| format!("`{name}`: {error}"))? {
            exec::Output { exit_code: 0, stdout, .. } => Ok(stdout),
            exec::Output { exit_code, stderr, .. } => {
                let stderr = String::from_utf8_lossy(&stderr);
                let stderr = Some(stderr.trim())
                    .filter(|text| !text.is_empty())
                    .unwrap_or("(nothing on stderr)");
                Err(format!("`{name}` exited with code {exit_code}: {stderr}").into())
            }
        }
    }

    fn check_variables(&self, variables: &[(&str, &str)]) -> Result<()> {
        for (name, value) in variables {
            if value.contains('\0') {
                return Err(Error::Limit(format!(
                    "{name} has a NUL, which no environment variable can hold"
                )));
            }
            if self.native && name.len() + value.len() + 2 > NATIVE_VARIABLE {
                return Err(Error::Limit(format!(
                    "{name} has {} bytes, too large for an environment variable of the host (128 KiB); \
                     store less, or run the lines without `native`",
                    value.len()
                )));
            }
        }
        Ok(())
    }
}

fn variables(Write { key, entry, .. }: &Write) -> Vec<(&'static str, &str)> {
    let stored =
        entry.iter().flat_map(|entry| [("VALUE", &*entry.value), ("TASK_ID", &*entry.task_id)]);
    [("KEY", key.as_str())].into_iter().chain(stored).collect()
}

fn trimmed<'a>(name: &str, output: &'a [u8]) -> Result<&'a str> {
    let text = str::from_utf8(output)
        .map_err(|_| format!("`{name}` must print JSON, but printed what is not UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').trim())
}

fn quote(output: &str) -> String {
    format!("{:?}", &output[..output.floor_char_boundary(200)])
}
