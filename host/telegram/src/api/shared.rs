//! What a message shares that is neither text nor a file, and where a forwarded one comes from.

use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::types::{Chat, User};

/// Each field is kept as Telegram sends it, and a model is shown the fields that people see.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Shared {
    venue: Option<Value>,
    location: Option<Value>,
    poll: Option<Value>,
    checklist: Option<Value>,
    contact: Option<Value>,
    dice: Option<Value>,
    sticker: Option<Value>,
    story: Option<Value>,
}

/// Copies the given fields of `object`. Returns null if it has none of them.
fn pick(object: &Value, fields: &[&str]) -> Value {
    let mut picked = Value::Null;
    for field in fields {
        if let Some(value) = object.get(field) {
            picked[field] = value.clone();
        }
    }
    picked
}

/// As [`pick`], and with some fields of each item of a list.
fn pick_with_list(object: &Value, fields: &[&str], list: &str, item: fn(&Value) -> Value) -> Value {
    let mut picked = pick(object, fields);
    if let Some(items) = object[list].as_array() {
        picked[list] = items.iter().map(item).collect();
    }
    picked
}

impl Shared {
    /// Returns the everyday name of what is shared, and its details, which are null if there are none
    /// to show.
    pub(super) fn describe(&self) -> Option<(&'static str, Value)> {
        // A venue also comes as a location.
        Some(if let Some(venue) = &self.venue {
            ("venue", pick(venue, &["title", "address", "location"]))
        } else if let Some(location) = &self.location {
            let fields = ["latitude", "longitude", "horizontal_accuracy", "live_period"];
            ("location", pick(location, &fields))
        } else if let Some(poll) = &self.poll {
            let fields = [
                "question",
                "description",
                "type",
                "allows_multiple_answers",
                "is_closed",
                "correct_option_ids",
                "explanation",
            ];
            let option = |option: &Value| pick(option, &["text", "voter_count"]);
            ("poll", pick_with_list(poll, &fields, "options", option))
        } else if let Some(checklist) = &self.checklist {
            let task = |task: &Value| json!({ "text": task["text"], "done": task["completion_date"].as_u64() > Some(0) });
            ("checklist", pick_with_list(checklist, &["title"], "tasks", task))
        } else if let Some(contact) = &self.contact {
            ("contact", pick(contact, &["first_name", "last_name", "phone_number", "vcard"]))
        } else if let Some(dice) = &self.dice {
            ("throw of a die", pick(dice, &["emoji", "value"]))
        } else if let Some(sticker) = &self.sticker {
            ("sticker", pick(sticker, &["emoji"]))
        } else if self.story.is_some() {
            ("story", Value::Null)
        } else {
            return None;
        })
    }
}

/// Who first sent a message: a user, one who hides their account, a group or a channel.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    date: Option<u32>,
    sender_user: Option<User>,
    sender_user_name: Option<String>,
    sender_chat: Option<Chat>,
    /// A channel, with the id of the post in it.
    chat: Option<Chat>,
    message_id: Option<i64>,
    author_signature: Option<String>,
}

impl Origin {
    pub(crate) fn name(&self) -> String {
        match (&self.sender_user, self.sender_chat.as_ref().or(self.chat.as_ref())) {
            (Some(user), _) => user.name(),
            (_, Some(chat)) => chat.name(),
            _ => self.sender_user_name.clone().unwrap_or_else(|| "someone else".into()),
        }
    }

    pub(crate) fn for_model(&self) -> Value {
        let mut origin = json!({ "name": self.name() });
        let chat = self.sender_chat.as_ref().or(self.chat.as_ref());
        if let Some(chat) = chat {
            origin["type"] = json!(chat.kind);
        }
        let paired_with = self.sender_user.as_ref().map(|user| &user.username);
        let username =
            paired_with.or(chat.map(|chat| &chat.username)).filter(|name| !name.is_empty());
        if let Some(username) = username {
            origin["username"] = json!(username);
            if let Some(post) = self.message_id {
                origin["link"] = json!(format!("https://t.me/{username}/{post}"));
            }
        }
        if let Some(signature) = &self.author_signature {
            origin["signed"] = json!(signature);
        }
        if let Some(date) = self.date {
            let time = UNIX_EPOCH + Duration::from_secs(date.into());
            origin["sent_at"] = json!(humantime::format_rfc3339_seconds(time).to_string());
        }
        origin
    }
}
