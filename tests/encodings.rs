//! No encoding is guessed: text is UTF-8, or what a byte order mark or the caller says.

use std::fs;

use proptest::prelude::*;

use crate::support::*;

/// `中文 = 1` and a line feed, in GBK.
const GBK: &[u8] = b"\xd6\xd0\xce\xc4 = 1\n";

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn utf32(text: &str) -> Vec<u8> {
    text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect()
}

fn edit(old: &str, new: &str, encoding: Option<&str>) -> Value {
    json!({ "path": "f", "edits": [{ "old": old, "new": new }], "encoding": encoding })
}

#[track_caller]
fn assert_bytes(cell: &Cell, expected: &[u8]) {
    assert_eq!(cell.bytes("f").escape_ascii().to_string(), expected.escape_ascii().to_string());
}

#[test]
fn a_config_a_policy_or_a_case_that_does_not_decode_is_refused_with_its_line() {
    let config = b"[sandbox]\n# caf\xe9\nhidden = ['cl\xc3\xa9.pem']\n";
    let world = World::new().file("clé.pem", "secret").file("../c.toml", config);
    let read = || {
        let arguments = r#"{"path": "clé.pem"}"#;
        world.cli(&["call", "read_file", arguments, "--mount", ".", "--config", "../c.toml"])
    };
    assert_has!(read().fails(2), "c.toml: line 2 is not UTF-8; save it as UTF-8");
    for (bytes, why) in [
        (utf32("\u{FEFF}[sandbox]"), "UTF-32"),
        (utf16("[sandbox]"), "UTF-16 without a byte order mark"),
        ([utf16("\u{FEFF}#\n#\n"), b"\x00\xd8#\x00".into()].concat(), "line 3 is not UTF-16LE"),
    ] {
        world.write("../c.toml", bytes);
        assert_has!(read().fails(2), why);
    }

    world.write("p.yaml", b"version: '1.0'\ndescription: caf\xe9\n");
    assert_has!(
        world.cli(&["tools", "--plugin", PROBE, "--policy", "p.yaml"]).fails(2),
        "p.yaml: line 2 is not UTF-8"
    );
    let case = toolcell::Case::load(world.dir.join("p.yaml"));
    assert_has!(case.err().unwrap(), "p.yaml: line 2 is not UTF-8");
}

#[test]
fn a_secret_that_does_not_decode_is_not_sent_or_quoted() {
    let web = Web::new(echo);
    let world = World::new().file("../token", b"hunter-two-\xe9\n");
    let config = format!(
        "plugins.fetch.connections = ['api']\n[connections.api]\nurl = '{}'\nheaders = {{ x-key = '${{file:{}}}' }}",
        web.url("/"),
        world.beside("token").display()
    );
    let cell = world.configured(&config, Held);
    let error = cell.err("fetch", json!({ "url": "connection://api" })).to_string();
    assert_has!(error, "token: line 1 is not UTF-8");
    assert!(!error.contains("hunter") && web.seen().is_empty(), "{error}");
}

#[test]
fn a_prompt_on_stdin_that_does_not_decode_is_refused() {
    let script = repository().join("examples/scripted-model.jsonl");
    let ran = Ran::of(
        &mut World::new().command(&["run", "-", "--replay", script.to_str().unwrap()]),
        b"a\ncaf\xe9",
    );
    assert_has!(ran.fails(2), "stdin: line 2 is not UTF-8");
}

#[test]
fn read_file_says_when_text_is_not_utf8_and_takes_an_encoding() {
    let cell = World::new()
        .file("f", GBK)
        .file("latin", b"caf\xe9")
        .file("bare", utf16("é\n"))
        .file("marked", "\u{FEFF}é")
        .file("32", utf32("\u{FEFF}a"))
        .mount(Held);
    let unread = cell.output("read_file", json!({ "path": "f" }));
    assert_eq!(unread.text(), "\u{FFFD}\u{FFFD}\u{FFFD}\u{FFFD} = 1\n");
    assert_has!(String::from_iter(unread.notes()), "not UTF-8", "`encoding`");
    for (path, encoding, text) in [
        ("f", "GBK", "中文 = 1\n"),
        ("latin", "latin-1", "café"),
        ("bare", "utf_16le", "é\n"),
        ("marked", "gbk", "é"),
    ] {
        let output = cell.output("read_file", json!({ "path": path, "encoding": encoding }));
        assert_eq!((output.text().as_str(), output.notes().count()), (text, 0));
    }
    assert_has!(cell.note("read_file", json!({ "path": "latin", "encoding": "gbk" })), "not GBK");
    assert_has!(cell.err("read_file", json!({ "path": "f", "encoding": "ansi" })), "`ansi`", "gbk");
    assert_has!(cell.err("read_file", json!({ "path": "bare" })), "binary", "utf-16le");
    assert_has!(cell.err("read_file", json!({ "path": "32" })), "UTF-32");
    assert_has!(cell.note("grep", json!({ "pattern": "a" })), "`32`: it is UTF-32");
}

#[test]
fn windows_of_a_multibyte_encoding_join() {
    // The later bytes of these characters can pass for ASCII, or for the start of another.
    let shift_jis: [(&str, &[u8]); 4] =
        [("表", b"\x95\x5c"), ("あ", b"\x82\xa0"), ("a", b"a"), ("\n", b"\n")];
    let gb18030: [(&str, &[u8]); 4] =
        [("中", b"\xd6\xd0"), ("😀", b"\x94\x39\xfc\x36"), ("9", b"9"), (" ", b" ")];
    let cell = World::new().mount(Held);
    proptest!(seeded(40), |(picks in prop::collection::vec(0..4usize, 1..10), size in 1..6usize, is_japanese: bool)| {
        let (encoding, alphabet) = if is_japanese { ("shift_jis", shift_jis) } else { ("gb18030", gb18030) };
        let text = String::from_iter(picks.iter().map(|&pick| alphabet[pick].0));
        let bytes = Vec::from_iter(picks.iter().flat_map(|&pick| alphabet[pick].1).copied());
        cell.write("f", &bytes);
        let window = |offset| cell.ok("read_file", json!({ "path": "f", "offset": offset, "limit": size, "encoding": encoding }));
        prop_assert_eq!(String::from_iter((0..bytes.len()).step_by(size).map(window)), text);
    });

    cell.write("f", b"\xd6\xd0".repeat(20_000));
    let far = json!({ "path": "f", "offset": 30_001, "limit": 4, "encoding": "gbk" });
    assert_eq!(cell.ok("read_file", far), "中中");
}

#[test]
fn grep_says_when_a_file_is_not_utf8_and_takes_an_encoding() {
    let cell = World::new().file("f", GBK).file("g", "plain\n").mount(Held);
    assert_has!(cell.note("grep", json!({ "pattern": "中" })), "No matches", "Not UTF-8", ": f.");
    assert_has!(cell.note("grep", json!({ "pattern": "= 1" })), "Not UTF-8", "`encoding`");
    assert_eq!(cell.note("grep", json!({ "pattern": "plain" })), "");
    assert_eq!(cell.ok("grep", json!({ "pattern": "中", "encoding": "gbk" })), "f:1:中文 = 1\n");
}

#[test]
fn an_edit_is_made_in_the_encoding_that_is_given() {
    let cell = World::new().mount(ReadWrite);
    type Case = (&'static [u8], &'static str, &'static str, &'static str, &'static [u8]);
    let cases: [Case; 5] = [
        (GBK, "gbk", "= 1", "= 文", b"\xd6\xd0\xce\xc4 = \xce\xc4\n"),
        (b"# M\xfcnchen\r\n", "cp1252", "München", "Köln\n€", b"# K\xf6ln\r\n\x80\r\n"),
        (b"\x95\x5c \\", "shift_jis", "\\", "/", b"\x95\x5c /"),
        (b"\xc3\xa9 \xfc x", "utf-8", " x", " é", b"\xc3\xa9 \xfc \xc3\xa9"),
        (b"a\x00", "utf-16le", "a", "é", b"\xe9\x00"),
    ];
    for (before, encoding, old, new, after) in cases {
        cell.write("f", before);
        cell.ok("edit_file", edit(old, new, Some(encoding)));
        assert_bytes(&cell, after);
    }
}

#[test]
fn an_edit_that_could_mix_encodings_or_lose_a_character_is_refused() {
    let cell = World::new().mount(ReadWrite);
    type Case = (&'static [u8], Option<&'static str>, &'static str, &'static str, &'static str);
    let cases: [Case; 10] = [
        (GBK, None, "= 1", "= é", "line 1 is not UTF-8, so this edit could mix encodings"),
        (b"\xc3\xa9\n\xfc x", None, "x", "é", "line 2 is not UTF-8"),
        (b"M\xfcnchen", None, "M\u{FFFD}nchen", "Bonn", "give its `encoding`"),
        // The backslash is the second byte of 表.
        (b"\x95\x5c", None, "\\", "/", "could mix encodings"),
        (b"M\xfcnchen", Some("windows-1252"), "München", "東京", "windows-1252 has no `東`"),
        (b"a", Some("shift_jis"), "a", "¥", "Shift_JIS has no `¥`"),
        (b"a\ncaf\xe9\n", Some("gbk"), "a\n", "b\n", "line 2 is not GBK"),
        // One of the two codes of ≒, and not the one that an encoder writes.
        (b"\x87\x90 a", Some("shift_jis"), "a", "b", "would write with other bytes"),
        (b"\xfe\xff\xd8\x00\x00a", None, "a", "b", "line 1 is not UTF-16BE"),
        (b"\xff\xfe\0\0a\0\0\0", None, "a", "b", "UTF-32"),
    ];
    for (before, encoding, old, new, why) in cases {
        cell.write("f", before);
        assert_has!(cell.err("edit_file", edit(old, new, encoding)), why);
        assert_bytes(&cell, before);
    }
}

/// The user saves `f`, and the agent has seen that version, so it may rewrite it.
fn start_from(cell: &Cell, bytes: impl AsRef<[u8]>) {
    cell.write("f", bytes);
    Cell::wait(cell.sandbox.read("f")).unwrap();
}

#[test]
fn rewriting_a_file_keeps_its_format() {
    let cell = World::new().mount(ReadWrite);
    let cases: [(&[u8], &str, &[u8], &str); 6] = [
        (
            b"\xef\xbb\xbfa\r\nb\r\n",
            "a\nc\n",
            b"\xef\xbb\xbfa\r\nc\r\n",
            "keeping its byte order mark and CRLF line endings",
        ),
        (b"a\r\n", "a\r\nb\nc", b"a\r\nb\r\nc", "CRLF"),
        (b"\xef\xbb\xbfa", "\u{FEFF}b", b"\xef\xbb\xbfb", "4 bytes"),
        (b"\xff\xfea\0\r\0\n\0", "é\n", b"\xff\xfe\xe9\0\r\0\n\0", "UTF-16LE"),
        (b"\xfe\xff\0a", "b\n", b"\xfe\xff\0b\0\n", "UTF-16BE"),
        (b"a\n", "é\n", b"\xc3\xa9\n", "Wrote 3 bytes to f.\n"),
    ];
    for (before, content, after, said) in cases {
        start_from(&cell, before);
        let output = cell.output("write_file", json!({ "path": "f", "content": content }));
        assert_bytes(&cell, after);
        assert_has!(output.text(), said);
        assert_eq!(output.notes().count(), 0);
    }

    start_from(&cell, GBK);
    cell.ok("write_file", json!({ "path": "f", "content": "文\n", "encoding": "gbk" }));
    assert_bytes(&cell, b"\xce\xc4\n");
    start_from(&cell, "\u{FEFF}a\r\n");
    cell.ok("write_file", json!({ "path": "f", "content": "a\n", "verbatim": true }));
    assert_bytes(&cell, b"a\n");
    cell.ok("write_file", json!({ "path": "f", "content": "a\n", "encoding": "utf-16le" }));
    assert_bytes(&cell, b"\xff\xfea\0\n\0");
}

#[test]
fn rewriting_a_file_says_what_it_has_not_kept() {
    let cell = World::new().mount(ReadWrite);
    let late_stray_byte = ["line\n".repeat(100_000).as_bytes(), b"\xe9"].concat();
    let cases: [(&[u8], &str, &str); 6] = [
        (b"a\rb\r", "a\nb\n", "had CR line endings"),
        (GBK, "中文\n", "was not UTF-8, and is now UTF-8"),
        (&late_stray_byte, "é", "was not UTF-8"),
        (b"a\r\nb\n", "a\nb\n", "mixed line endings (1 LF, 1 CRLF)"),
        (b"a\n", "a\r\n", "had LF line endings"),
        (b"\xff\xfe\0\0a\0\0\0", "a", "UTF-32"),
    ];
    for (before, content, note) in cases {
        start_from(&cell, before);
        assert_has!(cell.note("write_file", json!({ "path": "f", "content": content })), note);
        assert_eq!(cell.text("f"), content);
    }
    start_from(&cell, utf16("\u{FEFF}a"));
    assert_has!(
        cell.note("write_file", json!({ "path": "f", "content": "a", "encoding": "utf-8" })),
        "was UTF-16LE, and is now UTF-8",
        "no longer has a byte order mark"
    );

    start_from(&cell, GBK);
    let as_read = json!({ "path": "f", "content": cell.read("f") });
    assert_has!(cell.err("write_file", as_read), "would be lost", "`encoding`");
    let lacking = json!({ "path": "f", "content": "😀", "encoding": "gbk" });
    assert_has!(cell.err("write_file", lacking), "GBK has no `😀`");
    assert_bytes(&cell, GBK);
}

#[test]
fn fetch_uses_the_declared_charset_and_says_when_the_body_is_not_that() {
    let web = Web::new(|request, wire| match request.target.as_str() {
        "/declared" => wire.reply(200, "content-type: text/plain; charset=gb2312\r\n", GBK),
        "/wrong" => wire.reply(200, "content-type: text/plain; charset=utf-8\r\n", GBK),
        "/unknown" => wire.reply(200, "content-type: text/plain; charset=ansi\r\n", b"a"),
        "/32" => wire.reply(200, "", &utf32("\u{FEFF}a")),
        "/failure" => wire.reply(500, "", GBK),
        _ => wire.reply(200, "", GBK),
    });
    let config = format!("plugins.fetch.hosts = ['{}']", web.address());
    let cell = World::new().configured(&config, Held);
    let get = |path, encoding: Option<&str>| json!({ "url": web.url(path), "encoding": encoding });
    assert_eq!(cell.ok("fetch", get("/declared", None)), "中文 = 1\n");
    for path in ["/", "/wrong"] {
        assert_has!(cell.ok("fetch", get(path, None)), "\u{FFFD} = 1");
        assert_has!(cell.note("fetch", get(path, None)), "not UTF-8", "`encoding`");
        assert_eq!(cell.ok("fetch", get(path, Some("gbk"))), "中文 = 1\n");
    }
    assert_has!(cell.note("fetch", get("/unknown", None)), "read as UTF-8", "`ansi`");
    assert_has!(cell.note("fetch", get("/32", None)), "UTF-32");
    assert_has!(cell.err("fetch", get("/failure", None)), "500", "not UTF-8");

    let sent = web.seen().len();
    assert_has!(cell.err("fetch", get("/", Some("ansi"))), "`ansi` is not an encoding");
    assert_eq!(web.seen().len(), sent);
}

#[test]
fn a_store_s_file_that_does_not_decode_is_named() {
    let world = World::new();
    let dir = world.beside("kept");
    fs::create_dir(&dir).unwrap();
    let config = format!("[stores.memory]\nbackend = 'files'\ndir = '{}'", dir.display());
    let cell = world.configured(&config, Held);
    cell.ok("store_put", json!({ "store": "memory", "key": "k", "value": "café" }));
    let file = dir.join(snapshot(&dir).into_keys().find(|path| path.ends_with("k.json")).unwrap());
    let latin1 = Vec::from_iter(fs::read_to_string(&file).unwrap().chars().map(|c| c as u8));
    fs::write(&file, latin1).unwrap();
    assert_has!(cell.err("store_get", json!({ "store": "memory", "key": "k" })), "is not UTF-8");
}

#[test]
fn the_shell_does_not_hand_a_tool_arguments_that_it_could_not_decode() {
    let cell =
        World::new().file("in", b"{\"path\": \"f\", \"content\": \"\xe9\"}").mount(ReadWrite);
    let (code, _, stderr) = cell.exec("cat in | tool write_file -");
    assert_has!(stderr, "not UTF-8");
    assert!(code != 0 && cell.listing() == "in");
}
