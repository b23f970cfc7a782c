//! A thread is a document with its last entries, and pages of the earlier ones.

use std::{collections::HashMap, ops::Range, sync::Arc, time::SystemTime};

use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{AT_ONCE, Document, Listed, Remote};
use crate::{
    Result, Tenant,
    storage::Storage,
    tree::{List, Objects},
};

const MOST_KNOWN: usize = 2048;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Thread {
    /// Its place in its tenant's index: the newer, the lower.
    rank: u64,
    pub(super) entries: List<String>,
}

/// The documents that were last seen, by key. Entries never change, and an append to a stale
/// document fails, so these spare a request and can't mislead.
#[derive(Default)]
pub(super) struct Known(Mutex<HashMap<String, Arc<Document<Thread>>>>);

impl Known {
    fn get(&self, key: &str) -> Option<Arc<Document<Thread>>> {
        self.0.lock().get(key).cloned()
    }

    fn set(&self, key: String, thread: Option<Arc<Document<Thread>>>) {
        let mut known = self.0.lock();
        if known.len() >= MOST_KNOWN {
            known.clear();
        }
        match thread {
            Some(thread) => known.insert(key, thread),
            None => known.remove(&key),
        };
    }
}

fn key(tenant: &Tenant, name: &str) -> String {
    format!("threads/{tenant}/{name}")
}

fn indexed(rank: u64, name: &str) -> String {
    format!("{rank:016x}-{name}")
}

impl Remote {
    async fn thread(&self, tenant: &Tenant, name: &str) -> Result<Option<Arc<Document<Thread>>>> {
        let found = self.read(&key(tenant, name)).await?.map(Arc::new);
        self.threads.set(key(tenant, name), found.clone());
        Ok(found)
    }

    pub(crate) async fn append_thread(
        &self,
        storage: &Arc<Storage>,
        (tenant, name): (&Tenant, &str),
        at: u64,
        entries: Vec<String>,
    ) -> Result<bool> {
        let found = match self
            .threads
            .get(&key(tenant, name))
            .filter(|known| known.body.entries.len() == at)
        {
            None => self.thread(tenant, name).await?,
            known => known,
        };
        let mut thread = match &found {
            Some(found) if found.body.entries.len() == at => found.body.clone(),
            None if at == 0 => {
                self.arrive(tenant).await?;
                let rank = u64::MAX
                    - SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
                self.swap(&format!("threads-by-age/{tenant}/{}", indexed(rank, name)), None, &())
                    .await?;
                Thread { rank, entries: List::default() }
            }
            _ => return Ok(false),
        };
        thread.entries.extend(&mut Objects::new(Arc::clone(storage)), entries).await?;
        let stamp = self
            .swap(&key(tenant, name), found.as_ref().map(|found| &found.stamp), &thread)
            .await?;
        let is_added = stamp.is_some();
        self.threads
            .set(key(tenant, name), stamp.map(|stamp| Document { body: thread, stamp }.into()));
        Ok(is_added)
    }

    pub(crate) async fn thread_length(&self, tenant: &Tenant, name: &str) -> Result<u64> {
        Ok(self.thread(tenant, name).await?.map_or(0, |found| found.body.entries.len()))
    }

    pub(crate) async fn read_thread(
        &self,
        storage: &Arc<Storage>,
        (tenant, name): (&Tenant, &str),
        range: Range<u64>,
    ) -> Result<Vec<String>> {
        // Whoever reads the first entry is finding out which thread has this name now.
        let covers = |known: &Arc<Document<Thread>>| {
            range.start > 0 && range.end <= known.body.entries.len()
        };
        let found = match self.threads.get(&key(tenant, name)).filter(covers) {
            None => self.thread(tenant, name).await?,
            known => known,
        };
        let Some(found) = found else { return Ok(Vec::new()) };
        let entries =
            found.body.entries.read(&mut Objects::new(Arc::clone(storage)), range).await?;
        Ok(entries.into_iter().map(|(_, entry)| entry).collect())
    }

    /// None if there is no thread `before`.
    pub(crate) async fn threads(
        &self,
        tenant: &Tenant,
        before: Option<&str>,
        limit: u64,
    ) -> Result<Option<Vec<String>>> {
        let mut after = match before {
            Some(name) => match self.thread(tenant, name).await? {
                Some(found) => indexed(found.body.rank, name),
                None => return Ok(None),
            },
            None => String::new(),
        };
        let mut names = Vec::new();
        while let wanted @ 1.. = (limit - names.len() as u64).min(1000) as usize {
            let page = self.page(&format!("threads-by-age/{tenant}"), &after, wanted).await?;
            let Some(last) = page.last() else { break };
            after = last.name.clone();
            let checks = stream::iter(page)
                .map(|Listed { name, .. }| async move { self.indexed_thread(tenant, &name).await });
            names.extend(
                checks.buffered(AT_ONCE).try_collect::<Vec<_>>().await?.into_iter().flatten(),
            );
        }
        Ok(Some(names))
    }

    /// The thread that a name in the index stands for. A crash can leave one that stands for none.
    pub(super) async fn indexed_thread(
        &self,
        tenant: &Tenant,
        listed: &str,
    ) -> Result<Option<String>> {
        let name = listed.split_once('-').unwrap_or_default().1;
        let found = self.read::<Thread>(&key(tenant, name)).await?;
        Ok(found.filter(|found| indexed(found.body.rank, name) == listed).map(|_| name.into()))
    }

    pub(crate) async fn remove_thread(&self, tenant: &Tenant, name: &str) -> Result<()> {
        let Some(found) = self.thread(tenant, name).await? else { return Ok(()) };
        self.threads.set(key(tenant, name), None);
        self.delete(&key(tenant, name)).await?;
        self.delete(&format!("threads-by-age/{tenant}/{}", indexed(found.body.rank, name))).await
    }
}
