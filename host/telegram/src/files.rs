//! What comes with a message. Whatever can't be had becomes a note, and fails no turn.

use serde_json::{Map, Value};
use tokio::io::AsyncReadExt;
use toolcell_agent::Upload;

use crate::{
    api::message::{Content, Media, Message},
    channel::Bot,
    inbox::Item,
};

/// The most that the Bot API hands out.
const LARGEST: u64 = 20 << 20;

const TOO_LARGE: &str = "it is too large: a bot can get files of up to 20 MB";

#[derive(Default)]
pub(crate) struct Intake {
    /// What was written or said.
    pub(crate) texts: Vec<String>,
    /// The details of a location, a poll or the like, by what it is.
    pub(crate) shared: Map<String, Value>,
    pub(crate) notes: Vec<String>,
    pub(crate) attachments: Vec<String>,
}

fn file_name(kind: &str, media: &Media) -> String {
    let usual = match kind {
        "photo" => "photo.jpg",
        "voice message" => "voice.ogg",
        "audio file" => "audio.mp3",
        "video" | "video note" => "video.mp4",
        _ => "document",
    };
    media.file_name.clone().unwrap_or_else(|| usual.into())
}

impl Bot {
    /// Whoever replies to a file, as people in a group do to ask about it, sends it too.
    pub(crate) async fn take_in(
        &self,
        item: &Item,
        messages: &[Message],
        member: &str,
        intake: &mut Intake,
    ) {
        let replied = messages[0].replied().filter(|replied| replied.from.id != self.me().id);
        for (message, is_own) in messages
            .iter()
            .map(|message| (message, true))
            .chain(replied.map(|replied| (replied, false)))
        {
            intake.texts.extend(
                Some(message.text().into()).filter(|text: &String| is_own && !text.is_empty()),
            );
            for content in message.contents() {
                self.take_in_content(item, content, is_own, member, intake).await;
            }
        }
    }

    /// `is_own` unless it is of the message that is replied to.
    async fn take_in_content(
        &self,
        item: &Item,
        content: Content<'_>,
        is_own: bool,
        member: &str,
        intake: &mut Intake,
    ) {
        let which =
            format!("{}{}", content.kind(), if is_own { "" } else { " that this replies to" });
        match content {
            Content::File(kind, media) => {
                let name = file_name(kind, media);
                match self.attach(item, member, name.clone(), media).await {
                    Ok(id) => intake.attachments.push(id),
                    Err(why) => {
                        intake.notes.push(format!("the {which} ({name}) did not arrive: {why}"))
                    }
                }
            }
            Content::Speech(kind, media) => {
                let what = format!("the {which}, which is {} seconds long", media.duration);
                intake.notes.push(match self.hear(file_name(kind, media), media).await {
                    Ok(words) if is_own => {
                        intake.texts.push(words);
                        format!("this is a transcript of {what}")
                    }
                    Ok(words) => format!("{what}, says: {words}"),
                    Err(why) => format!("{what}, could not be transcribed: {why}"),
                });
            }
            Content::Shared(_, Value::Null) => {
                intake.notes.push(format!("the {which} can't be shown to you"))
            }
            Content::Shared(_, details) => {
                intake.shared.insert(which, details);
            }
        }
    }

    async fn attach(
        &self,
        item: &Item,
        member: &str,
        name: String,
        media: &Media,
    ) -> Result<String, String> {
        if media.file_size > LARGEST {
            return Err(TOO_LARGE.into());
        }
        let upload = Upload::new(name)
            .member(member)
            .conversation(item.lane.to_string())
            .source(format!("{}/{}", item.key, media.file_id));
        let (upload, _turn) = (
            media.mime_type.iter().fold(upload, Upload::media_type),
            self.transfers.acquire().await,
        );
        let content = self.api.download(&media.file_id).await.map_err(|failure| failure.why)?;
        Ok(self.sessions.attach(upload, content).await.map_err(|error| error.to_string())?.id)
    }

    async fn hear(&self, name: String, media: &Media) -> Result<String, String> {
        let transcriber =
            self.transcriber.as_ref().ok_or("the operator has set no `transcription_model`")?;
        if media.file_size > LARGEST {
            return Err(TOO_LARGE.into());
        }
        let (mut sound, _turn) = (Vec::new(), self.transcriptions.acquire().await);
        let content = self.api.download(&media.file_id).await.map_err(|failure| failure.why)?;
        if content
            .take(LARGEST + 1)
            .read_to_end(&mut sound)
            .await
            .map_err(|error| error.to_string())? as u64
            > LARGEST
        {
            return Err(TOO_LARGE.into());
        }
        transcriber
            .transcribe(&name, sound)
            .await
            .inspect_err(|why| tracing::warn!("can't transcribe: {why}"))
    }
}
