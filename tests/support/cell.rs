//! A host and a sandbox, called without ceremony.

use std::{
    ops::Deref,
    sync::{Arc, LazyLock},
};

use tokio::runtime::Runtime;
use toolcell::{
    Applied, Apply, Diff, Error, Host, HostBuilder, MountMode, Output, Sandbox, SandboxBuilder,
};

use super::*;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// `probe` may write files, and use the store `notes`.
const GRANTS: [&str; 2] = ["probe.files=write", "probe.stores=notes"];

pub(crate) struct Cell {
    pub(crate) host: Host,
    pub(crate) sandbox: Sandbox,
    world: Arc<World>,
}

impl Deref for Cell {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

/// A call of the probe's `run`.
pub(crate) fn steps(steps: Value) -> Call {
    Call::new("run", json!({ "steps": steps }))
}

/// Words remedies as the `toolcell` command does.
fn hints(remedy: &toolcell::Remedy) -> Option<String> {
    use toolcell::Remedy::*;
    match remedy {
        Grant { plugin, key, value } => Some(format!("--grant {plugin}.{key}={value}")),
        InstallPython => Some("toolcell plugin add python".into()),
        Apply { sandbox } => Some(format!("toolcell sandbox apply {sandbox}")),
        AddSkills => Some("--skills".into()),
        _ => None,
    }
}

impl World {
    /// A host with the probe, which has no grants yet.
    pub(crate) fn builder(&self) -> HostBuilder {
        let builder = crate::host_builder()
            .state_dir(&self.home)
            .cache_dir(cache_dir())
            .plugin(PROBE)
            .hints(hints);
        if in_cluster() {
            builder.grant(format!("probe.digest={}", probe_digest()))
        } else {
            builder
        }
    }

    pub(crate) fn granted(&self) -> HostBuilder {
        GRANTS.into_iter().fold(self.builder(), HostBuilder::grant)
    }

    /// With the directory mounted.
    pub(crate) fn mount(self, mode: MountMode) -> Cell {
        self.configured("", mode)
    }

    pub(crate) fn configured(self, config: &str, mode: MountMode) -> Cell {
        let config = self.config(config);
        self.hosted(mode, |host| host.config(config))
    }

    /// With the directory mounted, and a host that is set up further.
    pub(crate) fn hosted(
        self,
        mode: MountMode,
        more: impl FnOnce(HostBuilder) -> HostBuilder,
    ) -> Cell {
        let (builder, dir) = (more(self.granted()), self.dir.clone());
        if in_cluster() {
            let host = Cell::wait(builder.build()).unwrap();
            return Cell {
                sandbox: Cell::wait(host.sandbox().import_dir(dir)).unwrap(),
                host,
                world: self.into(),
            };
        }
        self.cell(builder, |sandbox| sandbox.mount(dir, mode))
    }

    pub(crate) fn cell(
        self,
        host: HostBuilder,
        sandbox: impl FnOnce(SandboxBuilder) -> SandboxBuilder,
    ) -> Cell {
        let host = Cell::wait(host.build()).unwrap();
        Cell {
            sandbox: Cell::wait(sandbox(host.sandbox()).open()).unwrap(),
            host,
            world: self.into(),
        }
    }
}

impl Cell {
    /// One of each kind of sandbox that can be written to, all empty.
    pub(crate) fn every_kind() -> [Self; 4] {
        let unmounted = |in_memory: bool| {
            let world = World::new();
            let host = if in_memory { world.granted().in_memory() } else { world.granted() };
            world.cell(host, |sandbox| sandbox)
        };
        [unmounted(true), unmounted(false), World::new().mount(Held), World::new().mount(ReadWrite)]
    }

    pub(crate) fn wait<T>(future: impl Future<Output = T>) -> T {
        RUNTIME.block_on(future)
    }

    pub(crate) fn spawn<T: Send + 'static>(
        future: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        RUNTIME.spawn(future)
    }

    pub(crate) fn send(&self, call: Call) -> Result<Output, Error> {
        Self::wait(self.host.call(&self.sandbox, call))
    }

    /// Starts a call, and returns once it has reported progress.
    pub(crate) fn start(&self, call: Call) -> tokio::task::JoinHandle<Result<Output, Error>> {
        let (host, sandbox, (running, is_running)) =
            (self.host.clone(), self.sandbox.clone(), std::sync::mpsc::channel());
        let call = call.on_progress(move |_| running.send(()).unwrap_or_default());
        let task = RUNTIME.spawn(async move { host.call(&sandbox, call).await });
        is_running.recv().expect("the call ended before it reported progress");
        task
    }

    #[track_caller]
    pub(crate) fn output(&self, tool: &str, arguments: Value) -> Output {
        self.send(Call::new(tool, arguments)).unwrap()
    }

    #[track_caller]
    pub(crate) fn ok(&self, tool: &str, arguments: Value) -> String {
        self.output(tool, arguments).text()
    }

    #[track_caller]
    pub(crate) fn note(&self, tool: &str, arguments: Value) -> String {
        self.output(tool, arguments).notes().collect()
    }

    #[track_caller]
    pub(crate) fn err(&self, tool: &str, arguments: Value) -> Error {
        self.send(Call::new(tool, arguments)).unwrap_err()
    }

    #[track_caller]
    pub(crate) fn read(&self, path: &str) -> String {
        self.ok("read_file", json!({ "path": path }))
    }

    /// Runs a command line, and returns its exit code, stdout and stderr.
    #[track_caller]
    pub(crate) fn exec(&self, exec: impl Into<toolcell::Exec>) -> (u8, String, String) {
        let ran = Self::wait(self.sandbox.exec(exec)).unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (ran.exit_code, text(ran.stdout), text(ran.stderr))
    }

    /// The stdout of a command line that must succeed.
    #[track_caller]
    pub(crate) fn sh(&self, exec: impl Into<toolcell::Exec>) -> String {
        let (code, stdout, stderr) = self.exec(exec);
        assert_eq!(code, 0, "{stdout}{stderr}");
        stdout
    }

    /// The same host and directory, with another sandbox.
    pub(crate) fn with(&self, sandbox: Sandbox) -> Self {
        Self { host: self.host.clone(), sandbox, world: Arc::clone(&self.world) }
    }

    pub(crate) fn snapshot(&self) -> u64 {
        Self::wait(self.sandbox.snapshot()).unwrap()
    }

    pub(crate) fn rewind(&self, id: u64) -> Result<u64, Error> {
        Self::wait(self.sandbox.rewind(id))
    }

    pub(crate) fn apply(&self, how: Apply) -> Result<Applied, Error> {
        Self::wait(self.sandbox.apply(how))
    }

    pub(crate) fn held(&self) -> u64 {
        if in_cluster() {
            let patch = Self::patch(self.sandbox.diff_between(0, None));
            return String::from_utf8_lossy(&patch).matches("diff --git ").count() as u64;
        }
        Self::wait(self.sandbox.held()).unwrap()
    }

    /// The patch of what is held.
    pub(crate) fn diff(&self) -> Vec<u8> {
        Self::patch(self.sandbox.diff())
    }

    pub(crate) fn patch(diff: impl Future<Output = Result<Diff, Error>>) -> Vec<u8> {
        let (mut diff, mut patch) = (Self::wait(diff).unwrap(), Vec::new());
        while let Some(file) = Self::wait(diff.next()).unwrap() {
            patch.extend(file.patch);
        }
        patch
    }

    /// Runs steps in one call of the probe, and returns what each gave.
    #[track_caller]
    pub(crate) fn run(&self, steps: Value) -> Value {
        serde_json::from_str(&self.ok("run", json!({ "steps": steps }))).unwrap()
    }

    #[track_caller]
    pub(crate) fn step(&self, step: Value) -> Value {
        self.run(json!([step]))[0].take()
    }

    /// Runs steps that must all succeed.
    #[track_caller]
    pub(crate) fn all(&self, steps: Value) {
        let results = self.run(steps);
        assert!(
            results.as_array().unwrap().iter().all(|result| result.get("error").is_none()),
            "{results}"
        );
    }

    /// Runs a step that must fail with the WIT error `case`. Returns the error.
    #[track_caller]
    pub(crate) fn refused(&self, step: Value, case: &str) -> String {
        let result = self.step(step.clone());
        let error = result["error"].as_str().unwrap_or_default();
        assert!(error.starts_with(case), "{step:.300} should fail with {case}, but gave {result}");
        error.into()
    }
}

/// What [`snapshot`] gives for a directory, as the sandbox's tools see it.
pub(crate) fn view(cell: &Cell) -> BTreeMap<String, String> {
    let describe = |path: &Value| {
        let seen = cell.run(json!([["lstat", path], ["read", path], ["readlink", path]]));
        let what = match seen[0][0].as_str().unwrap() {
            "FileType::Directory" => "dir".into(),
            "FileType::Symlink" => format!("link {}", seen[2].as_str().unwrap()),
            _ => format!(
                "file {:o} {}",
                seen[0][2].as_u64().unwrap(),
                seen[1].as_str().unwrap().as_bytes().escape_ascii()
            ),
        };
        (path.as_str().unwrap().to_owned(), what)
    };
    cell.step(json!(["walk", "."])).as_array().unwrap().iter().map(describe).collect()
}

/// A host with the tools of `description`, each of which returns its name and arguments.
pub(crate) fn described(description: Value) -> Cell {
    let world = World::new();
    let host = world.builder().plugin_bytes("raw", raw_guest(&description.to_string()));
    world.cell(host, |sandbox| sandbox)
}

/// A host with these keys under `[limits]`.
pub(crate) fn limited(limits: &str) -> Cell {
    World::new().configured(&format!("[limits]\n{limits}"), Held)
}

#[track_caller]
pub(crate) fn assert_limit(error: toolcell::Error, key: &str) {
    assert_has!(error, key);
    assert_eq!(error.kind(), ErrorKind::Limit);
}
