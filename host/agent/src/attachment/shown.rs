//! Putting images and PDFs into the messages that they came with.

use std::{collections::HashMap, sync::Arc};

use tokio::sync::Mutex;
use toolcell::{ErrorKind, Result};

use super::{Attachment, Owner, Vault, upload::is_shown};
use crate::{File, Message, Part, thread::Item, util::quoted};

/// No provider takes more in one request, so no more is read.
const LARGEST_TOTAL: u64 = 36_000_000;

/// The files of a run's last request, by id, so that each is read and encoded once.
#[derive(Default)]
pub(crate) struct Shown(Mutex<HashMap<String, File>>);

impl Shown {
    pub(crate) async fn with_files(
        &self,
        owner: Owner,
        vault: &Vault,
        items: &[Item],
    ) -> Result<Vec<Arc<Message>>> {
        let (mut files, mut room, mut messages) =
            (self.0.lock().await, LARGEST_TOTAL, Vec::with_capacity(items.len()));
        let mut before = std::mem::take(&mut *files);
        for Item { mut message, attachments } in items.iter().rev().cloned() {
            for attachment in
                attachments.iter().filter(|attachment| is_shown(&attachment.media_type))
            {
                let file = match room.checked_sub(attachment.size) {
                    Some(_) => {
                        Box::pin(load(&owner, vault, attachment, before.remove(&attachment.id)))
                            .await?
                            .ok_or("it is another member's, or no longer there")
                    }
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
        Ok(messages)
    }
}

async fn load(
    owner: &Owner,
    vault: &Vault,
    Attachment { id, file_name, media_type, .. }: &Attachment,
    known: Option<File>,
) -> Result<Option<File>> {
    let bytes = match vault.read(owner.clone(), id.clone(), known.is_none()).await {
        Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
        read => read.inspect_err(|error| tracing::warn!("{error}")).ok().flatten(),
    };
    Ok(bytes.map(|bytes| {
        known.unwrap_or_else(|| File::new(file_name.clone(), media_type.clone(), &bytes))
    }))
}
