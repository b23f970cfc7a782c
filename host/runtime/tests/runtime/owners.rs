//! Within a tenant, things belong to the user who made them.

use toolcell::{Access, Condition, Host, Member, Result, Sandbox, Share};

use crate::support::*;

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

const NOT_FOUND: Option<ErrorKind> = Some(ErrorKind::NotFound);
const DENIED: Option<ErrorKind> = Some(ErrorKind::Denied);

/// A host, and its handles for Alice and for Bob.
fn users() -> (Cell, Host, Host) {
    let cell = World::new().mount(Held);
    let [alice, bob] = ["alice", "bob"].map(|user| cell.host.as_user(user).unwrap());
    (cell, alice, bob)
}

async fn open(host: &Host) -> Result<Sandbox> {
    host.sandbox().name("box").get().await
}

async fn share(sandbox: &Sandbox, user: &str, share: Share) -> Result<()> {
    sandbox.change_ownership(|ownership| ownership.shared = [(user.into(), share)].into()).await?;
    Ok(())
}

async fn remember(sandbox: &Sandbox) -> Result<toolcell::Output> {
    sandbox.call(Call::new("store_put", json!({ "store": "memory", "key": "k", "value": 1 }))).await
}

#[test]
fn a_sandbox_is_missing_to_other_users_until_it_is_shared() -> Result<()> {
    let (cell, alice, bob) = users();
    Cell::wait(async {
        let missing = open(&bob).await.unwrap_err().to_string();
        let own = alice.sandbox().name("box").file("a", "text").create().await?;
        assert_eq!(open(&bob).await.unwrap_err().to_string(), missing);
        assert_eq!(kind(bob.sandbox().name("box").open().await), NOT_FOUND);
        assert_eq!(kind(bob.sandbox().name("box").store("memory").await), NOT_FOUND);
        assert_eq!(kind(open(&cell.host).await?.as_user("bob")?.read("a").await), NOT_FOUND);
        assert_eq!(kind(bob.call(&own, Call::new("tree", json!({}))).await), NOT_FOUND);
        // The page goes on past Alice's to the sandbox that has no owner.
        assert_eq!(bob.sandboxes_after("", 1).await?[0].name(), cell.sandbox.name());

        share(&own, "bob", Share::Read).await?;
        let shared = open(&bob).await?;
        assert_eq!(shared.exec("cat a").await?.stdout, b"text");
        assert_ne!(shared.exec("echo > b").await?.exit_code, 0);
        assert_eq!(kind(shared.write("b", "").await), DENIED);
        assert_eq!(kind(shared.rewind(0).await), DENIED);
        assert_eq!(own.revision().await?, 0);

        share(&own, "*", Share::Write).await?;
        let shared = open(&bob).await?;
        shared.write("b", "").await?;
        assert_eq!(kind(share(&shared, "eve", Share::Write).await), DENIED);
        assert_eq!(kind(shared.remove().await), DENIED);
        own.remove().await
    })
}

#[test]
fn a_project_is_claimed_by_its_first_write_and_shared_by_itself() -> Result<()> {
    let (_cell, alice, bob) = users();
    Cell::wait(async {
        let of_bob = bob.sandbox().project("plans").store("memory").await?;
        assert!(of_bob.get("k").await?.is_none());
        assert_eq!(kind(bob.project_ownership("plans").await), NOT_FOUND);

        let own = alice.sandbox().name("box").project("plans").create().await?;
        remember(&own).await?;
        assert_eq!(kind(of_bob.get("k").await), NOT_FOUND);
        assert_eq!(kind(of_bob.put("k", "2", Condition::Always).await), NOT_FOUND);
        assert_eq!(kind(bob.sandbox().project("plans").create().await), NOT_FOUND);

        share(&own, "bob", Share::Write).await?;
        let shared = open(&bob).await?;
        assert_has!(remember(&shared).await.unwrap_err(), "project is not shared");
        let from_shell = shared.exec(r#"tool store_get '{"store": "memory", "key": "k"}'"#).await?;
        assert_has!(String::from_utf8_lossy(&from_shell.stderr), "project is not shared");
        assert_eq!(shared.log(None, 1).await?[0].arguments, "");

        let for_bob = |share| {
            alice.change_project_ownership("plans", move |ownership| {
                ownership.shared.insert("bob".into(), share);
            })
        };
        for_bob(Share::Read).await?;
        assert_eq!(of_bob.get("k").await?.unwrap().value, "1");
        assert_eq!(kind(of_bob.delete("k").await), DENIED);
        assert_has!(remember(&shared).await.unwrap_err(), "for reading only");
        for_bob(Share::Write).await?;
        remember(&shared).await?;
        Ok(())
    })
}

#[test]
fn each_user_has_their_own_default_sandbox_and_stores() -> Result<()> {
    let (_cell, alice, bob) = users();
    Cell::wait(async {
        let own = alice.sandbox().open().await?;
        remember(&own).await?;
        assert_eq!(alice.sandbox().open().await?.name(), own.name());
        assert!(alice.sandbox().store("memory").await?.get("k").await?.is_some());
        assert_ne!(bob.sandbox().open().await?.name(), own.name());
        assert!(bob.sandbox().store("memory").await?.get("k").await?.is_none());
        let of_alice = bob.sandbox().project(own.project()).store("memory").await?;
        assert_eq!(kind(of_alice.get("k").await), NOT_FOUND);
        Ok(())
    })
}

#[test]
fn a_fork_is_its_makers_and_gets_no_stores_that_are_not() -> Result<()> {
    let (cell, alice, bob) = users();
    Cell::wait(async {
        let own = alice.sandbox().name("box").file("a", "text").create().await?;
        share(&own, "bob", Share::Read).await?;
        let fork = open(&bob).await?.fork("of-bob").await?;
        assert_eq!(fork.ownership().await?.owner.as_deref(), Some("bob"));
        assert_ne!(fork.project(), own.project());
        assert_eq!(kind(alice.project_ownership(fork.project()).await), NOT_FOUND);

        let copy = open(&cell.host).await?.fork("copy").await?.ownership().await?;
        assert_eq!((copy.owner.as_deref(), copy.shared.len()), (Some("alice"), 0));
        Ok(())
    })
}

#[test]
fn what_has_no_owner_is_everyones_until_the_tenant_assigns_it() -> Result<()> {
    let (cell, alice, bob) = users();
    Cell::wait(async {
        let old = cell.host.sandbox().name("box").project("old").create().await?;
        remember(&open(&bob).await?).await?;
        let assign = |ownership: &mut toolcell::Ownership| ownership.owner = Some("alice".into());
        assert_eq!(kind(open(&alice).await?.change_ownership(assign).await), DENIED);
        assert_eq!(kind(share(&old, "bob", Share::Read).await), Some(ErrorKind::Invalid));

        old.change_ownership(assign).await?;
        cell.host.change_project_ownership("old", assign).await?;
        assert_eq!(kind(open(&bob).await), NOT_FOUND);
        assert_eq!(kind(bob.project_ownership("old").await), NOT_FOUND);
        remember(&open(&alice).await?).await?;
        Ok(())
    })
}

#[test]
fn a_handle_stays_its_users_and_a_reader_removes_only_an_empty_sandbox() -> Result<()> {
    let (cell, alice, _) = users();
    assert_eq!(kind(alice.as_user("bob")), DENIED);
    assert_eq!(kind(cell.host.as_user("*")), Some(ErrorKind::Invalid));
    assert_eq!(cell.host.as_member(Member::new("ada"))?.user(), Some("ada"));
    let reader = alice.as_member(Member::new("reader").files(Access::Read))?;
    assert_eq!(kind(reader.as_member(Member::new("other"))), DENIED);
    Cell::wait(async {
        assert_eq!(kind(reader.sandbox().create().await), DENIED);
        assert_eq!(kind(reader.sandbox().file("a", "").create_empty().await), DENIED);
        let empty = reader.sandbox().name("box").create_empty().await?;
        assert_eq!(kind(empty.files().upload("a").await), DENIED);
        empty.remove().await?;
        alice.sandbox().name("box").file("a", "").create().await?;
        assert_eq!(kind(open(&reader).await?.remove().await), DENIED);
        Ok(())
    })
}

#[test]
fn a_named_call_is_its_users_own() -> Result<()> {
    let (_cell, alice, bob) = users();
    Cell::wait(async {
        let own = alice.sandbox().name("box").create().await?;
        remember(&own).await?;
        let get = || Call::new("store_get", json!({ "store": "memory", "key": "k" })).named("job");
        let output = own.call(get()).await?;
        assert_eq!(own.recall("job").await?, Some(output));

        share(&own, "bob", Share::Read).await?;
        let shared = open(&bob).await?;
        assert_eq!(shared.recall("job").await?, None);
        assert_eq!(bob.sandbox().open().await?.recall("job").await?, None);
        assert_has!(shared.call(get()).await.unwrap_err(), "project is not shared");
        Ok(())
    })
}

#[test]
fn a_named_call_in_the_tenants_sandbox_shows_nothing_of_a_private_project() -> Result<()> {
    let (cell, alice, bob) = users();
    Cell::wait(async {
        remember(&alice.sandbox().project("plans").create().await?).await?;
        cell.host.sandbox().name("box").project("plans").create().await?;
        let get = || Call::new("store_get", json!({ "store": "memory", "key": "k" })).named("job");
        let output = open(&alice).await?.call(get()).await?;
        assert_eq!(open(&alice).await?.recall("job").await?, Some(output));

        let of_bob = open(&bob).await?;
        assert_eq!(of_bob.recall("job").await?, None);
        assert_has!(of_bob.call(get()).await.unwrap_err(), "project is not shared");
        Ok(())
    })
}

#[test]
fn a_reader_can_not_fork_a_mounted_sandbox_or_take_a_default_name() -> Result<()> {
    let (cell, alice, bob) = users();
    Cell::wait(async {
        let own = alice.sandbox().name("box").project("p").mount(&cell.dir, Held).create().await?;
        share(&own, "bob", Share::Read).await?;
        assert_eq!(kind(open(&bob).await?.fork("of-bob").await), DENIED);

        let default = alice.sandbox().open().await?;
        let name = default.name().to_owned();
        default.remove().await?;
        assert_eq!(kind(bob.sandbox().name(&name).create().await), DENIED);
        assert_eq!(kind(bob.sandbox().open().await?.fork(&name).await), DENIED);
        assert_eq!(alice.sandbox().open().await?.name(), name);
        Ok(())
    })
}

#[test]
fn what_the_tenant_has_put_into_a_backend_stays_everyones() -> Result<()> {
    let cell = World::new().configured("[stores.notes]\nbackend = 'files'", Held);
    let [alice, bob] = ["alice", "bob"].map(|user| cell.host.as_user(user).unwrap());
    let notes = async |host: &Host, project| host.sandbox().project(project).store("notes").await;
    Cell::wait(async {
        for project in ["written", "entered", "assigned"] {
            notes(&cell.host, project).await?.put("k", "1", Condition::Always).await?;
        }
        notes(&alice, "written").await?.put("other", "2", Condition::Always).await?;
        assert!(notes(&bob, "written").await?.get("k").await?.is_some());

        alice.sandbox().project("entered").create().await?;
        assert!(notes(&bob, "entered").await?.get("k").await?.is_some());

        let assign = |ownership: &mut toolcell::Ownership| ownership.owner = Some("alice".into());
        cell.host.change_project_ownership("assigned", assign).await?;
        assert!(notes(&alice, "assigned").await?.get("k").await?.is_some());
        assert_eq!(kind(notes(&bob, "assigned").await?.get("k").await), NOT_FOUND);
        Ok(())
    })
}
