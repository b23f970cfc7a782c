//! aiogram's types as the judge of all that passes between the bot and the Bot API in any test.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    sync::{LazyLock, Mutex},
};

use super::*;

/// One for all tests, since it takes seconds to start. It ends with its stdin.
static CHECKER: LazyLock<Mutex<Child>> = LazyLock::new(|| {
    let mut python = Command::new(crate::clients::INSTALLED.join("python/bin/python"));
    python.arg(repository().join("tests/clients/bot_api.py"));
    python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap().into()
});

/// What is wrong with these updates and calls.
pub(super) fn faults(updates: &[Value], calls: &[Value]) -> Vec<String> {
    let mut checker = CHECKER.lock().unwrap();
    let traffic = json!({ "updates": updates, "calls": calls }).to_string();
    writeln!(checker.stdin.as_mut().unwrap(), "{traffic}").unwrap();
    let mut line = String::new();
    BufReader::new(checker.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    serde_json::from_str(&line).unwrap()
}

#[test]
fn the_judge_finds_what_is_missing_unknown_deprecated_or_of_the_wrong_type() {
    let call =
        |method: &str, parameters: Value| json!({ "method": method, "parameters": parameters });
    let button = json!({ "inline_keyboard": [[{ "text": "a", "callback": "b" }]] });
    let found = faults(
        &[json!({ "update_id": 1, "message": { "message_id": 1, "chat": chat(ADA) } })],
        &[
            call("sendDraft", json!({})),
            call("getUpdates", json!({ "allowed_updates": ["edit"] })),
            call("sendMessageDraft", json!({ "chat_id": 1, "draft_id": "1" })),
            call(
                "sendMessage",
                json!({ "chat_id": 1, "text": "a", "reply_to_message_id": 1, "reply_markup": button }),
            ),
        ],
    );
    assert_has!(
        found.join("\n"),
        "message.date",
        "sendDraft is no method",
        "edit is no kind of update",
        "draft_id",
        "reply_to_message_id is deprecated",
        "inline_keyboard.callback is unknown"
    );
}
