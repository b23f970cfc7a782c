//! The command lines. Those of a page run in one shell, in order, and each must succeed.

use std::{collections::BTreeMap, env, path::Path};

use super::*;
use crate::{
    plugins::registries::registry,
    sessions::provider::{Api, Provider, Reply},
};

/// These need more than a page can be given, so only their flags are checked here.
const ELSEWHERE: [(&str, &str); 7] = [
    ("toolcell plugin add python", "tests/python.rs"),
    ("toolcell plugin test  ", "tests/plugins/authoring.rs"),
    ("toolcell plugin test --update", "tests/plugins/cases.rs"),
    ("toolcell run 'Fix the typos'", "tests/cluster"),
    ("toolcell serve", "tests/serve"),
    ("toolcell telegram  ", "tests/telegram"),
    ("toolcell worker", "tests/cluster"),
];

/// What comes before a page's own lines.
const SET_UP: &str = r#"
make() { command make -n -C "$REPOSITORY" "$@" >/dev/null; }
tool() { toolcell exec "tool $(printf '%q ' "$@")"; }
last_session() { toolcell session list | awk 'NR == 1 { print $1 }'; }
git init -q && git -c user.name=ada -c user.email=ada@example.com commit -q --allow-empty -m start
echo '{"name": "app"}' >package.json; echo 'a,b' >data.csv; echo text | tee shot.png >server.log
mkdir src examples && echo TODO >src/main.rs && cp -r "$REPOSITORY/examples/skills" examples
echo 'version: "1.0"' >policy.yaml
toolcell call write_file '{"path": "held", "content": ""}' --mount .
toolcell call report --plugin report.wasm --record cases/first.toml
"#;

fn runnable(line: &str) -> Option<String> {
    let line = line.strip_prefix("$ ").unwrap_or(line);
    if let Some((_, tests)) = ELSEWHERE.iter().find(|(start, _)| line.starts_with(start)) {
        assert!(repository().join(tests).exists());
        return Some(format!("{} --help >/dev/null", line.split(" #").next().unwrap()));
    }
    // What a server prints, and what needs the package index or Telegram.
    let left_out = ["http://", "Authorization:", "pip ", "curl ", "    --json"];
    (!left_out.iter().any(|start| line.starts_with(start))).then(|| line.into())
}

#[test]
fn every_command_line_succeeds() {
    let mut pages = BTreeMap::<String, String>::new();
    for (page, block) in blocks("sh") {
        let lines = block.lines().filter_map(runnable).map(|line| line + "\n");
        pages.entry(page).or_default().extend(lines);
    }
    let web = Web::new(|_, wire| wire.reply(200, "", b"[]"));
    let three_turns = |request: &Value| match request["messages"].as_array().unwrap().len() {
        ..5 => Reply::call("bash", json!({ "command": "date >> notes" })),
        _ => Reply::text("Done."),
    };
    let models = [Api::OpenAi, Api::Anthropic].map(|api| Provider::answering(api, three_turns));
    let mut failures = Vec::new();
    for (page, script) in pages {
        let config = blocks("toml").into_iter().find(|(own, _)| *own == page);
        let config = match &*page {
            "mcp-servers" | "network" | "telegram" => config.unwrap().1,
            "server" => "members.support.files = 'read'\nplugins.fetch.connections = ['*']".into(),
            "skills" => format!("commands.python.source = {:?}", python()),
            "testing" => "plugins.report.source = '../dir/report.wasm'".into(),
            _ => String::new(),
        };
        let world = furnished(&config, &web);
        fs::copy(toolcell_test_guests::STOCK, world.dir.join("weather.wasm")).unwrap();
        let oci = (page == "plugins").then(|| registry(&world.beside("registry"), false));
        let token = "0123456789abcdef";
        let served = (page == "server")
            .then(|| Served::start(&world, world.command(&["serve"]).env("TOOLCELL_TOKEN", token)));
        let script = [
            ("REGISTRY", &*format!("127.0.0.1:{}", oci.as_ref().map_or(0, |oci| oci.port))),
            ("http://127.0.0.1:7411", served.as_ref().map_or("", |served| &served.url)),
            ("curl ", "curl --fail "),
            ("add word-count.wasm", "add word-count.wasm --yes"),
            ("fork ID", "fork $(last_session)"),
            ("s-3fa9c1d07b52", "$(last_session)"),
            ("=…", "=test-key-0123"),
        ]
        .iter()
        .fold(script, |script, (printed, here)| script.replace(printed, here));

        let own_dir = Path::new(World::BINARY).parent().unwrap().display();
        let mut bash = with_variables(&world, world.program("bash"));
        bash.args(["-exo", "pipefail", "-c", &[SET_UP, &script].concat()])
            .env("PATH", format!("{own_dir}:{}", env::var("PATH").unwrap()))
            .env("REPOSITORY", repository())
            .env("TOKEN", token)
            .env("CARGO_TARGET_DIR", target_dir().join("authors"));
        for (vendor, model) in ["OPENAI", "ANTHROPIC"].iter().zip(&models) {
            bash.env(format!("{vendor}_BASE_URL"), model.base_url());
            bash.env(format!("{vendor}_API_KEY"), "test-key-0123");
        }
        if page == "plugins" {
            // For the toolchain.
            bash.env("HOME", env::var("HOME").unwrap());
        }
        let ran = Ran::of(&mut bash, b"");
        failures.extend((ran.code != 0).then(|| format!("== {page}:\n{}", ran.stderr)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
