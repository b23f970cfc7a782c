//! Fetches what comes with a message. Whatever can't be fetched becomes a note, and fails no turn.

use serde_json::{Map, Value};
use tokio::io::AsyncReadExt;
use toolcell_agent::Upload;

use crate::{
    api::message::{Content, Media, Message},
    bot::Bot,
    state::inbox::Item,
};

/// The largest file that the Bot API hands out.
const MAX_DOWNLOAD: u64 = 20 << 20;

const TOO_LARGE: &str = "it is too large: a bot can get files of up to 20 MB";

/// All that a message, or an album, brings to its turn.
#[derive(Default)]
pub(crate) struct Received {
    /// What was written or said.
    pub(crate) texts: Vec<String>,
    /// The details of a location, a poll or the like, under the name of its kind.
    pub(crate) shared: Map<String, Value>,
    /// Remarks for the model, such as why a file is missing.
    pub(crate) notes: Vec<String>,
    pub(crate) attachments: Vec<String>,
}

/// The files of the message that is replied to are fetched too, since people in a group reply to a
/// file to ask about it.
pub(crate) async fn receive(
    bot: &Bot,
    item: &Item,
    messages: &[Message],
    member: &str,
) -> Received {
    let mut receiver = Receiver { bot, item, member, received: Received::default() };
    for message in messages {
        if !message.text().is_empty() {
            receiver.received.texts.push(message.text().into());
        }
        for content in message.contents() {
            receiver.add(content, false).await;
        }
    }
    if let Some(replied) = messages[0].replied()
        && replied.from.id != bot.me().id
    {
        for content in replied.contents() {
            receiver.add(content, true).await;
        }
    }
    receiver.received
}

struct Receiver<'a> {
    bot: &'a Bot,
    item: &'a Item,
    member: &'a str,
    received: Received,
}

impl Receiver<'_> {
    async fn add(&mut self, content: Content<'_>, is_replied_to: bool) {
        let suffix = if is_replied_to { " that this replies to" } else { "" };
        let label = format!("{}{suffix}", content.kind());
        match content {
            Content::File(kind, media) => {
                let name = file_name(kind, media);
                match self.attach(&name, media).await {
                    Ok(id) => self.received.attachments.push(id),
                    Err(why) => self.note(format!("the {label} ({name}) did not arrive: {why}")),
                }
            }
            Content::Speech(kind, media) => {
                let what = format!("the {label}, which is {} seconds long", media.duration);
                match self.transcribe(&file_name(kind, media), media).await {
                    Ok(words) if is_replied_to => self.note(format!("{what}, says: {words}")),
                    Ok(words) => {
                        self.received.texts.push(words);
                        self.note(format!("this is a transcript of {what}"));
                    }
                    Err(why) => self.note(format!("{what}, could not be transcribed: {why}")),
                }
            }
            Content::Shared(_, Value::Null) => {
                self.note(format!("the {label} can't be shown to you"));
            }
            Content::Shared(_, details) => {
                self.received.shared.insert(label, details);
            }
        }
    }

    fn note(&mut self, note: String) {
        self.received.notes.push(note);
    }

    /// Returns the attachment's id, or the reason for the model.
    async fn attach(&self, name: &str, media: &Media) -> Result<String, String> {
        if media.file_size > MAX_DOWNLOAD {
            return Err(TOO_LARGE.into());
        }
        let mut upload = Upload::new(name)
            .member(self.member)
            .conversation(self.item.queue.to_string())
            .source(format!("{}/{}", self.item.key, media.file_id));
        if let Some(media_type) = &media.mime_type {
            upload = upload.media_type(media_type);
        }
        let _permit = self.bot.transfers.acquire().await;
        let content = self.bot.api.download(&media.file_id).await.map_err(|error| error.message)?;
        let attached = self.bot.sessions.attach(upload, content).await;
        Ok(attached.map_err(|error| error.to_string())?.id)
    }

    /// Returns the words, or the reason for the model.
    async fn transcribe(&self, name: &str, media: &Media) -> Result<String, String> {
        let Some(transcriber) = &self.bot.transcriber else {
            return Err("the operator has set no `transcription_model`".into());
        };
        if media.file_size > MAX_DOWNLOAD {
            return Err(TOO_LARGE.into());
        }
        let _permit = self.bot.transcriptions.acquire().await;
        let content = self.bot.api.download(&media.file_id).await.map_err(|error| error.message)?;
        let mut sound = Vec::new();
        let read = content.take(MAX_DOWNLOAD + 1).read_to_end(&mut sound).await;
        if read.map_err(|error| error.to_string())? as u64 > MAX_DOWNLOAD {
            return Err(TOO_LARGE.into());
        }
        let words = transcriber.transcribe(name, sound).await;
        words.inspect_err(|why| tracing::warn!("can't transcribe: {why}"))
    }
}

fn file_name(kind: &str, media: &Media) -> String {
    let default = match kind {
        "photo" => "photo.jpg",
        "voice message" => "voice.ogg",
        "audio file" => "audio.mp3",
        "video" | "video note" => "video.mp4",
        _ => "document",
    };
    media.file_name.clone().unwrap_or_else(|| default.into())
}
