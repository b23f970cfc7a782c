//! A store as JSON files: `PROJECT/KEY.json`.
//!
//! Each operation is a transaction on the directory, which is what makes a batch atomic.

mod name;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolcell_sdk::{
    backend::{Backend, Entry, Page, Result, Scope, Write},
    export_backend, fs,
};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct File<'a> {
    format: u32,
    key: String,
    version: String,
    /// Of the value as it was put. Editing the file then changes its version too.
    checksum: String,
    task_id: String,
    updated_at: String,
    #[serde(borrow)]
    value: &'a RawValue,
}

struct Files;

export_backend!(Files);

impl Backend for Files {
    fn open() -> Result<Self> {
        Ok(Self)
    }

    fn get(&mut self, scope: &Scope, key: &str) -> Result<Option<Entry>> {
        // A file that someone has copied or renamed goes by its name.
        Ok(read(&path(scope, key))?.map(|entry| Entry { key: key.into(), ..entry }))
    }

    fn list(
        &mut self,
        scope: &Scope,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page> {
        let mut keys = keys(scope)?;
        keys.retain(|key| {
            key.starts_with(prefix) && after.is_none_or(|after| key.as_str() > after)
        });
        keys.sort_unstable();
        Page::fill(limit, keys.iter().filter_map(|key| self.get(scope, key).transpose()))
    }

    fn apply(&mut self, scope: &Scope, writes: Vec<Write>) -> Result<()> {
        fs::mkdir(&name::encode(&scope.project), true)?;
        let deletes = writes.iter().any(|write| write.entry.is_none());
        for write in writes {
            let path = path(scope, &write.key);
            write.check(read(&path)?.as_ref())?;
            let Some(Entry { key, value, version, task_id, updated_at }) = write.entry else {
                fs::rm(&path, false, true)?;
                continue;
            };
            let updated_at =
                humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(updated_at))
                    .to_string();
            let file = File {
                format: FORMAT,
                checksum: checksum(&value),
                key,
                version,
                task_id,
                updated_at,
                value: serde_json::from_str(&value)?,
            };
            fs::write(&path, (serde_json::to_string_pretty(&file)? + "\n").as_bytes())?;
        }
        if deletes { tidy(scope) } else { Ok(()) }
    }

    fn prune(&mut self, scope: &Scope, max_entries: Option<u64>, days: Option<u32>) -> Result<()> {
        let keys = keys(scope)?;
        let most = max_entries.unwrap_or(u64::MAX);
        if days.is_none() && keys.len() as u64 <= most {
            return Ok(());
        }
        let mut ages = Vec::new();
        for key in keys {
            ages.extend(self.get(scope, &key)?.map(|entry| (entry.updated_at, entry.key)));
        }
        ages.sort_unstable();
        let now = millis(SystemTime::now())?;
        for (newer, (at, key)) in (0..).zip(ages.iter().rev()) {
            if newer >= most || days.is_some_and(|days| at + u64::from(days) * 86_400_000 <= now) {
                fs::rm(&path(scope, key), false, true)?;
            }
        }
        tidy(scope)
    }
}

fn path(scope: &Scope, key: &str) -> String {
    format!("{}/{}.json", name::encode(&scope.project), name::encode(key))
}

/// In no order. Files that this did not name are passed over.
fn keys(scope: &Scope) -> Result<Vec<String>> {
    let (dir, mut keys) = (name::encode(&scope.project), Vec::new());
    let files = match fs::readdir(&dir) {
        Err(fs::Error::NotFound(_)) => Vec::new(),
        listed => listed?,
    };
    for stem in files.iter().filter_map(|file| file.name.strip_suffix(".json")) {
        match name::is_shortened(stem) {
            true => keys.extend(read(&format!("{dir}/{stem}.json"))?.map(|entry| entry.key)),
            false => keys.extend(name::decode(stem)),
        }
    }
    Ok(keys)
}

fn read(path: &str) -> Result<Option<Entry>> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }

    let bytes = match fs::read(path) {
        Err(fs::Error::NotFound(_)) => return Ok(None),
        read => read?,
    };
    let damaged = |why: &dyn std::fmt::Display| {
        format!("{path} is not an entry ({why}); mend or remove the file")
    };
    let text = toolcell_text::decode(&bytes).map_err(|error| damaged(&error))?;
    let Versioned { format } = serde_json::from_str(&text).map_err(|error| damaged(&error))?;
    if format > FORMAT {
        return Err(format!(
            "{path} has format {format}, and this toolcell reads up to {FORMAT}; upgrade toolcell"
        )
        .into());
    }
    let File { key, mut version, checksum: as_put, task_id, updated_at, value, .. } =
        serde_json::from_str(&text).map_err(|error| damaged(&error))?;
    let updated_at =
        millis(humantime::parse_rfc3339_weak(&updated_at).map_err(|error| damaged(&error))?)?;
    version.extend(Some(checksum(value.get())).filter(|now| *now != as_put));
    Ok(Some(Entry { key, value: value.get().into(), version, task_id, updated_at }))
}

/// Removes a project's directory once it is empty.
fn tidy(scope: &Scope) -> Result<()> {
    match fs::rm(&name::encode(&scope.project), false, true) {
        Err(fs::Error::NotEmpty(_)) => Ok(()),
        removed => Ok(removed?),
    }
}

fn checksum(value: &str) -> String {
    format!("{:.16}", blake3::hash(value.trim().as_bytes()).to_hex().as_str())
}

fn millis(time: SystemTime) -> Result<u64> {
    Ok(time.duration_since(UNIX_EPOCH)?.as_millis() as u64)
}
