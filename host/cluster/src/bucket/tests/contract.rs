//! What every storage must do. Each test runs over SQLite and over the bucket, and has two
//! "machines": two states that are open on the same data.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use toolcell_sandbox::{
    Error, Fork, IfExists, Label, Ownership, Recorded, Retention, Sandbox, SandboxSpec, Scope,
    Settings, Share, SpillFormat, SpillRef, State, Tenant, Token, Usage,
};

use super::{block_on, memory::MemoryBucket};
use crate::bucket::{BucketSettings, open};

enum Data {
    Sqlite(tempfile::TempDir),
    Bucket(MemoryBucket),
}

impl Data {
    fn open(&self) -> State {
        self.open_with(Settings::default())
    }

    fn open_with(&self, settings: Settings) -> State {
        let config = BucketSettings {
            cache_size: 0,
            lost_after: Duration::from_secs(60),
            tidy_every: Duration::ZERO,
        };
        match self {
            Self::Sqlite(dir) => State::open(Some(dir.path()), settings).unwrap(),
            Self::Bucket(bucket) => open(Box::new(bucket.clone()), config, None, settings).unwrap(),
        }
    }
}

macro_rules! over_each_storage {
    ($($test:ident,)*) => {$(
        mod $test {
            use super::*;

            #[test]
            fn sqlite() {
                block_on($test(&Data::Sqlite(tempfile::tempdir().unwrap())));
            }

            #[test]
            fn bucket() {
                block_on($test(&Data::Bucket(MemoryBucket::default())));
            }
        }
    )*};
}

over_each_storage! {
    sandboxes_are_listed_in_order_and_only_to_their_tenant,
    a_commit_is_seen_elsewhere_and_a_dropped_transaction_is_not,
    writers_on_two_machines_take_turns,
    a_stale_handle_never_reaches_a_later_sandbox_of_its_name,
    history_can_be_listed_rewound_and_forked,
    garbage_collection_keeps_snapshots_and_the_newest_revisions,
    a_named_call_has_one_outcome,
    a_named_call_whose_writes_cancel_out_has_its_outcome,
    a_started_call_is_never_taken_for_unmade,
    spills_are_read_by_range_and_only_by_their_tenant,
    spills_expire_unless_they_are_kept,
    an_append_to_a_thread_is_a_compare_and_swap,
    threads_are_listed_newest_first,
    tokens_are_found_until_they_are_revoked,
    usage_adds_up_across_machines,
    a_deleted_tenant_leaves_nothing,
    a_sandbox_has_its_owner_from_the_start,
    other_owners_are_swapped_by_key,
}

fn tenant(name: &str) -> Tenant {
    Tenant::new(name).unwrap()
}

fn spec(name: &str) -> SandboxSpec {
    SandboxSpec { name: Some(name.into()), ..SandboxSpec::default() }
}

async fn open_sandbox(state: &State, name: &str) -> Sandbox {
    state.create(&tenant("acme"), spec(name), IfExists::Open).await.unwrap()
}

async fn write(sandbox: &Sandbox, path: &str, bytes: impl Into<Vec<u8>>) {
    let mut transaction = sandbox.begin_write(Arc::default()).await.unwrap();
    transaction.fs.write(path, bytes.into().into()).await.unwrap();
    transaction.commit(Label::new("write", path), None).await.unwrap();
}

async fn read(sandbox: &Sandbox, path: &str) -> Result<Vec<u8>, Error> {
    let mut transaction = sandbox.begin_read(Arc::default()).await?;
    Ok(transaction.fs.read(path, 0, u64::MAX, u64::MAX).await?.unwrap().bytes)
}

async fn spill(state: &State, text: &str) -> SpillRef {
    let mut spills = state.spills(&tenant("acme"));
    let mut writer = spills.create(SpillFormat::Text).await.unwrap();
    spills.write(&mut writer, text).await.unwrap();
    spills.finish(writer).await.unwrap().0
}

fn token(id: &str) -> Token {
    Token {
        id: id.into(),
        tenant: "acme".into(),
        member: Some("reader".into()),
        created_at: 1,
        expires_at: None,
        user: Some("alice".into()),
    }
}

fn owned_by(user: &str) -> Ownership {
    Ownership { owner: Some(user.into()), shared: BTreeMap::new() }
}

async fn sandboxes_are_listed_in_order_and_only_to_their_tenant(data: &Data) {
    let state = data.open();
    for name in ["c", "a", "b"] {
        open_sandbox(&state, name).await;
    }
    let again = state.create(&tenant("acme"), spec("a"), IfExists::Fail).await;
    assert!(matches!(again, Err(Error::AlreadyExists(_))));

    let other = data.open();
    let page = other.list(&tenant("acme"), "a", 1).await.unwrap();
    assert_eq!(page.iter().map(Sandbox::name).collect::<Vec<_>>(), ["b"]);
    assert!(other.list(&tenant("rival"), "", 10).await.unwrap().is_empty());
    assert!(matches!(other.get(&tenant("rival"), "a").await, Err(Error::NoSandbox(_))));
    assert!(matches!(other.get(&tenant("rival"), "../acme/a").await, Err(Error::NoSandbox(_))));
}

async fn a_commit_is_seen_elsewhere_and_a_dropped_transaction_is_not(data: &Data) {
    let one = open_sandbox(&data.open(), "work").await;
    let other = open_sandbox(&data.open(), "work").await;
    let large: Vec<u8> = (0..1_000_000u32).map(|index| (index % 251) as u8).collect();
    write(&one, "large", large.clone()).await;
    assert!(read(&other, "large").await.unwrap() == large);

    let mut dropped = one.begin_write(Arc::default()).await.unwrap();
    dropped.fs.write("lost", "text".into()).await.unwrap();
    drop(dropped);
    assert!(matches!(read(&other, "lost").await, Err(Error::NotFound(_))));
    assert_eq!(other.newest().await.unwrap(), 1);
}

async fn writers_on_two_machines_take_turns(data: &Data) {
    let append = async |sandbox: Sandbox| {
        for _ in 0..10 {
            let mut transaction = sandbox.begin_write(Arc::default()).await.unwrap();
            transaction.fs.write_at("log", None, "x".into()).await.unwrap();
            tokio::task::yield_now().await;
            transaction.commit(Label::new("append", ""), None).await.unwrap();
        }
    };
    let one = open_sandbox(&data.open(), "work").await;
    let other = open_sandbox(&data.open(), "work").await;
    tokio::join!(append(one.clone()), append(other));
    assert_eq!(read(&one, "log").await.unwrap(), [b'x'; 20]);
}

async fn a_stale_handle_never_reaches_a_later_sandbox_of_its_name(data: &Data) {
    let state = data.open();
    let stale = open_sandbox(&state, "work").await;
    open_sandbox(&data.open(), "work").await.remove().await.unwrap();
    write(&open_sandbox(&state, "work").await, "new", "text").await;
    assert!(matches!(read(&stale, "new").await, Err(Error::NoSandbox(_))));
    assert!(matches!(stale.begin_write(Arc::default()).await, Err(Error::NoSandbox(_))));
}

async fn history_can_be_listed_rewound_and_forked(data: &Data) {
    let sandbox = open_sandbox(&data.open(), "work").await;
    // There are enough revisions for the bucket to move some of them to pages.
    for number in 1..=150 {
        write(&sandbox, "file", number.to_string()).await;
    }
    let log = sandbox.log(Some(3), 10).await.unwrap();
    let listed: Vec<_> =
        log.iter().map(|revision| (revision.id, revision.action.as_str())).collect();
    assert_eq!(listed, [(2, "write"), (1, "write"), (0, "create")]);
    assert_eq!(log[0].changed, ["file"]);

    assert_eq!(sandbox.rewind(7, false).await.unwrap(), 150);
    assert_eq!(read(&sandbox, "file").await.unwrap(), b"7");
    let fork =
        sandbox.fork(Fork { name: "fork".into(), at: Some(9), ..Fork::default() }).await.unwrap();
    assert_eq!(read(&fork, "file").await.unwrap(), b"9");
    assert!(matches!(sandbox.rewind(999, false).await, Err(Error::NoRevision(_, 999))));
}

async fn garbage_collection_keeps_snapshots_and_the_newest_revisions(data: &Data) {
    let retention = Retention { keep_revisions: Some(2), ..Retention::default() };
    let state = data.open_with(Settings { retention, ..Settings::default() });
    let sandbox = open_sandbox(&state, "work").await;
    for number in 1..=6 {
        write(&sandbox, "file", vec![number; 1000]).await;
        if number == 2 {
            assert_eq!(sandbox.snapshot().await.unwrap(), 2);
        }
    }
    // The bucket sets an object aside in one round, and deletes it in the next.
    let first = state.tidy().await.unwrap();
    let second = state.tidy().await.unwrap();
    assert_eq!((first.revisions, first.bytes + second.bytes), (3, 3000));

    let sandbox = open_sandbox(&data.open(), "work").await;
    let log = sandbox.log(None, 10).await.unwrap();
    let kept: Vec<_> = log.iter().map(|revision| (revision.id, revision.is_snapshot)).collect();
    assert_eq!(kept[..3], [(6, false), (5, false), (2, true)]);
    assert_eq!((kept.len(), kept[3].0), (4, 0));
    sandbox.rewind(2, false).await.unwrap();
    assert_eq!(read(&sandbox, "file").await.unwrap(), [2; 1000]);
}

async fn a_named_call_has_one_outcome(data: &Data) {
    let sandbox = open_sandbox(&data.open(), "work").await;
    let name = sandbox.name_call("call", "tool", "{}").await.unwrap();
    let mut transaction = sandbox.begin_write_as(Some(&name), Arc::default()).await.unwrap();
    assert_eq!(name.recorded().await.unwrap(), None);
    transaction.fs.write("file", "text".into()).await.unwrap();
    transaction.commit(Label::new("tool", ""), Some((name, b"done".into()))).await.unwrap();

    let other = open_sandbox(&data.open(), "work").await;
    let finished = Some(Recorded::Finished(b"done".into()));
    assert_eq!(other.recall("call").await.unwrap(), finished);
    let again = other.name_call("call", "tool", "{}").await.unwrap();
    assert_eq!(again.recorded().await.unwrap(), finished);
    drop(again);
    let different = other.name_call("call", "tool", r#"{"a":1}"#).await.unwrap();
    assert!(matches!(different.recorded().await, Err(Error::NameReused(_))));
}

async fn a_named_call_whose_writes_cancel_out_has_its_outcome(data: &Data) {
    // With full durability no commit is made inline, so the commit is prepared twice.
    let durability = toolcell_sandbox::Durability::Full;
    let sandbox =
        open_sandbox(&data.open_with(Settings { durability, ..Settings::default() }), "work").await;
    let mut transaction = sandbox.begin_write(Arc::default()).await.unwrap();
    for number in 0..20 {
        transaction.fs.write_with_parents(&format!("dir/{number}"), "text".into()).await.unwrap();
    }
    transaction.commit(Label::new("fill", ""), None).await.unwrap();

    let name = sandbox.name_call("call", "tool", "{}").await.unwrap();
    let mut transaction = sandbox.begin_write_as(Some(&name), Arc::default()).await.unwrap();
    transaction.fs.mv("dir", "other").await.unwrap();
    transaction.fs.mv("other", "dir").await.unwrap();
    transaction.commit(Label::new("tool", ""), Some((name, b"done".into()))).await.unwrap();
    assert_eq!(sandbox.recall("call").await.unwrap(), Some(Recorded::Finished(b"done".into())));
}

async fn a_started_call_is_never_taken_for_unmade(data: &Data) {
    let sandbox = open_sandbox(&data.open(), "work").await;
    let name = sandbox.name_call("call", "tool", "{}").await.unwrap();
    assert_eq!(name.recorded().await.unwrap(), None);
    assert_eq!([name.start().await.unwrap(), name.start().await.unwrap()], [true, false]);

    let other = open_sandbox(&data.open(), "work").await;
    let second = other.name_call("call", "tool", "{}").await.unwrap();
    assert_eq!(second.recorded().await.unwrap(), Some(Recorded::Started));
    assert!(second.finish(b"late".into()).await.is_err());
    assert_eq!(other.recall("never made").await.unwrap(), None);
}

async fn spills_are_read_by_range_and_only_by_their_tenant(data: &Data) {
    let text = "0123456789".repeat(300_000);
    let spill = spill(&data.open(), &text).await;
    let other = data.open();
    // The range crosses from one of the bucket's pieces to the next.
    let offset = (1 << 20) - 5;
    let range = other.spills(&tenant("acme")).read_bytes(&spill, offset as u64, 10).await.unwrap();
    assert_eq!((&range.bytes[..], range.size), (&text.as_bytes()[offset..offset + 10], 3_000_000));
    assert_eq!(other.spills_of(&tenant("acme")).await.unwrap(), std::slice::from_ref(&spill));
    assert_eq!(other.stored_bytes(&tenant("acme")).await.unwrap(), 3_000_000);
    let foreign = other.spills(&tenant("rival")).read_bytes(&spill, 0, 1).await;
    assert!(matches!(foreign, Err(Error::ExpiredRef(_))));
}

async fn spills_expire_unless_they_are_kept(data: &Data) {
    let mut settings = Settings::default();
    settings.limits.spill_ttl = Duration::from_secs(2);
    let state = data.open_with(settings);
    let spills = state.spills(&tenant("acme"));
    let expiring = spill(&state, "expiring").await;
    let kept = spill(&state, "kept").await;
    spills.keep(vec![kept.clone()], Duration::from_hours(1)).await.unwrap();
    tokio::time::sleep(Duration::from_millis(2100)).await;
    state.tidy().await.unwrap();
    assert!(matches!(spills.read_bytes(&expiring, 0, 9).await, Err(Error::ExpiredRef(_))));
    assert_eq!(spills.read_bytes(&kept, 0, 9).await.unwrap().bytes, b"kept");
}

async fn an_append_to_a_thread_is_a_compare_and_swap(data: &Data) {
    let one = data.open();
    let other = data.open();
    let acme = tenant("acme");
    let entries: Vec<String> = (0..100).map(|number| format!("{number:0500}")).collect();
    assert!(!one.append_thread(&acme, "thread", 1, entries.clone()).await.unwrap());
    assert!(one.append_thread(&acme, "thread", 0, entries.clone()).await.unwrap());
    assert!(other.append_thread(&acme, "thread", 100, vec!["first".into()]).await.unwrap());
    assert!(!one.append_thread(&acme, "thread", 100, vec!["second".into()]).await.unwrap());

    assert_eq!(one.thread_length(&acme, "thread").await.unwrap(), 101);
    assert_eq!(one.read_thread(&acme, "thread", 10..60).await.unwrap(), entries[10..60]);
    assert_eq!(one.read_thread(&acme, "thread", 100..u64::MAX).await.unwrap(), ["first"]);
    assert_eq!(one.thread_length(&tenant("rival"), "thread").await.unwrap(), 0);
}

async fn threads_are_listed_newest_first(data: &Data) {
    let state = data.open();
    let acme = tenant("acme");
    for name in ["b", "d", "a", "c"] {
        assert!(state.append_thread(&acme, name, 0, vec![String::new()]).await.unwrap());
    }
    state.remove_thread(&acme, "d").await.unwrap();
    assert_eq!(state.threads(&acme, None, 10).await.unwrap(), ["c", "a", "b"]);
    assert_eq!(state.threads(&acme, Some("c"), 1).await.unwrap(), ["a"]);
    assert!(matches!(state.threads(&acme, Some("d"), 1).await, Err(Error::Invalid(_))));
}

async fn tokens_are_found_until_they_are_revoked(data: &Data) {
    let one = data.open();
    let other = data.open();
    let acme = tenant("acme");
    assert!(!one.add_token("digest".into(), token("t1")).await.unwrap());
    assert!(one.add_tenant(&acme, "{}".into()).await.unwrap());
    assert!(!other.add_tenant(&acme, "{}".into()).await.unwrap());
    assert!(one.add_token("digest".into(), token("t1")).await.unwrap());

    let (found, account) = other.find_token("digest").await.unwrap().unwrap();
    assert_eq!(found, token("t1"));
    assert!(other.replace_terms(&acme, account.clone(), "[1]".into()).await.unwrap());
    assert!(!one.replace_terms(&acme, account, "[2]".into()).await.unwrap());
    assert_eq!(one.fetch_account(&acme).await.unwrap().unwrap().terms, "[1]");

    assert_eq!(other.tokens(&acme, "", 10).await.unwrap(), [token("t1")]);
    assert!(!other.remove_token(&tenant("rival"), "t1").await.unwrap());
    assert!(other.remove_token(&acme, "t1").await.unwrap());
    assert_eq!(one.find_token("digest").await.unwrap(), None);
}

async fn usage_adds_up_across_machines(data: &Data) {
    let one = data.open();
    let other = data.open();
    let acme = tenant("acme");
    one.add_tenant(&acme, "{}".into()).await.unwrap();
    let id = one.fetch_account(&acme).await.unwrap().unwrap().id;
    let usage = Usage { calls: 1, bytes_in: 10, ..Usage::default() };
    for _ in 0..3 {
        other.count(id, usage);
    }
    // Closing a state saves what it has counted.
    drop(other);
    one.count(id, usage);
    assert_eq!(one.used(id).await.unwrap(), Usage { calls: 4, bytes_in: 40, ..Usage::default() });
}

async fn a_deleted_tenant_leaves_nothing(data: &Data) {
    let state = data.open();
    let acme = tenant("acme");
    let sandbox = open_sandbox(&state, "work").await;
    spill(&state, "text").await;
    state.add_token("digest".into(), token("t1")).await.unwrap();
    state.swap_ownership(&acme, "key", None, Some(&owned_by("alice"))).await.unwrap();
    state
        .storage()
        .note_backend_store(&acme, Scope { store: "notes", project: "app" })
        .await
        .unwrap();
    assert_eq!(state.stores_of(&acme).await.unwrap(), [("app".into(), "notes".into(), true)]);
    assert_eq!(state.tenants("", 10).await.unwrap(), ["acme"]);

    state.mark_deleting(&acme).await.unwrap();
    assert_eq!(state.find_token("digest").await.unwrap(), None);
    assert!(matches!(
        state.create(&acme, spec("late"), IfExists::Fail).await,
        Err(Error::Conflict(_))
    ));
    assert!(matches!(state.delete_tenant(&acme).await, Err(Error::TenantNotEmpty(_))));
    sandbox.remove().await.unwrap();
    state.delete_tenant(&acme).await.unwrap();

    assert_eq!(state.fetch_account(&acme).await.unwrap(), None);
    assert_eq!(state.spills_of(&acme).await.unwrap(), []);
    assert_eq!(state.stores_of(&acme).await.unwrap(), []);
    assert_eq!(state.ownership(&acme, "key").await.unwrap(), None);
}

async fn a_sandbox_has_its_owner_from_the_start(data: &Data) {
    let state = data.open();
    let acme = tenant("acme");
    let owned = SandboxSpec { owner: Some("alice".into()), ..spec("work") };
    let sandbox = state.create(&acme, owned, IfExists::Fail).await.unwrap();
    let mut shared = owned_by("alice");
    shared.shared.insert("bob".into(), Share::Read);
    assert!(!sandbox.swap_ownership(&Ownership::default(), &shared).await.unwrap());
    assert!(sandbox.swap_ownership(&owned_by("alice"), &shared).await.unwrap());
    write(&sandbox, "file", "text").await;

    let fork = Fork {
        name: "copy".into(),
        at: None,
        owner: Some("bob".into()),
        project: Some("own".into()),
    };
    assert_eq!(sandbox.fork(fork).await.unwrap().project(), "own");
    open_sandbox(&state, "unowned").await;
    let listed = data.open().list(&acme, "", 10).await.unwrap();
    let ownerships: Vec<_> = listed.iter().map(|sandbox| sandbox.ownership().clone()).collect();
    assert_eq!(ownerships, [owned_by("bob"), Ownership::default(), shared]);
    assert!(state.project_in_use(&acme, "own").await.unwrap());
    assert!(!state.project_in_use(&acme, "free").await.unwrap());
}

async fn other_owners_are_swapped_by_key(data: &Data) {
    let one = data.open();
    let other = data.open();
    let acme = tenant("acme");
    let key = "project//any text/..";
    let alice = owned_by("alice");
    let bob = owned_by("bob");
    assert!(one.swap_ownership(&acme, key, None, Some(&alice)).await.unwrap());
    assert!(!other.swap_ownership(&acme, key, None, Some(&bob)).await.unwrap());
    assert!(!other.swap_ownership(&acme, key, Some(&bob), None).await.unwrap());
    assert_eq!(other.ownership(&acme, key).await.unwrap(), Some(alice.clone()));
    assert_eq!(other.ownership(&tenant("rival"), key).await.unwrap(), None);

    assert!(other.swap_ownership(&acme, key, Some(&alice), None).await.unwrap());
    assert_eq!(one.ownership(&acme, key).await.unwrap(), None);
    assert!(one.swap_ownership(&acme, key, None, Some(&bob)).await.unwrap());
}
