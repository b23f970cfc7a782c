//! Edited messages: which edits are news, and which version of a message to answer.

use serde::{Deserialize, Serialize};
use toolcell::{Host, Result};

use crate::{api::message::Message, channel::Bot, inbox::Item, records::Records};

/// An edit is passed over if it is made later than this after its message, in seconds.
const LATEST_EDIT: u64 = 2 * 24 * 60 * 60;

/// That time, and the day for which Telegram keeps an update.
const REMEMBERED_DAYS: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Version {
    fingerprint: String,
    /// The key of the update that has brought it.
    update: String,
}

/// The newest version of each recent message.
pub(crate) struct Versions(Records<Version>);

/// The same for all versions of a message.
pub(crate) fn key_of(message: &Message) -> String {
    format!("{}/{}", message.chat.id, message.message_id)
}

impl Versions {
    pub(crate) async fn open(host: &Host) -> Result<Self> {
        Records::open(host, "versions").await.map(Self)
    }

    pub(crate) async fn prune(&self) -> Result<()> {
        self.0.prune(REMEMBERED_DAYS).await
    }

    pub(crate) async fn note(&self, message: &Message, update: String) -> Result<()> {
        self.0.put(key_of(message), &Version { fingerprint: message.fingerprint(), update }).await
    }

    /// Telegram also reports an edit when nothing has changed that a bot can see, such as at anyone's
    /// reaction. So without an earlier version to compare it with, an edit is no news.
    pub(crate) async fn is_news(&self, edit: &Message, update: &str) -> Result<bool> {
        if edit.is_service()
            || !(edit.date..=edit.date.saturating_add(LATEST_EDIT)).contains(&edit.edit_date)
        {
            return Ok(false);
        }
        let Some(known) = self.0.get(key_of(edit)).await? else { return Ok(false) };
        // An update comes again after a crash between noting its version and storing it.
        Ok(known.update == update || known.fingerprint != edit.fingerprint())
    }
}

impl Bot {
    /// A message that has been edited while it waited is answered once, as it is now, and that edit
    /// ends with `item`. None if `message` is an edit whose successor has been answered in this way.
    pub(crate) async fn newest_version(
        &self,
        item: &mut Item,
        message: Message,
    ) -> Result<Option<Message>> {
        let known = self.versions.0.get(key_of(&message)).await?;
        // The keys of updates sort by their ids.
        let is_newer =
            |known: &Version| known.update > item.key && !item.merged.contains(&known.update);
        let Some(Version { update, .. }) = known.filter(is_newer) else { return Ok(Some(message)) };
        let Some((mut newest, _)) = self.inbox.message(&update).await? else {
            return Ok(if message.is_edit { None } else { Some(message) });
        };
        item.merged.push(update);
        newest.is_edit = message.is_edit;
        Ok(Some(newest))
    }
}
