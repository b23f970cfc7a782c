//! Which of the model's words reach the chat, as a draft and as a message.

use std::sync::{Mutex, mpsc};

use super::*;

fn chunk(text: &str, finish: Option<&str>) -> String {
    let choice = json!({ "index": 0, "delta": { "content": text }, "finish_reason": finish });
    format!("data: {}\n\n", json!({ "id": "c", "choices": [choice] }))
}

fn last_chunk(text: &str, finish: &str) -> String {
    chunk(text, Some(finish)) + "data: [DONE]\n\n"
}

fn with_replies(replies: impl Into<Vec<Reply>>) -> Team {
    let mut team = Team::set_up("");
    team.model = Provider::new(Api::OpenAi, replies);
    team.start();
    team.pair(ADA, &["ada"]);
    team
}

/// A bot whose model writes what the test hands it. An empty piece ends a response.
fn with_dictation() -> (Team, mpsc::Sender<String>) {
    let (dictate, pieces) = mpsc::channel::<String>();
    let pieces = Mutex::new(pieces);
    let model = Web::new(move |request, wire| {
        if request.target != "/v1/chat/completions" {
            return wire.reply(404, "", b"");
        }
        wire.start(200, "content-type: text/event-stream\r\n")?;
        let pieces = pieces.lock().unwrap();
        pieces
            .iter()
            .take_while(|piece| !piece.is_empty())
            .try_for_each(|piece| wire.write_all(piece.as_bytes()))
    });
    let mut team = Team::set_up("");
    team.model_url = Some(model.url("/v1"));
    team.start();
    team.pair(ADA, &["ada"]);
    (team, dictate)
}

impl Team {
    /// Waits until the draft shows this, and returns it.
    #[track_caller]
    fn draft(&self, shown: &str) -> Value {
        let last = || self.api.state().drafts.last().cloned().unwrap_or_default();
        eventually(&format!("the draft is {shown:?}"), || last()["shown"] == shown);
        last()
    }
}

#[test]
fn an_answer_beside_a_call_arrives_if_no_later_one_has_text() {
    let beside = |text: &str| Reply::Say(text.into(), vec![("tree".into(), "{}".into())]);
    let team = with_replies([
        beside("Let me look."),
        beside("It is 42."),
        beside(""),
        Reply::text(" "),
        // An earlier turn's text is not repeated.
        beside(""),
        Reply::text(""),
        beside("Nothing to say, I think."),
        Reply::text("[SILENT]"),
        beside("Let me look."),
        Reply::text("It is 43."),
    ]);
    for _ in 0..4 {
        team.write(ADA, ADA, "hi");
    }
    assert_eq!([team.shown(), team.shown()], ["It is 42.", "It is 43."]);
}

#[test]
fn a_continued_answer_arrives_once_and_whole_and_the_chat_is_told_of_one_that_fails() {
    let stopping = |text: &str, reason: &str| {
        Reply::Raw(200, "content-type: text/event-stream\r\n", last_chunk(text, reason))
    };
    let mut replies = vec![stopping("In two ha", "length"), Reply::text("lves.")];
    replies.extend([
        stopping("Beside a c", "length"),
        Reply::Say("all.".into(), vec![("tree".into(), "{}".into())]),
        Reply::text(""),
    ]);
    replies.push(stopping("Refused words", "content_filter"));
    replies.extend(["```\na", "b", "c", "d"].map(|text| stopping(text, "length")));
    let team = with_replies(replies);
    assert_eq!(
        [(); 5].map(|()| team.ask(ADA, ADA, "hi")),
        [
            "In two halves.",
            "Beside a call.",
            "I could not answer: the model has refused. Try putting it another way.",
            "I could not finish: the model's answer was cut off. This is what I have so far:\n\nabcd",
            "done",
        ]
    );
}

#[test]
fn a_turn_that_runs_out_of_steps_shows_its_last_text_but_no_silence() {
    let beside = |text: &str| Reply::Say(text.into(), vec![("tree".into(), "{}".into())]);
    let mut team = Team::set_up("[agents.telegram]\nmax_turns = 1");
    team.model = Provider::new(Api::OpenAi, ["Half.", "[SILENT]"].map(beside));
    team.start();
    team.pair(ADA, &["ada"]);
    assert!(team.ask(ADA, ADA, "hi").ends_with("so far:\n\nHalf."));
    assert!(team.ask(ADA, ADA, "hi").ends_with("Tell me if I should go on."));
}

#[test]
fn the_answer_streams_as_a_draft_that_starts_again_and_goes_on_with_it() {
    let (team, dictate) = with_dictation();
    let say = |piece: String| dictate.send(piece).unwrap();
    team.write(ADA, ADA, "hi");
    say(chunk("**a<b** and ha", None));
    let first = team.draft("a<b and");
    assert_eq!(first["text"], "<b>a&lt;b</b> and");
    // The connection breaks, and the request is made again.
    say(String::new());
    team.draft("");
    say(chunk("The tok", None) + &last_chunk("", "length"));
    say(String::new());
    say(chunk(&format!("en is {}", &TOKEN[..15]), None));
    team.draft("The token is");
    say(chunk(&format!("{} {}", &TOKEN[15..], "word\n\n".repeat(1000)), None));
    eventually("a long answer is drafted", || {
        team.api.state().drafts.last().unwrap()["shown"].as_str().unwrap().starts_with("word")
    });
    say(last_chunk("end", "stop"));
    say(String::new());
    let whole = team.shown() + &team.shown();
    assert!(whole.starts_with("The token is 4242:[token] word") && whole.ends_with("word\n\nend"));
    assert!(team.api.state().drafts.iter().all(|draft| draft["draft_id"] == first["draft_id"]));
}

#[test]
fn the_button_of_a_draft_stops_its_own_turn_and_no_other() {
    let team =
        with_replies(["First words ", "Other words "].map(|text| Reply::Stall(chunk(text, None))));
    let stop = |draft: &Value| {
        assert_eq!(draft["can_stop"], true);
        team.api.push(
            "stopped_message_generation",
            json!({ "chat": chat(ADA), "draft_id": draft["draft_id"] }),
        );
    };
    team.write(ADA, ADA, "hi");
    let first = team.draft("First words");
    stop(&first);
    assert_eq!(team.shown(), "Stopped.");

    team.write(ADA, ADA, "again");
    let second = team.draft("Other words");
    stop(&first);
    team.pair(BOB, &["bob"]);
    assert_has!(team.world.cli(&["session", "list"]).ok(), "running");
    stop(&second);
    assert_eq!(team.shown(), "Stopped.");
}

#[test]
fn a_group_a_silence_and_a_server_without_drafts_get_typing() {
    let (team, dictate) = with_dictation();
    let answer_slowly = |to: i64, text: &str, drafts: usize| {
        team.write(ADA, to, "@cell_bot hi");
        dictate.send(chunk(text, None)).unwrap();
        eventually("it has tried", || team.api.calls("sendMessageDraft").len() == drafts);
        let before = team.api.calls("sendChatAction").len();
        eventually("it types on", || team.api.calls("sendChatAction").len() > before + 1);
        dictate.send(last_chunk("", "stop")).unwrap();
        dictate.send(String::new()).unwrap();
    };
    answer_slowly(ADA, "[SILENT]\n", 0);
    team.settle();
    answer_slowly(GROUP, "In a group", 0);
    assert_eq!((team.shown(), team.api.calls("sendMessageDraft").len()), ("In a group".into(), 0));

    team.api.fail("sendMessageDraft", [error(404, "Not Found")]);
    answer_slowly(ADA, "No draft", 1);
    assert_eq!((team.shown(), team.api.calls("sendMessageDraft").len()), ("No draft".into(), 1));
}

#[test]
fn a_subagents_text_is_no_draft() {
    let mut team = Team::set_up(
        "[agents.telegram]\nsubagents = ['helper']\n[agents.helper]\nprompt = 'Help.'",
    );
    let delegate = Reply::call("helper", r#"{"prompt":"think"}"#);
    team.model = Provider::new(Api::OpenAi, [delegate, Reply::Stall(chunk("Inner words ", None))]);
    team.start();
    team.pair(ADA, &["ada"]);
    team.write(ADA, ADA, "hi");
    eventually("the subagent writes", || team.model.requests() == 2);
    let before = team.api.calls("sendChatAction").len();
    eventually("it types on", || team.api.calls("sendChatAction").len() > before + 1);
    assert_eq!(team.api.calls("sendMessageDraft").len(), 0);
}
