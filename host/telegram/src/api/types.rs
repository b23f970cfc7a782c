//! The Bot API's objects, with the fields that the channel uses. Whatever else comes is dropped.

use serde::{Deserialize, Serialize, de::IgnoredAny};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Update {
    pub(crate) message: Option<Message>,
    pub(crate) my_chat_member: Option<MemberChange>,
    pub(crate) chat_member: Option<MemberChange>,
}

/// The kinds that are asked for.
pub(crate) const UPDATES: [&str; 3] = ["message", "my_chat_member", "chat_member"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct User {
    pub(crate) id: i64,
    pub(crate) is_bot: bool,
    first_name: String,
    last_name: String,
    pub(crate) username: String,
    /// Only of the bot itself.
    pub(crate) can_read_all_group_messages: Option<bool>,
}

impl User {
    pub(crate) fn name(&self) -> String {
        format!("{} {}", self.first_name, self.last_name).trim().into()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Chat {
    pub(crate) id: i64,
    #[serde(rename = "type")]
    pub(crate) kind: String,
    #[serde(default)]
    pub(crate) is_forum: bool,
    title: Option<String>,
    first_name: Option<String>,
}

impl Chat {
    pub(crate) fn name(&self) -> String {
        self.title.clone().or(self.first_name.clone()).unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub(crate) struct MemberChange {
    pub(crate) chat: Chat,
    pub(crate) new_chat_member: ChatMember,
}

#[derive(Deserialize)]
pub(crate) struct ChatMember {
    pub(crate) user: User,
    status: String,
    /// Only of one who is restricted.
    is_member: Option<bool>,
}

impl ChatMember {
    pub(crate) fn is_present(&self) -> bool {
        !["left", "kicked"].contains(&self.status.as_str()) && self.is_member != Some(false)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Media {
    pub(crate) file_id: String,
    pub(crate) file_size: u64,
    pub(crate) file_name: Option<String>,
    pub(crate) mime_type: Option<String>,
    pub(crate) duration: u64,
    width: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entity {
    /// Of a `text_mention`.
    user: Option<User>,
    /// Of a `text_link`.
    url: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Quote {
    pub(crate) text: String,
}

/// An object of which it only matters that it is there.
#[derive(Clone, Serialize)]
pub(crate) struct Present {}

impl<'de> Deserialize<'de> for Present {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self {})
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Message {
    pub(crate) message_id: i64,
    pub(crate) chat: Chat,
    pub(crate) from: User,
    /// Then `from` is a placeholder.
    sender_chat: Option<Chat>,
    message_thread_id: i64,
    is_topic_message: bool,
    pub(crate) forward_origin: Option<Present>,
    reply_to_message: Option<Box<Message>>,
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
    sticker: Option<Present>,
    location: Option<Present>,
    contact: Option<Present>,
    poll: Option<Present>,
    dice: Option<Present>,
    story: Option<Present>,
    checklist: Option<Present>,
    rich_message: Option<Present>,
    pub(crate) new_chat_members: Vec<User>,
    pub(crate) left_chat_member: Option<User>,
    pub(crate) new_chat_title: Option<String>,
    pub(crate) migrate_to_chat_id: Option<i64>,
    pub(crate) migrate_from_chat_id: Option<i64>,
}

/// What a message has beside its text, with what people call that.
pub(crate) enum Content<'a> {
    File(&'static str, &'a Media),
    Speech(&'static str, &'a Media),
    Other(&'static str),
}

impl Content<'_> {
    pub(crate) fn kind(&self) -> &'static str {
        let (Self::File(kind, _) | Self::Speech(kind, _) | Self::Other(kind)) = self;
        kind
    }
}

impl Message {
    pub(crate) fn text(&self) -> &str {
        self.text.as_deref().or(self.caption.as_deref()).unwrap_or_default()
    }

    /// The addresses behind words of its text.
    pub(crate) fn links(&self) -> Vec<&str> {
        self.entities
            .iter()
            .chain(&self.caption_entities)
            .filter_map(|entity| entity.url.as_deref())
            .collect()
    }

    pub(crate) fn content(&self) -> Option<Content<'_>> {
        let files = [
            ("photo", self.photo.iter().max_by_key(|size| size.width)),
            ("document", self.document.as_ref()),
            ("video", self.video.as_ref()),
        ];
        let speech = [
            ("voice message", &self.voice),
            ("audio file", &self.audio),
            ("video note", &self.video_note),
        ];
        let others = [
            ("sticker", &self.sticker),
            ("location", &self.location),
            ("contact", &self.contact),
            ("poll", &self.poll),
            ("throw of a die", &self.dice),
            ("story", &self.story),
            ("checklist", &self.checklist),
            ("rich message", &self.rich_message),
        ];
        (files.into_iter().find_map(|(kind, media)| Some(Content::File(kind, media?))))
            .or_else(|| {
                speech
                    .into_iter()
                    .find_map(|(kind, media)| Some(Content::Speech(kind, media.as_ref()?)))
            })
            .or_else(|| {
                others
                    .into_iter()
                    .find_map(|(kind, any)| any.as_ref().map(|_| Content::Other(kind)))
            })
    }

    /// Whether it tells of something that has happened, and nobody wrote it.
    pub(crate) fn is_service(&self) -> bool {
        self.text().is_empty() && self.content().is_none()
    }

    /// None for a bot, a channel, or an administrator who hides their name.
    pub(crate) fn person(&self) -> Option<&User> {
        Some(&self.from).filter(|user| user.id != 0 && !user.is_bot && self.sender_chat.is_none())
    }

    pub(crate) fn author(&self) -> String {
        self.sender_chat.as_ref().map_or_else(|| self.from.name(), Chat::name)
    }

    /// Replies in any supergroup have a thread id, but only a topic's can be sent to.
    pub(crate) fn topic(&self) -> Option<i64> {
        Some(self.message_thread_id).filter(|id| self.is_topic_message && *id != 0)
    }

    /// In a topic, a message that replies to none is said to reply to the topic's making.
    pub(crate) fn replied(&self) -> Option<&Self> {
        self.reply_to_message.as_deref().filter(|replied| !replied.is_service())
    }

    /// A command's name and what follows, unless it is for another bot.
    pub(crate) fn command(&self, bot: &User) -> Option<(String, &str)> {
        let text = self
            .text
            .as_deref()
            .filter(|_| self.forward_origin.is_none())?
            .trim()
            .strip_prefix('/')?;
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (name, addressee) = word.split_once('@').unwrap_or((word, &bot.username));
        addressee.eq_ignore_ascii_case(&bot.username).then(|| (name.to_lowercase(), rest.trim()))
    }

    pub(crate) fn is_for(&self, bot: &User) -> bool {
        let (text, is_of_name) = (self.text(), |c: char| c.is_ascii_alphanumeric() || c == '_');
        let mentions = text.match_indices('@').any(|(at, _)| {
            let ends_command = text.starts_with('/') && !text[..at].contains(char::is_whitespace);
            let is_address = text[..at].ends_with(is_of_name) && !ends_command;
            !is_address
                && text[at + 1..]
                    .split(|c| !is_of_name(c))
                    .next()
                    .is_some_and(|name| name.eq_ignore_ascii_case(&bot.username))
        });
        let mut named =
            self.entities.iter().chain(&self.caption_entities).flat_map(|entity| &entity.user);
        self.chat.kind == "private"
            || mentions
            || named.any(|user| user.id == bot.id)
            || self.replied().is_some_and(|replied| replied.from.id == bot.id)
    }
}
