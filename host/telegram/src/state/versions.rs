//! The newest version of each recent message, which tells a real edit from a false one.

use serde::{Deserialize, Serialize};
use toolcell::{Host, Result};

use super::records::Records;
use crate::api::message::Message;

/// An edit is ignored if it is made more than this many seconds after its message.
const MAX_EDIT_AGE: u64 = 2 * 24 * 60 * 60;

/// This covers [`MAX_EDIT_AGE`], and the day for which Telegram keeps an update.
const REMEMBERED_DAYS: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Version {
    fingerprint: String,
    /// The key of the update that has brought this version.
    update: String,
}

pub(crate) struct Versions(Records<Version>);

impl Versions {
    pub(crate) async fn open(host: &Host) -> Result<Self> {
        Records::open(host, "versions").await.map(Self)
    }

    pub(crate) async fn prune(&self) -> Result<()> {
        self.0.prune(REMEMBERED_DAYS).await
    }

    pub(crate) async fn record(&self, message: &Message, update: String) -> Result<()> {
        self.0.put(message.key(), &Version { fingerprint: message.fingerprint(), update }).await
    }

    /// The key of the update that has brought the newest version of a message.
    pub(crate) async fn newest_update(&self, message: &Message) -> Result<Option<String>> {
        Ok(self.0.get(message.key()).await?.map(|version| version.update))
    }

    /// Telegram also reports an edit when nothing has changed that a bot can see, such as when
    /// someone reacts. So an edit counts only if it differs from a version that is known.
    pub(crate) async fn is_real_edit(&self, edit: &Message, update: &str) -> Result<bool> {
        let in_time = edit.date..=edit.date.saturating_add(MAX_EDIT_AGE);
        if edit.is_service() || !in_time.contains(&edit.edit_date) {
            return Ok(false);
        }
        let Some(known) = self.0.get(edit.key()).await? else { return Ok(false) };
        // The same update comes again after a crash between recording its version and storing it.
        Ok(known.update == update || known.fingerprint != edit.fingerprint())
    }
}
