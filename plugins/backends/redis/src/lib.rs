//! A store in Redis.
//!
//! A project's store is a hash of entries, and two sorted sets of their keys: by key and by time.
//! An entry is a line, `FORMAT VERSION TIME TASK`, and then the value. Whatever touches more than
//! one of the three is a script, and so atomic.

mod resp;
mod tls;

use std::{io, net::TcpStream, time::SystemTime};

use serde::Deserialize;
use toolcell_sdk::{
    backend::{self, Backend, Entry, Error, Expected, Page, Result, Scope, Write},
    export_backend,
};

use self::{
    resp::{Connection, Reply},
    tls::TlsStream,
};

/// apply.lua knows it too.
const FORMAT: &str = "1";

#[derive(Deserialize)]
struct Config {
    server: Server,
    password: Option<String>,
    database: Option<u32>,
}

#[derive(Deserialize)]
struct Server {
    scheme: String,
    host: String,
    port: u16,
    user: String,
    path: String,
}

struct Redis {
    config: Config,
    connection: Connection,
}

export_backend!(Redis);

impl Backend for Redis {
    fn open() -> Result<Self> {
        let config = backend::config()?;
        Ok(Self { connection: connect(&config)?, config })
    }

    fn get(&mut self, scope: &Scope, key: &str) -> Result<Option<Entry>> {
        match self.repeatable(&[b"HGET", name(scope, "entries").as_bytes(), key.as_bytes()])? {
            Reply::Nil => Ok(None),
            stored => decode(key.into(), stored).map(Some),
        }
    }

    fn list(
        &mut self,
        scope: &Scope,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page> {
        let from = after.map_or(format!("[{prefix}"), |after| format!("({after}"));
        // No UTF-8 has this byte.
        let to = [b"(", prefix.as_bytes(), b"\xff"].concat();
        let words = vec![from.into(), to, limit.to_string().into()];
        let Reply::List(page) =
            self.repeatable(&borrow(&script(include_str!("list.lua"), scope, None, words)))?
        else {
            return Err(UNEXPECTED.into());
        };
        let (more, mut page, mut entries) = (page.len() % 2 == 1, page.into_iter(), Vec::new());
        while let (Some(Reply::Text(key)), Some(stored)) = (page.next(), page.next()) {
            entries.push(decode(String::from_utf8(key)?, stored)?);
        }
        Ok(Page { entries, more })
    }

    fn apply(&mut self, scope: &Scope, writes: Vec<Write>) -> Result<()> {
        self.send(scope, None, &writes)
    }

    fn apply_once(&mut self, scope: &Scope, id: &str, writes: Vec<Write>) -> Result<()> {
        self.send(scope, Some(id), &writes)
    }

    fn prune(&mut self, scope: &Scope, max_entries: Option<u64>, days: Option<u32>) -> Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as i64;
        let latest = days.map_or(-1, |days| now - i64::from(days) * 86_400_000);
        let words =
            vec![latest.to_string().into(), max_entries.unwrap_or(u64::MAX).to_string().into()];
        self.repeatable(&borrow(&script(include_str!("prune.lua"), scope, None, words))).map(drop)
    }
}

const UNEXPECTED: &str = "Redis's reply is not of the expected kind";

impl Redis {
    fn send(&mut self, scope: &Scope, id: Option<&str>, writes: &[Write]) -> Result<()> {
        let words = writes.iter().flat_map(|Write { key, entry, expected }| {
            let expected = match expected {
                Expected::Version(version) => format!("{FORMAT} {version} "),
                Expected::Absent => "-".into(),
                Expected::Anything | Expected::Value(_) => String::new(),
            };
            let time = entry.as_ref().map_or(0, |entry| entry.updated_at).to_string();
            [key.clone(), expected, entry.as_ref().map(encode).unwrap_or_default(), time]
                .map(String::into_bytes)
        });
        let command = script(include_str!("apply.lua"), scope, id, words.collect());
        // Without an id a batch can't be sent twice, so a connection that has died must be found out before.
        self.repeatable(&[b"PING"])?;
        let lost = |error| Error::OutcomeUnknown(format!("Redis's reply was lost: {error}"));
        let refused = match accept(self.connection.call(&borrow(&command)).map_err(lost)?)? {
            Reply::Number(refused) => refused,
            Reply::Text(why) => {
                return Err(Error::OutcomeUnknown(String::from_utf8_lossy(&why).into()));
            }
            _ => return Err(Error::OutcomeUnknown(UNEXPECTED.into())),
        };
        match refused.unsigned_abs().checked_sub(1).and_then(|at| writes.get(at as usize)) {
            Some(write) if refused < 0 => Err(newer(&write.key)),
            Some(write) => Err(write.conflict()),
            None => Ok(()),
        }
    }

    /// Sends a command that does no harm twice, on a new connection if the old has died.
    fn repeatable(&mut self, command: &[&[u8]]) -> Result<Reply> {
        let reply = self.connection.call(command).or_else(|_| {
            self.connection = connect(&self.config)?;
            self.connection.call(command).map_err(|error| unreachable(&self.config, &error))
        });
        accept(reply?)
    }
}

fn connect(config: &Config) -> Result<Connection> {
    let Config { server: Server { scheme, host, port, user, path }, password, database } = config;
    let opened = match scheme.as_str() {
        "redis" => TcpStream::connect((host.as_str(), *port)).map(Connection::new),
        _ => TlsStream::connect(host, *port).map(Connection::new),
    };
    let mut connection = opened.map_err(|error| unreachable(config, &error))?;
    let mut call = |words: &[&str]| {
        let words = Vec::from_iter(words.iter().map(|word| word.as_bytes()));
        accept(connection.call(&words).map_err(|error| unreachable(config, &error))?)
    };
    match password {
        Some(password) if user.is_empty() => drop(call(&["AUTH", password])?),
        Some(password) => drop(call(&["AUTH", user, password])?),
        None => {}
    }
    let database =
        database.map_or_else(|| path.trim_matches('/').into(), |number| number.to_string());
    if !database.is_empty() {
        call(&["SELECT", &database])?;
    }
    Ok(connection)
}

fn unreachable(
    Config { server: Server { host, port, .. }, .. }: &Config,
    error: &io::Error,
) -> Error {
    format!("can't reach Redis at {host}:{port}: {error}").into()
}

fn accept(reply: Reply) -> Result<Reply> {
    match reply {
        Reply::Error(why) if why.starts_with("NOAUTH") => {
            Err("Redis wants a password; set `password`".into())
        }
        Reply::Error(why) => Err(format!("Redis says: {why}").into()),
        reply => Ok(reply),
    }
}

/// A store's name has no `:`, and the braces keep its keys on one node of a cluster.
fn name(Scope { store, project }: &Scope, part: &str) -> String {
    format!("toolcell:{{{store}:{project}}}:{part}")
}

fn script(lua: &str, scope: &Scope, batch: Option<&str>, words: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    let names = ["entries", "by-key", "by-time"].map(|part| name(scope, part).into_bytes());
    let answer = batch.map(|id| name(scope, &format!("batch-{id}")).into_bytes());
    let count = if batch.is_some() { "4" } else { "3" };
    ["EVAL", lua, count]
        .map(Vec::from)
        .into_iter()
        .chain(names)
        .chain(answer)
        .chain(words)
        .collect()
}

fn borrow(words: &[Vec<u8>]) -> Vec<&[u8]> {
    words.iter().map(Vec::as_slice).collect()
}

fn encode(Entry { value, version, task_id, updated_at, .. }: &Entry) -> String {
    format!("{FORMAT} {version} {updated_at} {}\n{value}", serde_json::json!(task_id))
}

fn decode(key: String, stored: Reply) -> Result<Entry> {
    let Reply::Text(stored) = stored else { return Err(UNEXPECTED.into()) };
    let entry = || {
        let (head, value) = str::from_utf8(&stored).ok()?.split_once('\n')?;
        let [FORMAT, version, time, task] = head.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (updated_at, task_id) = (time.parse().ok()?, serde_json::from_str(task).ok()?);
        Some(Entry {
            key: key.clone(),
            value: value.into(),
            version: version.into(),
            task_id,
            updated_at,
        })
    };
    entry().ok_or_else(|| newer(&key))
}

fn newer(key: &str) -> Error {
    format!("`{key}` is not in format {FORMAT}: something else wrote it, or a newer toolcell")
        .into()
}
