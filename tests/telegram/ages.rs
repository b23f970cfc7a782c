//! How long the channel keeps things. Their times are moved back in the database, to a minute
//! short of the limit and to a minute past it.

use super::*;

const MINUTE: u64 = 60_000;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

impl Team {
    /// What `look` gives at each of the two ages of a `field` in a store's records.
    fn around<T>(&self, store: &str, field: &str, limit: u64, look: impl Fn() -> T) -> [T; 2] {
        [limit - MINUTE, 2 * MINUTE].map(|older| {
            self.settle();
            let moved = format!("json_set(value, '{field}', (value ->> '{field}') - {older})");
            self.world.sql(&format!("UPDATE store SET value = {moved} WHERE store = '{store}'"));
            look()
        })
    }
}

#[test]
fn a_code_lasts_an_hour() {
    let team = Team::new("");
    let codes = std::sync::Mutex::new(vec![team.code(&["eve"]), team.code(&["fay"])]);
    let [before, after] = team.around("telegram-codes", "$.expires_at", HOUR, || {
        team.ask(EVE, EVE, &format!("/start {}", codes.lock().unwrap().pop().unwrap()))
    });
    assert_has!(before, "You are paired");
    assert_has!(after, "expired");
}

#[test]
fn wrong_codes_count_for_15_minutes() {
    let team = Team::new("");
    let guess = || team.ask(EVE, EVE, "/start guess").contains("too many");
    assert_eq!([(); 5].map(|()| guess()), [false; 5]);
    assert_eq!(team.around("telegram-tries", "$[0]", 15 * MINUTE, guess), [true, false]);
}

#[test]
fn a_chat_is_refreshed_after_ten_minutes() {
    let team = Team::new("");
    let refreshes = || {
        let before = team.api.calls("getChat").len();
        team.ask(ADA, GROUP, "hi");
        team.api.calls("getChat").len() - before
    };
    assert_eq!(refreshes(), 1);
    assert_eq!(team.around("telegram-chats", "$.refreshed_at", 10 * MINUTE, refreshes), [0, 1]);
}

#[test]
fn a_session_is_compacted_after_a_day_and_reset_after_an_idle_one() {
    let team = Team::new("");
    let has = |words: &str| {
        team.ask(ADA, ADA, "hi");
        team.request().to_string().contains(words)
    };
    assert!(!has("The gist."));
    let is_compacted = || has("The gist.");
    assert_eq!(
        team.around("telegram-sessions", "$.compacted_at", DAY, is_compacted),
        [false, true]
    );
    // Each message starts the idle time anew.
    for (idle, goes_on) in [(DAY - MINUTE, true), (DAY + MINUTE, false)] {
        team.settle();
        team.world.sql(&format!(
            "UPDATE store SET value = json_set(value, '$.active_at', (value ->> 'active_at') - {idle})
             WHERE store = 'telegram-sessions'"
        ));
        assert_eq!(is_compacted(), goes_on);
    }
}

#[test]
fn a_request_s_key_lasts_three_days_and_what_is_observed_a_week() {
    let team = Team::set_up("");
    let served = team.serve();
    team.pair(ADA, &["ada"]);
    let steps =
        [(GROUP, "older", [2 * MINUTE; 2]), (FORUM, "newer", [3 * DAY - MINUTE, 7 * DAY - MINUTE])];
    for (group, name, ages) in steps {
        team.write(EVE, group, &format!("the {name} remark"));
        request_once(&served, name, "say first").ok();
        team.shown();
        team.settle();
        for (store, older) in ["telegram-done", "telegram-observed"].into_iter().zip(ages) {
            team.world.sql(&format!(
                "UPDATE store SET updated_at = updated_at - {older} WHERE store = '{store}'"
            ));
        }
    }
    drop(served);

    let served = team.serve();
    eventually("it has pruned", || !team.stored("telegram-observed").contains("older"));
    assert_eq!(team.ask(ADA, FORUM, "hi"), "ok");
    assert_has!(team.turn(), "the newer remark");
    let again = |key| request_once(&served, key, "say second").status;
    assert_eq!(["older", "newer"].map(again), [202, 400]);
}
