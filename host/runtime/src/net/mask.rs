//! Replacing secrets with as many `*`, so that lengths and offsets stay right.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use bytes::Bytes;
use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Anything shorter turns up by chance, and masking it would both garble data and reveal it.
const SHORTEST: usize = 4;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Default)]
pub(crate) struct Mask {
    forms: Vec<Vec<u8>>,
    /// The end of a stream so far that may be the start of a secret: as it came, and as masked.
    held: (Vec<u8>, Vec<u8>),
}

impl Mask {
    pub(crate) fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let mut forms = Vec::from_iter(secrets.into_iter().flat_map(forms));
        forms.retain(|form| form.len() >= SHORTEST);
        forms.sort();
        forms.dedup();
        Self { forms, ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.forms.is_empty()
    }

    pub(crate) fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = bytes.to_vec();
        self.cover(bytes, &mut masked);
        masked
    }

    pub(crate) fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    /// Takes the next part of a stream, and returns what is safe to pass on.
    pub(super) fn push(&mut self, chunk: Bytes) -> Bytes {
        if self.is_empty() {
            return chunk;
        }
        let (mut raw, mut masked) = std::mem::take(&mut self.held);
        raw.extend_from_slice(&chunk);
        masked.extend_from_slice(&chunk);
        self.cover(&raw, &mut masked);
        let begun = |form: &Vec<u8>| {
            (1..form.len().min(raw.len() + 1)).rev().find(|&len| raw.ends_with(&form[..len]))
        };
        let safe = raw.len() - self.forms.iter().filter_map(begun).max().unwrap_or(0);
        self.held = (raw.split_off(safe), masked.split_off(safe));
        masked.into()
    }

    /// What was held back, once the stream has ended.
    pub(super) fn finish(&mut self) -> Bytes {
        std::mem::take(&mut self.held).1.into()
    }

    fn cover(&self, raw: &[u8], masked: &mut [u8]) {
        for form in &self.forms {
            for at in memmem::find_iter(raw, form) {
                masked[at..at + form.len()].fill(b'*');
            }
        }
    }
}

/// The ways in which servers echo text: as it is, in JSON, in a URL, in HTML, and in base64.
fn forms(secret: String) -> Vec<Vec<u8>> {
    if secret.len() < SHORTEST {
        return Vec::new();
    }
    let quoted = serde_json::Value::from(secret.as_str()).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let html = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;")];
    let mut forms = vec![
        json.into(),
        json.replace('/', "\\/"),
        utf8_percent_encode(&secret, RESERVED).to_string(),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        html.iter().fold(secret.clone(), |text, (plain, escaped)| text.replace(plain, escaped)),
    ];
    // Whatever precedes it, one of these starts a group of three bytes.
    for rest in (0..3).map(|skipped| &secret.as_bytes()[skipped..]).filter(|rest| rest.len() >= 6) {
        let groups = &rest[..rest.len() / 3 * 3];
        forms.extend([STANDARD_NO_PAD.encode(groups), URL_SAFE_NO_PAD.encode(groups)]);
    }
    forms.into_iter().chain([secret]).map(String::into_bytes).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn common_encodings_are_masked() {
        let mask = Mask::new([r#"s3/cr+t"key=="#.to_owned()]);
        for echo in [r#"s3/cr+t"key=="#, r#"s3\/cr+t\"key=="#, "s3%2Fcr%2Bt%22key%3D%3D"] {
            assert_eq!(mask.text(&format!("<{echo}>")), format!("<{}>", "*".repeat(echo.len())));
        }
        for before in ["", "a", "ab"] {
            let echo = STANDARD_NO_PAD.encode(format!(r#"{before}s3/cr+t"key==, and more"#));
            assert!(mask.text(&echo).contains("************"), "{echo}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_cut_of_a_stream_lets_a_secret_through(
            secret in "[ab]{4,6}",
            chunks in prop::collection::vec("[abc]{0,5}", 0..20),
        ) {
            let (mut mask, whole) = (Mask::new([secret.clone()]), chunks.concat());
            let mut passed = Vec::from_iter(chunks.into_iter().flat_map(|chunk| mask.push(chunk.into())));
            passed.extend(mask.finish());
            let passed = String::from_utf8(passed).unwrap();
            prop_assert!(!passed.contains(&secret) && passed.len() == whole.len());
            prop_assert!(whole.contains(&secret) || passed == whole);
        }
    }
}
