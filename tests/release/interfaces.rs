//! A plugin that is built against the released WIT, and calls every function of it.

use toolcell_test_guests::RELEASED_0_1;

use super::*;

#[test]
fn a_plugin_of_0_1_runs() {
    let web = Web::new(|request, wire| wire.reply(201, "", &request.body));
    let config = format!(
        "[plugins.old]\nsource = '{RELEASED_0_1}'\nfiles = 'write'\nstores = ['notes']\ntools = ['glob']\n\
         commands = ['bash']\nhosts = ['{}']\nconfig.unit = 'cm'",
        web.address()
    );
    let cell = World::new().configured(&config, Held);
    let said = cell.ok("everything", json!({ "url": web.url("/") }));
    assert_eq!(
        Vec::from_iter(said.lines()),
        [
            "fs: 1x3 x 1 d/f /workspace/d/f 600 7 [\"f\", \"l\"] 3 false NotFound",
            "spill: ill 7",
            "store: 1 1 1 false Conflict",
            "context: {\"unit\":\"cm\"} None true 32768",
            "exec: 3 IN true",
            "tools: d/f [\"glob\"]",
            "http: 201 ping Invalid",
        ]
    );
    assert_eq!(cell.read("d/f"), "1x3");
}

#[test]
fn a_backend_of_0_1_runs() {
    let config = format!("plugins.old.source = '{RELEASED_0_1}'\nstores.notes.backend = 'old'");
    let store = World::new().configured(&config, Held).sandbox.store("notes");
    Cell::wait(async {
        let version = store.put("k", "1", toolcell::Condition::Absent).await.unwrap();
        assert_eq!(store.get("k").await.unwrap().unwrap().version, version);
        assert_eq!(store.list("", None, 10).await.unwrap().entries[0].value, "1");
    });
}
