//! A message, and what it says.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    rich::{self, Rich},
    shared::{Origin, Shared},
    types::{Chat, User},
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Media {
    pub(crate) file_id: String,
    pub(crate) file_size: u64,
    pub(crate) file_name: Option<String>,
    pub(crate) mime_type: Option<String>,
    pub(crate) duration: u64,
    width: u64,
    /// Unlike `file_id`, it is the same whenever the file is mentioned.
    file_unique_id: String,
}

/// Picks the largest of the sizes of one photo.
pub(super) fn largest(sizes: &[Media]) -> Option<&Media> {
    sizes.iter().max_by_key(|size| size.width)
}

#[derive(Clone, Serialize, Deserialize)]
struct Entity {
    /// Set for a `text_mention`.
    user: Option<User>,
    /// Set for a `text_link`.
    url: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Quote {
    pub(crate) text: String,
}

/// A message of another chat or topic that is replied to.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ExternalReply {
    pub(crate) origin: Origin,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Message {
    pub(crate) message_id: i64,
    /// In seconds since 1970.
    pub(crate) date: u64,
    pub(crate) edit_date: u64,
    /// Whether it has come as a new version of an earlier one. This field is not Telegram's.
    pub(crate) is_edit: bool,
    pub(crate) chat: Chat,
    pub(crate) from: User,
    /// Set if the message is sent in the name of a chat. `from` is then a placeholder.
    sender_chat: Option<Chat>,
    message_thread_id: i64,
    is_topic_message: bool,
    pub(crate) forward_origin: Option<Origin>,
    reply_to_message: Option<Box<Message>>,
    pub(crate) external_reply: Option<ExternalReply>,
    pub(crate) quote: Option<Quote>,
    pub(crate) media_group_id: Option<String>,
    text: Option<String>,
    caption: Option<String>,
    entities: Vec<Entity>,
    caption_entities: Vec<Entity>,
    photo: Vec<Media>,
    document: Option<Media>,
    video: Option<Media>,
    voice: Option<Media>,
    audio: Option<Media>,
    video_note: Option<Media>,
    #[serde(flatten)]
    shared: Shared,
    #[serde(deserialize_with = "rich::deserialize")]
    rich_message: Option<Rich>,
    pub(crate) new_chat_members: Vec<User>,
    pub(crate) left_chat_member: Option<User>,
    pub(crate) new_chat_title: Option<String>,
    pub(crate) migrate_to_chat_id: Option<i64>,
    pub(crate) migrate_from_chat_id: Option<i64>,
}

/// What a message has beside its text. Each variant starts with the everyday name of its kind.
pub(crate) enum Content<'a> {
    File(&'static str, &'a Media),
    Speech(&'static str, &'a Media),
    /// Such as a location or a poll, with its details. These are null if there are none to show.
    Shared(&'static str, Value),
}

impl Content<'_> {
    pub(crate) fn kind(&self) -> &'static str {
        let (Self::File(kind, _) | Self::Speech(kind, _) | Self::Shared(kind, _)) = self;
        kind
    }
}

impl Message {
    pub(crate) fn into_edit(self) -> Self {
        Self { is_edit: true, ..self }
    }

    /// A key that is the same for all versions of the message.
    pub(crate) fn key(&self) -> String {
        format!("{}/{}", self.chat.id, self.message_id)
    }

    pub(crate) fn text(&self) -> &str {
        let rich = self.rich_message.as_ref().map(|rich| &rich.markdown);
        rich.or(self.text.as_ref()).or(self.caption.as_ref()).map_or("", String::as_str)
    }

    /// Its text, if it is a plain text message.
    pub(crate) fn plain_text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// Adds the text of another plain text message to its own.
    pub(crate) fn append(&mut self, separator: &str, next: Self) {
        self.text.get_or_insert_default().extend([separator, next.text()]);
        self.entities.extend(next.entities);
    }

    /// A hash of all that a model is shown of its content.
    pub(crate) fn fingerprint(&self) -> String {
        let contents = self.contents().into_iter().map(|content| match content {
            Content::File(_, media) | Content::Speech(_, media) => json!(media.file_unique_id),
            Content::Shared(_, details) => details,
        });
        let shown = json!([self.text(), self.links(), contents.collect::<Value>()]);
        blake3::hash(shown.to_string().as_bytes()).to_string()
    }

    /// The addresses behind words of its text.
    pub(crate) fn links(&self) -> Vec<&str> {
        self.entities
            .iter()
            .chain(&self.caption_entities)
            .filter_map(|entity| entity.url.as_deref())
            .collect()
    }

    /// What it has beside its text. Only a rich message has more than one such thing.
    pub(crate) fn contents(&self) -> Vec<Content<'_>> {
        let mut contents = Vec::new();
        contents.extend(largest(&self.photo).map(|media| Content::File("photo", media)));
        contents.extend(self.document.iter().map(|media| Content::File("document", media)));
        contents.extend(self.video.iter().map(|media| Content::File("video", media)));
        contents.extend(self.voice.iter().map(|media| Content::Speech("voice message", media)));
        contents.extend(self.audio.iter().map(|media| Content::Speech("audio file", media)));
        contents.extend(self.video_note.iter().map(|media| Content::Speech("video note", media)));
        contents
            .extend(self.shared.describe().map(|(kind, details)| Content::Shared(kind, details)));
        if let Some(rich) = &self.rich_message {
            contents.extend(rich.photos.iter().map(|media| Content::File("photo", media)));
            contents.extend(rich.documents.iter().map(|media| Content::File("document", media)));
            contents.extend(rich.videos.iter().map(|media| Content::File("video", media)));
            contents
                .extend(rich.voices.iter().map(|media| Content::Speech("voice message", media)));
            contents.extend(rich.audios.iter().map(|media| Content::Speech("audio file", media)));
            if rich.markdown.is_empty() {
                contents.push(Content::Shared("rich message", Value::Null));
            }
        }
        contents
    }

    /// Whether it says that a live location has moved, a task is done or the like. That comes as an
    /// edit, but asks for nothing.
    pub(crate) fn is_change_of_state(&self) -> bool {
        self.is_edit && self.shared.describe().is_some()
    }

    /// Whether it tells of something that has happened, and nobody wrote it.
    pub(crate) fn is_service(&self) -> bool {
        self.text().is_empty() && self.contents().is_empty()
    }

    /// The sender. It is `None` for a bot, a channel, or an administrator who hides their name.
    pub(crate) fn person(&self) -> Option<&User> {
        let is_person = self.from.id != 0 && !self.from.is_bot && self.sender_chat.is_none();
        is_person.then_some(&self.from)
    }

    pub(crate) fn author(&self) -> String {
        self.sender_chat.as_ref().map_or_else(|| self.from.name(), Chat::name)
    }

    /// Replies in any supergroup have a thread id, but only a topic's can be sent to.
    pub(crate) fn topic(&self) -> Option<i64> {
        (self.is_topic_message && self.message_thread_id != 0).then_some(self.message_thread_id)
    }

    /// In a topic, a message that replies to none is marked as a reply to the topic's creation.
    pub(crate) fn replied(&self) -> Option<&Self> {
        self.reply_to_message.as_deref().filter(|replied| !replied.is_service())
    }

    /// A command's name and what follows, unless it is for another bot.
    pub(crate) fn command(&self, bot: &User) -> Option<(String, &str)> {
        if self.forward_origin.is_some() {
            return None;
        }
        let text = self.text.as_deref()?.trim().strip_prefix('/')?;
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (name, addressee) = word.split_once('@').unwrap_or((word, &bot.username));
        addressee.eq_ignore_ascii_case(&bot.username).then(|| (name.to_lowercase(), rest.trim()))
    }

    /// Whether it is in a private chat, mentions the bot, or replies to the bot.
    pub(crate) fn is_for(&self, bot: &User) -> bool {
        if self.is_change_of_state() {
            return false;
        }
        let text = self.text();
        let is_name_char = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mentions = text.match_indices('@').any(|(at, _)| {
            let ends_command = text.starts_with('/') && !text[..at].contains(char::is_whitespace);
            let is_address = text[..at].ends_with(is_name_char) && !ends_command;
            !is_address
                && text[at + 1..]
                    .split(|c| !is_name_char(c))
                    .next()
                    .is_some_and(|name| name.eq_ignore_ascii_case(&bot.username))
        });
        let mut named =
            self.entities.iter().chain(&self.caption_entities).flat_map(|entity| &entity.user);
        self.chat.kind == "private"
            || mentions
            || named.any(|user| user.id == bot.id)
            || self.rich_message.as_ref().is_some_and(|rich| rich.mentioned.contains(&bot.id))
            || self.replied().is_some_and(|replied| replied.from.id == bot.id)
    }
}
