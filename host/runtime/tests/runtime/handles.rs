//! A handle that is narrowed to a member does nothing that the member may not.

use toolcell::{Access, Action, Condition, Member, Result, Sandbox};

use crate::support::*;

fn is_denied<T>(result: Result<T>) -> bool {
    result.is_err_and(|error| error.kind() == ErrorKind::Denied)
}

/// Whether each way to read a sandbox is denied.
async fn reads(sandbox: &Sandbox) -> Vec<bool> {
    let files = sandbox.files();
    vec![
        is_denied(files.read("a").await),
        is_denied(files.open("a").await),
        is_denied(files.list(".").await),
        is_denied(files.stat("a").await),
        is_denied(files.exists("a").await),
        is_denied(sandbox.log(None, 9).await),
        is_denied(sandbox.revision().await),
        is_denied(sandbox.held().await),
        is_denied(sandbox.diff().await),
        is_denied(sandbox.diff_between(0, None).await),
        is_denied(sandbox.export(Vec::new()).await),
        is_denied(sandbox.skills().await),
        is_denied(sandbox.host().sandboxes().await),
    ]
}

/// Whether each way to change a sandbox is denied.
async fn writes(sandbox: &Sandbox) -> Vec<bool> {
    let files = sandbox.files();
    vec![
        is_denied(files.write("b", "").await),
        is_denied(files.write_from("b", &b""[..]).await),
        is_denied(files.append("b", "").await),
        is_denied(files.create_dir("c").await),
        is_denied(files.copy("a", "d").await),
        is_denied(files.rename("a", "e").await),
        is_denied(files.remove_all("e").await),
        is_denied(sandbox.snapshot().await),
        is_denied(sandbox.unpin(0).await),
        is_denied(sandbox.rewind(0).await),
        is_denied(sandbox.force_rewind(0).await),
        is_denied(sandbox.apply(Apply::default()).await),
        is_denied(sandbox.discard(["."]).await),
        is_denied(sandbox.fork("fork").await),
        is_denied(sandbox.host().sandbox().file("a", "").create().await),
        is_denied(sandbox.clone().remove().await),
    ]
}

#[test]
fn every_operation_on_files_needs_the_members_right() {
    for access in [Access::None, Access::Read, Access::Write] {
        let cell = World::new().file("a", "text").mount(Held);
        let sandbox = cell.sandbox.as_member(Member::new("ada").files(access)).unwrap();
        let reads = Cell::wait(reads(&sandbox));
        assert!(
            reads.iter().all(|&denied| denied == (access < Access::Read)),
            "{access}: {reads:?}"
        );
        let writes = Cell::wait(writes(&sandbox));
        assert!(
            writes.iter().all(|&denied| denied == (access < Access::Write)),
            "{access}: {writes:?}"
        );
    }
}

#[test]
fn a_member_sees_and_calls_only_their_tools() {
    let cell = World::new().file("a", "text").mount(Held);
    let member = Member::new("ada").tools(["read_file", "write_file"]).files(Access::Read);
    let host = cell.host.as_member(member).unwrap();
    Cell::wait(async {
        let sandbox = host.sandbox().name(cell.sandbox.name()).get().await.unwrap();
        for tools in [host.tools().unwrap(), sandbox.tools().await.unwrap()] {
            let names: Vec<_> = tools.iter().map(|tool| tool.name()).collect();
            assert_eq!(names, ["read_file", "write_file"]);
        }
        let read = || Call::new("read_file", json!({ "path": "a" }));
        assert_eq!(sandbox.call(read()).await.unwrap().text(), "text");
        assert_has!(
            sandbox.exec("true").await.unwrap_err(),
            "the member `ada` may not call `bash`"
        );

        // Whichever of the two handles is narrowed, the call is.
        let write = || Call::new("write_file", json!({ "path": "b", "content": "" }));
        assert_has!(host.call(&cell.sandbox, write()).await.unwrap_err(), "the member `ada`");
        assert_has!(cell.host.call(&sandbox, write()).await.unwrap_err(), "the member `ada`");

        let other = Member::new("bob").tools(["*"]).files(Access::Write);
        assert!(is_denied(sandbox.call(write().member(other.clone())).await));
        let as_other = cell.host.as_member(other).unwrap().call(&sandbox, read()).await;
        assert_eq!(as_other.unwrap_err().kind(), ErrorKind::NotFound);
    });
}

#[test]
fn a_named_call_is_not_returned_to_a_member_who_may_not_make_it() {
    let cell = World::new().file("a", "text").mount(Held);
    let read = || Call::new("read_file", json!({ "path": "a" })).named("once");
    cell.send(read()).unwrap();
    let sandbox = cell.sandbox.as_member(Member::new("ada")).unwrap();
    assert!(is_denied(Cell::wait(sandbox.call(read()))));
    assert!(is_denied(Cell::wait(sandbox.recall("once"))));
}

#[test]
fn a_member_uses_only_their_stores_and_sees_no_arguments() {
    let cell = World::new().mount(Held);
    cell.all(json!([["write", "a", "text"]]));
    let sandbox =
        cell.sandbox.as_member(Member::new("ada").files(Access::Read).stores(["notes"])).unwrap();
    Cell::wait(async {
        sandbox.store("notes").put("k", "1", Condition::Always).await.unwrap();
        let other = sandbox.store("memory");
        assert_has!(
            other.get("k").await.unwrap_err(),
            "the member `ada` may not use the store `memory`"
        );
        assert!(is_denied(other.put("k", "1", Condition::Always).await));
        assert!(is_denied(other.list("", None, 9).await));
        assert!(is_denied(other.delete("k").await));
        assert!(is_denied(other.prune(Some(1), None).await));

        assert_ne!(cell.sandbox.log(None, 1).await.unwrap()[0].arguments, "");
        assert_eq!(sandbox.log(None, 1).await.unwrap()[0].arguments, "");
    });
}

#[test]
fn what_concerns_the_whole_host_is_the_operators() {
    let cell = World::new().mount(Held);
    let host = cell.host.as_member(Member::new("ada").files(Access::Write).stores(["*"])).unwrap();
    Cell::wait(async {
        assert!(is_denied(host.tenants().list("", 9).await));
        assert!(is_denied(host.tenants().get("acme")));
        assert!(is_denied(host.tidy().await));
        assert!(is_denied(host.backup(cell.beside("backup")).await));
        assert!(is_denied(host.uninstall("probe").await));
        assert!(is_denied(host.spills().list().await));
        assert!(is_denied(host.sandbox().project("toolcell:own").create().await));
        assert!(is_denied(host.authorize(Action::CallTool("bash")).await));
        host.authorize(Action::WriteFiles).await.unwrap();
    });
}
