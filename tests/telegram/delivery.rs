//! Every update once, and every answer whole, whatever fails.

use std::time::Duration;

use super::*;

#[test]
fn a_long_answer_arrives_intact_in_valid_parts_and_as_plain_text_after_a_parse_error() {
    let team = Team::new("");
    let (line, code) = ("open my_file and my_dir if a<b", "if a < b && c { 😀 }\n".repeat(250));
    team.write(ADA, ADA, &format!("say {line}\n\n```rust\n{code}```\nthe end"));
    let mut parts = vec![team.next()];
    while !parts.last().unwrap()["shown"].as_str().unwrap().ends_with("the end") {
        parts.push(team.next());
    }
    assert!(
        parts.len() > 1
            && parts.iter().all(|part| part["text"]
                .as_str()
                .unwrap()
                .contains("<pre><code class=\"language-rust\">"))
    );
    assert_eq!(
        String::from_iter(parts.iter().map(|part| part["shown"].as_str().unwrap())),
        format!("{line}\n\n{code}\nthe end")
    );
    assert_has!(team.turn(), line);
    assert!(!team.api.calls("sendChatAction").is_empty());

    team.api.fail("sendMessage", [error(400, "Bad Request: can't parse entities")]);
    team.write(ADA, ADA, "say **a<b** [here](https://a.example)");
    let plain = team.next();
    assert_eq!(
        (&plain["text"], &plain["parse_mode"]),
        (&json!("a<b here (https://a.example)"), &Value::Null)
    );
}

#[test]
fn it_waits_as_long_as_it_is_told_and_backs_off_and_goes_on() {
    let team = Team::new("");
    let mut flood = error(429, "Too Many Requests: retry after 1");
    flood["parameters"] = json!({ "retry_after": 1 });
    team.api.fail("sendMessage", [error(502, "Bad Gateway"), flood]);
    assert_eq!(team.ask(ADA, ADA, "say once"), "once");
    let tries = team.api.calls("sendMessage");
    assert!(tries[tries.len() - 1] - tries[tries.len() - 2] >= Duration::from_secs(1));

    team.api.fail(
        "getUpdates",
        vec![
            error(409, &format!("Conflict: terminated by other getUpdates request of {TOKEN}"));
            2
        ],
    );
    eventually("both have failed", || team.log().matches("another program is using").count() == 2);
    let failed = team.api.calls("getUpdates").len();
    assert_eq!(team.ask(ADA, ADA, "say twice"), "twice");
    let polls = team.api.calls("getUpdates");
    assert!(polls[failed] - polls[failed - 1] >= Duration::from_millis(500));
}

#[test]
fn after_a_kill_everything_goes_on_in_order_and_nothing_happens_twice() {
    let mut team = Team::new("");
    team.api.fail("sendMessage", vec![error(502, "Bad Gateway"); 99]);
    let append = r#"call bash {"command":"echo x >> log; wc -l < log"}"#;
    let updates = [append, "say second", append].map(|text| team.write(ADA, ADA, text));
    eventually("the first waits to be sent", || {
        team.log().contains("Bad Gateway") && team.api.state().updates.is_empty()
    });
    team.kill();
    team.api.fail("sendMessage", []);
    // As if their confirmation had been lost.
    team.api.state().updates.extend(updates.clone());
    team.start();
    assert_eq!(
        [team.shown(), team.shown(), team.shown()].map(|shown| shown
            .lines()
            .next()
            .unwrap()
            .to_owned()),
        ["1", "second", "2"]
    );
    team.api.state().updates.extend(updates.map(|mut update| {
        update["message"]["text"] = "say again".into();
        update
    }));
    assert_eq!(team.ask(ADA, ADA, "say last"), "last");
    assert_eq!(team.model.bodies().len(), 6);
}

#[test]
fn a_turn_that_is_killed_is_taken_up_and_one_that_hangs_holds_up_no_other_chat() {
    let mut team = Team::new("");
    team.write(ADA, ADA, "stall");
    team.write(ADA, ADA, "say queued");
    eventually("the model is asked", || team.model.bodies().len() == 1);
    assert_eq!(team.ask(BOB, BOB, "say meanwhile"), "meanwhile");
    eventually("that is finished", || !team.stored("telegram-inbox").contains("meanwhile"));
    team.kill();
    team.start();
    eventually("it is asked again", || team.model.bodies().len() == 3);
    assert_eq!(team.request().to_string().matches("stall\\n").count(), 1);
    assert_eq!((team.ask(ADA, ADA, "/stop"), team.shown()), ("Stopped.".into(), "queued".into()));
    assert_has!(team.ask(ADA, ADA, "fail"), "could not answer");
    assert_eq!(team.ask(ADA, ADA, "say still here"), "still here");
}

#[test]
fn a_session_is_compacted_when_that_is_due_and_reset_when_it_is_idle_or_asked() {
    let team = Team::new("compact_every = '1ms'\ninstructions = 'Speak Latin.'");
    team.ask(ADA, ADA, "say alpha");
    team.ask(ADA, ADA, "say beta");
    let seen = team.request().to_string();
    assert!(
        seen.contains("The gist.") && seen.contains("Speak Latin.") && !seen.contains("alpha"),
        "{seen}"
    );
    assert_has!(team.ask(ADA, ADA, "/new"), "new conversation");
    team.ask(ADA, ADA, "say gamma");
    assert_eq!(team.request()["messages"].as_array().unwrap().len(), 2);

    let team = Team::new("idle_reset = '1ms'");
    team.ask(ADA, ADA, r#"call write_file {"path":"a","content":"kept"}"#);
    assert_has!(team.ask(ADA, ADA, r#"call read_file {"path":"a"}"#), "kept");
    assert_has!(team.world.cli(&["session", "list"]).ok(), "telegram-u11-1", "telegram-u11-2");
}
