//! What a sandbox is made with, and the name and project that follow from it.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{
    mount::Mount,
    path::from_host,
    storage::{Ownership, SandboxRecord},
    tree::{Hash, encode},
};

/// What a sandbox is made with.
#[derive(Clone, Debug, Default)]
pub struct SandboxSpec {
    /// Its name, if one is preferred.
    pub name: Option<String>,
    /// The project whose stores it uses. By default that is its mounted directory's, or else
    /// `default`.
    pub project: Option<String>,
    /// The directory of the host that it lies over.
    pub mount: Option<Mount>,
    /// Files to start with, by path.
    pub files: Vec<(String, Bytes)>,
    /// The environment that its guests see.
    pub env: BTreeMap<String, String>,
    /// The user who owns it. Without one, it belongs to the whole tenant.
    pub owner: Option<String>,
}

impl SandboxSpec {
    /// Its name if it has one. Otherwise it is the name of the first sandbox of its directory and
    /// project, which is made of the directory's own name and a hash.
    pub fn name(&self) -> String {
        let dir = self.mount.as_ref().map(|mount| &mount.dir);
        let project = self.project();
        let dir = match (&self.name, dir) {
            (Some(name), _) => return name.clone(),
            (None, None) if project == "default" => return project,
            (None, dir) => dir.map_or("default".into(), |dir| from_host(dir.as_os_str())),
        };
        let own_name = dir.rsplit('/').next().unwrap_or_default();
        let words = own_name
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty());
        let words = words.collect::<Vec<_>>().join("-");
        let hash = Hash::of(&encode(&(&dir, project))).to_string();
        format!("{:.40}-{hash:.8}", if words.is_empty() { "dir" } else { &words })
    }

    pub(super) fn record(&self, name: String) -> SandboxRecord {
        SandboxRecord {
            name,
            project: self.project().into(),
            env: self.env.clone(),
            mount: self.mount.clone(),
            ownership: Ownership { owner: self.owner.clone(), ..Ownership::default() },
        }
    }

    /// Its name if it has one, and else a random one.
    pub(super) fn new_name(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("sandbox-{:016x}", rand::random::<u64>()))
    }

    /// The project that a sandbox made from this would belong to.
    pub fn project(&self) -> String {
        let of_mount = || Some(from_host(self.mount.as_ref()?.dir.as_os_str()));
        self.project.clone().or_else(of_mount).unwrap_or_else(|| "default".into())
    }
}
