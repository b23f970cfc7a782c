//! The installed plugins: `plugins/index.json`, and each component under its digest.
//!
//! The index has all that listing their tools needs, so a start reads one file however many there are.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{PYTHON, check_digest, python};
use crate::{
    Error, ErrorKind, Result,
    config::{PluginConfig, parse_grant},
    names::suggestion,
    tool::{Description, ToolSpec},
};

const FORMAT: u32 = 1;

#[derive(Deserialize, Serialize)]
struct Index<T> {
    format: u32,
    plugins: T,
}

/// What the index says of one plugin.
#[derive(Deserialize, Serialize)]
pub(crate) struct Entry {
    pub(crate) source: String,
    pub(crate) digest: String,
    /// What was approved, each as `KEY=VALUE`.
    pub(crate) grants: Vec<String>,
    pub(crate) policy: Option<String>,
    pub(crate) description: Box<RawValue>,
    /// Counts up with each installation. If two plugins have a tool of one name, the earlier keeps it.
    pub(crate) order: u64,
}

impl Entry {
    /// Refuses a config that pins another component than this one.
    pub(crate) fn check_digest(&self, config: &PluginConfig) -> Result<()> {
        match &config.digest {
            Some(pinned) => check_digest("the installed plugin", &self.digest, pinned),
            None => Ok(()),
        }
    }

    /// Returns the plugin's `table` of the config, with the approved grants for the keys that the
    /// table does not set.
    pub(crate) fn config(&self, table: Option<PluginConfig>) -> Result<PluginConfig> {
        let mut approved = PluginConfig::default();
        for grant in &self.grants {
            approved.merge(parse_grant(grant)?);
        }
        let mut config = table.unwrap_or_default();
        config.fill_in(approved);
        config.installed_policy.clone_from(&self.policy);
        Ok(config)
    }
}

/// The description is not compared, since it follows from the digest.
impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        (&self.digest, &self.grants, &self.policy) == (&other.digest, &other.grants, &other.policy)
    }
}

/// A plugin that is installed in the state directory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Installation {
    /// Its name in the config and in grants.
    pub name: String,
    /// The file that it was copied from, or its place in a registry by digest.
    pub source: String,
    /// The names of its tools.
    pub tools: Vec<String>,
    /// What was approved for it, each as `KEY=VALUE`.
    pub grants: Vec<String>,
    /// Its Wassette policy.
    pub policy: Option<String>,
}

impl Installation {
    pub(crate) fn new(
        (name, Entry { source, grants, policy, description, .. }): (String, Entry),
    ) -> Result<Self> {
        let tools = Description::parse(description.get().as_bytes())?.tools;
        Ok(Self {
            name,
            source,
            tools: tools.iter().map(ToolSpec::published_name).collect(),
            grants,
            policy,
        })
    }
}

#[derive(Clone)]
pub(crate) struct InstalledPlugins {
    state_dir: PathBuf,
    dir: PathBuf,
}

impl InstalledPlugins {
    pub(crate) fn new(state_dir: &Path) -> Self {
        Self { state_dir: state_dir.into(), dir: state_dir.join("plugins") }
    }

    pub(crate) fn index(&self) -> PathBuf {
        self.dir.join("index.json")
    }

    pub(crate) fn file(&self, entry: &Entry) -> PathBuf {
        self.dir.join(format!(
            "{}.wasm",
            entry.digest.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
        ))
    }

    /// Creates the directory, so that it can be watched before anything is installed.
    pub(crate) fn create_dir(&self) -> Result<()> {
        fs::create_dir_all(&self.dir).map_err(unwritable(&self.dir))
    }

    /// The file that caches a manifest or a component which was pulled for a `source` in the config.
    #[cfg(feature = "oci")]
    pub(crate) fn pulled(&self, digest: &str) -> PathBuf {
        self.dir.join("pulled").join(digest.replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
    }

    pub(crate) fn entries(&self) -> Result<BTreeMap<String, Entry>> {
        let index = self.index();
        let damaged = |why: &dyn std::fmt::Display| {
            let advice = "restore it, or remove it and add the plugins again";
            Error::new(
                ErrorKind::Storage,
                format!("{} can't be read ({why}); {advice}", index.display()),
            )
        };
        let text = match fs::read_to_string(&index) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
            read => read.map_err(|error| damaged(&error))?,
        };
        match serde_json::from_str::<Index<&RawValue>>(&text).map_err(|error| damaged(&error))? {
            Index { format: FORMAT, plugins } => {
                serde_json::from_str(plugins.get()).map_err(|error| damaged(&error))
            }
            Index { format: found, .. } => Err(toolcell_sandbox::Error::NewerFormat {
                what: index.display().to_string(),
                found,
                supported: FORMAT,
            }
            .into()),
        }
    }

    pub(crate) fn put(&self, name: String, mut entry: Entry, wasm: &[u8]) -> Result<()> {
        self.change(|entries| {
            let next = entries.values().map(|other| other.order + 1).max().unwrap_or_default();
            entry.order = entries.get(&name).map_or(next, |old| old.order);
            write_atomically(&self.file(&entry), wasm)?;
            Ok(entries.insert(name, entry))
        })
    }

    pub(crate) fn remove(&self, name: &str) -> Result<()> {
        if name == PYTHON && fs::remove_file(python::installed_at(&self.state_dir)).is_ok() {
            return Ok(());
        }
        self.change(|entries| {
            entries.remove(name).map(Some).ok_or_else(|| {
                let nearest = suggestion(name, entries.keys().map(String::as_str));
                Error::new(
                    ErrorKind::NotFound,
                    format!("no plugin named `{name}` is installed{nearest}"),
                )
            })
        })
    }

    /// Changes the index under a lock. `change` returns the entry that it has removed or replaced,
    /// whose component is deleted unless another entry has the same one.
    fn change(
        &self,
        change: impl FnOnce(&mut BTreeMap<String, Entry>) -> Result<Option<Entry>>,
    ) -> Result<()> {
        let lock = fs::create_dir_all(&self.dir).and_then(|()| File::create(self.dir.join("lock")));
        let _lock =
            lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(unwritable(&self.dir))?;
        let mut plugins = self.entries()?;
        let removed = change(&mut plugins)?
            .filter(|removed| plugins.values().all(|kept| kept.digest != removed.digest));
        let json = serde_json::to_vec_pretty(&Index { format: FORMAT, plugins });
        write_atomically(
            &self.index(),
            &json.map_err(io::Error::from).map_err(unwritable(&self.dir))?,
        )?;
        if let Some(removed) = removed {
            // The index no longer names the file, so one that stays only takes up space.
            let _ = fs::remove_file(self.file(&removed));
        }
        Ok(())
    }
}

/// Writes a file whole or not at all.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let dir = path.parent().unwrap_or(path);
        fs::create_dir_all(dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(unwritable(path))
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::io(format_args!("can't write {}", path.display()), error)
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Error::new(ErrorKind::Storage, error.to_string()))?
}

/// The error for an installed plugin in a cluster.
pub(crate) fn not_in_cluster(name: &str) -> Error {
    Error::config(format!(
        "a cluster can't have `{name}` as an installed plugin, which is on one machine only; give it a `source` and a `digest` under [plugins.{name}]"
    ))
}
