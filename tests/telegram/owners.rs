//! Who owns what a chat makes.

use super::*;

#[test]
fn a_private_chat_is_its_members_and_a_groups_stays_shared() {
    let team = Team::set_up("");
    let served = team.serve();
    team.pair(ADA, &["ada"]);
    team.pair(BOB, &["bob"]);
    let write = r#"call write_file {"path":"a","content":"kept"}"#;
    let read = r#"call read_file {"path":"a"}"#;
    team.ask(ADA, ADA, write);
    team.ask(ADA, GROUP, write);
    assert_has!(team.ask(BOB, GROUP, read), "kept");
    let owner =
        |thing: &str| served.bare(OWN, &format!("GET /v1/{thing}/ownership")).ok()["owner"].take();
    for thing in ["sessions/telegram-u11-1", "sandboxes/telegram-u11", "projects/telegram-u11"] {
        assert_eq!(owner(thing), "ada", "{thing}");
    }
    for thing in ["sessions/telegram-g50-1", "sandboxes/telegram-g50", "projects/telegram-g50"] {
        assert_eq!(owner(thing), Value::Null, "{thing}");
    }
    let as_bob = served.send(OWN, "GET /v1/sessions", &[("toolcell-user", "bob")], "");
    assert_has!(as_bob.fails(403, "denied"), "everyone's chats");

    // The same account under another name keeps its files.
    team.pair(ADA, &["countess"]);
    team.ask(ADA, ADA, "/new");
    assert_has!(team.ask(ADA, ADA, read), "kept");
}

#[test]
fn a_request_is_the_users_and_gets_no_more_rights_than_the_tokens_member_has() {
    const OF_ADA: &str = "TOKEN_OF_ADA_012345";
    let team = Team::set_up(
        "[[server.tokens]]\nenv = 'OF_ADA'\ntenant = 'local'\nuser = 'ada'\nmember = 'staff'\n\
         [members.staff]\ntools = ['telegram_request']",
    );
    let served = Served::start(&team.world, team.command(&["serve"]).env("OF_ADA", OF_ADA));
    team.pair(ADA, &["ada"]);
    let ask = |act_as: bool| {
        served.json(OF_ADA, ROUTE, json!({ "contact": "ada", "text": "hi", "act_as": act_as }))
    };
    assert_has!(ask(true).fails(403, "denied"), "the same name");
    ask(false).ok();
    team.next();
    assert_has!(team.turn(), r#""requester":"ada""#);
}
