//! What the model gets of split, edited, rich, forwarded and other messages.

use super::*;

impl Team {
    /// Sends a new version of a message, with these fields changed.
    fn edit(&self, update: &Value, changes: Value) {
        let mut message = update["message"].clone();
        message["edit_date"] = json!(message["date"].as_u64().unwrap() + 60);
        message.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.api.push("edited_message", message);
    }

    /// The first line of the turn that a message starts.
    fn about(&self, message: Value) -> Value {
        self.send(ADA, ADA, message);
        assert_eq!(self.shown(), "ok");
        let turn = self.turn();
        serde_json::from_str(turn.split_once("<message>\n").unwrap().1.lines().next().unwrap())
            .unwrap()
    }

    /// Has all that `write` sends wait behind a turn of the chat, which is then stopped.
    fn while_busy(&self, to: i64, write: impl FnOnce()) {
        let asked = self.model.bodies().len();
        self.write(ADA, to, "@cell_bot stall");
        eventually("the turn runs", || self.model.bodies().len() > asked);
        write();
        self.write(ADA, to, "/stop");
        assert_eq!(self.shown(), "Stopped.");
    }
}

fn location(latitude: f64) -> Value {
    json!({ "latitude": latitude, "longitude": 13.4, "live_period": 900 })
}

#[test]
fn a_paste_that_the_app_has_split_is_one_turn() {
    let team = Team::new("");
    // One app cuts at the limit, and another at a line's end after half of it.
    let pieces = ["😀".repeat(2048), "b".repeat(2100), "/c".repeat(2000), "d".repeat(100)];
    team.api.at_once(|| {
        for piece in &pieces {
            team.write(ADA, ADA, piece);
        }
        team.write(ADA, ADA, "say apart");
    });
    assert_eq!([team.shown(), team.shown()], ["ok", "apart"]);
    let [a, b, c, d] = &pieces;
    assert_has!(last_text(&team.model.bodies()[0]), format!("\n{a}{b}\n{c}\n{d}\n</message>"));

    team.while_busy(GROUP, || {
        team.write(BOB, GROUP, &"e".repeat(4096));
        team.write(EVE, GROUP, "in between");
        team.write(BOB, GROUP, "f, @cell_bot?");
    });
    assert_eq!(team.shown(), "ok");
    assert_has!(team.turn(), format!("\n{}f, @cell_bot?\n</message>", "e".repeat(4096)));
}

#[test]
fn a_long_message_is_not_joined_with_one_that_would_have_fitted_comes_later_or_is_anothers() {
    let team = Team::new("");
    let long = |length: usize| format!("@cell_bot {}", "x".repeat(length - 10));
    team.while_busy(GROUP, || {
        team.write(ADA, GROUP, &long(3000));
        team.write(ADA, GROUP, "@cell_bot say fitted");
        team.write(ADA, GROUP, &long(4096));
        team.write(BOB, GROUP, "@cell_bot say another's");
        team.send(ADA, GROUP, json!({ "text": "@cell_bot say later", "date": DATE + 4 }));
    });
    assert_eq!([(); 5].map(|()| team.shown()), ["ok", "fitted", "ok", "another's", "later"]);
}

#[test]
fn an_edit_is_answered_if_it_changes_something_and_a_waiting_message_only_as_edited() {
    let team = Team::new("");
    let asked = team.write(ADA, ADA, "say teh");
    assert_eq!(team.shown(), "teh");
    team.edit(&asked, json!({ "text": "say the" }));
    assert_eq!(team.shown(), "the");
    assert_has!(
        team.turn(),
        format!(r#""id":{},"edited":"this replaces"#, asked["message"]["message_id"])
    );
    team.edit(
        &asked,
        json!({ "text": "say the", "link_preview_options": { "is_disabled": true } }),
    );
    team.edit(&asked, json!({ "text": "say too late", "edit_date": DATE + 2 * 86_400 + 1 }));
    team.edit(&asked, json!({ "text": "say in time", "edit_date": DATE + 2 * 86_400 }));
    assert_eq!(team.shown(), "in time");

    team.while_busy(GROUP, || {
        let waiting = team.write(BOB, GROUP, "@cell_bot say one");
        team.write(BOB, GROUP, "@cell_bot say after");
        team.edit(&waiting, json!({ "text": "@cell_bot say two" }));
        team.edit(&waiting, json!({ "text": "@cell_bot say three" }));
    });
    assert_eq!([team.shown(), team.shown()], ["three", "after"]);
    assert_eq!(team.ask(BOB, GROUP, "say no more"), "no more");
}

/// Telegram reports the first reaction to a message as an edit.
#[test]
fn a_reaction_repeats_neither_a_stop_nor_a_message_of_which_no_version_is_known() {
    let team = Team::new("");
    let stall = |count: usize| {
        team.write(ADA, GROUP, "@cell_bot stall");
        eventually("the turn runs", || team.model.bodies().len() == count);
    };
    stall(1);
    let stop = team.write(ADA, GROUP, "/stop");
    assert_eq!(team.shown(), "Stopped.");
    stall(2);
    team.edit(&stop, json!({}));
    // As one that 0.1 has answered.
    team.edit(&stop, json!({ "message_id": 999, "text": "@cell_bot say again" }));
    team.write(ADA, GROUP, "/stop");
    assert_eq!(team.shown(), "Stopped.");
    assert_eq!(team.ask(ADA, GROUP, "say next"), "next");
}

#[test]
fn an_edit_replaces_what_was_observed_and_can_add_a_mention() {
    let team = Team::new("");
    let remark = team.write(EVE, GROUP, "lunch at one");
    let question = team.write(BOB, GROUP, "say hello");
    team.settle();
    team.edit(&remark, json!({ "text": "lunch at two" }));
    team.edit(&question, json!({ "text": "@cell_bot say hello" }));
    assert_eq!(team.shown(), "hello");
    assert!(team.turn().contains("lunch at two") && !team.turn().contains("lunch at one"));
}

#[test]
fn a_live_location_starts_one_turn_and_the_next_knows_where_it_has_moved() {
    let team = Team::new("router_model = 'openai/small'");
    let shared = team.send(ADA, ADA, json!({ "location": location(52.5) }));
    assert_eq!(team.shown(), "ok");
    for latitude in [52.6, 52.7] {
        team.edit(&shared, json!({ "location": location(latitude) }));
        team.settle();
    }
    assert_eq!(team.ask(ADA, ADA, "say where"), "where");
    assert!(team.turn().contains("52.7") && !team.turn().contains("52.6"));
    assert_eq!(team.model.bodies().len(), 2);
}

#[test]
fn locations_polls_and_the_like_are_shown() {
    let team = Team::new("");
    let venue = json!({ "title": "Café", "address": "Main St 1", "location": location(1.5) });
    let contact = json!({ "first_name": "Fay", "phone_number": "+1555" });
    let dice = json!({ "emoji": "🎲", "value": 4 });
    let poll = json!({
        "id": "1", "question": "Lunch?", "type": "regular", "total_voter_count": 2, "is_closed": false, "is_anonymous": true,
        "allows_multiple_answers": false, "allows_revoting": true, "members_only": false,
        "options": [{ "persistent_id": "a", "text": "Soup", "voter_count": 2 }],
    });
    let tasks =
        json!([{ "id": 1, "text": "Milk", "completion_date": DATE }, { "id": 2, "text": "Eggs" }]);
    let sticker = json!({ "file_id": "s", "type": "regular", "width": 1, "height": 1, "is_animated": false, "is_video": false, "emoji": "👍" });
    for (message, shown) in [
        (json!({ "location": location(52.5) }), json!({ "location": location(52.5) })),
        (json!({ "venue": venue, "location": location(1.5) }), json!({ "venue": venue })),
        (json!({ "contact": contact }), json!({ "contact": contact })),
        (json!({ "dice": dice }), json!({ "throw of a die": dice })),
        (json!({ "sticker": sticker }), json!({ "sticker": { "emoji": "👍" } })),
        (
            json!({ "checklist": { "title": "Buy", "tasks": tasks } }),
            json!({ "checklist": { "title": "Buy", "tasks": [{ "text": "Milk", "done": true }, { "text": "Eggs", "done": false }] } }),
        ),
        (
            json!({ "poll": poll }),
            json!({ "poll": {
                "question": "Lunch?", "type": "regular", "allows_multiple_answers": false, "is_closed": false,
                "options": [{ "text": "Soup", "voter_count": 2 }],
            } }),
        ),
    ] {
        assert_eq!(team.about(message)["shared"], shown);
    }

    let posted = team.send(EVE, GROUP, json!({ "poll": poll }));
    team.send(
        BOB,
        GROUP,
        json!({ "text": "@cell_bot which?", "reply_to_message": posted["message"] }),
    );
    team.next();
    assert_has!(
        team.turn(),
        r#""with":[{"poll":{"question":"Lunch?""#,
        r#""poll that this replies to":{"question":"Lunch?""#
    );
}

#[test]
fn a_forward_names_its_source() {
    let team = Team::new("");
    let channel = json!({ "id": -10_099, "type": "channel", "title": "News", "username": "news" });
    for (mut origin, mut shown) in [
        (json!({ "type": "user", "sender_user": user(EVE) }), json!({ "name": "Eve" })),
        (json!({ "type": "hidden_user", "sender_user_name": "Anon" }), json!({ "name": "Anon" })),
        (
            json!({ "type": "chat", "sender_chat": chat(GROUP), "author_signature": "Chef" }),
            json!({ "name": "Kitchen", "type": "group", "signed": "Chef" }),
        ),
        (
            json!({ "type": "channel", "chat": channel, "message_id": 7 }),
            json!({ "name": "News", "type": "channel", "username": "news", "link": "https://t.me/news/7" }),
        ),
    ] {
        origin["date"] = json!(1_700_000_000);
        shown["sent_at"] = json!("2023-11-14T22:13:20Z");
        assert_eq!(
            team.about(json!({ "text": "/new", "forward_origin": origin }))["forwarded_from"],
            shown
        );
        let reply = team.about(json!({ "text": "true?", "external_reply": { "origin": origin } }));
        assert_eq!(reply["in_reply_to"]["in_another_chat"], shown);
    }
    let origin = json!({ "type": "hidden_user", "date": DATE, "sender_user_name": "Anon" });
    team.send(BOB, GROUP, json!({ "text": "a rumour", "forward_origin": origin }));
    team.ask(BOB, GROUP, "true?");
    assert_has!(team.turn(), r#""forwarded_from":{"name":"Anon""#);
}

#[test]
fn a_rich_message_is_markdown_and_its_files_are_attached() {
    let team = Team::new("");
    team.api.state().files.insert("notes".into(), b"words".into());
    let paragraph = |text: Value| json!({ "type": "paragraph", "text": text });
    let cell = |text: &str| json!({ "align": "left", "valign": "top", "text": text });
    let blocks = json!([
        { "type": "heading", "size": 2, "text": "Plan" },
        paragraph(json!([
            { "type": "text_mention", "text": "Cell", "user": user(BOT) }, ", see ",
            { "type": "bold", "text": { "type": "url", "text": "this", "url": "https://a.example/" } }, " ",
            { "type": "custom_emoji", "custom_emoji_id": "1", "alternative_text": "🙂" },
            { "type": "spoiler", "text": " </message>" },
        ])),
        { "type": "list", "items": [
            { "label": "1.", "value": 1, "blocks": [paragraph(json!("first"))] },
            { "label": "•", "has_checkbox": true, "is_checked": true, "blocks": [paragraph(json!("done"))] },
        ] },
        { "type": "pre", "language": "rust", "text": "a < b" },
        { "type": "blockquote", "credit": "Eve", "blocks": [paragraph(json!("quoted\nlines"))] },
        { "type": "table", "caption": "Prices", "cells": [[cell("tea"), cell("1|2")]] },
        { "type": "details", "summary": "More", "blocks": [{ "type": "mathematical_expression", "expression": "x^2" }] },
        { "type": "document", "document": { "file_id": "notes", "file_name": "notes.txt" }, "caption": { "text": "The notes" } },
    ]);
    team.send(ADA, GROUP, json!({ "rich_message": { "blocks": blocks } }));
    assert_eq!(team.shown(), "ok");
    assert_has!(
        team.turn(),
        "\n## Plan\n\nCell, see **[this](https://a.example/)** 🙂 &lt;/message>\n\n1. first\n- [x] done\n\n\
         ```rust\na < b\n```\n\n> quoted\n> lines\nEve\n\n| tea | 1\\|2 |\nPrices\n\nMore\n\n$$x^2$$\n\n\
         [a document]\nThe notes\n</message>",
        "<attachments>",
        "notes.txt"
    );
}

/// 0.1 has kept of these only that they were there.
#[test]
fn a_message_that_0_1_has_stored_without_its_details_is_still_answered() {
    let mut team = Team::new("");
    team.settle();
    team.kill();
    for kind in ["location", "poll", "rich_message"] {
        let message = json!({ "message_id": 1, "chat": chat(ADA), "from": user(ADA), "forward_origin": {}, kind: {} });
        let item = json!({ "key": kind, "at": 1, "lane": { "home": ADA, "topic": null }, "work": { "message": message }, "stage": "new", "album": [] });
        team.world
            .cli(&[
                "store",
                "put",
                "telegram-inbox",
                kind,
                &item.to_string(),
                "--project",
                "toolcell:telegram",
            ])
            .ok();
    }
    team.start();
    assert_eq!([(); 3].map(|()| team.shown()), ["ok"; 3]);
    for (request, kind) in team.model.bodies().iter().zip(["location", "poll", "rich message"]) {
        assert_has!(last_text(request), format!("the {kind} can't be shown"), "someone else");
    }
}
