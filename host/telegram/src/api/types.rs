//! The Bot API's objects, with the fields that the channel uses. Whatever else comes is dropped.

use serde::{Deserialize, Serialize};

use super::message::Message;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Update {
    pub(crate) message: Option<Message>,
    pub(crate) edited_message: Option<Message>,
    pub(crate) callback_query: Option<CallbackQuery>,
    pub(crate) stopped_message_generation: Option<GenerationStopped>,
    pub(crate) my_chat_member: Option<MemberChange>,
    pub(crate) chat_member: Option<MemberChange>,
}

/// The kinds of update that the bot asks for.
pub(crate) const UPDATE_KINDS: [&str; 6] = [
    "message",
    "edited_message",
    "callback_query",
    "stopped_message_generation",
    "my_chat_member",
    "chat_member",
];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct User {
    pub(crate) id: i64,
    pub(crate) is_bot: bool,
    first_name: String,
    last_name: String,
    pub(crate) username: String,
    /// Only the bot's own account has this.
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
    #[serde(default)]
    pub(super) username: String,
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
    /// Only a restricted member has this.
    is_member: Option<bool>,
}

impl ChatMember {
    pub(crate) fn is_present(&self) -> bool {
        !["left", "kicked"].contains(&self.status.as_str()) && self.is_member != Some(false)
    }
}

/// A press on a button.
#[derive(Deserialize)]
pub(crate) struct CallbackQuery {
    pub(crate) id: String,
    pub(crate) from: User,
    #[serde(default)]
    pub(crate) data: String,
}

/// A press on the button that stops a draft.
#[derive(Deserialize)]
pub(crate) struct GenerationStopped {
    pub(crate) chat: Chat,
    pub(crate) message_thread_id: Option<i64>,
    pub(crate) draft_id: i64,
}
