//! The Bot API on loopback, written from its reference and its source. It refuses what Telegram refuses.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::{Duration, Instant},
};

use super::{
    text_rules::{bad_request, shown, text_message},
    *,
};

pub(super) const TOKEN: &str = "4242:SECRET-of_the_bot";
pub(super) const BOT: i64 = 4242;

/// Of every message that is given no other.
pub(super) const DATE: u64 = 1_790_000_000;

/// The name and the content of a file that comes with a call.
type Upload = Option<(String, Vec<u8>)>;

#[derive(Default)]
pub(super) struct State {
    /// Those that no offset has confirmed.
    pub(super) updates: Vec<Value>,
    pub(super) last_id: i64,
    /// The kinds that were last asked for. No others are handed out.
    allowed_updates: Option<Vec<Value>>,
    /// While it is set, polls get nothing.
    is_paused: bool,
    pub(super) webhook: Option<Value>,
    pub(super) chats: HashMap<i64, Value>,
    pub(super) moved: HashMap<i64, i64>,
    pub(super) files: HashMap<String, Vec<u8>>,
    /// Errors for the next calls of a method.
    failures: HashMap<String, VecDeque<Value>>,
    pub(super) calls: Vec<(String, Value, Instant)>,
    /// The parameters of each, with its `message_id`, `shown`, its text as people see it, and a
    /// file's `file_name`.
    pub(super) sent: Vec<Value>,
    pub(super) drafts: Vec<Value>,
    /// The files that were sent, by the ids of their messages.
    pub(super) uploads: HashMap<u64, Vec<u8>>,
    /// By id, each with its answer once it has one.
    pub(super) presses: HashMap<String, Value>,
    /// All updates, and all calls with their results, for aiogram to check.
    pub(super) all_updates: Vec<Value>,
    pub(super) all_calls: Vec<Value>,
}

pub(super) struct BotApi {
    pub(super) web: Web,
    state: Arc<Mutex<State>>,
}

pub(super) fn error(code: u16, description: &str) -> Value {
    json!({ "ok": false, "error_code": code, "description": description })
}

/// Adds the fields that Telegram always sends and no test cares about, at any depth.
fn complete(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(complete),
        Value::Object(fields) => {
            if let Some(id) = fields.get("file_id").cloned() {
                fields.insert("file_unique_id".into(), id);
            }
            if fields.contains_key("from") && fields.contains_key("chat") {
                fields.entry("date").or_insert(DATE.into());
            }
            if let Some(Value::Object(replied)) = fields.get_mut("reply_to_message") {
                replied.entry("message_id").or_insert(1.into());
            }
            fields.values_mut().for_each(complete);
        }
        _ => {}
    }
}

impl State {
    /// A message of the bot as it is now.
    pub(super) fn message(&mut self, named: &Value) -> Option<&mut Value> {
        let is_it =
            |sent: &&mut Value| ["chat_id", "message_id"].iter().all(|id| sent[id] == named[id]);
        self.sent.iter_mut().find(is_it)
    }

    pub(super) fn upload(&self, message: &Value) -> &[u8] {
        &self.uploads[&message["message_id"].as_u64().unwrap()]
    }

    /// A message of the bot as Telegram describes it.
    fn describe(&self, sent: &Value) -> Value {
        let chat = &self.chats[&sent["chat_id"].as_i64().unwrap()];
        json!({ "message_id": sent["message_id"], "date": DATE, "chat": chat, "from": user(BOT) })
    }

    fn post(&mut self, mut message: Value) -> Value {
        message["message_id"] = (self.sent.len() + 1).into();
        self.sent.push(message.clone());
        self.describe(&message)
    }

    fn send_file(&mut self, field: &str, mut asked: Value, upload: Upload) -> Result<Value, Value> {
        self.chat(&asked)?;
        let (Some((name, content)), Some(_)) = (upload, asked.get(field)) else {
            return Err(bad_request(&format!("there is no {field} in the request")));
        };
        let is_image =
            [&b"\x89PNG"[..], b"\xFF\xD8"].iter().any(|start| content.starts_with(start));
        match content.len() {
            0 => return Err(bad_request("file must be non-empty")),
            50_000_001.. => return Err(error(413, "Request Entity Too Large")),
            10_000_001.. if field == "photo" => {
                return Err(bad_request("file is too big for a photo"));
            }
            _ if field == "photo" && !is_image => return Err(bad_request("IMAGE_PROCESS_FAILED")),
            _ => {}
        }
        asked["shown"] = shown(&asked, "caption", 1024)?.into();
        asked["file_name"] = name.into();
        let message = self.post(asked);
        self.uploads.insert(message["message_id"].as_u64().unwrap(), content);
        Ok(message)
    }

    fn send_draft(&mut self, mut asked: Value) -> Result<Value, Value> {
        if self.chat(&asked)?["type"] != "private" {
            return Err(bad_request("TEXTDRAFT_PEER_INVALID"));
        }
        if asked["draft_id"].as_i64().unwrap_or(0) == 0 {
            return Err(bad_request("RANDOM_ID_INVALID"));
        }
        asked["shown"] = shown(&asked, "text", 4096)?.into();
        self.drafts.push(asked);
        Ok(true.into())
    }

    fn edit_text(&mut self, asked: Value) -> Result<Value, Value> {
        let new = text_message(asked)?;
        let old = self.message(&new).ok_or_else(|| bad_request("message to edit not found"))?;
        if ["text", "reply_markup"].iter().all(|field| old[field] == new[field]) {
            return Err(bad_request("message is not modified"));
        }
        *old = new.clone();
        Ok(self.describe(&new))
    }

    fn answer_press(&mut self, asked: Value) -> Result<Value, Value> {
        shown(&asked, "text", 200)?;
        let press = self.presses.get_mut(asked["callback_query_id"].as_str().unwrap());
        let unanswered = press.filter(|answer| answer.is_null());
        *unanswered.ok_or_else(|| {
            bad_request("query is too old and response timeout expired or query ID is invalid")
        })? = asked;
        Ok(true.into())
    }

    fn poll(&mut self, asked: &Value) -> Value {
        if let Some(kinds) = asked["allowed_updates"].as_array() {
            self.allowed_updates = Some(kinds.clone());
        }
        let is_allowed = |update: &Value| {
            self.allowed_updates.as_ref().is_none_or(|kinds| {
                kinds.iter().any(|kind| update.get(kind.as_str().unwrap()).is_some())
            })
        };
        self.updates.retain(|update| {
            update["update_id"].as_i64() >= asked["offset"].as_i64() && is_allowed(update)
        });
        self.updates.iter().take(if self.is_paused { 0 } else { 100 }).cloned().collect()
    }

    fn chat(&self, asked: &Value) -> Result<&Value, Value> {
        let id = asked["chat_id"].as_i64().unwrap_or_default();
        if let Some(new) = self.moved.get(&id) {
            let mut moved = error(400, "Bad Request: group chat was upgraded to a supergroup chat");
            moved["parameters"] = json!({ "migrate_to_chat_id": new });
            return Err(moved);
        }
        match self.chats.get(&id) {
            Some(chat) if asked.get("message_thread_id").is_some() && chat["is_forum"] != true => {
                Err(error(400, "Bad Request: message thread not found"))
            }
            chat => chat.ok_or_else(|| error(400, "Bad Request: chat not found")),
        }
    }

    fn answer(&mut self, method: &str, asked: Value, upload: Upload) -> Result<Value, Value> {
        match method {
            "getMe" => Ok(
                json!({ "id": BOT, "is_bot": true, "first_name": "Cell", "username": "cell_bot" }),
            ),
            "getUpdates" if self.webhook.is_some() => {
                Err(error(409, "Conflict: can't use getUpdates method while webhook is active"))
            }
            "getUpdates" => Ok(self.poll(&asked)),
            "setWebhook" if !asked["url"].as_str().unwrap().starts_with("https://") => Err(error(
                400,
                "Bad Request: bad webhook: An HTTPS URL must be provided for webhook",
            )),
            "setWebhook" | "deleteWebhook" => {
                self.webhook = Some(asked).filter(|_| method == "setWebhook");
                Ok(true.into())
            }
            "getChat" => {
                let mut chat = self.chat(&asked)?.clone();
                chat["accent_color_id"] = 0.into();
                chat["max_reaction_count"] = 11.into();
                chat["accepted_gift_types"] = json!({
                    "unlimited_gifts": false, "limited_gifts": false, "unique_gifts": false,
                    "premium_subscription": false, "gifts_from_channels": false,
                });
                Ok(chat)
            }
            "sendChatAction" => self.chat(&asked).map(|_| true.into()),
            "getFile" => match self.files.get(asked["file_id"].as_str().unwrap()) {
                Some(file) if file.len() > 20 << 20 => {
                    Err(error(400, "Bad Request: file is too big"))
                }
                Some(_) => {
                    let id = asked["file_id"].as_str().unwrap();
                    Ok(
                        json!({ "file_id": id, "file_unique_id": id, "file_path": format!("files/{id}") }),
                    )
                }
                None => Err(error(400, "Bad Request: invalid file_id")),
            },
            "sendMessage" => {
                self.chat(&asked)?;
                Ok(self.post(text_message(asked)?))
            }
            "sendMessageDraft" => self.send_draft(asked),
            "sendDocument" => self.send_file("document", asked, upload),
            "sendPhoto" => self.send_file("photo", asked, upload),
            "editMessageText" => self.edit_text(asked),
            "answerCallbackQuery" => self.answer_press(asked),
            _ => Err(error(404, "Not Found")),
        }
    }
}

fn call(state: &Mutex<State>, method: &str, request: &Request) -> Result<Value, Value> {
    let (asked, mut upload) = match request.headers.split_once("multipart/form-data; boundary=") {
        Some((_, rest)) => form::parse(request, rest.lines().next().unwrap()),
        None => (serde_json::from_slice(&request.body).unwrap(), None),
    };
    let mut record = json!({ "method": method, "parameters": asked });
    state.lock().unwrap().all_calls.push(record.clone());
    state.lock().unwrap().calls.push((method.into(), asked.clone(), Instant::now()));
    let end = Instant::now() + Duration::from_secs(asked["timeout"].as_u64().unwrap_or(0));
    loop {
        let mut state = state.lock().unwrap();
        let answer = state
            .failures
            .get_mut(method)
            .and_then(VecDeque::pop_front)
            .map_or_else(|| state.answer(method, asked.clone(), upload.take()), Err);
        if answer != Ok(json!([])) || Instant::now() >= end {
            // Updates are checked by themselves.
            if let Ok(result) = &answer
                && method != "getUpdates"
            {
                record["result"] = result.clone();
                state.all_calls.push(record);
            }
            return answer;
        }
        drop(state);
        thread::sleep(Duration::from_millis(5));
    }
}

impl BotApi {
    pub(super) fn new() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let own = Arc::clone(&state);
        let web = Web::new(move |request, wire| {
            if let Some(id) = request.target.strip_prefix(&format!("/file/bot{TOKEN}/files/")) {
                let file = own.lock().unwrap().files[id].clone();
                return if id == "broken" {
                    wire.start(200, "content-length: 99\r\n")
                } else {
                    wire.reply(200, "", &file)
                };
            }
            let answer = match request.target.strip_prefix(&format!("/bot{TOKEN}/")) {
                Some(method) => call(&own, method, request),
                None => Err(error(401, "Unauthorized")),
            };
            let body =
                answer.map_or_else(|error| error, |result| json!({ "ok": true, "result": result }));
            wire.reply(
                body["error_code"].as_u64().unwrap_or(200) as u16,
                "",
                body.to_string().as_bytes(),
            )
        });
        Self { web, state }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn fail(&self, method: &str, errors: impl IntoIterator<Item = Value>) {
        self.state().failures.insert(method.into(), errors.into_iter().collect());
    }

    pub(super) fn calls(&self, method: &str) -> Vec<Instant> {
        self.state()
            .calls
            .iter()
            .filter(|(called, ..)| called == method)
            .map(|(.., at)| *at)
            .collect()
    }

    /// Has one poll get all the updates that `push` adds.
    pub(super) fn at_once(&self, push: impl FnOnce()) {
        self.state().is_paused = true;
        push();
        self.state().is_paused = false;
    }

    /// Presses a button of one of the bot's messages, and returns the id of that press.
    pub(super) fn press(&self, from: Value, message: &Value, data: &Value) -> String {
        let mut state = self.state();
        let id = state.presses.len().to_string();
        state.presses.insert(id.clone(), Value::Null);
        let message = state.describe(message);
        drop(state);
        self.push("callback_query", json!({ "id": id, "from": from, "chat_instance": "1", "message": message, "data": data }));
        id
    }

    /// Gives it an id, and has it wait for a poll unless there is a webhook.
    pub(super) fn push(&self, kind: &str, mut content: Value) -> Value {
        let mut state = self.state();
        state.last_id += 1;
        if kind == "message" {
            content["message_id"] = state.last_id.into();
        }
        complete(&mut content);
        if let Some(id) = content["chat"]["id"].as_i64() {
            state.chats.insert(id, content["chat"].clone());
        }
        let update = json!({ "update_id": state.last_id, kind: content });
        state.all_updates.push(update.clone());
        if state.webhook.is_none() {
            state.updates.push(update.clone());
        }
        update
    }
}
