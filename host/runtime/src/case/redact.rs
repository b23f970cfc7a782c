//! Leaving secrets out of a recording. Each is masked alike wherever it occurs, so a replay that
//! gets `****` from its config still builds the URL that the case has.

use serde_json::Value;
use toolcell_sandbox::Item;

use super::{Body, Files, Script, Stores};
use crate::net::Mask;

/// Words that mark the name of a header, variable, argument or parameter as a secret's.
const TELLING: [&str; 9] = [
    "apikey",
    "accesskey",
    "privatekey",
    "authorization",
    "cookie",
    "credential",
    "password",
    "secret",
    "token",
];

/// The values whose names tell that they are secrets.
pub(super) fn among<'a>(
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) -> impl Iterator<Item = String> {
    let is_telling = |name: &str| {
        let name = name.to_lowercase().replace(['-', '_'], "");
        TELLING.iter().any(|word| name.contains(word))
    };
    let bare = |value: &'a str| {
        ["Bearer ", "Basic ", "token "]
            .iter()
            .find_map(|scheme| value.strip_prefix(scheme))
            .unwrap_or(value)
    };
    pairs.filter(move |(name, _)| is_telling(name)).map(move |(_, value)| bare(value).to_owned())
}

fn in_json(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            found.extend(among(
                fields.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))),
            ));
            fields.values().for_each(|value| in_json(value, found));
        }
        Value::Array(items) => items.iter().for_each(|value| in_json(value, found)),
        _ => {}
    }
}

fn in_form(text: &[u8], found: &mut Vec<String>) {
    let pairs = Vec::from_iter(url::form_urlencoded::parse(text));
    let named = pairs.iter().filter(|(name, _)| name.chars().all(crate::tool::is_plain));
    found.extend(among(named.map(|(name, value)| (&**name, &**value))));
}

impl Script {
    pub(super) fn redact(&mut self, known: impl Iterator<Item = String>) {
        let mut secrets = Vec::from_iter(
            known.chain(among(self.env.iter().map(|(name, value)| (&**name, &**value)))),
        );
        let bodies =
            self.http.iter().flat_map(|exchange| exchange.request.iter().chain(&exchange.response));
        let texts = self.arguments.iter().chain(&self.config).map(String::as_bytes);
        for bytes in texts.chain(bodies.map(|body| &body.0[..])) {
            serde_json::from_slice(bytes).iter().for_each(|value| in_json(value, &mut secrets));
        }
        for exchange in &self.http {
            exchange
                .url
                .split_once('?')
                .iter()
                .for_each(|(_, query)| in_form(query.as_bytes(), &mut secrets));
            exchange.request.iter().for_each(|body| in_form(&body.0, &mut secrets));
            secrets.extend(among(exchange.headers.iter().map(|(name, value)| (&**name, &**value))));
        }

        let mask = Mask::new(secrets);
        let Self { arguments, config, env, files, stores, http, expect, .. } = self;
        let of_result = expect
            .result
            .iter_mut()
            .chain(&mut expect.error)
            .chain(expect.notes.iter_mut().flatten());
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
