//! How long things are kept. Their times are moved back in the database, to a minute short of
//! the limit and then to a minute past it.

use super::*;

const MINUTE: u64 = 60_000;
const DAY: u64 = 24 * 60 * MINUTE;

/// What `look` gives at each of the two ages.
fn around<T>(cell: &Cell, table: &str, column: &str, limit: u64, look: impl Fn() -> T) -> [T; 2] {
    [limit - MINUTE, 2 * MINUTE].map(|older| {
        cell.sql(&format!("UPDATE {table} SET {column} = {column} - {older}"));
        look()
    })
}

#[test]
fn a_spill_lasts_24_hours() {
    let cell = limited("");
    let spill = cell.step(json!(["spill", "kept", 1]))[0].take();
    let read = || cell.step(json!(["read", spill]));
    let [before, after] = around(&cell, "spills", "expires_at", DAY, read);
    assert_eq!(before, "kept");
    assert_has!(after, "ExpiredRef");
    Cell::wait(cell.host.tidy()).unwrap();
    let files = snapshot(&cell.home.join("spills"));
    assert!(files.values().all(|kind| kind == "dir"), "{files:?}");
}

#[test]
fn a_revision_lasts_30_days_after_the_next() {
    let cell = limited("");
    cell.all(json!([["write", "f", ""]]));
    cell.all(json!([["write", "g", ""]]));
    let revisions = || {
        Cell::wait(cell.host.tidy()).unwrap();
        Cell::wait(cell.sandbox.log(None, 9)).unwrap().len()
    };
    assert_eq!(around(&cell, "revisions", "at", 30 * DAY, revisions), [3, 2], "revision 0 stays");
}

#[test]
fn an_entry_lasts_its_store_s_ttl_days() {
    let cell = World::new().configured("stores.notes.ttl_days = 2", Held);
    cell.all(json!([["put", "notes", "k", "1"]]));
    let value = || cell.step(json!(["get", "notes", "k"]))["value"].clone();
    assert_eq!(around(&cell, "store", "updated_at", 2 * DAY, value), [json!("1"), Value::Null]);
}

#[test]
fn a_call_s_name_lasts_7_days() {
    let cell = limited("");
    let times_made = || {
        Cell::wait(cell.host.tidy()).unwrap();
        cell.send(steps(json!([["append", "log", "x"]])).named("once")).unwrap();
        cell.read("log").len()
    };
    times_made();
    assert_eq!(around(&cell, "named_calls", "expires_at", 7 * DAY, times_made), [1, 2]);
}
