//! The channel's state of 0.1 opens, whole. `TOOLCELL_BLESS=VERSION` saves one for a new release.

use std::{env, path::Path};

use super::*;

const CONFIG: &str = "idle_reset = '100 years'\ncompact_every = '100 years'";

/// Kills the bot with work at each stage: an answer unsent, a turn under way, and a message and a
/// request that wait.
fn write_fixture(to: &Path) {
    let mut team = Team::set_up(CONFIG);
    team.model = Provider::answering(Api::OpenAi, |request| match last_text(request) {
        text if text.contains("say resumed") => Reply::Stall(String::new()),
        _ => obedient(request),
    });
    let served = team.serve();
    team.pair(ADA, &["ada", "--role", "admin"]);
    team.pair(BOB, &["bob"]);
    team.ask(BOB, BOB, r#"call write_file {"path":"a","content":"kept"}"#);
    team.ask(ADA, GROUP, r#"call telegram_update_chat {"purpose":"cooking"}"#);
    team.write(EVE, GROUP, "the soup is cold");
    for _ in 0..5 {
        team.ask(EVE, EVE, "/start guess");
    }
    request_once(&served, "finished", "say finished").ok();
    team.shown();
    team.settle();
    std::fs::write(to.join("telegram-code.txt"), team.code(&["fay"])).unwrap();

    team.write(ADA, ADA, "say resumed");
    eventually("the turn runs", || team.turn().contains("say resumed"));
    team.write(ADA, ADA, "say waiting");
    eventually("it waits", || team.stored("telegram-inbox").contains("say waiting"));
    request_once(&served, "waiting", "say requested").ok();
    team.api.fail("sendMessage", vec![error(502, "Bad Gateway"); 99]);
    team.write(BOB, BOB, "say unsent");
    eventually("it has its answer", || team.stored("telegram-inbox").contains(r#""unsent""#));
    drop(served);

    team.world.cli(&["backup", "../copy"]).ok();
    let mut tar = team.world.program("tar");
    tar.args(["--owner=0", "--group=0", "--exclude=config.toml", "-C", "../copy", "-czf"]);
    Ran::of(tar.arg(to.join("telegram.tar.gz")).arg("."), b"").ok();
}

/// As if no time had passed.
fn unpacked(from: &Path) -> Team {
    let team = Team::set_up(CONFIG);
    let mut tar = team.world.program("tar");
    tar.args(["--no-same-owner", "-C", "../home", "-xf"]).arg(from.join("telegram.tar.gz"));
    Ran::of(&mut tar, b"").ok();
    for change in [
        "updated_at = NOW",
        "value = json_set(value, '$.expires_at', NOW + 600000) WHERE store = 'telegram-codes'",
        "value = json_set(value, '$[0]', NOW) WHERE store = 'telegram-tries'",
    ] {
        team.world
            .sql(&format!("UPDATE store SET {}", change.replace("NOW", "unixepoch() * 1000")));
    }
    team.api.state().chats.extend([ADA, BOB, GROUP].map(|id| (id, chat(id))));
    team
}

#[test]
fn the_bot_goes_on_with_its_members_chats_and_unfinished_work() {
    let releases = repository().join("tests/released");
    if let Ok(version) = env::var("TOOLCELL_BLESS") {
        write_fixture(&releases.join(version));
    }
    let team = unpacked(&releases.join("0.1"));
    // Its id is that of an update that is finished.
    team.write(ADA, ADA, "say repeated");
    team.api.state().last_id = 1000;
    let served = team.serve();

    let mut sent = [(); 4].map(|()| team.next());
    sent.sort_by_key(|message| message["chat_id"].as_i64());
    assert_eq!(
        sent.map(|message| message["shown"].clone()),
        ["resumed", "waiting", "requested", "unsent"]
    );

    assert_eq!(team.world.cli(&["telegram", "members"]).ok(), "ada  11  admin\nbob  12\n");
    // 0.1 would take a waiting edit for a new message.
    let format = ["store", "get", "telegram-about", "format", "--project", "toolcell:telegram"];
    assert_eq!(team.world.cli(&format).ok().trim(), "2");
    assert_has!(team.ask(BOB, BOB, r#"call read_file {"path":"a"}"#), "kept");
    assert_has!(team.request(), "write_file", "say unsent");
    team.ask(ADA, GROUP, "hi");
    assert_has!(team.turn(), r#""purpose":"cooking""#, "the soup is cold");

    for (key, text) in [("finished", "say finished"), ("waiting", "say requested")] {
        assert_eq!(request_once(&served, key, text).ok()["session"], "telegram-u11-1");
    }
    assert_eq!(team.ask(ADA, ADA, "say nothing twice"), "nothing twice");

    let code = std::fs::read_to_string(releases.join("0.1/telegram-code.txt")).unwrap();
    assert_has!(team.ask(EVE, EVE, &format!("/start {code}")), "too many");
    assert_has!(team.ask(BOB, BOB, &format!("/start {code}")), "paired as fay");
}
