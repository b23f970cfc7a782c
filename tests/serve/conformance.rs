//! The official MCP conformance suite.

use std::collections::BTreeSet;

use super::*;

#[test]
fn it_passes_but_for_what_is_listed_as_not_offered() {
    let (world, clients) = (World::new(), target_dir().join("clients"));
    let mut serve = command(&world, "");
    serve
        .args(["--plugin", toolcell_test_guests::CONFORMANCE, "--skills"])
        .arg(repository().join("examples/skills"));
    let served = Served::start(&world, &mut serve);
    let skills = ["directory", "enumeration", "manifest"]
        .map(|part| format!("--scenario sep-2640-skills-{part} --spec-version 2026-07-28 --force"));
    for arguments in ["2025-11-25", "2026-07-28"]
        .map(|version| format!("--requirements {version}"))
        .iter()
        .chain(&skills)
    {
        let mut suite = world.program(clients.join("node22/bin/node"));
        suite
            .arg(repository().join("tests/clients/conformance.cjs"))
            .env("NODE_PATH", clients.join("node/node_modules"));
        let ran = Ran::of(
            suite
                .args([&format!("{}/mcp", served.url), ACME, "-o", "."])
                .args(arguments.split(' ')),
            b"",
        );
        assert!(ran.stdout.to_lowercase().contains("passed"), "{ran:?}");
    }

    let listed = BTreeSet::from_iter(
        include_str!("not-offered.txt")
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(String::from),
    );
    let (mut failed, mut passed) = (BTreeSet::new(), 0);
    for run in world.on_disk().keys().filter(|path| path.ends_with("/checks.json")) {
        // Its directory is `server-SCENARIO-TIME`.
        let scenario =
            &run["server-".len()..run.len() - "-2026-01-01T00-00-00-000Z/checks.json".len()];
        for check in serde_json::from_str::<Vec<Value>>(&world.text(run)).unwrap() {
            passed += usize::from(check["status"] == "SUCCESS");
            if check["status"] == "FAILURE" {
                failed.insert(
                    listed
                        .get(scenario)
                        .cloned()
                        .unwrap_or_else(|| format!("{scenario}/{}", check["id"].as_str().unwrap())),
                );
            }
        }
    }
    assert_eq!(failed, listed);
    assert!(passed > 150, "only {passed} checks have passed");
}
