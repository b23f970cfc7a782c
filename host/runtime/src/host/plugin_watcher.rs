//! Reloads plugins as their files change.

use std::fmt;

use futures_util::future::BoxFuture;

use super::Host;
use crate::plugin::{FileWatcher, InstalledPlugins};

/// Watches the files of a host's plugins, and the list of its installed plugins. It comes from
/// [`Host::watch_plugins`].
pub struct PluginWatcher {
    host: Host,
    files: FileWatcher,
}

impl PluginWatcher {
    pub(super) fn new(host: Host) -> Self {
        if let Some(dir) = host.state_dir() {
            // Without the directory, the watcher checks for its index at intervals.
            let _ = InstalledPlugins::new(dir).create_dir();
        }
        let files = FileWatcher::new(host.services.registry.files.clone());
        Self { host, files }
    }

    /// [Reloads](Host::reload) plugins as they change, and returns once the host's tools have
    /// changed. Nothing is reloaded between calls of this method, and no change is missed.
    pub fn changed(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            while !self.host.reload().await {
                self.files.changed().await;
            }
        })
    }
}

impl fmt::Debug for PluginWatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PluginWatcher").finish_non_exhaustive()
    }
}
