//! A rule that names nothing is an error.

use super::*;

#[test]
fn serve_refuses_a_name_that_stands_for_nothing() {
    for (config, said) in [
        ("[agents.default]\napprove = ['wirte_file']", "did you mean `write_file`"),
        ("[members.ada]\ntools = ['read_fiel']", "did you mean `read_file`"),
        ("[members.ada]\nstores = ['memroy']", "did you mean `memory`"),
        ("[members.ada]\nconnections = ['api']", "[members.ada]: there is no connection `api`"),
        ("[server]\nmodels = ['opnai/test']", "`models` under [server]"),
    ] {
        let world = World::new();
        let mut command = command(&world, config);
        let mut child = command
            .args(["--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        if !url.is_empty() {
            child.kill().unwrap();
        }
        let ended = child.wait_with_output().unwrap();
        assert_eq!(ended.status.code(), Some(2), "{config}");
        assert_has!(String::from_utf8_lossy(&ended.stderr), said);
    }
}

#[test]
fn every_command_refuses_a_misspelt_key() {
    for (config, meant) in [
        ("[agents.default]\naprove = ['bash']", "approve"),
        ("[sessions]\nretrys = 1", "retries"),
        ("[server]\ntenant_cals = 1", "tenant_calls"),
        ("[members.ada]\ntool = []", "tools"),
        ("[telegram.roles.guest]\nconections = []", "connections"),
    ] {
        let world = World::new().with_config(config);
        for command in [&["tools"][..], &["sandbox", "list"], &["session", "list"]] {
            assert_has!(world.cli(command).fails(2), "line 2", &format!("did you mean `{meant}`"));
        }
    }
}

#[test]
fn a_tenants_grants_name_only_what_exists() {
    let world = World::new();
    let served = Served::new(
        &world,
        "[agents.default]\nsubagents = ['helper']\nmcp_servers = ['up']\n[agents.helper]\nprompt = 'Help.'\n\
         [connections.up]\nurl = 'http://127.0.0.1:1/mcp'",
    );
    let tenant =
        |words: &[&str]| world.cli(&[&["tenant"], words, &["--config", "../config.toml"]].concat());
    assert_has!(tenant(&["add", "new", "tools=read_fiel"]).fails(1), "did you mean `read_file`");
    assert_eq!(tenant(&["list"]).ok(), "");
    tenant(&["add", "new", "tools=grep,fetch,run,helper,up__any.tool", "stores=memory"]).ok();
    assert_has!(tenant(&["grant", "new", "stores=memroy"]).fails(1), "did you mean `memory`");
    for grants in
        [json!({ "tools": ["gerp"] }), json!({ "tools": ["pu__x"] }), json!({ "stores": ["x"] })]
    {
        served.json(ADMIN, "PUT /v1/tenants/new/grants", grants).fails(400, "invalid");
    }

    // Without the plugin that has `run`, other grants can still be changed.
    std::fs::write(world.beside("config.toml"), world.config("")).unwrap();
    tenant(&["grant", "new", "files=read"]).ok();
}
