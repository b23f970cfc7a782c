//! The conformance suite, which holds any store to the contract of wit/store.wit.

use std::{fmt::Debug, time::Duration};

use futures_util::future::{BoxFuture, join_all};
use toolcell_sandbox::{
    Condition::{self, Absent, Always, Version},
    Error, Stores,
};

use crate::{call::Action, host::Store, names::new_id};

/// One rule of [`Store::check`], and how the store did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// The rule, as a sentence.
    pub rule: &'static str,
    /// Whether it holds.
    pub result: CheckResult,
}

/// Whether a store keeps a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckResult {
    /// It does.
    Passed,
    /// The rule is optional, and the backend has said why it does not apply.
    NotSupported(String),
    /// It does not, and this is what happened.
    Failed(String),
}

impl From<Error> for CheckResult {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}

type Outcome<T = ()> = Result<T, CheckResult>;
type Rule = fn(&Scratch) -> BoxFuture<'_, Outcome>;

const RULES: [(&str, Rule); 11] = [
    ("a key is put, replaced and deleted", |scratch| Box::pin(lifecycle(scratch))),
    ("values come back exactly, and null is not absence", |scratch| Box::pin(values(scratch))),
    ("keys are any text, and are compared exactly", |scratch| Box::pin(keys(scratch))),
    ("a listing is in byte order, by prefix and in pages", |scratch| Box::pin(listing(scratch))),
    ("projects share nothing", |scratch| Box::pin(projects(scratch))),
    ("a put can require a version, or absence", |scratch| Box::pin(conditions(scratch))),
    ("a batch with a stale write changes nothing", |scratch| Box::pin(stale_batch(scratch))),
    ("of puts that race for a key, one wins", |scratch| Box::pin(race(scratch))),
    ("a value of 1 MiB is kept", |scratch| Box::pin(large(scratch))),
    ("a prune keeps the newest", |scratch| Box::pin(prune(scratch))),
    ("a batch that is sent again under its id is applied once", |scratch| Box::pin(once(scratch))),
];

pub(super) async fn run(store: &Store) -> Vec<Check> {
    let mut checks = Vec::new();
    for (rule, test) in RULES {
        let scratch = Scratch::new(store);
        if let Err(result) = scratch.check_usable().await {
            checks.push(Check { rule, result });
            break;
        }
        let tested = test(&scratch).await;
        let cleared = scratch.clear().await;
        checks
            .push(Check { rule, result: tested.and(cleared).err().unwrap_or(CheckResult::Passed) });
    }
    checks
}

struct Scratch(Store);

impl Scratch {
    fn new(store: &Store) -> Self {
        Self(Store { project: format!("toolcell-check-{:.12}", new_id()).into(), ..store.clone() })
    }

    fn begin(&self) -> (Stores, &str) {
        (self.0.begin().keep_all(), &self.0.name)
    }

    async fn get(&self, key: &str) -> Outcome<Option<String>> {
        let (stores, name) = self.begin();
        Ok(stores.get(name, key).await?.map(|entry| entry.value))
    }

    async fn put(&self, key: &str, value: &str, condition: Condition) -> Result<String, Error> {
        let (mut stores, name) = self.begin();
        let version = stores.put(name, key, value.into(), condition).await?;
        stores.commit().await.map(|()| version)
    }

    async fn put_all(
        &self,
        entries: impl IntoIterator<Item = (&str, &str), IntoIter: Send>,
    ) -> Outcome {
        let (mut stores, name) = self.begin();
        for (key, value) in entries {
            stores.put(name, key, value.into(), Always).await?;
        }
        Ok(stores.commit().await?)
    }

    async fn keys(&self, prefix: &str, page_size: usize) -> Outcome<Vec<String>> {
        let (stores, name) = self.begin();
        let mut keys = Vec::new();
        let mut cursor = None;
        loop {
            let page = stores.list(name, prefix, cursor.as_deref(), page_size).await?;
            keys.extend(page.entries.into_iter().map(|entry| entry.key));
            cursor = page.cursor;
            if cursor.is_none() || keys.len() > 1000 {
                return Ok(keys);
            }
        }
    }

    /// A backend that ignores the project shows real data here, which must not be touched.
    async fn check_usable(&self) -> Outcome {
        let allowed = self.0.authorized(Action::WriteStore(&self.0.name)).await;
        allowed.map_err(|error| CheckResult::Failed(error.to_string()))?;
        let (stores, name) = self.begin();
        if stores.list(name, "", None, 1).await?.entries.is_empty() {
            return Ok(());
        }
        let why = "a new project has entries, so the backend does not keep projects apart";
        Err(CheckResult::Failed(why.into()))
    }

    async fn clear(&self) -> Outcome {
        let (mut stores, name) = self.begin();
        for key in self.keys("", 1000).await? {
            stores.delete(name, &key).await?;
        }
        Ok(stores.commit().await?)
    }
}

fn same<T: PartialEq<U> + Debug, U: Debug>(what: &str, found: T, expected: U) -> Outcome {
    if found == expected {
        return Ok(());
    }
    let found = format!("{found:?}");
    let expected = format!("{expected:?}");
    Err(CheckResult::Failed(format!("{what} is {found:.300}, and should be {expected:.300}")))
}

fn conflicts<T>(what: &str, result: Result<T, Error>) -> Outcome {
    match result {
        Err(Error::Conflict(_)) => Ok(()),
        Err(other) => Err(other.into()),
        Ok(_) => Err(CheckResult::Failed(format!("{what} was accepted"))),
    }
}

async fn lifecycle(scratch: &Scratch) -> Outcome {
    same("a key that was never put", scratch.get("k").await?, None::<String>)?;
    for value in ["1", "2"] {
        scratch.put("k", value, Always).await?;
        same("the value", scratch.get("k").await?.as_deref(), Some(value))?;
    }
    scratch.clear().await?;
    same("a deleted key", scratch.get("k").await?, None::<String>)
}

async fn once(scratch: &Scratch) -> Outcome {
    let batch = async |value: &str, condition| {
        let (mut stores, name) = scratch.begin();
        stores.put(name, "k", value.into(), condition).await.map(|_| stores)
    };
    let [first, second] = [new_id(), new_id()];
    let applied = batch("1", Always).await?;
    let refused = batch("2", Condition::Absent).await?;
    match applied.commit_once(&first).await {
        Err(Error::NotSupported(why)) => return Err(CheckResult::NotSupported(why)),
        result => result?,
    }
    conflicts("a stale batch", refused.commit_once(&second).await)?;
    scratch.clear().await?;
    applied.commit_once(&first).await?;
    conflicts("a batch that was refused before", refused.commit_once(&second).await)?;
    same(
        "a key that was deleted before its batch came again",
        scratch.get("k").await?,
        None::<String>,
    )
}

async fn values(scratch: &Scratch) -> Outcome {
    let values = [
        ("nul", r#"{"t":"a\u0000b"}"#),
        ("null", "null"),
        ("long", "12345678901234567890"),
        ("fraction", "123456789012345678901234567890.10"),
        ("order", "{ \"z\":1,\n\t\"a\":[ ] }"),
        ("text", r#""[1] €😀 \\n \" ' $HOME `id` %s *""#),
        ("empty", r#""""#),
    ];
    scratch.put_all(values).await?;
    for (key, value) in values {
        same("a value", scratch.get(key).await?.as_deref(), Some(value))?;
    }
    same("the number of keys listed", scratch.keys("", 100).await?.len(), values.len())
}

async fn keys(scratch: &Scratch) -> Outcome {
    let long = "k".repeat(100);
    let mut keys = vec![
        "a/b",
        "..",
        ".",
        "A",
        "a",
        "a.json",
        "-n",
        "%41",
        "*",
        " a ",
        "two\nlines",
        "\"q\"\\",
        "ü",
        "u\u{308}",
        "'; $(id) --",
        &long,
    ];
    let values: Vec<_> = (0..keys.len()).map(|number| number.to_string()).collect();
    scratch
        .put_all(keys.iter().copied().zip(values.iter().map(String::as_str)).collect::<Vec<_>>())
        .await?;
    for (key, value) in keys.iter().zip(&values) {
        same(&format!("the value of {key:?}"), scratch.get(key).await?.as_ref(), Some(value))?;
    }
    keys.sort_unstable();
    same("the listing", scratch.keys("", 100).await?, keys)
}

async fn listing(scratch: &Scratch) -> Outcome {
    scratch.put_all(["b2", "é", "c", "b", "B", "b10", "b*", "a"].map(|key| (key, "1"))).await?;
    same("the listing", scratch.keys("", 3).await?, ["B", "a", "b", "b*", "b10", "b2", "c", "é"])?;
    same("the listing of `b`", scratch.keys("b", 2).await?, ["b", "b*", "b10", "b2"])?;
    same("the listing of `b*`", scratch.keys("b*", 1).await?, ["b*"])?;
    same("the number of keys under `d`", scratch.keys("d", 1).await?.len(), 0)
}

async fn projects(scratch: &Scratch) -> Outcome {
    let other = Scratch::new(&scratch.0);
    scratch.put("k", "1", Always).await?;
    same("another project's value", other.get("k").await?, None::<String>)?;
    same("the number of another project's keys", other.keys("", 9).await?.len(), 0)
}

async fn conditions(scratch: &Scratch) -> Outcome {
    let first = scratch.put("k", "1", Absent).await?;
    conflicts("a second put of an absent key", scratch.put("k", "2", Absent).await)?;
    scratch.put("k", "3", Version(first.clone())).await?;
    conflicts("a put with an old version", scratch.put("k", "4", Version(first)).await)?;
    same("the value", scratch.get("k").await?.as_deref(), Some("3"))
}

async fn stale_batch(scratch: &Scratch) -> Outcome {
    let version = scratch.put("old", "1", Always).await?;
    for (key, condition) in [("old", Version(version)), ("new", Absent)] {
        let (mut stores, name) = scratch.begin();
        stores.put(name, "before", "1".into(), Always).await?;
        stores.put(name, key, "2".into(), condition).await?;
        scratch.put(key, "3", Always).await?;
        conflicts("the batch", stores.commit().await)?;
        same("the value", scratch.get(key).await?.as_deref(), Some("3"))?;
    }
    same("the listing", scratch.keys("", 9).await?, ["new", "old"])
}

async fn race(scratch: &Scratch) -> Outcome {
    let mut commits = Vec::new();
    for number in 0..8 {
        let (mut stores, name) = scratch.begin();
        stores.put(name, "k", number.to_string(), Absent).await?;
        commits.push(stores.commit());
    }
    let (won, lost): (Vec<_>, Vec<_>) =
        join_all(commits).await.into_iter().partition(Result::is_ok);
    same("the number of winners", won.len(), 1)?;
    lost.into_iter().try_for_each(|result| conflicts("a loser", result))
}

async fn large(scratch: &Scratch) -> Outcome {
    let value = format!("\"{}\"", "x".repeat((1 << 20) - 2));
    scratch.put("k", &value, Always).await.map_err(optional)?;
    same("the value", scratch.get("k").await?, Some(value))
}

async fn prune(scratch: &Scratch) -> Outcome {
    for key in ["c", "a", "d", "b"] {
        scratch.put(key, "1", Always).await?;
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    for (max_entries, days, left) in [(None, Some(1), 4), (Some(2), None, 2)] {
        let (stores, name) = scratch.begin();
        stores.prune_now(name, max_entries, days).await.map_err(optional)?;
        same("the number of keys left", scratch.keys("", 9).await?.len(), left)?;
    }
    same("the listing", scratch.keys("", 9).await?, ["b", "d"])
}

fn optional(error: Error) -> CheckResult {
    match error {
        Error::NotSupported(_) | Error::BackendLimit(_) | Error::TooLarge(_) => {
            CheckResult::NotSupported(error.to_string())
        }
        other => other.into(),
    }
}
