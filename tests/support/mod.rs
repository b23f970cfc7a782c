//! What the tests are built from: a scratch world, a host in it, and the binary.

mod binary;
mod cell;
mod cluster;
mod server;
mod web;

use std::{
    collections::BTreeMap,
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::{Duration, Instant},
};

pub(crate) use binary::{Mcp, Ran};
pub(crate) use cell::{Cell, assert_limit, described, limited, steps, view};
pub(crate) use cluster::{Cluster, Process, in_cluster, probe_digest, shared_ports};
use proptest::test_runner::{Config, RngSeed};
pub(crate) use serde_json::{Value, json};
pub(crate) use server::Server;
use tempfile::TempDir;
pub(crate) use toolcell::{Apply, Call, ErrorKind, MountMode::*};
pub(crate) use toolcell_test_guests::{HELLO, PROBE, PROGRAM};
pub(crate) use web::{Request, Web, Wire, echo};

/// A directory to mount (`dir`), a state directory (`home`), and a file that is in neither.
pub(crate) struct World {
    /// Before the directories, so that its worker goes first.
    pub(crate) cluster: Option<Cluster>,
    root: TempDir,
    pub(crate) dir: PathBuf,
    pub(crate) home: PathBuf,
}

impl World {
    pub(crate) fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let (dir, home) = (root.path().join("dir"), root.path().join("home"));
        fs::create_dir(&dir).unwrap();
        fs::write(root.path().join("secret"), "outside").unwrap();
        let world = Self { cluster: shared_ports().map(Cluster::new), root, dir, home };
        if in_cluster() { world.with_config("") } else { world }
    }

    pub(crate) fn with_config(self, toml: &str) -> Self {
        fs::create_dir_all(&self.home).unwrap();
        fs::write(self.home.join("config.toml"), self.config(toml)).unwrap();
        self
    }

    /// A path beside the two directories.
    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(crate) fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    pub(crate) fn link(self, path: &str, target: impl AsRef<Path>) -> Self {
        std::os::unix::fs::symlink(target, self.dir.join(path)).unwrap();
        self
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.dir.join(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub(crate) fn remove(&self, path: &str) {
        let path = self.dir.join(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }

    /// The paths in the directory, separated by spaces.
    pub(crate) fn listing(&self) -> String {
        Vec::from_iter(self.on_disk().into_keys()).join(" ")
    }

    pub(crate) fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.dir.join(path)).unwrap()
    }

    pub(crate) fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    pub(crate) fn on_disk(&self) -> BTreeMap<String, String> {
        snapshot(&self.dir)
    }

    /// Changes the state's database behind the host's back. It must change a row.
    pub(crate) fn sql(&self, statement: &str) {
        let database = rusqlite::Connection::open(self.home.join("state.db")).unwrap();
        assert_ne!(database.execute(statement, []).unwrap(), 0, "{statement}");
    }
}

/// Everything in a directory: each path with its kind, a file's mode, and its content.
pub(crate) fn snapshot(dir: &Path) -> BTreeMap<String, String> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![dir.to_owned()]);
    while let Some(next) = pending.pop() {
        for entry in fs::read_dir(next).unwrap() {
            let path = entry.unwrap().path();
            let meta = path.symlink_metadata().unwrap();
            let what = if meta.is_symlink() {
                format!("link {}", path.read_link().unwrap().display())
            } else if meta.is_dir() {
                pending.push(path.clone());
                "dir".into()
            } else {
                format!(
                    "file {:o} {}",
                    meta.permissions().mode() & 0o777,
                    fs::read(&path).unwrap().escape_ascii()
                )
            };
            found.insert(path.strip_prefix(dir).unwrap().to_string_lossy().into_owned(), what);
        }
    }
    found
}

pub(crate) fn target_dir() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// Tests run in their crate's directory, beneath `host`.
pub(crate) fn repository() -> PathBuf {
    env::current_dir().unwrap().join("../..")
}

/// CPython as a component, built once for each version of its sources.
pub(crate) fn python() -> &'static Path {
    static FILE: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut sources = DefaultHasher::new();
        snapshot(&repository().join("plugins/python")).hash(&mut sources);
        let home = target_dir().join(format!("python/{:x}", sources.finish()));
        let file = home.join("commands/python.wasm");
        if !file.exists() {
            let mut add = World::new().command(&["plugin", "add", "python"]);
            Ran::of(add.current_dir("/").env("TOOLCELL_HOME", home), b"").ok();
        }
        file
    });
    &FILE
}

/// All tests share their compiled code.
pub(crate) fn cache_dir() -> PathBuf {
    target_dir().join("code-cache")
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Waits for something that another thread or process does.
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Asserts that something's text holds each of some pieces.
macro_rules! assert_has {
    ($text:expr, $($piece:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains(&*$piece), "expected {:?} in: {text:.3000}", $piece);)+
    }};
}
pub(crate) use assert_has;

/// The `raw` guest, made to return `description`.
pub(crate) fn raw_guest(description: &str) -> Vec<u8> {
    let mut wasm = fs::read(toolcell_test_guests::RAW).unwrap();
    let at = wasm.windows(4096).position(|window| window.iter().all(|&byte| byte == b'@')).unwrap();
    wasm[at..at + 4096].fill(b' ');
    wasm[at..at + description.len()].copy_from_slice(description.as_bytes());
    wasm
}
