//! The tools that only the channel's agent has. They learn the member and the chat from the turn, and
//! never from an argument, so a model can't name others.

use std::sync::{Arc, OnceLock, Weak};

use serde::Deserialize;
use serde_json::{Value, json};
use toolcell::{NativeCall, NativeTool, Output};

use crate::{
    api::{InputFile, TRANSFER_TIMEOUT},
    bot::Bot,
    deliver,
    request::{self, MAX_TEXT, REQUEST_TOOL, Request},
    roles::EffectiveRole,
    state::{conversation::RunningTurn, registry::ChatEntry},
};

/// The most bytes that the Bot API takes as a document, and as a photo.
const MAX_DOCUMENT: u64 = 50_000_000;
const MAX_PHOTO: u64 = 10_000_000;

const MAX_CAPTION: usize = 1024;

/// Where the tools find the bot, which is made after them. It stays empty if no channel runs.
pub(crate) type BotSlot = Arc<OnceLock<Weak<Bot>>>;

type ToolError = Box<dyn std::error::Error + Send + Sync>;

/// One call of a tool, with the turn and the member that it is made for.
struct ToolContext {
    bot: Arc<Bot>,
    role: EffectiveRole,
    turn: RunningTurn,
    call: NativeCall,
}

impl ToolContext {
    async fn new(bot: Option<Arc<Bot>>, call: NativeCall) -> Result<Self, ToolError> {
        let bot = bot.ok_or("the Telegram channel is not running here")?;
        let turn = call.session().and_then(|session| bot.conversations.running_turn(session));
        let turn = turn.ok_or("this is only for a turn in a chat")?;
        let role = bot.team.role_of(call.member().unwrap_or_default()).await?;
        let role = role.ok_or("this is only for a member's turn")?;
        Ok(Self { bot, role, turn, call })
    }

    fn can_see(&self, chat: &ChatEntry) -> bool {
        chat.has_member(self.role.member.name()) || (self.role.may_edit_chats && !chat.is_private())
    }

    async fn list_chats(self) -> Result<Output, ToolError> {
        let chats = self.bot.team.registry.all().await?;
        let chats: Vec<_> =
            chats.iter().filter(|chat| self.can_see(chat)).map(ChatEntry::for_model).collect();
        let members = self.bot.team.members().await?;
        let members: Vec<_> = members.iter().map(|paired| &paired.member).collect();
        Ok(json!({ "chats": chats, "members": members }).into())
    }

    async fn update_chat(self) -> Result<Output, ToolError> {
        if !self.role.may_edit_chats {
            let name = self.role.member.name();
            return Err(format!(
                "the member `{name}` may not change a chat's entry: none of their roles has `edit_chats`"
            )
            .into());
        }
        let registry = &self.bot.team.registry;
        let arguments = self.call.arguments();
        let id = arguments["chat_id"].as_i64().unwrap_or(self.turn.queue.chat);
        if !registry.get(id).await?.is_some_and(|chat| self.can_see(&chat)) {
            return Err("there is no such chat".into());
        }
        let changed = registry.change(id, |chat| {
            if let Some(purpose) = arguments["purpose"].as_str() {
                chat.purpose = purpose.into();
            }
            if let Some(when_to_use) = arguments["when_to_use"].as_str() {
                chat.when_to_use = when_to_use.into();
            }
        });
        Ok(json!(changed.await?.map(|chat| chat.for_model())).into())
    }

    async fn request(self) -> Result<Output, ToolError> {
        if self.turn.answers_request {
            return Err("a turn that answers a request can make none, or two chats could keep each other busy for ever".into());
        }
        let request = Request::deserialize(self.call.arguments())?;
        request::submit(&self.bot, request, Some(self.role.member.name()), None).await?;
        Ok("It will be taken up there. What comes of it stays in that chat.".into())
    }

    async fn send_file(self) -> Result<Output, ToolError> {
        let arguments = self.call.arguments();
        let path = arguments["path"].as_str().unwrap_or_default();
        let (method, field, limit) = if arguments["as_photo"] == true {
            ("sendPhoto", "photo", MAX_PHOTO)
        } else {
            ("sendDocument", "document", MAX_DOCUMENT)
        };
        let _permit = self.bot.transfers.acquire().await;
        let content = self.call.read(path, limit).await?.ok_or_else(|| {
            format!(
                "`{path}` is too large: a bot can send a {field} of up to {} MB",
                limit / 1_000_000
            )
        })?;
        if content.is_empty() {
            return Err(format!("`{path}` is empty, and Telegram takes no empty file").into());
        }
        let name = path.rsplit('/').next().unwrap_or(path).replace(char::is_control, " ");
        let mut parameters = json!({});
        if let Some(caption) = arguments["caption"].as_str() {
            parameters["caption"] = self.bot.api.mask_token(caption).into();
        }
        let file = InputFile { field, name, content: content.into() };
        deliver::send(&self.bot, self.turn.queue, method, parameters, Some(&file)).await?;
        Ok(format!("`{}` is in the chat now.", file.name).into())
    }
}

fn tool<F>(
    bot: &BotSlot,
    name: &str,
    description: &str,
    schema: Value,
    run: fn(ToolContext) -> F,
) -> NativeTool
where
    F: Future<Output = Result<Output, ToolError>> + Send + 'static,
{
    let bot = Arc::clone(bot);
    NativeTool::new(name, description, schema, move |call| {
        let bot = bot.get().and_then(Weak::upgrade);
        async move { run(ToolContext::new(bot, call).await?).await }
    })
}

fn schema(properties: Value, required: &[&str]) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

pub(crate) fn all(bot: &BotSlot) -> [NativeTool; 4] {
    let text = |max: usize, about: &str| json!({ "type": "string", "maxLength": max, "description": about });
    let entry = json!({
        "chat_id": { "type": "integer", "description": "Default: this chat." },
        "purpose": text(1000, "What the chat is for."),
        "when_to_use": text(1000, "Which matters belong there."),
    });
    let request = json!({
        "text": text(MAX_TEXT, "What to take up, with all that is needed for it: nothing else of this chat is known there."),
        "chat_id": { "type": "integer", "description": "Default: the private chat of `contact`." },
        "topic_id": { "type": "integer" },
        "contact": { "type": "string", "description": "The member to address." },
        "act_as": { "type": "boolean", "description": "Whether you have the sender's rights there, and so tools. Only in a chat that they are in." },
    });
    let file = json!({
        "path": { "type": "string", "description": "A file of the sandbox, of up to 50 MB." },
        "caption": text(MAX_CAPTION, "Plain text to show under it."),
        "as_photo": { "type": "boolean", "description": "For a JPEG or PNG of up to 10 MB: show it as a picture, which Telegram compresses." },
    });
    [
        tool(
            bot,
            "telegram_chats",
            "List the sender's chats, with what each is for, and the team's members.",
            schema(json!({}), &[]),
            ToolContext::list_chats,
        )
        .read_only()
        .repeatable(),
        tool(
            bot,
            "telegram_update_chat",
            "Set what a chat is for. Only some members may.",
            schema(entry, &[]),
            ToolContext::update_chat,
        ),
        tool(
            bot,
            REQUEST_TOOL,
            "Have yourself take something up in another chat, or with another member in private.",
            schema(request, &["text"]),
            ToolContext::request,
        ),
        tool(
            bot,
            "telegram_send_file",
            "Send a file to this chat, at once. Everyone here gets it, and it can't be taken back.",
            schema(file, &["path"]),
            ToolContext::send_file,
        )
        .read_only()
        .reads_files()
        .timeout(TRANSFER_TIMEOUT),
    ]
}
