//! The Telegram channel, between a Bot API on loopback and a model in this process.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use axum::{Json, Router, extract::Path, routing::post};
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    runtime::Runtime,
    sync::{Notify, mpsc},
    time::{interval, sleep, timeout},
};
use toolcell_agent::{Answer, Request, Sessions};
use toolcell_telegram::{Channel, Team};

use crate::{
    measure::{Samples, alternate},
    report::{Target, row},
    setup::Setup,
};

const CHATS: i64 = 200;
/// Their ids. The first of the many is the one that is stuck.
const ALONE: i64 = 1000;
const STUCK: i64 = 1;

/// Between two messages, of whichever chats.
const PACE: Duration = Duration::from_millis(20);

struct BotApi {
    updates: Mutex<(i64, Vec<Value>)>,
    news: Notify,
    sent: mpsc::UnboundedSender<(i64, String, Instant)>,
}

impl BotApi {
    fn write(&self, chat: i64, text: &str) {
        let (last, updates) = &mut *self.updates.lock().expect("nothing panics");
        *last += 1;
        let message = json!({ "message_id": last, "chat": { "id": chat, "type": "private" }, "from": { "id": chat }, "text": text });
        updates.push(json!({ "update_id": last, "message": message }));
        self.news.notify_one();
    }

    async fn answer(&self, method: &str, asked: Value) -> Value {
        match method {
            "getMe" => json!({ "id": 0, "username": "bench_bot" }),
            "getChat" => json!({ "id": asked["chat_id"], "type": "private" }),
            "sendMessage" => {
                let (chat, text) = (
                    asked["chat_id"].as_i64().unwrap_or(0),
                    asked["text"].as_str().unwrap_or_default(),
                );
                self.sent.send((chat, text.into(), Instant::now())).is_ok().into()
            }
            "getUpdates" => loop {
                let waiting = {
                    let updates = &mut self.updates.lock().expect("nothing panics").1;
                    updates
                        .retain(|update| update["update_id"].as_i64() >= asked["offset"].as_i64());
                    Vec::from_iter(updates.iter().take(100).cloned())
                };
                if !waiting.is_empty() {
                    return waiting.into();
                }
                self.news.notified().await;
            },
            _ => true.into(),
        }
    }
}

/// It repeats the message, or never answers.
async fn model(request: Request) -> toolcell::Result<Answer> {
    let turn = request.messages.last().map(|message| message.text()).unwrap_or_default();
    let text = turn.lines().nth_back(1).unwrap_or_default();
    if text == "stuck" {
        sleep(Duration::from_hours(1)).await;
    }
    Ok(Answer::new().text(text))
}

pub(crate) fn many_chats(setup: &Setup) -> Result<()> {
    let (runtime, (sender, mut sent)) = (Runtime::new()?, mpsc::unbounded_channel());
    let api = Arc::new(BotApi { updates: Mutex::default(), news: Notify::new(), sent: sender });
    runtime.block_on(async {
        let (listener, own) = (TcpListener::bind("127.0.0.1:0").await?, Arc::clone(&api));
        let config = format!(
            "[telegram]\ntoken = '1:bench'\nmodel = 'echo'\napi_url = 'http://{}'",
            listener.local_addr()?
        );
        let call = async move |Path(method): Path<String>, Json(asked): Json<Value>| {
            Json(json!({ "ok": true, "result": own.answer(&method, asked).await }))
        };
        tokio::spawn(
            axum::serve(listener, Router::new().route("/bot1:bench/{method}", post(call)))
                .into_future(),
        );
        let host = setup.builder()?.config(config).build().await?;
        let (team, channel) = (
            Team::open(&host).await?,
            Channel::new(&host, Sessions::builder(&host).model("echo", model)).await?,
        );
        tokio::spawn(async move { channel.run(std::future::pending()).await });
        for chat in (1..=CHATS).chain([ALONE]) {
            api.write(
                chat,
                &format!("/start {}", team.pair(&format!("m{chat}"), &[], None).await?),
            );
            sent.recv().await;
        }
        api.write(STUCK, "stuck");
        anyhow::Ok(())
    })?;

    // A round's figure is its median delay. Messages come in pairs, so that order is put to the test.
    let sent = Mutex::new(sent);
    let round = |chat_of: &dyn Fn(i64) -> i64, number: usize| {
        let mut sent = sent.lock().expect("nothing panics");
        runtime.block_on(async {
            let (mut pace, mut written, mut delays) =
                (interval(PACE), HashMap::<_, Vec<_>>::new(), Samples::default());
            // Or its thread would grow to a hundred times the length of the others'.
            api.write(ALONE, "/new");
            sent.recv().await;
            for index in 0..50 {
                pace.tick().await;
                let chat = chat_of(number as i64 * 25 + index / 2);
                written.entry(chat).or_default().push((index.to_string(), Instant::now()));
                api.write(chat, &index.to_string());
            }
            for _ in 0..50 {
                let (chat, text, at) = timeout(Duration::from_secs(30), sent.recv())
                    .await?
                    .context("the server is gone")?;
                let (expected, start) =
                    written.get_mut(&chat).context("another chat was answered")?.remove(0);
                ensure!(text == expected, "the chat {chat} got {text} before {expected}");
                delays.0.push((at - start).as_secs_f64());
            }
            Ok(delays.median())
        })
    };
    let [many, alone] = alternate(
        20,
        [&mut |number| round(&|turn| 2 + turn % (CHATS - 1), number), &mut |number| {
            round(&|_| ALONE, number)
        }],
    )?;
    row(
        "a Telegram answer among 200 chats, one stuck",
        &many,
        "one chat at the same rate",
        &alone,
        Target::AtMost(2.0),
    );
    Ok(())
}
