//! What a text is written in. Without a first line that says so, this is a guess.

use serde::de::IgnoredAny;

use super::{kind::Kind, text::Text};

const PLAIN: &str = "text/plain";
const SHELL: &str = "text/x-shellscript";
const PYTHON: &str = "text/x-script.python";

/// Only this many characters at the start are searched for signs of a language.
const SEARCHED: usize = 8192;

/// `bytes` may go on beyond what `text` has of them.
pub(super) fn identify(text: &Text, bytes: &[u8]) -> Kind {
    let start = &text.content[..text.content.floor_char_boundary(SEARCHED)];
    if let Some(kind) = json(bytes).or_else(|| whole_format(text, start)) {
        return kind;
    }
    let encoding = text.encoding;
    let (description, mime) = match script(start).or_else(|| source(start)) {
        Some((name, PYTHON)) => (format!("{name}, {encoding} text executable"), PYTHON),
        Some((name, mime)) if start.starts_with("#!") && name.ends_with("script") => {
            (format!("{name}, {encoding} text executable"), mime)
        }
        Some((name, mime)) => (format!("{name}, {encoding} text"), mime),
        None => (format!("{encoding} text"), PLAIN),
    };
    Kind::new(description + &text.remarks(), mime)
}

fn json(bytes: &[u8]) -> Option<Kind> {
    if !matches!(bytes.trim_ascii_start().first()?, b'{' | b'[') {
        return None;
    }
    let values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>().take(2);
    Some(match values.collect::<Result<Vec<_>, _>>().ok()?.len() {
        1 => Kind::new("JSON text data", "application/json"),
        _ => Kind::new("New Line Delimited JSON text data", "application/x-ndjson"),
    })
}

/// The formats whose description says nothing of the encoding.
fn whole_format(text: &Text, start: &str) -> Option<Kind> {
    let (description, mime) = if is_csv(&text.content) {
        ("CSV text", "text/csv")
    } else if start.starts_with("<svg") || start.starts_with("<?xml") && start.contains("<svg") {
        ("SVG Scalable Vector Graphics image", "image/svg+xml")
    } else if start.starts_with("-----BEGIN CERTIFICATE-----") {
        ("PEM certificate", PLAIN)
    } else if interpreter(start).is_some_and(|(name, _)| name == "perl") {
        ("Perl script text executable", "text/x-perl")
    } else {
        return None;
    };
    Some(Kind::new(description, mime))
}

/// Whether there are three rows or more, and the first ten have the same number of commas.
fn is_csv(text: &str) -> bool {
    let mut rows = Vec::new();
    let mut commas = 0;
    let mut is_quoted = false;
    for character in text.chars() {
        match character {
            '"' => is_quoted = !is_quoted,
            ',' if !is_quoted => commas += 1,
            '\n' if !is_quoted && rows.len() < 10 => rows.push(std::mem::take(&mut commas)),
            _ => {}
        }
    }
    rows.len() >= 3 && rows.iter().all(|commas| *commas > 0 && *commas == rows[0])
}

/// The name of the program after `#!`, and the whole command without `env`.
fn interpreter(text: &str) -> Option<(&str, &str)> {
    let line = text.lines().next()?.strip_prefix("#!")?.trim();
    // In Rust, `#![` starts an attribute.
    if line.starts_with('[') {
        return None;
    }
    let command = line.strip_prefix("/usr/bin/env ").unwrap_or(line);
    Some((command.split_whitespace().next()?.rsplit('/').next()?, command))
}

fn script(text: &str) -> Option<(String, &'static str)> {
    let (name, command) = interpreter(text)?;
    let (description, mime) = match name {
        "sh" if command.starts_with('/') => ("POSIX shell script", SHELL),
        "bash" => ("Bourne-Again shell script", SHELL),
        "zsh" => ("Paul Falstad's zsh script", SHELL),
        "node" | "nodejs" => ("Node.js script executable", "application/javascript"),
        "ruby" => ("Ruby script", "text/x-ruby"),
        _ if name.starts_with("python") => ("Python script", PYTHON),
        _ => return Some((format!("a {command} script"), PLAIN)),
    };
    Some((description.into(), mime))
}

fn source(text: &str) -> Option<(String, &'static str)> {
    let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
    let lower = text.to_ascii_lowercase();
    let tags = ["<!doctype html", "<html>", "<html ", "<head>", "<title>", "<script>", "<script "];
    let (description, mime) = if text.starts_with("<?php") {
        ("PHP script", "text/x-php")
    } else if text.starts_with("<?xml version=\"1.0\"") || text.starts_with("<?xml version='1.0'") {
        ("XML 1.0 document", "text/xml")
    } else if (text.starts_with("diff ") || text.starts_with("--- "))
        && has_line("+++ ")
        && has_line("@@")
    {
        ("unified diff output", "text/x-diff")
    } else if text.starts_with("\"\"\"") || text.lines().any(is_python) {
        ("Python script", PYTHON)
    } else if has_line("#include") || has_line("#pragma") || has_line("#if") && has_line("#endif") {
        let signs = ["using namespace ", "namespace ", "template", "class "];
        if signs.into_iter().any(has_line) {
            ("C++ source", "text/x-c++")
        } else {
            ("C source", "text/x-c")
        }
    } else if tags.iter().any(|tag| lower.contains(tag)) {
        ("HTML document", "text/html")
    } else {
        return None;
    };
    Some((description.into(), mime))
}

fn is_python(line: &str) -> bool {
    let words: Vec<_> = line.split_whitespace().collect();
    match words[..] {
        ["from", _, "import", _, ..] => line.starts_with("from"),
        ["def", .., last] => last.ends_with("):"),
        ["class", name, .., last] => name.contains('(') && last.ends_with("):"),
        ["class", name] => name.ends_with(':'),
        ["if", "__name__", "==", _] => true,
        _ => false,
    }
}
