//! Other servers' tools outside sessions, and the lives of their programs.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use toolcell::ToolSource;
use toolcell_agent::McpServers;

use super::{
    catalog::{catalog, tool},
    *,
};

/// The program of one of the official servers from npm.
pub(crate) fn official(name: &str) -> PathBuf {
    target_dir().join(format!("clients/node/node_modules/.bin/mcp-server-{name}"))
}

pub(crate) fn everything_server(connection: &str) -> String {
    format!("[connections.{connection}]\ncommand = {:?}", official("everything"))
}

/// The same behind a shell, which runs `first` and adds the server's process id to `pids`.
pub(crate) fn pid_noting(connection: &str, pids: &Path, first: &str) -> String {
    format!(
        "[connections.{connection}]\ncommand = 'sh'\nargs = ['-c', '{first}\techo $$ >>\"$0\"; exec \"$1\"', {pids:?}, {:?}]",
        official("everything")
    )
}

/// A zombie is not.
pub(crate) fn is_running(pid: &str) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

fn offering(world: World, servers: &str, connections: &str) -> World {
    world.with_config(&format!("mcp.servers = [{servers}]\n{connections}"))
}

#[test]
fn a_client_gets_the_tools_of_other_servers_with_spill_and_chaining() {
    let world = World::new().file("log", "an ordinary line\n".repeat(20_000) + "the needle\n");
    let files = format!(
        "[connections.files]\ncommand = {:?}\nargs = [{:?}]",
        official("filesystem"),
        world.dir
    );
    let world =
        offering(world, "'all', 'files'", &format!("{}\n{files}", everything_server("all")));
    let mut mcp = Mcp::start(&mut world.command(&["mcp"]));
    let mut request = |method: &str, params: Value| {
        let id = mcp.send(method, params);
        // On a loaded machine the servers come late, and that is announced.
        std::iter::from_fn(|| mcp.receive()).find(|message| message["id"] == id).unwrap()
    };
    let mut tools = Vec::new();
    eventually("both have listed their tools", || {
        tools = request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone();
        ["all__echo", "files__write_file"]
            .iter()
            .all(|name| tools.iter().any(|tool| tool["name"] == *name))
    });
    let is_reader = |name: &str| {
        tools.iter().find(|tool| tool["name"] == name).unwrap()["annotations"]["readOnlyHint"]
            == true
    };
    assert!(is_reader("files__read_text_file") && !is_reader("files__write_file"));

    let mut call = |name: &str, arguments: Value| {
        request("tools/call", json!({ "name": name, "arguments": arguments }))
    };
    let log = json!({ "path": world.dir.join("log") });
    let spilled = call("files__read_text_file", log.clone()).to_string();
    assert!(spilled.len() < 10_000);
    assert_has!(spilled, "__tool_chain_spill__/");
    let line = format!("tool files__read_text_file '{log}' | grep -n needle");
    assert_has!(call("bash", json!({ "command": line })), "20001:the needle");

    let weather =
        call("all__get-structured-content", json!({ "location": "Chicago" }))["result"].take();
    assert!(weather["structuredContent"]["temperature"].is_number(), "{weather}");
    assert_eq!(weather["content"].as_array().unwrap().len(), 1);
    assert_eq!(call("all__get-tiny-image", json!({}))["result"]["content"][1]["type"], "image");
    assert_has!(call("all__ecoh", json!({}))["error"], "did you mean `all__echo`");
}

#[test]
fn a_client_gets_a_servers_instructions_and_hears_of_its_new_tools() {
    let web = Web::new({
        let tools = std::sync::Mutex::new(vec![tool("unlock")]);
        move |request, wire| {
            let mut tools = tools.lock().unwrap();
            if String::from_utf8_lossy(&request.body).contains("tools/call") {
                tools.push(tool("unlocked"));
            }
            catalog(tools.clone())(request, wire)
        }
    });
    let world =
        offering(World::new(), "'up'", &format!("connections.up.url = '{}'", web.url("/mcp")));
    let mut mcp = Mcp::start(&mut world.command(&["mcp"]));
    assert_has!(mcp.info["instructions"], "The workspace", "SERVER__TOOL", "Use a first.");
    assert!(!mcp.request("tools/list", json!({})).to_string().contains("up__unlocked"));
    mcp.send("tools/call", json!({ "name": "up__unlock", "arguments": {} }));
    assert_has!(json!([mcp.receive(), mcp.receive()]), "notifications/tools/list_changed");
    assert_has!(mcp.request("tools/list", json!({})), "up__unlocked");
}

#[test]
fn the_command_line_starts_a_server_only_when_it_needs_it() {
    let world = World::new();
    let config = pid_noting("all", &world.dir.join("pids"), "");
    let world = offering(world, "'all'", &config);
    world.cli(&["call", "tree"]).ok();
    world.cli(&["exec", "tool tree"]).ok();
    assert_eq!(world.listing(), "");

    assert_eq!(world.cli(&["call", "all__echo", "{\n\"message\": \"hi\"\n}"]).ok(), "Echo: hi");
    let twice = r#"for word in a b; do tool all__echo "{\"message\": \"$word\"}"; echo; done"#;
    assert_eq!(world.cli(&["exec", twice]).ok(), "Echo: a\nEcho: b\n");
    assert_has!(world.cli(&["tools"]).ok(), "all__get-sum", "(MCP)");
    assert_eq!(world.text("pids").lines().count(), 3);
}

#[test]
fn a_program_gets_few_variables_and_its_secrets_are_masked() {
    let config = everything_server("all")
        + "\nenv = { GIVEN = 'Bearer ${SECRET}', API_KEY = 'written-in-full', MODE = 'plain', DIR = '${DIR}/x' }";
    let world = offering(World::new(), "'all'", &config);
    let mut command = world.command(&["call", "all__get-env"]);
    command
        .env("SECRET", "s3cr3t/value")
        .env("OPENAI_API_KEY", "not-for-it")
        .env("DIR", &world.dir);
    let env: Value = serde_json::from_str(&Ran::of(&mut command, b"").ok()).unwrap();
    assert_eq!(
        [&env["GIVEN"], &env["API_KEY"], &env["MODE"], &env["DIR"]],
        ["Bearer ************", "***************", "plain", world.dir.join("x").to_str().unwrap()]
    );
    let allowed = "GIVEN API_KEY MODE DIR HOME LOGNAME PATH SHELL TERM USER TOOLCELL_MCP_DEPTH";
    for name in env.as_object().unwrap().keys() {
        assert!(allowed.split(' ').any(|own| own == name), "{name}");
    }
}

#[test]
fn a_program_and_its_children_end_with_toolcell_however_that_ends() {
    for signal in [None, Some("-TERM"), Some("-KILL")] {
        let world = World::new();
        let stubborn = r#"trap "" TERM; sleep 600 & echo $! >>"$0";"#;
        let config = pid_noting("all", &world.dir.join("pids"), stubborn);
        let world = offering(world, "'all'", &config);
        let mut mcp = Mcp::start(&mut world.command(&["mcp"]));
        let running = || world.text("pids").lines().filter(|pid| is_running(pid)).count();
        eventually("both run", || world.dir.join("pids").exists() && running() == 2);
        match signal {
            Some(signal) => {
                Ran::of(Command::new("kill").args([signal, &mcp.child.id().to_string()]), b"").ok();
            }
            None => mcp.child.stdin = None,
        }
        eventually("both have ended", || running() == 0);
    }
}

#[test]
fn a_program_that_fails_says_why() {
    let failure = |keys: &str| {
        let world = offering(World::new(), "'up'", &format!("[connections.up]\n{keys}"));
        assert_has!(world.cli(&["tools"]).stderr, "the MCP server `up` can't be reached");
        Ran::of(world.command(&["call", "up__x"]).env("SECRET", "s3cr3t"), b"").fails(1)
    };
    assert_has!(
        failure("command = 'no-such-program'"),
        "can't start `no-such-program`",
        "install it"
    );
    assert_has!(failure("command = 'npx -y thing'"), "the rest goes in `args`");
    assert_has!(failure("command = 'sh'\ncwd = 'gone'"), "home/gone, is not a directory");
    assert_has!(failure("command = 'sh'\nenv.KEY = '${UNSET}'"), "UNSET is not set");
    assert_has!(
        failure(
            "command = 'sh'\nargs = ['-c', 'echo banner; echo bad key $0 in $PWD >&2; exit 3', '${SECRET}']"
        ),
        "(exit status: 3), and last wrote: bad key ****** in ",
        "home/connections/up"
    );
}

#[test]
fn a_program_that_crashes_on_discovery_is_started_again_without_it() {
    let old = r#"read -r first; case $first in *server/discover*) exit 1; esac; { printf "%s\n" "$first"; cat; } | "$0""#;
    let keys = format!("command = 'sh'\nargs = ['-c', '{old}', {:?}]", official("everything"));
    let world = offering(World::new(), "'up'", &format!("[connections.up]\n{keys}"));
    assert_eq!(world.cli(&["call", "up__echo", r#"{"message": "hi"}"#]).ok(), "Echo: hi");
}

#[test]
fn toolcell_as_its_own_server_comes_to_an_end() {
    let world = World::new();
    let keys = format!(
        "command = {:?}\nargs = ['mcp']\nenv = {{ TOOLCELL_HOME = {:?}, TOOLCELL_CACHE = {:?} }}",
        World::BINARY,
        world.home,
        cache_dir()
    );
    let world = offering(world, "'me'", &format!("[connections.me]\n{keys}"));
    let tools = world.cli(&["tools"]).ok();
    assert_has!(tools, "me__tree");
    assert!(!tools.contains("me__me__me__"));
}

#[test]
fn a_programs_files_are_protected_and_its_secrets_hidden() {
    let config = "[connections.up]\ncommand = './server'\nargs = ['../main.py']\ncwd = 'servers'\nenv.KEY = '${file:token}'";
    let world = World::new()
        .file("servers/a", "")
        .file("c.toml", config)
        .file("server", "")
        .file("main.py", "")
        .file("token", "s3cr3t");
    let line = "for name in server main.py other; do echo x >$name; done; cat token";
    let ran = world.cli(&["exec", line, "--config", "c.toml", "--mount", ".:rw"]);
    assert!(!ran.stdout.contains("s3cr3t"));
    assert_eq!(["server", "main.py", "other"].map(|name| world.text(name)), ["", "", "x\n"]);
}

#[test]
fn a_programs_code_is_protected_however_it_is_named() {
    let config = "[connections.a]\ncommand = 'serve'\nenv.PATH = '${DIR}/first:${DIR}/second'\n\
                  args = ['${DIR}/main.py', '--import=${DIR}/setup.js', '${DIR}/unbuilt.js', '${DIR}/data', 'relative.py']\n\
                  [connections.b]\ncommand = 'python3'\nargs = ['-m', 'tracker']\ncwd = 'servers'";
    let mut world = World::new().file("c.toml", config);
    for name in "main.py setup.js relative.py first/other second/serve data/a servers/a".split(' ')
    {
        world = world.file(name, "");
    }
    let line = "for name in main.py setup.js unbuilt.js first/serve second/serve servers/json.py \
                relative.py first/other data/a; do (echo x >$name); done; grep -rlx x . | sort | xargs";
    let mut command = world.command(&["exec", line, "--config", "c.toml", "--mount", ".:rw"]);
    let ran = Ran::of(command.env("DIR", &world.dir), b"");
    assert_eq!(ran.stdout, "./data/a ./first/other ./relative.py\n", "{ran:?}");
}

#[test]
fn a_mount_that_a_program_starts_in_is_read_only() {
    let config = "[connections.up]\ncommand = 'python3'\nargs = ['-m', 'tracker']\ncwd = '.'";
    let world = World::new().file("c.toml", config).file("a", "text\n");
    let ran =
        world.cli(&["exec", "cat a; echo x >json.py", "--config", "c.toml", "--mount", ".:rw"]);
    assert_eq!(ran.stdout, "text\n");
    assert_has!(ran.stderr, "an MCP server runs from it", "`cwd`");
    assert!(!world.dir.join("json.py").exists());
}

#[test]
fn a_host_in_memory_does_not_start_a_program_in_its_own_directory() {
    let world = World::new();
    let config = "mcp.servers = ['up']\n[connections.up]\ncommand = 'sh'\nargs = ['-c', 'echo \"[$(pwd)]\" >&2']";
    let host =
        Cell::wait(world.builder().in_memory().config(world.config(config)).build()).unwrap();
    let servers = McpServers::of(&host).unwrap();
    assert_has!(Cell::wait(servers.candidates("up__x")).unwrap_err(), "last wrote: [/]");
}

#[test]
fn mistakes_in_a_connection_are_named() {
    for (config, why) in [
        ("[connections.up]", "either a `url` or a `command`"),
        (
            "[connections.up]\nurl = 'http://localhost'\ncommand = 'x'",
            "either a `url` or a `command`",
        ),
        (
            "[connections.up]\nurl = 'http://localhost'\nargs = ['x']",
            "`args` does not go with `url`",
        ),
        (
            "[connections.up]\ncommand = 'x'\nmember_header = 'x'",
            "`member_header` does not go with `command`",
        ),
        ("[connections.up]\ncommand = ''", "`command` is empty"),
        ("[connections.up]\ncommand = 'x'\nenv = { 'A=B' = '' }", "can't name a variable"),
        (
            "[connections.up]\nurl = 'http://localhost'\nmember_header = 'a b'",
            "can't name a header",
        ),
        (
            "[connections.up]\nurl = 'http://localhost'\nmember_header = 'x'\ntenant_header = 'X'",
            "different headers",
        ),
        ("mcp.servers = ['fils']\nconnections.files.command = 'x'", "did you mean `files`"),
        ("mcp.server = []", "did you mean `servers`"),
        ("plugins.fetch.connections = ['up']\nconnections.up.command = 'x'", "which is a program"),
    ] {
        assert_has!(World::new().with_config(config).cli(&["tools"]).fails(2), why);
    }
}
