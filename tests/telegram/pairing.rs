//! Who the bot works for, and with which rights.

use super::*;

#[test]
fn a_code_pairs_once_and_a_stranger_gets_only_directions() {
    let mut team = Team::set_up("");
    team.start();
    team.api.state().files.insert("f".into(), b"x".into());
    team.send(ADA, ADA, json!({ "caption": "call tree {}", "document": { "file_id": "f" } }));
    assert_has!(team.shown(), "/start CODE");
    assert_eq!((team.model.bodies().len(), team.api.calls("getFile").len()), (0, 0));

    let (stale, code, brief) =
        (team.code(&["ada"]), team.code(&["ada"]), team.code(&["bob", "--expires-in", "1ms"]));
    assert_has!(team.ask(ADA, ADA, &format!("/start {stale}")), "wrong, used or expired");
    assert_has!(team.ask(ADA, ADA, &format!("/START  {} ", code.to_uppercase())), "paired as ada");
    for code in [code, brief] {
        assert_has!(team.ask(EVE, EVE, &format!("/start {code}")), "wrong, used or expired");
    }
    assert_eq!(team.ask(ADA, ADA, "say hello"), "hello");
    assert_eq!(team.world.cli(&["telegram", "members"]).ok(), "ada  11\n");

    team.pair(BOB, &["ada"]);
    assert_has!(team.ask(ADA, ADA, "say hello"), "/start CODE");
    team.world.cli(&["telegram", "unpair", "ada"]).ok();
    assert_has!(team.ask(BOB, BOB, "say hello"), "/start CODE");
}

#[test]
fn wrong_codes_are_limited_also_across_a_restart() {
    let mut team = Team::new("");
    for _ in 0..5 {
        assert_has!(team.ask(EVE, EVE, "/start guess"), "wrong");
    }
    team.settle();
    team.kill();
    team.start();
    assert_has!(team.ask(EVE, EVE, &format!("/start {}", team.code(&["eve"]))), "too many");
    assert_has!(team.ask(EVE, EVE, "hello"), "/start CODE");
}

#[test]
fn each_turn_of_a_shared_session_has_its_senders_rights_connections_and_model() {
    let web = Web::new(|_, wire| wire.reply(200, "", b"reached"));
    let team = Team::new(&format!(
        "[telegram.roles.viewer]\nfiles = 'read'\nmodel = 'openai/cheap'\n[members.bob]\nfiles = 'read'\ntools = ['read_file']\n\
         [plugins.fetch]\nconnections = ['api']\n[connections.api]\nurl = '{}'",
        web.url("/")
    ));
    team.pair(EVE, &["eve", "--role", "viewer"]);
    let (write, fetch) = (
        r#"call write_file {"path":"a","content":"by ada"}"#,
        r#"call fetch {"url":"connection://api/"}"#,
    );
    team.ask(ADA, GROUP, write);
    assert_has!(team.ask(ADA, GROUP, fetch), "reached");
    assert_eq!(team.request()["model"], "usual");
    assert_has!(team.ask(EVE, GROUP, write), "the member `eve` may not");
    assert_has!(team.ask(EVE, GROUP, fetch), "the member `eve` may not");
    assert_eq!(team.request()["model"], "cheap");
    assert_has!(team.ask(BOB, GROUP, r#"call read_file {"path":"a"}"#), "by ada");
    assert_eq!(team.request()["tools"].as_array().unwrap().len(), 1);
    assert_has!(team.request()["messages"], "reached");

    assert_has!(team.ask(ADA, ADA, r#"call read_file {"path":"a"}"#), "`a` does not exist");
    assert!(!team.request().to_string().contains("by ada"), "another chat has other files");
    assert_eq!(web.seen().len(), 1);
}

#[test]
fn a_turn_that_is_taken_up_after_a_restart_has_its_senders_rights_of_that_time() {
    let mut team = Team::new("");
    let offered = |team: &Team| team.request()["tools"].as_array().map_or(0, Vec::len);
    team.write(BOB, BOB, "stall");
    eventually("the model is asked", || team.model.bodies().len() == 1);
    assert_ne!(offered(&team), 0);
    team.kill();
    team.world.cli(&["telegram", "unpair", "bob"]).ok();
    team.start();
    eventually("it is asked again", || team.model.bodies().len() == 2);
    assert_eq!(offered(&team), 0);
}

#[test]
fn a_role_names_only_what_exists() {
    let team = Team::set_up("[telegram.roles.viewer]\ntools = ['telegram_chats', 'read_fiel']");
    let refused = Ran::of(&mut team.command(&["telegram"]), b"").fails(2);
    assert_has!(refused, "the role `viewer`", "did you mean `read_file`");
}

#[test]
fn mistakes_in_the_set_up_are_named() {
    let refused = |team: &Team, command: &mut Command| {
        Ran::of(command.current_dir(&team.world.dir), b"").fails(2)
    };
    let team = Team::set_up("");
    assert_has!(
        refused(&team, team.command(&["telegram"]).env_remove("BOT_TOKEN")),
        "BOT_TOKEN is not set"
    );
    assert_has!(
        refused(&team, team.command(&["telegram"]).env("BOT_TOKEN", "1:a/b")),
        "@BotFather"
    );
    assert_has!(
        refused(&team, team.command(&["telegram"]).env("BOT_TOKEN", "1:wrong")),
        "Unauthorized",
        "`token`"
    );
    assert_has!(
        refused(&team, &mut team.command(&["telegram", "pair", "a", "--role", "admni"])),
        "did you mean `admin`"
    );
    for (config, words) in [
        ("idle_rest = '1h'", "did you mean `idle_reset`"),
        ("router_model = 'small'", "openai/NAME"),
        ("webhook_url = 'https://bot.example'", "`webhook_secret`"),
        ("webhook_url = 'https://bot.example'\nwebhook_secret = 's'", "toolcell serve"),
    ] {
        let team = Team::set_up(config);
        assert_has!(refused(&team, &mut team.command(&["telegram"])), words);
    }
    assert_has!(World::new().cli(&["telegram"]).fails(2), "[telegram]", "`token`");

    let running = Team::new("");
    assert_has!(Ran::of(&mut running.command(&["telegram"]), b"").fails(1), "another");
    running
        .world
        .cli(&["store", "put", "telegram-about", "format", "3", "--project", "toolcell:telegram"])
        .ok();
    assert_has!(running.world.cli(&["telegram", "members"]).fails(1), "format 3", "upgrade");
}

#[test]
fn a_link_pairs_and_names_the_bot_as_telegram_or_the_last_run_does() {
    let mut team = Team::set_up("");
    let arguments = ["telegram", "pair", "ada"];
    let unknown = team.world.cli(&arguments);
    assert_has!(unknown.stderr, "/start", "there is no link", "BOT_TOKEN is not set");
    assert_eq!(unknown.ok().trim().len(), 20);

    let link = |ran: Ran| ran.stderr.lines().last().unwrap().to_owned();
    let asked = link(Ran::of(&mut team.command(&arguments), b""));
    let code = asked.strip_prefix("https://t.me/cell_bot?start=").unwrap();
    // What Telegram allows there.
    assert!(code.len() <= 64 && code.chars().all(|c| c.is_ascii_alphanumeric()));
    team.start();
    assert_has!(team.ask(ADA, ADA, &format!("/start {code}")), "paired as ada");
    assert_has!(link(team.world.cli(&arguments)), "https://t.me/cell_bot?start=");
}
