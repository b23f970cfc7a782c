//! Calls that wait for approval, and their buttons.

use super::*;

const CONFIG: &str = "[agents.telegram]\napprove = ['write_file']";
const WRITE: &str = r#"call write_file {"path":"a","content":"<b>```"}"#;

impl Team {
    /// Has a call wait, and returns the message that asks about it.
    fn question(&self, from: i64, to: i64, call: &str) -> Value {
        self.write(from, to, &format!("@cell_bot {call}"));
        self.next()
    }

    /// Returns what the one who presses is told.
    fn press(&self, who: i64, question: &Value, label: &str) -> Value {
        let buttons = question["reply_markup"]["inline_keyboard"][0].as_array().unwrap();
        let button = buttons.iter().find(|button| button["text"] == label).unwrap();
        let id = self.api.press(user(who), question, &button["callback_data"]);
        eventually("the press is answered", || !self.api.state().presses[&id].is_null());
        self.api.state().presses[&id]["text"].clone()
    }

    /// The text of a question once its buttons are gone.
    fn verdict(&self, question: &Value) -> String {
        let now = || self.api.state().message(question).unwrap().clone();
        eventually("the buttons are gone", || now()["reply_markup"].is_null());
        now()["shown"].as_str().unwrap().into()
    }

    fn decisions(&self, session: &str) -> String {
        self.world.cli(&["session", "show", session]).ok()
    }
}

#[test]
fn a_press_approves_or_denies_once_and_the_chat_and_the_thread_say_by_whom() {
    let team = Team::new(CONFIG);
    let first = team.question(BOB, GROUP, WRITE);
    assert_has!(first["shown"].as_str().unwrap(), r#"{"path":"a","content":"<b>```"}"#);
    assert_eq!(team.press(ADA, &first, "Deny"), Value::Null);
    assert_has!(team.shown(), "denied");
    assert_has!(team.verdict(&first), "write_file", "Denied by ada.");

    let second = team.question(BOB, GROUP, WRITE);
    assert_has!(team.press(BOB, &first, "Approve"), "no longer waiting");
    assert_eq!(team.press(BOB, &second, "Approve"), Value::Null);
    team.next();
    assert_has!(team.verdict(&second), "Approved by bob.");
    assert_has!(team.ask(BOB, GROUP, r#"call read_file {"path":"a"}"#), "<b>");
    assert_has!(team.decisions("telegram-g50-1"), "is denied by ada", "is approved by bob");
    assert_eq!(team.stored("telegram-approvals"), "");
}

#[test]
fn a_character_that_cannot_be_seen_is_shown_as_an_escape() {
    let team = Team::new(CONFIG);
    let escaped = r#"{"path":"é 字","content":"a\u00a0b\u200b\u200f\u2028\u007f\udb40\udc41"}"#;
    let raw = serde_json::from_str::<Value>(escaped).unwrap().to_string();
    assert!(!raw.contains('\\'));
    let question = team.question(BOB, BOB, &format!("call write_file {raw}"));
    assert_has!(question["shown"].as_str().unwrap(), escaped);
}

#[test]
fn only_someone_who_may_decide_can_press() {
    let team = Team::new(&format!(
        "{CONFIG}\n[telegram.roles.viewer]\nfiles = 'read'\n[telegram.roles.searcher]\ntools = ['grep']\n\
         [telegram.roles.junior]\napprove = false"
    ));
    let question = team.question(BOB, GROUP, WRITE);
    assert_has!(team.press(EVE, &question, "Approve"), "paired");
    for (role, why) in
        [("viewer", "change files"), ("searcher", "this tool"), ("junior", "your roles")]
    {
        team.pair(EVE, &["eve", "--role", role]);
        for label in ["Approve", "Deny"] {
            assert_has!(team.press(EVE, &question, label), why);
        }
    }
    for data in ["approve:", "approve:0", "approve:\n", "other"] {
        let forged = team.api.press(user(ADA), &question, &json!(data));
        eventually("it is answered", || !team.api.state().presses[&forged].is_null());
    }
    assert_eq!(team.model.bodies().len(), 1);

    team.write(BOB, GROUP, "/stop");
    assert_eq!(team.shown(), "Stopped.");
    assert_has!(team.verdict(&question), "no longer waiting");
}

#[test]
fn the_operator_can_decide_too() {
    let team = Team::new(CONFIG);
    let question = team.question(BOB, BOB, WRITE);
    let text = question["shown"].as_str().unwrap();
    let command = text.split_once("toolcell ").unwrap().1.split_once(". ").unwrap().0;
    team.world.cli(&Vec::from_iter(command.split(' '))).ok();
    team.next();
    assert_eq!(team.request()["messages"].as_array().unwrap().last().unwrap()["role"], "tool");
    assert_has!(team.verdict(&question), "Approved by local.");
}

#[test]
fn buttons_outlast_a_restart_and_are_sent_once_even_if_it_comes_first() {
    let mut team = Team::new(CONFIG);
    team.api.fail("sendMessage", vec![error(502, "Bad Gateway"); 99]);
    team.write(BOB, BOB, WRITE);
    eventually("the question waits to be sent", || team.log().contains("Bad Gateway"));
    team.kill();
    team.api.fail("sendMessage", []);
    team.start();
    let question = team.next();
    eventually("that is noted", || team.stored("telegram-approvals").contains(r#""message":["#));
    team.kill();
    team.start();
    assert_eq!(team.press(BOB, &question, "Approve"), Value::Null);
    assert_eq!(team.next()["reply_markup"], Value::Null);
    assert_has!(team.decisions("telegram-u12-1"), "is approved by bob");
    assert!(!team.verdict(&question).contains("waits for approval"));
}

#[test]
fn a_button_of_a_removed_session_decides_no_call_of_the_same_id_in_its_successor() {
    let mut team = Team::new(CONFIG);
    let old = team.question(BOB, BOB, WRITE);
    eventually("that is noted", || team.stored("telegram-approvals").contains(r#""message":["#));
    team.kill();
    team.world.cli(&["session", "rm", "telegram-u12-1"]).ok();
    team.start();
    assert_has!(team.shown(), "Something went wrong");

    let new = team.question(BOB, BOB, r#"call write_file {"path":"other","content":""}"#);
    for question in [&old, &new] {
        assert_has!(question["shown"].as_str().unwrap(), "telegram-u12-1 call_0.");
    }
    assert_has!(team.press(BOB, &old, "Approve"), "no longer waiting");
    assert_has!(team.verdict(&old), "no longer waiting");
    assert_eq!(team.press(BOB, &new, "Deny"), Value::Null);
    assert_has!(team.shown(), "denied");
}

#[test]
fn a_subagents_call_has_buttons_and_long_arguments_come_whole_as_a_file() {
    let mut team = Team::set_up(&format!(
        "{CONFIG}\nsubagents = ['helper']\n[agents.helper]\nprompt = 'Help.'"
    ));
    let arguments = format!(r#"{{"path":"a{}","content":"{}"}}"#, '\u{202e}', "x".repeat(5000));
    let call = Reply::call("write_file", &arguments);
    team.model = Provider::new(Api::OpenAi, [Reply::call("helper", r#"{"prompt":"write"}"#), call]);
    team.start();
    team.pair(BOB, &["bob"]);
    let file = team.question(BOB, BOB, "go");
    assert_eq!(file["file_name"], "arguments.json");
    assert_eq!(team.api.state().upload(&file), arguments.replace('\u{202e}', "\\u202e").as_bytes());
    assert_eq!(team.press(BOB, &team.next(), "Approve"), Value::Null);
    assert_eq!(team.shown(), "done");
}
