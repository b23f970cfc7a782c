//! Replacing secrets with as many `*`, so that lengths and offsets stay right.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use bytes::Bytes;

/// Anything shorter turns up by chance, and masking it would both garble data and reveal it.
const SHORTEST: usize = 4;

/// Hides some secrets, in text or in a stream.
#[derive(Default)]
pub struct Mask {
    patterns: Vec<Pattern>,
    /// The end of a stream so far that may be the start of a secret: as it came, and as masked.
    held: (Vec<u8>, Vec<u8>),
}

impl Mask {
    /// Those that are too short to mask are left out.
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let long = secrets.into_iter().filter(|secret| secret.len() >= SHORTEST);
        let mut forms = Vec::from_iter(long.flat_map(forms));
        forms.sort();
        forms.dedup();
        let patterns = forms.iter().map(|form| Pattern(form.chars().map(spellings).collect()));
        Self { patterns: patterns.collect(), ..Self::default() }
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub(crate) fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = bytes.to_vec();
        self.cover(bytes, &mut masked);
        masked
    }

    /// Masks text that is whole.
    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    /// Takes the next part of a stream, and returns what is safe to pass on.
    pub fn push(&mut self, chunk: Bytes) -> Bytes {
        if self.is_empty() {
            return chunk;
        }
        let (mut raw, mut masked) = std::mem::take(&mut self.held);
        raw.extend_from_slice(&chunk);
        masked.extend_from_slice(&chunk);
        let safe = self.cover(&raw, &mut masked);
        self.held = (raw.split_off(safe), masked.split_off(safe));
        masked.into()
    }

    /// What was held back, once the stream has ended.
    pub fn finish(&mut self) -> Bytes {
        std::mem::take(&mut self.held).1.into()
    }

    /// Returns where the first secret starts that `raw` may end in the middle of.
    fn cover(&self, raw: &[u8], masked: &mut [u8]) -> usize {
        let mut starts = [false; 256];
        for spelling in self.patterns.iter().flat_map(|pattern| &pattern.0[0]) {
            starts[usize::from(spelling[0])] = true;
        }
        let mut safe = raw.len();
        for at in (0..raw.len()).filter(|&at| starts[usize::from(raw[at])]) {
            for pattern in &self.patterns {
                let (len, is_cut) = pattern.find(&raw[at..]);
                masked[at..at + len].fill(b'*');
                safe = if is_cut { safe.min(at) } else { safe };
            }
        }
        safe
    }
}

/// Text as the ways in which each of its characters may be written, since every encoder escapes
/// another set of them.
struct Pattern(Vec<Vec<Vec<u8>>>);

impl Pattern {
    /// How many bytes at the start of `text` spell it, and whether more text could change that.
    fn find(&self, text: &[u8]) -> (usize, bool) {
        if !self.0[0].iter().any(|first| text.first() == first.first()) {
            return (0, false);
        }
        let (mut ends, mut next, mut is_cut) = (vec![0], Vec::new(), false);
        for spellings in &self.0 {
            for (end, spelling) in
                ends.drain(..).flat_map(|end| spellings.iter().map(move |one| (end, one)))
            {
                let rest = &text[end..];
                is_cut |= rest.len() < spelling.len() && spelling.starts_with(rest);
                if rest.starts_with(spelling) && !next.contains(&(end + spelling.len())) {
                    next.push(end + spelling.len());
                }
            }
            std::mem::swap(&mut ends, &mut next);
            if ends.is_empty() {
                break;
            }
        }
        (ends.into_iter().max().unwrap_or(0), is_cut)
    }
}

/// As it is, and as URLs, JSON and HTML may escape it.
fn spellings(c: char) -> Vec<Vec<u8>> {
    let mut all = vec![c.to_string()];
    if !c.is_ascii_alphanumeric() {
        let (code, bytes, units) =
            (u32::from(c), c.to_string().into_bytes(), c.encode_utf16(&mut [0; 2]).to_vec());
        all.extend([
            bytes.iter().map(|byte| format!("%{byte:02x}")).collect(),
            bytes.iter().map(|byte| format!("%{byte:02X}")).collect(),
            units.iter().map(|unit| format!("\\u{unit:04x}")).collect(),
            units.iter().map(|unit| format!("\\u{unit:04X}")).collect(),
            format!("\\{c}"),
            format!("&#{code};"),
            format!("&#x{code:x};"),
            format!("&#x{code:X};"),
        ]);
        let named = [
            (' ', "+"),
            ('&', "&amp;"),
            ('<', "&lt;"),
            ('>', "&gt;"),
            ('"', "&quot;"),
            ('\'', "&apos;"),
        ];
        all.extend(named.iter().filter(|(own, _)| *own == c).map(|(_, name)| (*name).to_owned()));
    }
    all.into_iter().map(String::into_bytes).collect()
}

/// A secret, and what shows of it in base64: whatever precedes it there, one of its first three
/// bytes starts a group.
fn forms(secret: String) -> Vec<String> {
    let rests = (0..3).map(|skipped| &secret.as_bytes()[skipped..]).filter(|rest| rest.len() >= 6);
    let groups = rests.map(|rest| &rest[..rest.len() / 3 * 3]);
    let encoded =
        groups.flat_map(|groups| [STANDARD_NO_PAD.encode(groups), URL_SAFE_NO_PAD.encode(groups)]);
    encoded.chain([secret.clone()]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn common_encodings_are_masked() {
        let mask = Mask::new([r#"s3/cr+t"key=="#.to_owned()]);
        for echo in [
            r#"s3/cr+t"key=="#,
            r#"s3\/cr+t\"key=="#,
            "s3%2Fcr%2Bt%22key%3D%3D",
            "s3/cr%2bt%22key==",
            r#"s3/cr\u002Bt\"key\u003d\u003d"#,
            "s3/cr&#43;t&quot;key==",
        ] {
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
                secret in "[a%]{4,5}",
                chunks in prop::collection::vec("(a|%|%2|5|%25|c){0,3}", 0..20),
            ) {
                let (mut mask, whole) = (Mask::new([secret.clone()]), chunks.concat());
                let mut passed = Vec::from_iter(chunks.into_iter().flat_map(|chunk| mask.push(chunk.into())));
                passed.extend(mask.finish());
                let passed = String::from_utf8(passed).unwrap();
                prop_assert!(!passed.contains(&secret) && passed.len() == whole.len());
                prop_assert_eq!(&passed, &mask.text(&whole));
    prop_assert!(whole.contains(&secret) || whole.contains("%25") || passed == whole);
            }
        }
}
