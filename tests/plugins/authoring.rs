//! The tutorial of docs/plugins.md, in each language and with its real toolchain.

use std::{path::PathBuf, process::Command};

use super::*;

/// A project outside the checkout.
struct Author {
    world: World,
    dir: PathBuf,
}

impl Author {
    fn new(options: &[&str]) -> Self {
        Self::named("word-count", options)
    }

    /// Rust projects share a target directory, where those of one name overwrite each other's build.
    fn named(name: &str, options: &[&str]) -> Self {
        let world = World::new();
        world.cli(&[&["plugin", "new", name], options].concat()).ok();
        Self { dir: world.dir.join(name), world }
    }

    /// Two builds of an interpreter differ, so their code is not worth keeping.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.world.command(arguments);
        command.current_dir(&self.dir).env("TOOLCELL_CACHE", self.world.beside("cache"));
        command.env("CARGO_TARGET_DIR", target_dir().join("authors"));
        command
    }

    fn cli(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments), b"")
    }

    fn add(&self, file: &str, source: &str) {
        let path = format!("word-count/{file}");
        self.world.write(&path, self.world.text(&path) + source);
    }

    /// The template is the tutorial's listing, and does what the tutorial says.
    fn follow_the_tutorial(&self, file: &str, more_source: &str) {
        let page = std::fs::read_to_string(repository().join("docs/plugins.md")).unwrap();
        assert_has!(page, self.world.text(&format!("word-count/{file}")));
        self.add(file, more_source);
        assert_has!(self.cli(&["plugin", "build"]).ok(), "word-count.wasm");
        assert_eq!(self.cli(&["plugin", "test"]).ok(), "ok      tests/count.toml\n");
        assert_has!(
            self.cli(&["plugin", "add", "word-count.wasm", "--yes"]).stderr,
            "stores=memory"
        );

        self.world.write("word-count/notes.txt", "uno dós\n");
        let count = |more: &[&str]| {
            self.cli(
                &[&["call", "count_words", r#"{"path": "notes.txt"}"#, "--mount", "."], more]
                    .concat(),
            )
        };
        assert_eq!(count(&[]).ok(), "{\"words\":2,\"total\":2}\n");
        assert_eq!(count(&["--record", "tests/second.toml"]).ok(), "{\"words\":2,\"total\":4}\n");
        assert_eq!(self.cli(&["plugin", "test"]).ok().matches("ok  ").count(), 2);
        assert_eq!(
            self.cli(&["call", "count_words", r#"{"path": "absent"}"#]).fails(1),
            "error: `absent` does not exist\n"
        );
    }

    /// Calls the tool `more`, which uses the rest of the language's helper.
    fn use_the_rest(&self, bug: &[&str]) {
        let web = Web::new(|request, wire| match &*request.target {
            "/old" => wire.reply(302, "location: /new\r\n", b""),
            "/new" => wire.reply(200, "", b"moved"),
            "/cyrillic" => {
                wire.reply(200, "content-type: text/plain; charset=KOI8-R\r\n", b"\xc4\xc1")
            }
            _ => wire.reply(200, "", &request.body),
        });
        let grants = [
            "files=write",
            "tools=tree",
            "commands=bash",
            "config.unit=cm",
            &format!("hosts={}", web.address()),
        ];
        let grants = grants.map(|grant| format!("--grant=word-count.{grant}"));
        let more = |arguments: Value| {
            let arguments = arguments.to_string();
            self.cli(&Vec::from_iter(
                ["call", "more", &arguments, "--mount", "."]
                    .into_iter()
                    .chain(grants.iter().map(String::as_str)),
            ))
        };
        let arguments = json!({ "url": web.url("/"), "points": [{ "x": "1", "color": "red" }] });
        let (one, other) = (more(arguments.clone()), more(arguments));
        assert_has!(one.stderr, r#""printed" plugin="word-count""#);
        let [mut one, other] =
            [one, other].map(|ran| serde_json::from_str::<Value>(&ran.ok()).unwrap());
        assert_ne!(one["random"].take(), other["random"]);
        let expected = json!({ "x": 1, "echo": { "é": 1 }, "followed": "moved", "keys": ["words_counted"], "files": ["made"], "shell": "hi\n", "tree": true, "unit": "cm", "kind": "not-found", "random": null });
        assert_eq!(one, expected);
        assert_has!(
            more(json!({ "url": "", "points": [{ "x": 1, "color": "pink" }] })).fails(1),
            "`points[0].color`"
        );
        let crash = more(json!({ "url": "", "points": [] })).fails(1);
        bug.iter().for_each(|piece| assert_has!(crash, *piece));
    }
}

#[test]
fn in_rust() {
    Author::new(&["--lang", "rust"]).follow_the_tutorial("src/lib.rs", "");
}

#[test]
fn in_python() {
    let author = Author::new(&["--lang", "python"]);
    author.follow_the_tutorial("plugin.py", include_str!("more.py"));
    author.use_the_rest(&["IndexError", "at more (plugin.py:"]);
}

#[test]
fn in_javascript() {
    let author = Author::new(&["--lang", "js"]);
    author.follow_the_tutorial("plugin.js", include_str!("more.js"));
    author.use_the_rest(&["TypeError", "at run"]);
}

#[test]
fn a_store_s_backend() {
    let author = Author::named("ledger", &["--kind", "store"]);
    assert_eq!(author.cli(&["plugin", "test"]).ok().matches("ok  ").count(), 9);
    author.cli(&["plugin", "add", "ledger.wasm"]).ok();
    let readme = author.world.text("ledger/README.md");
    std::fs::write(
        author.world.home.join("config.toml"),
        readme.split("```toml").nth(1).unwrap().split("```").next().unwrap(),
    )
    .unwrap();
    author.cli(&["store", "put", "notes", "k", "1"]).ok();
    assert_eq!(author.cli(&["store", "get", "notes", "k"]).ok(), "1\n");
}

#[test]
fn what_is_missing_or_in_the_way_is_named() {
    for (language, how) in
        [("rust", "rustup"), ("python", "pip install componentize-py"), ("js", "npm install")]
    {
        let author = Author::new(&["--lang", language]);
        assert_has!(
            Ran::of(author.command(&["plugin", "build"]).env("PATH", ""), b"").fails(1),
            "is not installed",
            how
        );
    }
    let world = World::new().file("taken/f", "mine");
    assert_has!(world.cli(&["plugin", "new", "taken"]).fails(1), "not empty");
    assert_has!(world.cli(&["plugin", "new", "My Tool"]).fails(1), "lower-case");
    assert_has!(
        world.cli(&["plugin", "new", "x", "--lang", "js", "--kind", "store"]).fails(2),
        "--lang rust"
    );
    assert_has!(world.cli(&["plugin", "build"]).fails(1), "plugin new");
    assert_eq!(world.listing(), "taken taken/f");
}
