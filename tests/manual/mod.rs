//! The examples of the README and of docs/, as they are printed there.

mod commands;

use std::{fs, path::PathBuf};

use crate::{serve::Served, support::*};

fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([repository().join("README.md")]).filter(|page| page.extension().unwrap() == "md")
}

/// Each fenced block of a language, with the name of its page.
fn blocks(language: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for page in pages() {
        let name = page.file_stem().unwrap().to_string_lossy();
        for block in fs::read_to_string(&page).unwrap().split("\n```").skip(1).step_by(2) {
            let (own, text) = block.split_once('\n').unwrap();
            found.extend((own == language).then(|| (name.to_string(), format!("{text}\n"))));
        }
    }
    assert!(!found.is_empty());
    found
}

/// The files and variables that the examples name. Every server in them becomes `web`.
fn furnished(config: &str, web: &Web) -> World {
    let (url, address) = (web.url(""), web.address().to_string());
    let endpoint = format!("[cluster]\nendpoint = '{url}'");
    let time_server = target_dir().join("clients/python/bin/mcp-server-time");
    let config = [
        ("oci://registry.example.com/acme/weather@sha256:…", "report.wasm"),
        ("https://api.github.com", &url),
        ("https://id.example.com", &url),
        ("https://issues.example.com", &url),
        ("temporal.internal:7233", &address),
        ("redis.internal:6379", &address),
        ("db.internal:5432", &address),
        ("127.0.0.1:6379", &address),
        ("[cluster]", &endpoint),
        ("/run/secrets/db", "secret"),
        ("mcp-server-time", time_server.to_str().unwrap()),
    ]
    .iter()
    .fold(config.to_owned(), |config, (printed, here)| config.replace(printed, here));
    let world = World::new().with_config(&config);
    let report = raw_guest(
        r#"{"tools": [{"name": "report", "description": "Reports.", "input_schema": {}}]}"#,
    );
    for dir in [&world.home, &world.dir] {
        fs::write(dir.join("report.wasm"), &report).unwrap();
    }
    fs::write(world.home.join("secret"), "password").unwrap();
    fs::copy(PROGRAM, world.home.join("sqlite.wasm")).unwrap();
    fs::copy(toolcell_test_guests::FAULTY, world.home.join("postgres.wasm")).unwrap();
    for dir in ["skills", "toolcell-packages", ".claude/skills"] {
        world.write(
            &format!("../user/{dir}/own/SKILL.md"),
            "---\nname: own\ndescription: Mine.\n---\n",
        );
    }
    world
}

fn with_variables(world: &World, mut command: std::process::Command) -> std::process::Command {
    let tokens = "ACME_TOKEN AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY GITHUB_TOKEN ISSUES_TOKEN KEY REDIS_PASSWORD TELEGRAM_TOKEN";
    command.envs(tokens.split(' ').map(|name| (name, "0123456789abcdef")));
    command.env("HOME", world.beside("user"));
    command
}

#[test]
fn every_config_is_accepted() {
    let web = Web::new(|_, wire| wire.reply(404, "", b""));
    // The one of docs/testing.md is a case, which `the_manual_s_case_passes` runs.
    for (page, config) in blocks("toml").into_iter().filter(|(page, _)| page != "testing") {
        println!("{page}:\n{config}");
        let world = furnished(&config, &web);
        let command = |arguments: &[&str]| with_variables(&world, world.command(arguments));
        match &*page {
            "server" => drop(Served::start(&world, &mut command(&["serve"]))),
            "sessions" => drop(Ran::of(&mut command(&["session", "list"]), b"").ok()),
            "telegram" => drop(Ran::of(&mut command(&["telegram", "members"]), b"").ok()),
            "cluster" if !cfg!(feature = "cluster") => {
                assert_has!(Ran::of(&mut command(&["tools"]), b"").fails(2), "built without");
            }
            _ => {
                let ran = Ran::of(&mut command(&["tools"]), b"");
                assert!(ran.code == 0 && !ran.stderr.contains("warning"), "{}", ran.stderr);
            }
        }
    }
}

/// Those of docs/python.md, and the README's Python, are run by the wheel's tests.
#[test]
fn every_listing_is_a_file_that_is_built_and_run() {
    let files = [
        "examples/embed.rs",
        "examples/hello/src/lib.rs",
        "host/project/templates/js/plugin.js",
        "host/project/templates/python/plugin.py",
        "host/project/templates/rust/src/lib.rs",
    ]
    .map(|file| fs::read_to_string(repository().join(file)).unwrap());
    let python =
        blocks("python").into_iter().filter(|(page, _)| !["python", "README"].contains(&&**page));
    for (page, listing) in python.chain(blocks("rust")).chain(blocks("js")) {
        assert!(files.iter().any(|file| file.ends_with(&listing)), "{page}:\n{listing}");
    }
}

#[test]
fn the_readme_s_server_edits_the_repository() {
    let (world, mut json) = (World::new(), blocks("json"));
    json.retain(|(page, _)| page == "README");
    let config = json[0].1.replace("/path/to/repo", world.dir.to_str().unwrap());
    let server = &serde_json::from_str::<Value>(&config).unwrap()["mcpServers"]["toolcell"];
    let arguments = server["args"].as_array().unwrap().iter().flat_map(Value::as_str);
    let mut server = Mcp::start(&mut world.command(&Vec::from_iter(arguments)));
    server.call("write_file", json!({ "path": "new", "content": "text" }));
    assert_eq!(world.text("new"), "text");
}

#[test]
fn every_word_of_a_synopsis_is_in_the_help() {
    let world = World::new();
    let lines =
        blocks("").into_iter().flat_map(|(_, text)| Vec::from_iter(text.lines().map(String::from)));
    for line in lines.filter(|line| line.starts_with("toolcell ")) {
        // An explanation starts with a word, after a gap.
        let explains =
            |(at, _): &(usize, _)| line[*at..].trim_start().starts_with(char::is_lowercase);
        let syntax =
            &line[..line.match_indices("   ").find(explains).map_or(line.len(), |(at, _)| at)];
        let words = Vec::from_iter(syntax.split([' ', '[', ']', '|']).skip(1).filter(|word| {
            !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c == '-')
        }));
        let help = |depth: usize| {
            world.cli(&[&words[..depth.min(words.len())], &["--help"]].concat()).stdout
        };
        let help = [help(0), help(1), help(2)].concat();
        for word in words.iter().filter(|word| **word != "-") {
            assert!(help.split([' ', '\n', ',']).any(|own| own == *word), "`{word}` of: {line}");
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        kept.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&file).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            let is_sound = file.exists() && (wanted.is_empty() || has_heading());
            assert!(is_sound || link.starts_with("https://"), "{link} in {}", page.display());
        }
    }
}
