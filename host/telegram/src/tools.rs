//! The tools that only the channel's agent has. Who calls, and from where, is never an argument.

use std::sync::{Arc, OnceLock, Weak};

use serde::Deserialize;
use serde_json::{Value, json};
use toolcell::{NativeCall, NativeTool, Output};

use crate::{
    api::{InputFile, TRANSFER},
    channel::Bot,
    conversation::{Lane, Running},
    registry::Chat,
    request::LONGEST,
    roles::Standing,
};

pub(crate) const REQUEST: &str = "telegram_request";

/// The most bytes that the Bot API takes as a document, and as a photo.
const LARGEST_DOCUMENT: u64 = 50_000_000;
const LARGEST_PHOTO: u64 = 10_000_000;

const LONGEST_CAPTION: usize = 1024;

type Failure = Box<dyn std::error::Error + Send + Sync>;

struct Asker {
    bot: Arc<Bot>,
    standing: Standing,
    lane: Lane,
    answers_request: bool,
    call: NativeCall,
}

impl Asker {
    async fn of(bot: Option<Arc<Bot>>, call: NativeCall) -> Result<Self, Failure> {
        let bot = bot.ok_or("the Telegram channel is not running here")?;
        let running = call
            .session()
            .and_then(|session| bot.conversations.running.lock().get(session).copied());
        let Running { lane, answers_request, .. } =
            running.ok_or("this is only for a turn in a chat")?;
        let standing = bot
            .team
            .standing(call.member().unwrap_or_default())
            .await?
            .ok_or("this is only for a member's turn")?;
        Ok(Self { bot, standing, lane, answers_request, call })
    }

    fn sees(&self, chat: &Chat) -> bool {
        chat.has(self.standing.member.name())
            || (self.standing.may_edit_chats && !chat.is_private())
    }

    async fn list(self) -> Result<Output, Failure> {
        let (chats, members) =
            (self.bot.team.registry.all().await?, self.bot.team.members().await?);
        let chats =
            Vec::from_iter(chats.iter().filter(|chat| self.sees(chat)).map(Chat::for_model));
        Ok(json!({ "chats": chats, "members": Vec::from_iter(members.iter().map(|paired| &paired.member)) }).into())
    }

    async fn update(self) -> Result<Output, Failure> {
        if !self.standing.may_edit_chats {
            return Err(format!("the member `{}` may not change a chat's entry: none of their roles has `edit_chats`", self.standing.member.name()).into());
        }
        let (registry, id) = (
            &self.bot.team.registry,
            self.call.arguments()["chat_id"].as_i64().unwrap_or(self.lane.home),
        );
        registry.get(id).await?.filter(|chat| self.sees(chat)).ok_or("there is no such chat")?;
        let changed = registry.change(id, |chat| {
            for (key, text) in
                [("purpose", &mut chat.purpose), ("when_to_use", &mut chat.when_to_use)]
            {
                *text = self.call.arguments()[key].as_str().unwrap_or(text).to_owned();
            }
        });
        Ok(json!(changed.await?.map(|chat| chat.for_model())).into())
    }

    async fn request(self) -> Result<Output, Failure> {
        if self.answers_request {
            return Err("a turn that answers a request can make none, or two chats could keep each other busy for ever".into());
        }
        self.bot
            .request(
                Deserialize::deserialize(self.call.arguments())?,
                Some(self.standing.member.name()),
                None,
            )
            .await?;
        Ok("It will be taken up there. What comes of it stays in that chat.".into())
    }

    async fn send_file(self) -> Result<Output, Failure> {
        let arguments = self.call.arguments();
        let path = arguments["path"].as_str().unwrap_or_default();
        let (method, field, largest) = if arguments["as_photo"] == true {
            ("sendPhoto", "photo", LARGEST_PHOTO)
        } else {
            ("sendDocument", "document", LARGEST_DOCUMENT)
        };
        let _permit = self.bot.transfers.acquire().await;
        let content = self.call.read(path, largest).await?.ok_or_else(|| {
            format!(
                "`{path}` is too large: a bot can send a {field} of up to {} MB",
                largest / 1_000_000
            )
        })?;
        if content.is_empty() {
            return Err(format!("`{path}` is empty, and Telegram takes no empty file").into());
        }
        let name = path.rsplit('/').next().unwrap_or(path).replace(char::is_control, " ");
        let mut parameters = json!({});
        if let Some(caption) = arguments["caption"].as_str() {
            parameters["caption"] = self.bot.api.masked(caption).into();
        }
        let file = InputFile { field, name, content: content.into() };
        self.bot.send(self.lane, method, parameters, Some(&file)).await?;
        Ok(format!("`{}` is in the chat now.", file.name).into())
    }
}

/// `bot` is set once it is made.
pub(crate) fn all(bot: &Arc<OnceLock<Weak<Bot>>>) -> [NativeTool; 4] {
    fn tool<F>(
        bot: &Arc<OnceLock<Weak<Bot>>>,
        name: &str,
        description: &str,
        (properties, required): (Value, &[&str]),
        run: fn(Asker) -> F,
    ) -> NativeTool
    where
        F: Future<Output = Result<Output, Failure>> + Send + 'static,
    {
        let (bot, schema) = (
            Arc::clone(bot),
            json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
        );
        NativeTool::new(name, description, schema, move |call| {
            let bot = bot.get().and_then(Weak::upgrade);
            async move { run(Asker::of(bot, call).await?).await }
        })
    }
    let text = |most: usize, about: &str| json!({ "type": "string", "maxLength": most, "description": about });
    let entry = json!({
        "chat_id": { "type": "integer", "description": "Default: this chat." },
        "purpose": text(1000, "What the chat is for."),
        "when_to_use": text(1000, "Which matters belong there."),
    });
    let request = json!({
        "text": text(LONGEST, "What to take up, with all that is needed for it: nothing else of this chat is known there."),
        "chat_id": { "type": "integer", "description": "Default: the private chat of `contact`." },
        "topic_id": { "type": "integer" },
        "contact": { "type": "string", "description": "The member to address." },
        "act_as": { "type": "boolean", "description": "Whether you have the sender's rights there, and so tools. Only in a chat that they are in." },
    });
    let file = json!({
        "path": { "type": "string", "description": "A file of the sandbox, of up to 50 MB." },
        "caption": text(LONGEST_CAPTION, "Plain text to show under it."),
        "as_photo": { "type": "boolean", "description": "For a JPEG or PNG of up to 10 MB: show it as a picture, which Telegram compresses." },
    });
    [
        tool(
            bot,
            "telegram_chats",
            "List the sender's chats, with what each is for, and the team's members.",
            (json!({}), &[]),
            Asker::list,
        )
        .read_only()
        .repeatable(),
        tool(
            bot,
            "telegram_update_chat",
            "Set what a chat is for. Only some members may.",
            (entry, &[]),
            Asker::update,
        ),
        tool(
            bot,
            REQUEST,
            "Have yourself take something up in another chat, or with another member in private.",
            (request, &["text"]),
            Asker::request,
        ),
        tool(
            bot,
            "telegram_send_file",
            "Send a file to this chat, at once. Everyone here gets it, and it can't be taken back.",
            (file, &["path"]),
            Asker::send_file,
        )
        .read_only()
        .reads_files()
        .timeout(TRANSFER),
    ]
}
