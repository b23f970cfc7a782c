//! Putting images and PDFs into the messages that they came with.

use std::{collections::HashMap, sync::Arc};

use tokio::sync::Mutex;

use super::{Attachment, AttachmentState, upload::is_shown};
use crate::{
    File, Message, Part, Session,
    thread::Item,
    util::{now, quoted},
};

/// No provider takes more in one request, so no more is read.
const LARGEST_TOTAL: u64 = 36_000_000;

/// The files of a run's last request, by id, so that each is read and encoded once.
#[derive(Default)]
pub(crate) struct Shown(Mutex<HashMap<String, File>>);

impl Shown {
    pub(crate) async fn with_files(
        &self,
        session: &Session,
        items: Vec<Item>,
    ) -> Vec<Arc<Message>> {
        let (mut files, mut room, mut messages) =
            (self.0.lock().await, LARGEST_TOTAL, Vec::with_capacity(items.len()));
        let mut before = std::mem::take(&mut *files);
        for Item { mut message, attachments } in items.into_iter().rev() {
            for attachment in
                attachments.iter().filter(|attachment| is_shown(&attachment.media_type))
            {
                let file = match room.checked_sub(attachment.size) {
                    Some(_) => Box::pin(load(session, attachment, before.remove(&attachment.id)))
                        .await
                        .ok_or("it is no longer there"),
                    None => Err("the request has no room left for it"),
                };
                Arc::make_mut(&mut message).parts.push(match file {
                    Ok(file) => {
                        room -= attachment.size;
                        files.insert(attachment.id.clone(), file.clone());
                        Part::File(file)
                    }
                    Err(why) => Part::Text(format!(
                        "[The file {} is not shown: {why}.]",
                        quoted(&attachment.file_name)
                    )),
                });
            }
            messages.push(message);
        }
        messages.reverse();
        messages
    }
}

async fn load(
    session: &Session,
    Attachment { id, file_name, media_type, .. }: &Attachment,
    known: Option<File>,
) -> Option<File> {
    let vault = &session.sessions.shared.vault;
    if known.is_some() {
        let current = vault.get(&session.log.tenant, id).await.ok()?;
        return known
            .filter(|_| current.state != AttachmentState::Discarded && current.expires_at > now());
    }
    let read = vault
        .read(session.owner(None), id.clone())
        .await
        .inspect_err(|error| tracing::warn!("{error}"));
    Some(File::new(file_name.clone(), media_type.clone(), &read.ok()??))
}
