//! The chats, and who is in them.

use super::*;

impl Team {
    /// The `<chat>` block of a new turn.
    fn block(&self, from: i64, to: i64) -> Value {
        self.ask(from, to, "hi");
        serde_json::from_str(self.turn().lines().nth(1).unwrap()).unwrap()
    }

    /// A chat as an admin finds it listed.
    fn listed(&self, id: i64) -> Value {
        let listed: Value =
            serde_json::from_str(&self.ask(ADA, ADA, "call telegram_chats {}")).unwrap();
        listed["chats"]
            .as_array()
            .unwrap()
            .iter()
            .find(|chat| chat["id"] == id)
            .cloned()
            .unwrap_or_default()
    }
}

fn members(chat: &Value) -> Vec<&str> {
    chat["members"]
        .as_array()
        .unwrap()
        .iter()
        .map(|person| person["member"].as_str().unwrap())
        .collect()
}

#[test]
fn only_permitted_members_say_what_a_chat_is_for() {
    let team = Team::new("");
    let update = |purpose: &str| {
        format!(
            "call telegram_update_chat {}",
            json!({ "purpose": purpose, "when_to_use": "Meals" })
        )
    };
    assert_has!(team.ask(BOB, GROUP, &update("Mine")), "`edit_chats`");
    assert_has!(team.ask(ADA, GROUP, &update(&"é".repeat(1001))), "purpose", "1000");
    team.ask(ADA, GROUP, &update(&"é".repeat(1000)));
    let block = team.block(BOB, GROUP);
    assert_eq!(
        (&block["title"], &block["purpose"], &block["when_to_use"]),
        (&json!("Kitchen"), &json!("é".repeat(1000)), &json!("Meals"))
    );
    assert_eq!(members(&block), ["ada", "bob"]);

    team.ask(ADA, FORUM, "hi");
    let listed = team.ask(BOB, BOB, "call telegram_chats {}");
    assert!(
        listed.contains("Kitchen") && !listed.contains("Hall") && !listed.contains("\"id\":11"),
        "{listed}"
    );
    assert_eq!(team.listed(BOB), Value::Null);
}

#[test]
fn it_is_refreshed_seldom_at_once_for_a_new_member_and_again_after_a_failure() {
    let team = Team::new("");
    let refreshes = |from| {
        let before = team.api.calls("getChat").len();
        assert_eq!(team.ask(from, GROUP, "say fine"), "fine");
        team.api.calls("getChat").len() - before
    };
    assert_eq!([ADA, ADA].map(refreshes), [1, 0]);
    team.api.fail("getChat", [error(500, "Internal Server Error")]);
    assert_eq!([BOB, ADA, BOB].map(refreshes), [1, 1, 0]);
}

#[test]
fn it_follows_leaving_removal_and_a_move_and_none_of_these_is_a_turn() {
    const MOVED: i64 = -10_050;
    let team = Team::new("");
    team.ask(BOB, GROUP, r#"call write_file {"path":"a","content":"kept"}"#);
    team.ask(ADA, GROUP, r#"call telegram_update_chat {"purpose":"Food"}"#);
    team.send(BOB, GROUP, json!({ "left_chat_member": user(BOB) }));
    assert_eq!(members(&team.listed(GROUP)), ["ada"]);

    let kicked = json!({ "user": user(BOT), "status": "kicked", "until_date": 0 });
    let member = json!({ "user": user(BOT), "status": "member" });
    let change = |old: &Value, new: &Value| {
        team.api.push("my_chat_member", json!({ "chat": chat(GROUP), "from": user(ADA), "old_chat_member": old, "new_chat_member": new }))
    };
    change(&member, &kicked);
    let kept = team.listed(GROUP);
    assert_eq!(
        (members(&kept), &kept["purpose"], &kept["has_bot"]),
        (vec![], &json!("Food"), &json!(false))
    );
    change(&kicked, &member);
    assert_eq!(members(&team.block(BOB, GROUP)), ["bob"]);

    let turns = team.model.bodies().len();
    team.send(ADA, GROUP, json!({ "migrate_to_chat_id": MOVED }));
    team.send(ADA, MOVED, json!({ "migrate_from_chat_id": GROUP }));
    team.api.state().moved.insert(GROUP, MOVED);
    let block = team.block(ADA, MOVED);
    assert_eq!(
        (&block["id"], &block["purpose"], members(&block)),
        (&json!(MOVED), &json!("Food"), vec!["ada", "bob"])
    );
    assert_eq!(team.model.bodies().len(), turns + 1);
    assert_has!(team.request(), "write_file {");
    assert_has!(team.ask(ADA, MOVED, r#"call read_file {"path":"a"}"#), "kept");
    assert_eq!(team.listed(GROUP), Value::Null);
}

#[test]
fn an_answer_follows_a_group_that_has_moved_meanwhile() {
    let team = Team::new("");
    team.api.state().chats.insert(-10_050, chat(-10_050));
    team.api.state().moved.insert(GROUP, -10_050);
    team.write(ADA, GROUP, "@cell_bot hi");
    assert_eq!(team.next()["chat_id"], -10_050);
}
