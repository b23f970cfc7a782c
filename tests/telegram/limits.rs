//! The channel's limits, at them and just past them. Those on files, a request's text and a
//! chat's purpose are tested with their subjects.

use super::*;

/// Has the group's session stall in a turn, so that all else waits there.
fn hold_up(team: &Team) {
    team.write(ADA, GROUP, "@cell_bot stall");
    eventually("the turn runs", || team.model.bodies().len() == 1);
}

#[test]
fn the_fifth_try_at_a_code_counts_and_the_sixth_does_not() {
    let mut team = Team::set_up("");
    team.start();
    for (account, wrong, answer) in [(ADA, 4, "You are paired"), (BOB, 5, "too many")] {
        let code = team.code(&[&format!("member-{account}")]);
        for _ in 0..wrong {
            assert_has!(team.ask(account, account, "/start guess"), "wrong, used or expired");
        }
        assert_has!(team.ask(account, account, &format!("/start {code}")), answer);
    }
}

#[test]
fn observe_is_at_most_255() {
    let members = |observe: u16| {
        Team::set_up(&format!("observe = {observe}")).world.cli(&["telegram", "members"])
    };
    members(255).ok();
    assert_has!(members(256).fails(2), "255");
}

#[test]
fn when_to_use_holds_1000_characters() {
    let team = Team::new("");
    let update = |count: usize| {
        let entry = json!({ "when_to_use": "é".repeat(count) });
        team.ask(ADA, GROUP, &format!("call telegram_update_chat {entry}"))
    };
    update(1000);
    assert_has!(update(1001), "when_to_use", "1000");
    team.ask(ADA, GROUP, "hi");
    assert_eq!(team.turn().matches('é').count(), 1000);
}

#[test]
fn a_hundred_requests_may_wait_in_a_chat() {
    let team = Team::set_up("");
    let served = team.serve();
    team.pair(ADA, &["ada"]);
    hold_up(&team);
    let request = |chat: i64| served.json(OWN, ROUTE, json!({ "chat_id": chat, "text": "hi" }));
    for _ in 0..100 {
        request(GROUP).ok();
    }
    assert_has!(request(GROUP).fails(429, "busy"), "100 requests are waiting");
    request(ADA).ok();
}

#[test]
fn past_1000_waiting_messages_only_a_member_s_to_the_bot_are_kept_and_50_are_observed() {
    let team = Team::new("");
    hold_up(&team);
    for number in 1..=1001 {
        team.write(EVE, GROUP, &format!("number {number}."));
    }
    team.write(BOB, GROUP, "@cell_bot say kept");
    team.write(BOB, GROUP, "/stop");
    assert_eq!([team.shown(), team.shown()], ["Stopped.", "kept"]);
    let turn = team.turn();
    assert_eq!(
        [950, 951, 1000, 1001].map(|number| turn.contains(&format!("number {number}."))),
        [false, true, true, false]
    );
    assert_has!(team.log(), "1000 messages are waiting");
}

#[test]
fn a_paste_has_up_to_64_pieces_of_2000_characters_or_more() {
    let team = Team::new("");
    hold_up(&team);
    let piece = |length: usize| format!("@cell_bot {}", "é".repeat(length - 10));
    for length in [1999, 4000] {
        team.write(ADA, GROUP, &piece(length));
    }
    for _ in 0..65 {
        team.write(BOB, GROUP, &piece(2000));
    }
    team.write(ADA, GROUP, "/stop");
    assert_eq!([(); 5].map(|()| team.shown()), ["Stopped.", "ok", "ok", "ok", "ok"]);
    let turns = team.model.bodies().into_iter().skip(1);
    let pieces = turns.map(|request| {
        last_text(&request).rsplit("<message>").next().unwrap().matches("@cell_bot").count()
    });
    assert_eq!(Vec::from_iter(pieces), [1, 1, 64, 1]);
}

#[test]
fn arguments_of_3000_characters_are_shown_with_their_buttons() {
    let team = Team::new("[agents.telegram]\napprove = ['glob']");
    let call = |length: usize| format!(r#"call glob {{"pattern":"{}"}}"#, "<".repeat(length - 14));
    assert_has!(team.ask(ADA, ADA, &call(3000)), "<".repeat(2986), "waits for approval");
    team.write(BOB, BOB, &call(3001));
    assert_eq!(team.next()["file_name"], "arguments.json");
    assert_has!(team.shown(), "in the file above");
}
