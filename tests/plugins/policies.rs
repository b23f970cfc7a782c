//! Wassette's policies: each rule is enforced, or refused by name.

use std::net::TcpListener;

use super::*;

fn with_policy(world: World, permissions: &str) -> Cell {
    let (file, permissions) =
        (world.beside("policy.yaml"), permissions.replace("DIR", world.dir.to_str().unwrap()));
    std::fs::write(
        &file,
        format!("\u{feff}version: \"1.0\"\npermissions:\n{permissions}").replace('\n', "\r\n"),
    )
    .unwrap();
    with_stock(world, &[&format!("policy={}", file.display())])
}

#[test]
fn storage_rules_hold_for_each_path_however_it_is_reached() {
    let world = World::new()
        .file("top", "")
        .file("docs/a", "a")
        .file("out/keep/b", "b")
        .file("out/private/c", "c");
    let rules = "  storage:
    allow:
      - { uri: 'fs://DIR/docs', access: [read] }
      - { uri: 'fs://out/**', access: [read, write] }
    deny:
      - { uri: 'fs://out/private/**', access: [read, write] }
      - { uri: 'fs://workspace/out/keep', access: [write] }";
    let cell = with_policy(world.link("docs/up", "../top"), rules);
    assert_eq!(cell.ok("act", act("read", cell.dir.join("docs/a").display())), "a");
    assert_eq!(
        [cell.ok("act", act("list", ".")), cell.ok("act", act("list", "out"))],
        ["docs out ", "keep "]
    );
    cell.ok("act", act("write", "out/new"));
    for path in ["top", "docs/up", "docs/../top", "out/private/c", "out/PRIVATE/c", "/tmp/x"] {
        assert_has!(cell.err("act", act("read", path)), "policy does not let it be read");
    }
    for path in ["docs/a", "out/keep/b", "out/keep/new"] {
        assert_has!(cell.err("act", act("write", path)), "policy does not let it be written");
    }
    cell.err("act", act("remove", "out"));
    assert_eq!((cell.held(), cell.read("out/private/c")), (1, "c".into()));

    assert_has!(
        with_policy(World::new().file("f", ""), "  {}").err("act", act("read", "f")),
        "may not read files"
    );
    assert_eq!(
        with_policy(
            World::new().file("f", "f"),
            "  storage: { allow: [{ uri: 'fs:///', access: [read] }] }"
        )
        .ok("act", act("read", "f")),
        "f"
    );
}

#[test]
fn network_environment_and_memory_rules_hold() {
    let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [open, denied] = [0, 1].map(|at| servers[at].local_addr().unwrap());
    let rules = format!(
        "  network:
    allow: [{{ cidr: 127.0.0.0/8 }}]
    deny: [{{ host: 'http://{denied}/' }}, {{ host: '*' }}, {{ cidr: 0.0.0.0/0 }}]
  environment: {{ allow: [{{ key: CARGO_PKG_NAME }}] }}
  resources: {{ limits: {{ memory: 16Mi }} }}"
    );
    let cell = with_policy(World::new(), &rules);
    cell.ok("act", act("connect", open));
    assert_has!(cell.err("act", act("connect", denied)), "its policy denies that");
    assert_eq!(cell.ok("act", act("env", "CARGO_PKG_NAME")), "toolcell-cli");
    assert_has!(cell.err("act", act("allocate", 20_000_000)), "16 MiB");

    let cell = with_policy(
        World::new(),
        &format!("  network: {{ allow: [{{ host: 'localhost:{}' }}] }}", open.port()),
    );
    cell.ok("act", act("connect", open));
    assert_has!(cell.err("act", act("connect", denied)), "may not connect");
}

#[test]
fn every_rule_that_cannot_be_enforced_is_named() {
    let policy = "version: '1.0'
permissions:
  storage:
    allow: [{ uri: 'fs://a/*/b', access: [read] }, { uri: 'fs://log', access: [write] }]
  network: { allow: [{ host: 'https://example.com/api' }, { cidr: nonsense }] }
  environment: { allow: [{ key: 'AWS_*' }] }
  resources: { limits: { cpu: 500m, memory: lots } }
  runtime: { docker: { security: { privileged: false } } }
  ipc: {}";
    let world = World::new();
    let tools = |policy: &str| {
        world.write("policy.yaml", policy);
        world.cli(&["tools", "--plugin", STOCK, "--policy", "policy.yaml", "--mount", "."])
    };
    let refused = tools(policy).fails(2);
    assert_has!(
        refused,
        "storage.allow `fs://a/*/b`",
        "`fs://log`",
        "`https://example.com/api`",
        "`nonsense`",
        "`AWS_*`"
    );
    assert_has!(refused, "resources.limits.cpu", "resources.limits.memory", "permissions.runtime");
    assert_eq!(refused.lines().count(), 9, "{refused}");
    assert_has!(tools("version: '2.0'").fails(2), "version");
    assert_has!(tools("version: 1.0\npermissions: { storage: { alow: [] } }").fails(2), "alow");
    let outside = tools(
        "version: 1.0\npermissions: { storage: { allow: [{ uri: 'fs:///elsewhere', access: [read] }] } }",
    );
    assert_has!(
        outside.stderr,
        "`fs:///elsewhere`: it is outside the sandbox",
        "--mount /elsewhere"
    );
}

#[test]
fn a_denial_holds_where_its_symlink_leads_and_beside_other_grants() {
    let rules = "  storage:
    allow: [{ uri: 'fs://DIR', access: [read] }]
    deny: [{ uri: 'fs://keys', access: [read] }]";
    let cell = with_policy(World::new().file("real/k", "k").link("keys", "real"), rules);
    for path in ["keys/k", "real/k"] {
        assert_has!(cell.err("act", act("read", path)), "policy does not let it be read");
    }
    let world = World::new()
        .file("p.yaml", "version: '1.0'\npermissions: { network: { deny: [{ host: '*' }] } }");
    let tools = [
        "tools",
        "--plugin",
        STOCK,
        "--policy",
        "p.yaml",
        "--grant",
        "stock.hosts=example.com:443",
    ];
    assert_has!(world.cli(&tools).fails(2), "network.deny `*`", "grant more than the policy");
}
