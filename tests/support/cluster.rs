//! Running the tests in a cluster, which scripts/test-cluster asks for.
//!
//! Each world then has a part of the bucket, a queue and a Redis of its own. What would be mounted
//! is imported.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::Mutex,
};

use super::*;

/// The ports of Temporal and S3, if the tests run in a cluster.
pub(crate) fn shared_ports() -> Option<(u16, u16)> {
    let ports = env::var("TOOLCELL_TEST_CLUSTER").ok()?;
    let (temporal, s3) = ports.split_once(' ').unwrap();
    Some((temporal.parse().unwrap(), s3.parse().unwrap()))
}

pub(crate) fn in_cluster() -> bool {
    shared_ports().is_some()
}

/// A cluster asks for it.
pub(crate) fn probe_digest() -> &'static str {
    static DIGEST: LazyLock<String> = LazyLock::new(|| {
        format!("sha256:{:.64}", Ran::of(Command::new("sha256sum").arg(PROBE), b"").ok())
    });
    &DIGEST
}

pub(crate) struct Cluster {
    /// With `[cluster]` last, so that keys can be added.
    pub(crate) config: String,
    pub(crate) prefix: String,
    _redis: Server,
    /// With what it was started from.
    worker: Mutex<Option<(String, Process)>>,
}

impl Cluster {
    pub(crate) fn new((temporal, s3): (u16, u16)) -> Self {
        let (redis, prefix) = (Server::redis("pw"), format!("{:016x}", rand::random::<u64>()));
        let config = format!(
            "[stores.'*']\nbackend = 'redis'\nurl = 'redis://:pw@127.0.0.1:{}'\n\
             [cluster]\ntemporal = '127.0.0.1:{temporal}'\nbucket = 's3://toolcell/{prefix}'\nendpoint = 'http://127.0.0.1:{s3}'\n\
             access_key = 'toolcell'\nsecret_key = 'toolcell-secret'\n",
            redis.port
        );
        Self { config, prefix, _redis: redis, worker: Mutex::default() }
    }
}

/// It is killed when it is dropped.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    /// Starts `toolcell worker`. None if it refuses to.
    pub(crate) fn worker(command: &mut Command) -> Option<Self> {
        let mut worker = Self(command.stdout(Stdio::piped()).spawn().unwrap());
        BufReader::new(worker.0.stdout.take().unwrap()).lines().next().map(|_| worker)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

impl World {
    /// A test's config, with the cluster's if there is one.
    pub(crate) fn config(&self, own: &str) -> String {
        self.cluster.as_ref().map_or(own.into(), |cluster| format!("{own}\n{}", cluster.config))
    }

    /// Sends S3 a request for a key of its cluster, or with a query for its bucket.
    pub(crate) fn s3(&self, key: &str, more: &[&str]) -> String {
        let prefix = &self.cluster.as_ref().unwrap().prefix;
        let path = if key.starts_with('?') {
            key.replace("PREFIX", prefix)
        } else {
            format!("/{prefix}/{key}")
        };
        let mut curl = Command::new("curl");
        curl.args([
            "-fsS",
            "--noproxy",
            "*",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "--user",
            "toolcell:toolcell-secret",
        ]);
        curl.args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]).args(more);
        Ran::of(
            curl.arg(format!("http://127.0.0.1:{}/toolcell{path}", shared_ports().unwrap().1)),
            b"",
        )
        .ok()
    }

    /// How many keys lie beneath a directory of its cluster.
    pub(crate) fn keys(&self, dir: &str) -> usize {
        self.s3(&format!("?list-type=2&prefix=PREFIX%2F{dir}%2F"), &[]).matches("<Key>").count()
    }

    /// In a cluster, sees that there is a worker with the variables of `like` and these flags.
    pub(crate) fn staff(&self, like: &Command, flags: &[&str]) {
        let Some(cluster) = &self.cluster else { return };
        let mut command = self.command(&[&["worker"], flags].concat());
        for (name, value) in like.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let (from, mut worker) = (
            format!("{command:?} {:?}", fs::read(self.home.join("config.toml"))),
            cluster.worker.lock().unwrap(),
        );
        if worker.as_ref().is_none_or(|(old, _)| *old != from) {
            *worker = None;
            *worker = Process::worker(command.stderr(Stdio::null())).map(|process| (from, process));
        }
    }
}
