//! The Bot API on loopback, written from its reference. It refuses what Telegram refuses.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::{Duration, Instant},
};

use super::*;

pub(super) const TOKEN: &str = "4242:SECRET-of_the_bot";
pub(super) const BOT: i64 = 4242;

#[derive(Default)]
pub(super) struct State {
    /// Those that no offset has confirmed.
    pub(super) updates: Vec<Value>,
    pub(super) last_id: i64,
    pub(super) webhook: Option<Value>,
    pub(super) chats: HashMap<i64, Value>,
    pub(super) moved: HashMap<i64, i64>,
    pub(super) files: HashMap<String, Vec<u8>>,
    /// Errors for the next calls of a method.
    failures: HashMap<String, VecDeque<Value>>,
    pub(super) calls: Vec<(String, Value, Instant)>,
    /// Each with `shown`, its text as people see it.
    pub(super) sent: Vec<Value>,
}

pub(super) struct BotApi {
    pub(super) web: Web,
    state: Arc<Mutex<State>>,
}

pub(super) fn error(code: u16, description: &str) -> Value {
    json!({ "ok": false, "error_code": code, "description": description })
}

/// The text of a message in HTML.
fn parse(html: &str) -> Result<String, String> {
    let (mut text, mut open, mut rest) = (String::new(), Vec::<&str>::new(), html);
    while let Some(at) = rest.find(['<', '>', '&']) {
        text += &rest[..at];
        rest = &rest[at..];
        let end = rest
            .find(if rest.starts_with('&') { ';' } else { '>' })
            .filter(|end| *end > 0)
            .ok_or("a stray character")?;
        let (inside, name) = (&rest[1..end], rest[1..end].split(' ').next().unwrap());
        if rest.starts_with('&') {
            text += [("lt", "<"), ("gt", ">"), ("amp", "&"), ("quot", "\"")]
                .iter()
                .find(|(name, _)| *name == inside)
                .ok_or("an unknown entity")?
                .1;
        } else if let Some(name) = name.strip_prefix('/') {
            open.pop().filter(|last| *last == name).ok_or("an unexpected end tag")?;
        } else {
            let is_code = |name: &str| ["pre", "code"].contains(&name);
            let may_nest = |outer: &&str| {
                (*outer, name) == ("pre", "code")
                    || (*outer != name
                        && !is_code(outer)
                        && (!is_code(name) || *outer == "blockquote"))
            };
            if !["b", "i", "u", "s", "a", "code", "pre", "blockquote"].contains(&name)
                || !open.iter().all(may_nest)
            {
                return Err(format!("unsupported start tag {name:?}"));
            }
            open.push(name);
        }
        rest = &rest[end + 1..];
    }
    if open.is_empty() { Ok(text + rest) } else { Err("an unclosed tag".into()) }
}

impl State {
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

    fn answer(&mut self, method: &str, mut asked: Value) -> Result<Value, Value> {
        match method {
            "getMe" => Ok(
                json!({ "id": BOT, "is_bot": true, "first_name": "Cell", "username": "cell_bot" }),
            ),
            "getUpdates" if self.webhook.is_some() => {
                Err(error(409, "Conflict: can't use getUpdates method while webhook is active"))
            }
            "getUpdates" => {
                self.updates
                    .retain(|update| update["update_id"].as_i64() >= asked["offset"].as_i64());
                Ok(self.updates.iter().take(100).cloned().collect())
            }
            "setWebhook" if !asked["url"].as_str().unwrap().starts_with("https://") => Err(error(
                400,
                "Bad Request: bad webhook: An HTTPS URL must be provided for webhook",
            )),
            "setWebhook" | "deleteWebhook" => {
                self.webhook = Some(asked).filter(|_| method == "setWebhook");
                Ok(true.into())
            }
            "getChat" => self.chat(&asked).cloned(),
            "sendChatAction" => self.chat(&asked).map(|_| true.into()),
            "getFile" => match self.files.get(asked["file_id"].as_str().unwrap()) {
                Some(file) if file.len() > 20 << 20 => {
                    Err(error(400, "Bad Request: file is too big"))
                }
                Some(_) => Ok(
                    json!({ "file_path": format!("files/{}", asked["file_id"].as_str().unwrap()) }),
                ),
                None => Err(error(400, "Bad Request: invalid file_id")),
            },
            "sendMessage" => {
                self.chat(&asked)?;
                let text = asked["text"].as_str().unwrap();
                let shown =
                    if asked["parse_mode"] == "HTML" { parse(text) } else { Ok(text.into()) };
                match shown.map_err(|why| {
                    error(400, &format!("Bad Request: can't parse entities: {why}"))
                })? {
                    shown if shown.trim().is_empty() => {
                        return Err(error(400, "Bad Request: message text is empty"));
                    }
                    shown if shown.encode_utf16().count() > 4096 => {
                        return Err(error(400, "Bad Request: message is too long"));
                    }
                    shown => asked["shown"] = shown.into(),
                }
                self.sent.push(asked);
                Ok(json!({ "message_id": self.sent.len() }))
            }
            _ => Err(error(404, "Not Found")),
        }
    }
}

fn call(state: &Mutex<State>, method: &str, asked: Value) -> Result<Value, Value> {
    state.lock().unwrap().calls.push((method.into(), asked.clone(), Instant::now()));
    let end = Instant::now() + Duration::from_secs(asked["timeout"].as_u64().unwrap_or(0));
    loop {
        let mut state = state.lock().unwrap();
        let answer = state
            .failures
            .get_mut(method)
            .and_then(VecDeque::pop_front)
            .map_or_else(|| state.answer(method, asked.clone()), Err);
        if answer != Ok(json!([])) || Instant::now() >= end {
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
                Some(method) => call(&own, method, serde_json::from_slice(&request.body).unwrap()),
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

    /// Gives it an id, and has it wait for a poll unless there is a webhook.
    pub(super) fn push(&self, kind: &str, mut content: Value) -> Value {
        let mut state = self.state();
        state.last_id += 1;
        content["message_id"] = state.last_id.into();
        state.chats.insert(content["chat"]["id"].as_i64().unwrap(), content["chat"].clone());
        let update = json!({ "update_id": state.last_id, kind: content });
        if state.webhook.is_none() {
            state.updates.push(update.clone());
        }
        update
    }
}
