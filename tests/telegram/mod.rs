//! The Telegram channel, from the binary to a Bot API and a model on loopback.

mod ages;
mod aiogram;
mod answers;
mod approvals;
mod bot_api;
mod delivery;
mod files;
mod form;
mod groups;
mod limits;
mod messages;
mod owners;
mod pairing;
mod registry;
mod released;
mod requests;
mod text_rules;
mod transcribers;

use std::{
    cell::Cell as Counter,
    process::{Child, Command},
};

use self::bot_api::{BOT, BotApi, DATE, TOKEN, error};
use crate::{
    serve::{Got, JSON, Served},
    sessions::provider::{Api, Provider, Reply},
    support::*,
};

const ADA: i64 = 11;
const BOB: i64 = 12;
const EVE: i64 = 13;
const GROUP: i64 = -50;
const FORUM: i64 = -10_060;

/// The operator's token.
const OWN: &str = "TOOLCELL_TOKEN_0123";
const ROUTE: &str = "POST /v1/telegram/messages";

fn user(id: i64) -> Value {
    let name = [(ADA, "Ada"), (BOB, "Bob"), (EVE, "Eve"), (BOT, "Cell")]
        .iter()
        .find(|(own, _)| *own == id)
        .unwrap()
        .1;
    json!({ "id": id, "is_bot": id == BOT, "first_name": name })
}

fn chat(id: i64) -> Value {
    match id {
        1.. => json!({ "id": id, "type": "private", "first_name": user(id)["first_name"] }),
        GROUP => json!({ "id": id, "type": "group", "title": "Kitchen" }),
        _ => json!({ "id": id, "type": "supergroup", "title": "Hall", "is_forum": id == FORUM }),
    }
}

/// The text of a request's last message.
fn last_text(request: &Value) -> String {
    match &request["messages"].as_array().unwrap().last().unwrap()["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

/// It does as the message says: `say TEXT`, `call TOOL JSON`, `stall` or `fail`. It repeats a
/// tool's result as code, and answers anything else with `ok`.
fn obedient(request: &Value) -> Reply {
    let (text, last) =
        (last_text(request), request["messages"].as_array().unwrap().last().unwrap());
    let block = text
        .rsplit_once("<message>\n")
        .or(text.rsplit_once("<agent_request>\n"))
        .map_or("", |(_, block)| block);
    let order = block
        .split_once('\n')
        .and_then(|(_, rest)| {
            rest.split_once("\n</message>").or(rest.split_once("\n</agent_request>"))
        })
        .map_or("", |(order, _)| order.trim_start_matches("@cell_bot "));
    match order.split_once(' ').unwrap_or((order, "")) {
        _ if last["role"] == "tool" => Reply::text(&format!("```\n{text}\n```")),
        _ if request["model"] == "small" && !text.contains("<message>") => match () {
            _ if text.contains("break") => Reply::Raw(400, "", "{}".into()),
            _ => Reply::text(if text.rsplit("\"message\"").next().unwrap().contains('?') {
                "Answer."
            } else {
                "OBSERVE"
            }),
        },
        _ if text.contains("<transcript>") => Reply::text("The gist."),
        ("say", text) => Reply::text(text),
        ("call", call) => {
            call.split_once(' ').map(|(tool, arguments)| Reply::call(tool, arguments)).unwrap()
        }
        ("stall", _) => Reply::Stall(String::new()),
        ("fail", _) => Reply::Raw(400, "", "{}".into()),
        _ => Reply::text("ok"),
    }
}

/// Asks the agent to take `text` up with Ada, under an `Idempotency-Key`.
fn request_once(served: &Served, key: &str, text: &str) -> Got {
    let body = json!({ "contact": "ada", "text": text }).to_string();
    served.send(OWN, ROUTE, &[JSON, ("idempotency-key", key)], body)
}

struct Team {
    world: World,
    api: BotApi,
    model: Provider,
    /// Of a server that answers in place of `model`.
    model_url: Option<String>,
    bot: Option<Child>,
    /// How many of the bot's messages have been looked at.
    read: Counter<usize>,
}

impl Team {
    /// `[telegram]` is open in the config. Nothing runs yet.
    fn set_up(config: &str) -> Self {
        Self::with_model("openai/usual", config)
    }

    fn with_model(name: &str, config: &str) -> Self {
        let (api, model) = (BotApi::new(), Provider::answering(Api::OpenAi, obedient));
        let config = format!(
            "[telegram]\ntoken = '${{BOT_TOKEN}}'\napi_url = '{}'\nmodel = '{name}'\n{config}",
            api.web.url("/")
        );
        Self {
            world: World::new().with_config(&config),
            api,
            model,
            model_url: None,
            bot: None,
            read: 0.into(),
        }
    }

    /// With `ada`, who is an admin, and `bob`.
    fn new(config: &str) -> Self {
        let mut team = Self::set_up(config);
        team.start();
        team.pair(ADA, &["ada", "--role", "admin"]);
        team.pair(BOB, &["bob"]);
        team
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.world.command(arguments);
        let url = self.model_url.clone().unwrap_or_else(|| self.model.base_url());
        command.env("BOT_TOKEN", TOKEN);
        for vendor in ["OPENAI", "ANTHROPIC"] {
            command.env(format!("{vendor}_BASE_URL"), &url);
            command.env(format!("{vendor}_API_KEY"), "test-key-0123");
        }
        command
    }

    fn start(&mut self) {
        self.start_with(&[]);
    }

    fn start_with(&mut self, flags: &[&str]) {
        let log = std::fs::File::options()
            .append(true)
            .create(true)
            .open(self.world.beside("bot.log"))
            .unwrap();
        self.bot = Some(self.command(&["telegram"]).args(flags).stderr(log).spawn().unwrap());
    }

    fn kill(&mut self) {
        drop(self.bot.take().map(|mut bot| bot.kill().and_then(|()| bot.wait())));
    }

    /// Runs the bot inside `toolcell serve`.
    fn serve(&self) -> Served {
        Served::start(&self.world, self.command(&["serve"]).env("TOOLCELL_TOKEN", OWN))
    }

    fn stored(&self, store: &str) -> String {
        self.world.cli(&["store", "list", store, "--project", "toolcell:telegram"]).ok()
    }

    /// Waits until all that was sent is finished.
    fn settle(&self) {
        eventually("all is finished", || {
            let is_fetched = self.api.state().updates.is_empty();
            is_fetched && self.stored("telegram-inbox").is_empty()
        });
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.world.beside("bot.log")).unwrap_or_default()
    }

    fn code(&self, arguments: &[&str]) -> String {
        self.world
            .cli(&[&["telegram", "pair"], arguments].concat())
            .ok()
            .strip_suffix('\n')
            .unwrap()
            .into()
    }

    fn pair(&self, account: i64, arguments: &[&str]) {
        assert_has!(
            self.ask(account, account, &format!("/start {}", self.code(arguments))),
            "You are paired"
        );
    }

    fn send(&self, from: i64, to: i64, mut message: Value) -> Value {
        message["from"] = user(from);
        message["chat"] = message.get("chat").cloned().unwrap_or_else(|| chat(to));
        self.api.push("message", message)
    }

    fn write(&self, from: i64, to: i64, text: &str) -> Value {
        self.send(from, to, json!({ "text": text }))
    }

    /// The bot's next message.
    #[track_caller]
    fn next(&self) -> Value {
        let (number, start) = (self.read.replace(self.read.get() + 1), std::time::Instant::now());
        while self.api.state().sent.len() <= number {
            assert!(start.elapsed().as_secs() < 60, "the bot has sent nothing: {}", self.log());
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        self.api.state().sent[number].clone()
    }

    #[track_caller]
    fn shown(&self) -> String {
        self.next()["shown"].as_str().unwrap().into()
    }

    /// Writes to the bot, in a group with a mention, and returns what it sends next.
    #[track_caller]
    fn ask(&self, from: i64, to: i64, text: &str) -> String {
        self.write(from, to, &format!("{}{text}", if to < 0 { "@cell_bot " } else { "" }));
        self.shown()
    }

    fn request(&self) -> Value {
        self.model.bodies().into_iter().rfind(|body| body.get("messages").is_some()).unwrap()
    }

    /// What the model was last given to answer.
    fn turn(&self) -> String {
        last_text(&self.request())
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            return;
        }
        let updates = std::mem::take(&mut self.api.state().all_updates);
        let calls = std::mem::take(&mut self.api.state().all_calls);
        let told = [self.log(), json!(self.model.bodies()).to_string(), json!(calls).to_string()];
        assert!(told.iter().all(|text| !text.contains("SECRET-of")), "the token has leaked");
        assert_eq!(aiogram::faults(&updates, &calls), [""; 0]);
    }
}
