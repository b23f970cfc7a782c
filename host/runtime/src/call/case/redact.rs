//! Leaving secrets out of a recording. Each is masked alike wherever it occurs, so a replay that
//! gets `****` from its config still builds the URL that the case has.

use serde_json::Value;
use toolcell_sandbox::Item;

use super::{Body, CaseFile, Files, Stores};
use crate::net::Mask;

/// Words that mark the name of a header, variable, argument or parameter as a secret's.
const SECRET_WORDS: [&str; 12] = [
    "apikey",
    "accesskey",
    "authkey",
    "privatekey",
    "authorization",
    "cookie",
    "credential",
    "passphrase",
    "passwd",
    "password",
    "secret",
    "token",
];

/// Endings of names that are only about a secret, or are a cursor's.
const HARMLESS_ENDINGS: [&str; 7] =
    ["type", "url", "uri", "endpoint", "pagetoken", "nexttoken", "continuationtoken"];

fn looks_secret(name: &str) -> bool {
    let name = name.to_lowercase().replace(['-', '_'], "");
    SECRET_WORDS.iter().any(|word| name.contains(word))
        && !HARMLESS_ENDINGS.iter().any(|end| name.ends_with(end))
}

/// A credential without the scheme that precedes it in a header.
fn without_scheme(value: &str) -> String {
    let schemes = ["Bearer ", "Basic ", "token "];
    schemes.iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value).into()
}

/// The values whose names tell that they are secrets.
pub(super) fn among<'a>(
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) -> impl Iterator<Item = String> {
    pairs.filter(|(name, _)| looks_secret(name)).map(|(_, value)| without_scheme(value))
}

fn in_json(value: &Value, is_secret: bool, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            for (name, value) in fields {
                in_json(value, is_secret || looks_secret(name), found);
            }
        }
        Value::Array(items) => {
            for item in items {
                in_json(item, is_secret, found);
            }
        }
        Value::String(text) if is_secret => found.push(without_scheme(text)),
        Value::String(text) => in_url(text, found),
        _ => {}
    }
}

fn in_url(text: &str, found: &mut Vec<String>) {
    let Ok(url) = url::Url::parse(text) else { return };
    found.extend(url.password().map(String::from));
    let secrets = url.query_pairs().filter(|(name, _)| name == "key" || looks_secret(name));
    found.extend(secrets.map(|(_, value)| value.into_owned()));
}

/// JSON, a form, or lines of `NAME=value`.
fn in_text(bytes: &[u8], found: &mut Vec<String>) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    if let Ok(value) = serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        return in_json(&value, false, found);
    }
    let pairs = text.lines().flat_map(|line| url::form_urlencoded::parse(line.as_bytes()));
    let secrets = pairs
        .filter(|(name, _)| name.chars().all(crate::names::is_name_char) && looks_secret(name));
    found.extend(secrets.map(|(_, value)| without_scheme(value.trim_matches(['"', '\'']))));
}

/// The content of each file and each entry.
fn contents<'a>(files: &'a Files, stores: &'a Stores) -> impl Iterator<Item = &'a [u8]> {
    let of_files = files.values().filter_map(|file| match &file.0 {
        Some(Item::File { bytes, .. }) => Some(&bytes[..]),
        _ => None,
    });
    let entries = stores.values().flat_map(|entries| entries.values());
    of_files.chain(entries.filter_map(|entry| Some(entry.0.value.as_ref()?.as_bytes())))
}

pub(super) fn redact(case_file: &mut CaseFile, known: impl Iterator<Item = String>) {
    let mut secrets: Vec<_> =
        known.chain(among(case_file.env.iter().map(|(name, value)| (&**name, &**value)))).collect();
    let bodies = case_file
        .http
        .iter()
        .flat_map(|exchange| exchange.request.iter().chain(&exchange.response));
    let texts = case_file
        .arguments
        .iter()
        .chain(&case_file.config)
        .chain(&case_file.expect.result)
        .map(String::as_bytes);
    let state = contents(&case_file.files, &case_file.stores)
        .chain(contents(&case_file.expect.files, &case_file.expect.stores));
    for bytes in texts.chain(bodies.map(|body| &body.0[..])).chain(state) {
        in_text(bytes, &mut secrets);
    }
    for exchange in &case_file.http {
        in_url(&exchange.url, &mut secrets);
        secrets.extend(among(exchange.headers.iter().map(|(name, value)| (&**name, &**value))));
    }

    let mask = Mask::new(secrets);
    let CaseFile { arguments, config, env, files, stores, http, expect, .. } = case_file;
    let of_result =
        expect.result.iter_mut().chain(&mut expect.error).chain(expect.notes.iter_mut().flatten());
    for text in arguments.iter_mut().chain(config).chain(env.values_mut()).chain(of_result) {
        *text = mask.text(text);
    }
    for exchange in http {
        for text in
            exchange.headers.values_mut().chain([&mut exchange.url]).chain(&mut exchange.error)
        {
            *text = mask.text(text);
        }
        for Body(bytes) in exchange.request.iter_mut().chain(&mut exchange.response) {
            *bytes = mask.bytes(bytes);
        }
    }
    mask_state(&mask, files, stores);
    mask_state(&mask, &mut expect.files, &mut expect.stores);
}

fn mask_state(mask: &Mask, files: &mut Files, stores: &mut Stores) {
    for file in files.values_mut() {
        if let Some(Item::File { bytes, .. }) = &mut file.0 {
            *bytes = mask.bytes(bytes);
        }
    }
    for entries in stores.values_mut() {
        let masked = std::mem::take(entries).into_iter().map(|(key, mut entry)| {
            entry.0.value = entry.0.value.map(|value| mask.text(&value));
            (mask.text(&key), entry)
        });
        *entries = masked.collect();
    }
}
