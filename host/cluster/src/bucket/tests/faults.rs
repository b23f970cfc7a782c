//! The commit protocol, with a fault at each of its requests in turn. No real server can be
//! stopped at a chosen request, so the bucket and the store are in memory.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use toolcell_sandbox::*;

use super::{block_on, memory::Keys};
use crate::bucket::{BucketClient, BucketSettings, Listed, Precondition, Reply, open};

/// How soon a machine is taken for lost.
const QUICK: Duration = Duration::from_millis(40);
const NEVER: Duration = Duration::from_mins(10);

#[derive(Default)]
struct Servers {
    keys: Keys,
    /// The ids of the batches that the store has answered.
    batches: Vec<String>,
    refuses_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// The machine stands still from before a request, until the other is done.
    StallsBefore,
    StallsAfter,
    StallsAndLosesReply,
    LosesReply,
    LosesRequest,
}

#[derive(Clone)]
struct Connection {
    servers: Arc<Mutex<Servers>>,
    fault: Option<(usize, Fault)>,
    requests: Arc<AtomicUsize>,
    /// Closed to let a stalled machine go on.
    stall: Arc<Semaphore>,
}

impl Connection {
    fn send<T: Send + 'static>(
        &self,
        request: impl FnOnce(&mut Servers) -> T + Send + 'static,
    ) -> Reply<T> {
        let Self { servers, stall, fault, .. } = self.clone();
        let number = self.requests.fetch_add(1, SeqCst);
        let is = move |wanted| fault == Some((number, wanted));
        Box::pin(async move {
            let is_later = fault.is_some_and(|(at, fault)| {
                number > at && ![Fault::LosesReply, Fault::LosesRequest].contains(&fault)
            });
            if is(Fault::StallsBefore) || is_later {
                stall.acquire().await.unwrap_err();
            }
            let answer = (!is(Fault::LosesRequest)).then(|| request(&mut servers.lock()));
            if is(Fault::StallsAfter) || is(Fault::StallsAndLosesReply) {
                stall.acquire().await.unwrap_err();
            }
            if is(Fault::LosesReply) || is(Fault::StallsAndLosesReply) {
                return Err("lost".into());
            }
            answer.ok_or_else(|| "lost".into())
        })
    }
}

impl BucketClient for Connection {
    fn get(&self, key: &str) -> Reply<Option<(Bytes, String)>> {
        let key = key.to_owned();
        self.send(move |servers| servers.keys.get(&key))
    }

    fn put(&self, key: &str, bytes: Bytes, condition: Precondition) -> Reply<Option<String>> {
        let key = key.to_owned();
        self.send(move |servers| servers.keys.put(&key, bytes, condition))
    }

    fn delete(&self, _: &str) -> Reply<()> {
        unreachable!("a commit deletes nothing")
    }

    fn list(&self, _: &str, _: &str, _: usize) -> Reply<Vec<Listed>> {
        unreachable!("a commit lists nothing")
    }
}

impl Backends for Connection {
    fn keeps_versions<'a>(&'a self, _: Scope<'a>) -> Answer<'a, bool> {
        Box::pin(async { Ok(true) })
    }

    fn apply<'a>(
        &'a self,
        _: Scope<'a>,
        _: Vec<(&'a str, &'a Write)>,
        id: Option<&'a str>,
    ) -> Answer<'a, ()> {
        let id = id.unwrap().to_owned();
        let is_refused = self.send(move |servers| {
            if !servers.batches.contains(&id) {
                servers.batches.push(id.clone());
            }
            servers.refuses_first && servers.batches[0] == id
        });
        Box::pin(async {
            if is_refused.await.map_err(Error::OutcomeUnknown)? {
                return Err(Error::Conflict("stale".into()));
            }
            Ok(())
        })
    }

    fn get<'a>(&'a self, _: Scope<'a>, _: &'a str) -> Answer<'a, Option<StoreEntry>> {
        unreachable!()
    }

    fn list<'a>(
        &'a self,
        _: Scope<'a>,
        _: &'a str,
        _: Option<&'a str>,
        _: usize,
    ) -> Answer<'a, (Vec<StoreEntry>, bool)> {
        unreachable!()
    }

    fn prune<'a>(&'a self, _: Scope<'a>, _: Option<u64>, _: Option<u32>) -> Answer<'a, ()> {
        unreachable!()
    }
}

async fn machine(link: &Connection, lost_after: Duration) -> Sandbox {
    let stores =
        [(OTHER_STORES.into(), StoreSettings { has_backend: true, ..Default::default() })].into();
    let config = BucketSettings { cache_size: 0, lost_after, tidy_every: Duration::MAX };
    let settings = Settings { stores, ..Default::default() };
    let state = open(Box::new(link.clone()), config, None, settings).unwrap();
    let link = link.clone();
    state.storage().connect_backends(Box::new(move |_| Some(Box::new(link.clone()))));
    state.create(&Tenant::default(), SandboxSpec::default(), IfExists::Open).await.unwrap()
}

/// Appends `text` and sends a batch, as the call `name`. Its outcome is that text.
async fn call(
    sandbox: Sandbox,
    link: Connection,
    name: &str,
    text: &'static str,
) -> Result<Vec<u8>> {
    let name = sandbox.name_call(name, "tool", "{}").await?;
    let mut transaction = sandbox.begin_write_as(Some(&name), Arc::default()).await?;
    if let Some(Recorded::Finished(outcome)) = name.recorded().await? {
        return Ok(outcome);
    }
    transaction.stores.connect(Box::new(link));
    transaction.stores.put("store", "key", "1".into(), Condition::Always).await?;
    transaction.fs.write_at("log", None, text.into()).await?;
    transaction.commit(Label::new("tool", ""), Some((name, text.into()))).await.map(|_| text.into())
}

async fn insist(sandbox: &Sandbox, link: &Connection, name: &str, text: &'static str) -> Vec<u8> {
    for _ in 0..10 {
        if let Ok(outcome) = call(sandbox.clone(), link.clone(), name, text).await {
            return outcome;
        }
    }
    panic!("the call `{name}` never gets through");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Next {
    Retry,
    AnotherCallAndRetry,
    CallOff,
}

/// Returns whether the first machine got as far as its fault.
async fn play(at: usize, fault: Fault, next: Next, refuses_first: bool) -> bool {
    let servers = Arc::new(Mutex::new(Servers { refuses_first, ..Default::default() }));
    let link = |fault| Connection {
        servers: Arc::clone(&servers),
        fault,
        requests: Arc::default(),
        stall: Semaphore::new(0).into(),
    };
    // OpenFileId the sandbox is its first request.
    let sound = link(None);
    let faulty = link(Some((at + 1, fault)));
    let other = machine(&sound, QUICK).await;
    let first = machine(&faulty, QUICK).await;
    let attempt = tokio::spawn(call(first, faulty.clone(), "call", "a"));
    while !attempt.is_finished() && faulty.requests.load(SeqCst) <= at + 1 {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    let is_reached = faulty.requests.load(SeqCst) > at + 1;

    if next == Next::AnotherCallAndRetry {
        insist(&other, &sound, "another", "-").await;
    }
    let outcome = match next {
        Next::CallOff => match other.recall("call").await.unwrap() {
            Some(Recorded::Finished(outcome)) => outcome,
            _ => Vec::new(),
        },
        _ => insist(&other, &sound, "call", "b").await,
    };
    faulty.stall.close();
    let late = attempt.await.unwrap();

    let mut transaction = other.begin_write(Arc::default()).await.unwrap();
    let log =
        transaction.fs.read("log", 0, 9, 9).await.map_or(Vec::new(), |range| range.unwrap().bytes);
    let servers = servers.lock();
    let case = format!("{fault:?} at {at}, {next:?}, refusing: {refuses_first}");
    let (dashes, own): (Vec<u8>, Vec<u8>) = log.iter().partition(|byte| **byte == b'-');
    assert_eq!(
        (&own, dashes.len()),
        (&outcome, usize::from(next == Next::AnotherCallAndRetry)),
        "{case}"
    );
    assert_eq!(servers.batches.len().saturating_sub(refuses_first.into()), log.len(), "{case}");
    assert!(late.is_err() || late.is_ok_and(|late| late == outcome), "{case}");
    is_reached
}

#[test]
fn a_named_call_commits_once_with_its_batch_wherever_its_machine_fails() {
    std::thread::scope(|scope| {
        for fault in [
            Fault::StallsBefore,
            Fault::StallsAfter,
            Fault::StallsAndLosesReply,
            Fault::LosesReply,
            Fault::LosesRequest,
        ] {
            for next in [Next::Retry, Next::AnotherCallAndRetry, Next::CallOff] {
                scope.spawn(move || {
                    for refuses_first in [false, true] {
                        let requests = (0..)
                            .take_while(|at| block_on(play(*at, fault, next, refuses_first)))
                            .count();
                        assert!(requests >= 7, "{requests}");
                    }
                });
            }
        }
    });
}

#[test]
fn a_write_without_a_name_is_never_called_safe_to_repeat_once_it_has_committed() {
    let write = |sandbox: Sandbox, text: &'static str| async move {
        let mut transaction = sandbox.begin_write(Arc::default()).await?;
        transaction.fs.write_at("log", None, text.into()).await?;
        transaction.commit(Label::new("write", ""), None).await
    };
    let ends = [1, 20].map(|writes_meanwhile| {
        block_on(async {
            let sound = Connection {
                servers: Arc::default(),
                fault: None,
                requests: Arc::default(),
                stall: Semaphore::new(0).into(),
            };
            // It opens the sandbox, reads it, takes its lease, uploads a chunk, and publishes.
            let faulty = Connection {
                fault: Some((4, Fault::StallsAndLosesReply)),
                requests: Arc::default(),
                ..sound.clone()
            };
            let other = machine(&sound, NEVER).await;
            let attempt = tokio::spawn(write(machine(&faulty, NEVER).await, "a"));
            while other.newest().await.unwrap() == 0 {}
            for _ in 0..writes_meanwhile {
                write(other.clone(), "-").await.unwrap();
            }
            faulty.stall.close();
            attempt.await.unwrap()
        })
    });
    assert!(matches!(ends, [Ok(_), Err(Error::OutcomeUnknown(_))]), "{ends:?}");
}
