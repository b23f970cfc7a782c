//! Keeping the records: what the host had, the directories above, and the quota.

use super::{FileType, Fs, Metadata, Source, host_error, read::special};
use crate::{
    Error, Exceeded, Result,
    diff::MAX_TEXT,
    path::GuestPath,
    tree::{Body, Entry, Record},
};

impl Fs {
    pub(crate) async fn record(&mut self, path: &GuestPath) -> Result<Option<Record>> {
        self.head.table.get(&mut self.objects, path).await
    }

    /// The record to change at `path`: the one there is, or a new one of what the host has.
    pub(crate) async fn draft(&mut self, path: &GuestPath) -> Result<Record> {
        let Some(mut record) = self.record(path).await? else {
            let base = self.host_entry(path).await?;
            return Ok(Record { now: base.clone(), base });
        };
        if let Some(now) = record.now.take() {
            record.now = Some(self.copy_in(path, now).await?);
        }
        Ok(record)
    }

    /// As [`Self::draft`], for a change that keeps none of the file's bytes. Those are copied only
    /// if they may be needed for a merge.
    pub(crate) async fn draft_to_replace(&mut self, path: &GuestPath) -> Result<Record> {
        let Some(mut record) = self.record(path).await? else {
            let base = self.host_entry_to_merge(path).await?;
            return Ok(Record { now: base.clone(), base });
        };
        if let Some(base) = record.base.take() {
            record.base = Some(self.copy_in_if_unchanged(path, base, MAX_TEXT).await?);
        }
        Ok(record)
    }

    pub(crate) fn host_stat(&mut self, path: &GuestPath) -> Result<Option<Metadata>> {
        let Some((host, relative)) = self.host_at(path)? else { return Ok(None) };
        host.stat(relative).map_err(host_error(path))
    }

    /// A copy of what the host has at `path`.
    pub(crate) async fn host_entry(&mut self, path: &GuestPath) -> Result<Option<Entry>> {
        self.objects.pace.step(0).await;
        let Some(meta) = self.host_stat(path)? else { return Ok(None) };
        let body = match meta.file_type {
            FileType::Directory => Body::Dir,
            FileType::Symlink => Body::Symlink(self.host_target(path)?.into()),
            FileType::File => {
                let source = self.open_on_host(path.clone())?;
                Body::File(self.import(source).await?)
            }
            FileType::Other => return Err(special(path)),
        };
        Ok(Some(Entry { mode: meta.mode, mtime: meta.mtime, body }))
    }

    pub(super) fn host_target(&mut self, path: &GuestPath) -> Result<String> {
        let (host, relative) =
            self.host_at(path)?.ok_or_else(|| Error::NotFound(path.to_string()))?;
        host.read_link(relative).map_err(host_error(path))
    }

    /// Whether the host has `entry` at `path`. Times don't count, nor does a directory's mode.
    pub(crate) async fn host_has(
        &mut self,
        path: &GuestPath,
        entry: Option<&Entry>,
    ) -> Result<bool> {
        self.objects.pace.step(0).await;
        let (meta, entry) = match (self.host_stat(path)?, entry) {
            (Some(meta), Some(entry)) => (meta, entry),
            (meta, entry) => return Ok(meta.is_none() && entry.is_none()),
        };
        Ok(match (&entry.body, meta.file_type) {
            (Body::Dir, FileType::Directory) => true,
            (Body::Symlink(target), FileType::Symlink) => self.host_target(path)? == **target,
            (Body::OnHost(file), FileType::File) => {
                self.host_reference(path)?.is_some_and(|found| {
                    found.mode == entry.mode
                        && found.host_file().is_some_and(|found| found.is(file))
                })
            }
            (Body::File(content), FileType::File)
                if (meta.size, meta.mode) == (content.size(), entry.mode) =>
            {
                let on_host = self.open_on_host(path.clone())?;
                on_host.size() == content.size()
                    && self.starts_with(&on_host, &Source::Own(content.clone())).await?
            }
            _ => false,
        })
    }

    /// Whether the host has come to have what a record holds, by somebody else's doing.
    pub(crate) async fn host_has_caught_up(
        &mut self,
        path: &GuestPath,
        record: &Record,
    ) -> Result<bool> {
        if record.base == record.now {
            return Ok(false);
        }
        let found = self.host_stat(path)?;
        if let Some(dir) = record.now.as_ref().filter(|now| now.is_dir()) {
            let is_new =
                record.base.as_ref().is_none_or(|base| !base.is_dir() || base.mode != dir.mode);
            return Ok(is_new
                && found.is_some_and(|found| {
                    (found.file_type, found.mode) == (FileType::Directory, dir.permissions())
                }));
        }
        Ok(found != record.base.as_ref().map(Entry::metadata)
            && self.host_has(path, record.now.as_ref()).await?
            && !self.host_has(path, record.base.as_ref()).await?)
    }

    /// Stores a changed record.
    pub(crate) async fn put(&mut self, path: &GuestPath, mut record: Record) -> Result<()> {
        self.touch(path, true);
        self.changed_workspace |= path.in_workspace().is_some();
        let was_dir = self.record(path).await?.and_then(|old| old.now).filter(Entry::is_dir);
        if record.base.is_none()
            && was_dir.is_some()
            && !record.now.as_ref().is_some_and(Entry::is_dir)
        {
            // The host may have gained the same directory since. Its files are hidden by records
            // of their own, which need one above them.
            if self.head.table.has_children(&mut self.objects, path).await? {
                record.base = was_dir;
            }
        }
        let idle = match &record.now {
            _ if record.base != record.now => false,
            Some(entry) if entry.is_dir() => {
                !self.head.table.has_children(&mut self.objects, path).await?
            }
            Some(entry) => entry.host_file().is_some() || self.host_has(path, Some(entry)).await?,
            None => true,
        };
        if idle {
            return self.forget(path).await;
        }
        let mut above = path.parent();
        while !above.is_fixed() && self.record(&above).await?.is_none() {
            let meta = self.host_stat(&above)?.filter(|meta| meta.file_type == FileType::Directory);
            let dir = meta.map_or(Entry::DIR, |Metadata { mode, mtime, .. }| Entry {
                mode,
                mtime,
                body: Body::Dir,
            });
            self.replace(&above, Some(Record::passage(dir))).await?;
            above = above.parent();
        }
        self.replace(path, Some(record)).await
    }

    /// Drops a record, and those of the directories that were there only for it.
    pub(crate) async fn forget(&mut self, path: &GuestPath) -> Result<()> {
        self.replace(path, None).await?;
        let mut above = path.parent();
        while self.record(&above).await?.is_some_and(|record| record.is_passage())
            && !self.head.table.has_children(&mut self.objects, &above).await?
        {
            self.replace(&above, None).await?;
            above = above.parent();
        }
        Ok(())
    }

    /// The one place where the table changes, so that the usage always matches it.
    pub(crate) async fn replace(&mut self, path: &GuestPath, new: Option<Record>) -> Result<()> {
        self.objects.pace.step(0).await;
        self.open_file = None;
        let on_host = self.on_host(path).is_some();
        let weigh = |record: &Option<Record>| match record {
            Some(record) if !record.is_passage() => (record.size(), 1),
            _ => (0, 0),
        };
        let ((old_bytes, old_entries), (bytes, entries)) =
            (weigh(&self.record(path).await?), weigh(&new));
        self.check_room(
            bytes.saturating_sub(old_bytes),
            u64::saturating_sub(entries, old_entries),
        )?;
        let usage = &mut self.head.usage;
        usage.bytes = usage.bytes.saturating_sub(old_bytes).saturating_add(bytes);
        usage.entries = usage.entries.saturating_sub(old_entries) + entries;
        if on_host {
            usage.held = usage.held.saturating_sub(old_entries) + entries;
        }
        self.head.table.set(&mut self.objects, path, new).await
    }

    /// Refuses growth past the quota. A sandbox that is over it can still shrink.
    pub(crate) fn check_room(&self, bytes: u64, entries: u64) -> Result<()> {
        let (usage, limits) = (&self.head.usage, self.limits());
        if bytes > limits.sandbox_size.saturating_sub(usage.bytes) {
            let exceeded = Exceeded::bytes(
                "the sandbox's content",
                limits.sandbox_size,
                "limits.sandbox_size",
            );
            return Err(Error::Quota(exceeded));
        }
        if entries > limits.sandbox_entries.saturating_sub(usage.entries) {
            let what = "the number of files in the sandbox";
            return Err(Error::Quota(Exceeded::count(
                what,
                limits.sandbox_entries,
                "limits.sandbox_entries",
            )));
        }
        Ok(())
    }
}
