//! Dropping the held changes that the directory has come to have.
//!
//! If the user makes a held change themselves, for example by applying the sandbox's diff with git,
//! the sandbox stops holding it. Otherwise the change would come back after they had reverted it.

use super::plan::release;
use crate::{
    Result,
    fs::{Fs, records},
    journal::Journal,
    path::GuestPath,
    storage::Label,
    tree::Record,
    writer::Writer,
};

/// Commits a revision without the held changes that the directory has. Its journal has them,
/// as that of an apply would.
pub(crate) async fn drop_matched(writer: &mut Writer<'_>) -> Result<()> {
    let matched = find_matched(writer.fs).await?;
    let mut journal = Journal::default();
    if matched.is_empty() {
        return Ok(());
    }
    for (path, record) in matched.into_iter().rev() {
        release(writer.fs, &path).await?;
        journal.writes.set(&mut writer.fs.objects, &path, Some(record)).await?;
    }
    let label = Label::new("host", "has these changes already");
    writer.save(&label, None, Some(journal)).await
}

/// The held records that the host has by now. Each directory comes before what is in it.
pub(crate) async fn find_matched(fs: &mut Fs) -> Result<Vec<(GuestPath, Record)>> {
    let mut matched = Vec::new();
    if fs.head.usage.held == 0 || fs.head.unapplied {
        return Ok(matched);
    }
    for (path, record) in
        fs.head.table.descendants(&mut fs.objects, &GuestPath::workspace()).await?
    {
        if records::host_has_caught_up(fs, &path, &record).await? {
            matched.push((path, record));
        }
    }
    Ok(matched)
}
