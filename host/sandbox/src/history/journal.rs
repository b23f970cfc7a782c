//! What revisions did to the host's directory.

use std::ops::RangeInclusive;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    path::GuestPath,
    tree::{Objects, Record, Table, decode, same},
};

/// The account of one apply, or of several in a row.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Journal {
    /// For each path, what the host had before the first write and got with the last.
    pub(crate) writes: Table,
    /// The paths that the user changed between two of those writes. Their records are blank.
    edited: Table,
}

impl Journal {
    /// The journals of a sandbox's revisions, as one.
    pub(crate) async fn of_revisions(
        objects: &mut Objects,
        sandbox: i64,
        numbers: RangeInclusive<u64>,
    ) -> Result<Self> {
        let stored: Vec<Vec<u8>> = objects.storage.db.read(|conn| {
            let sql = "SELECT journal FROM revisions INDEXED BY revisions_with_journal
                       WHERE sandbox = ? AND number BETWEEN ? AND ? AND journal IS NOT NULL
                       ORDER BY number";
            let mut select = conn.prepare_cached(sql)?;
            let rows = select
                .query_map(params![sandbox, numbers.start(), numbers.end()], |row| row.get(0))?;
            Ok(rows.collect::<Result<_, _>>()?)
        })?;
        let mut journals = stored.iter().map(|bytes| decode::<Self>(bytes, "a journal"));
        let mut all = journals.next().transpose()?.unwrap_or_default();
        for next in journals {
            all.extend(objects, next?).await?;
        }
        Ok(all)
    }

    async fn extend(&mut self, objects: &mut Objects, next: Self) -> Result<()> {
        for (path, mut write) in next.records(objects).await? {
            let mut edited = next.was_edited(objects, &path).await?;
            if let Some(earlier) = self.writes.get(objects, &path).await? {
                // An apply that was cut short is repeated as it was.
                edited |= earlier != write
                    && !same(objects, earlier.now.as_ref(), write.base.as_ref()).await?;
                write.base = earlier.base;
            }
            if edited {
                self.edited.set(objects, &path, Some(Record::default())).await?;
            }
            self.writes.set(objects, &path, Some(write)).await?;
        }
        Ok(())
    }

    /// Each directory comes before what is in it.
    pub(crate) async fn records(&self, objects: &mut Objects) -> Result<Vec<(GuestPath, Record)>> {
        self.writes.descendants(objects, &GuestPath::workspace()).await
    }

    pub(crate) async fn was_edited(&self, objects: &mut Objects, path: &GuestPath) -> Result<bool> {
        Ok(self.edited.get(objects, path).await?.is_some())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub(crate) fn tables_mut(&mut self) -> [&mut Table; 2] {
        [&mut self.writes, &mut self.edited]
    }
}
