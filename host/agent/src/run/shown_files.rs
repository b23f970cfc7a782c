//! Puts attached images and PDFs into the messages that they came with.

use std::{collections::HashMap, sync::Arc};

use tokio::sync::Mutex;
use toolcell::{ErrorKind, Result};

use crate::{
    attachment::{Attachment, AttachmentStore, Reader, is_shown},
    message::{File, Message, Part},
    thread::Item,
    util::quoted,
};

/// No provider accepts more bytes of files in one request, so no more are read.
const MAX_TOTAL: u64 = 36_000_000;

/// The files of a run's last request, by id, so that each is read and encoded only once.
#[derive(Default)]
pub(super) struct ShownFiles(Mutex<HashMap<String, File>>);

impl ShownFiles {
    /// Turns the context into messages with their files. If not all fit, the newest are kept.
    pub(super) async fn messages(
        &self,
        store: &AttachmentStore,
        reader: &Reader,
        items: &[Item],
    ) -> Result<Vec<Arc<Message>>> {
        let mut files = self.0.lock().await;
        let mut previous = std::mem::take(&mut *files);
        let mut room = MAX_TOTAL;
        let mut messages = Vec::with_capacity(items.len());
        for Item { mut message, attachments } in items.iter().rev().cloned() {
            for attachment in attachments.iter().filter(|one| is_shown(&one.media_type)) {
                let cached = previous.remove(&attachment.id);
                let part = if attachment.size > room {
                    not_shown(attachment, "the request has no room left for it")
                } else if let Some(file) = Box::pin(load(store, reader, attachment, cached)).await?
                {
                    room -= attachment.size;
                    files.insert(attachment.id.clone(), file.clone());
                    Part::File(file)
                } else {
                    not_shown(attachment, "it is another member's, or no longer there")
                };
                Arc::make_mut(&mut message).parts.push(part);
            }
            messages.push(message);
        }
        messages.reverse();
        Ok(messages)
    }
}

fn not_shown(attachment: &Attachment, why: &str) -> Part {
    Part::Text(format!("[The file {} is not shown: {why}.]", quoted(&attachment.file_name)))
}

/// Reads a file, or checks that the reader may still see a `cached` one. Only an outage is an error.
async fn load(
    store: &AttachmentStore,
    reader: &Reader,
    Attachment { id, file_name, media_type, .. }: &Attachment,
    cached: Option<File>,
) -> Result<Option<File>> {
    let loaded = match cached {
        Some(file) => store.is_readable(reader, id).await.map(|is_so| is_so.then_some(file)),
        None => {
            let content = store.read(reader, id).await;
            content.map(|content| Some(File::new(file_name, media_type, &content?)))
        }
    };
    match loaded {
        Err(error) if error.kind() != ErrorKind::Unavailable => {
            tracing::warn!("{error}");
            Ok(None)
        }
        loaded => loaded,
    }
}
