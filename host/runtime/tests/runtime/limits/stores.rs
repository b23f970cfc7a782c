//! Stores' pages and batches, spills, and the log.

use super::*;

/// JSON text of this size.
fn value(bytes: usize) -> String {
    format!("\"{}\"", "v".repeat(bytes - 2))
}

/// The number of keys on the first page, and whether it has a cursor.
fn page(cell: &Cell, limit: u32) -> (usize, bool) {
    let page = cell.step(json!(["list", "notes", "", null, limit]));
    (page[0].as_array().unwrap().len(), !page[1].is_null())
}

#[test]
fn a_page_holds_1_to_1000_entries() {
    let cell = limited("");
    cell.all((0..1000).map(|key| json!(["put", "notes", key.to_string(), "1"])).collect());
    assert_eq!([0, 1, 1000].map(|limit| page(&cell, limit)), [(1, true), (1, true), (1000, false)]);
    cell.all(json!([["put", "notes", "1000", "1"]]));
    assert_eq!(page(&cell, 1001), (1000, true));
}

#[test]
fn a_page_ends_after_4_mib_of_values() {
    let cell = limited("");
    let put = |key: &str, bytes: usize| json!(["put", "notes", key, value(bytes)]);
    cell.all(["a", "b", "c"].map(|key| put(key, 1 << 20)).into());
    cell.all(json!([put("d", (1 << 20) - 1), put("e", 2)]));
    assert_eq!(page(&cell, 9), (5, false));
    cell.all(json!([put("d", 1 << 20)]));
    assert_eq!(page(&cell, 9), (4, true));
}

#[test]
fn a_batch_counts_its_keys_and_values() {
    let cell = limited("store_batch = 2256");
    let batch = |bytes: usize| {
        steps(json!([["put", "notes", "a", value(999)], ["put", "notes", "b", value(bytes)]]))
    };
    cell.send(batch(999)).unwrap();
    assert_limit(cell.send(batch(1000)).unwrap_err(), "2256 bytes (limits.store_batch)");
}

#[test]
fn a_call_may_spill_all_that_its_tenant_keeps() {
    let cell = limited("spill_size = 5000");
    let spill = |bytes: usize| json!(["spill", "x".repeat(bytes), 1]);
    let whole = cell.step(spill(5000))[0].take();
    assert_limit(
        cell.send(steps(json!([spill(5001)]))).unwrap_err(),
        "5000 bytes (limits.spill_size)",
    );
    assert_eq!(cell.step(json!(["exists", whole])), true);
    cell.all(json!([spill(1)]));
    assert_eq!(cell.step(json!(["exists", whole])), false);
}

#[test]
fn what_is_logged_counts_with_what_is_printed() {
    let cell = limited("log = 1064");
    let logging =
        |bytes: usize| steps(json!([["print", "x".repeat(500)], ["log", "x".repeat(bytes)]]));
    cell.send(logging(500)).unwrap();
    assert_limit(cell.send(logging(501)).unwrap_err(), "1064 bytes (limits.log)");
}
