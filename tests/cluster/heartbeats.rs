//! How often workers tell Temporal that they are alive, and what rests on that.

use std::{
    fs,
    process::Stdio,
    thread::sleep,
    time::{Duration, Instant},
};

use super::*;

/// A cluster with a Temporal of its own, whose metrics count nobody else's requests.
struct Metered {
    world: World,
    temporal: Server,
    provider: Provider,
    _cluster: Cluster,
}

impl Metered {
    fn new(lost_after: &str, replies: impl Into<Vec<Reply>>) -> Self {
        let temporal = server("temporal");
        let cluster = Cluster::new((temporal.port, ports().1));
        let world = World::new();
        let config = format!(
            "agents.default.model = 'openai/test'\nlimits.timeout = 600\n{}lost_after = '{lost_after}'",
            cluster.config
        );
        fs::write(world.home.join("config.toml"), config).unwrap();
        Self { world, temporal, provider: Provider::new(Api::OpenAi, replies), _cluster: cluster }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.world.command(arguments);
        command.env("OPENAI_BASE_URL", self.provider.base_url());
        command.env("OPENAI_API_KEY", "test-key-0123").stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    fn worker(&self) -> Process {
        Process::worker(&mut self.command(&["worker"])).unwrap()
    }

    fn run(&self, arguments: &[&str]) -> Process {
        Process(self.command(&["run", "go"]).args(arguments).spawn().unwrap())
    }

    fn heartbeats(&self) -> u64 {
        let ports = fs::read_to_string(self.temporal.dir().join("ports")).unwrap();
        let url = format!("http://127.0.0.1:{}/metrics", ports.split_whitespace().nth(1).unwrap());
        let metrics =
            Ran::of(Command::new("curl").args(["-fsS", "--noproxy", "*", &url]), b"").ok();
        let is_heartbeats = |line: &&str| {
            line.starts_with("service_requests{")
                && line.contains(r#"operation="RecordActivityTaskHeartbeat""#)
                && line.contains(r#"service_name="frontend""#)
        };
        let count = |line: &str| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
        metrics.lines().filter(is_heartbeats).map(count).sum()
    }
}

#[test]
fn two_heartbeats_for_each_lost_after_keep_a_step_and_their_end_hands_it_to_another_worker() {
    let cluster = Metered::new("8s", [Reply::Stall(String::new())]);
    let first = cluster.worker();
    let start = Instant::now();
    let mut run = cluster.run(&[]);
    eventually("the step has outlasted `lost_after`", || {
        sleep(Duration::from_millis(500));
        cluster.heartbeats() >= 3
    });
    assert!(start.elapsed() >= Duration::from_secs(12), "they are four seconds apart at the least");
    assert_eq!(cluster.provider.bodies().len(), 1);

    drop(first);
    let _second = cluster.worker();
    assert!(run.0.wait().unwrap().success());
    assert_eq!(cluster.provider.bodies().len(), 2);
}

#[test]
fn cancelling_a_call_or_a_request_waits_for_no_heartbeat() {
    let reached = Web::new(|_, wire| wire.reply(200, "", b""));
    let bash = |command: &str| Reply::call("bash", json!({ "command": command }));
    let endless =
        format!("echo lost > a; tool fetch '{}'; sleep 500", json!({ "url": reached.url("/") }));
    let replies = [bash(&endless), Reply::Stall(String::new()), bash("echo kept >> a; cat a")];
    let cluster = Metered::new("1h", replies);
    let config = cluster.world.home.join("config.toml");
    let grants = format!("plugins.fetch.hosts = ['{}']\n", reached.address());
    fs::write(&config, grants + &fs::read_to_string(&config).unwrap()).unwrap();
    let _worker = cluster.worker();
    let cancel = |mut run: Process| {
        cluster.world.cli(&["session", "cancel", "s"]).ok();
        eventually("the run ends", || run.0.try_wait().unwrap().is_some());
        assert_eq!(cluster.world.shown("s")["status"], "cancelled");
    };

    let run = cluster.run(&["--id", "s"]);
    eventually("the call is under way", || reached.count() == 1);
    cancel(run);
    let run = cluster.run(&["--session", "s"]);
    eventually("the model is asked", || cluster.provider.bodies().len() == 2);
    cancel(run);

    assert!(cluster.run(&["--session", "s"]).0.wait().unwrap().success());
    let messages = cluster.provider.messages();
    let printed = messages.as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
    assert!(printed.starts_with("kept\n"), "{printed}");
    assert_eq!(cluster.heartbeats(), 0);
}
