//! Replaces each byte of a secret with `*`, so that lengths and offsets stay right.
//!
//! A server may echo a secret in base64, or with any subset of its characters escaped. That is too
//! many spellings to list. So one Aho-Corasick search finds the places where a secret's first letters
//! and digits occur, and only those places are matched against the whole secret.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use bytes::Bytes;

/// A shorter secret turns up by chance, so masking it would both garble data and reveal it.
const SHORTEST: usize = 4;

/// How many letters and digits of a secret the search looks for, after its first character.
const HEAD_LENGTH: usize = 16;

/// Hides some secrets, in whole text or in a stream. It also finds them in base64, and with the
/// escapes of URLs, JSON and HTML.
///
/// ```
/// let mask = toolcell::net::Mask::new(["s3/cret".to_owned()]);
/// assert_eq!(mask.text("?key=s3%2Fcret"), "?key=*********");
/// ```
#[derive(Default)]
pub struct Mask {
    patterns: Vec<Pattern>,
    /// Finds the patterns' heads. `None` if there are no patterns.
    heads: Option<AhoCorasick>,
    /// For each head, the index of its pattern.
    owners: Vec<usize>,
    /// The end of the stream so far, which may be the start of a secret.
    held: Vec<u8>,
    /// `held`, with the secrets that end in it masked.
    held_masked: Vec<u8>,
}

impl Mask {
    /// Secrets of fewer than four bytes are left out.
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let long = secrets.into_iter().filter(|secret| secret.len() >= SHORTEST);
        Self::of_forms(long.flat_map(forms).collect())
    }

    fn of_forms(mut forms: Vec<String>) -> Self {
        let mut mask = Self::default();
        if forms.is_empty() {
            return mask;
        }
        forms.sort();
        forms.dedup();
        let mut all_heads = Vec::new();
        for (index, form) in forms.iter().enumerate() {
            mask.patterns.push(Pattern(form.chars().map(spellings).collect()));
            all_heads.extend(heads(form));
            mask.owners.resize(all_heads.len(), index);
        }
        // A mask is made for each request, so it uses the automaton that is quickest to build.
        let heads =
            AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(all_heads);
        mask.heads = Some(heads.expect("only gigabytes of heads are too many, and each is short"));
        mask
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
        let mut raw = std::mem::take(&mut self.held);
        let mut masked = std::mem::take(&mut self.held_masked);
        raw.extend_from_slice(&chunk);
        masked.extend_from_slice(&chunk);
        let safe = self.cover(&raw, &mut masked);
        self.held = raw.split_off(safe);
        self.held_masked = masked.split_off(safe);
        masked.into()
    }

    /// Returns what was held back, once the stream has ended.
    pub fn finish(&mut self) -> Bytes {
        self.held.clear();
        std::mem::take(&mut self.held_masked).into()
    }

    /// Masks in `masked` each secret that is in `raw`. Returns the offset of the first secret that
    /// `raw` may end in the middle of, or else the length of `raw`.
    fn cover(&self, raw: &[u8], masked: &mut [u8]) -> usize {
        let Some(heads) = &self.heads else { return raw.len() };
        let mut safe = raw.len();
        let mut check = |pattern: &Pattern, at: usize| {
            let (len, is_cut) = pattern.find(&raw[at..]);
            masked[at..at + len].fill(b'*');
            if is_cut {
                safe = safe.min(at);
            }
        };
        for head in heads.find_overlapping_iter(raw) {
            check(&self.patterns[self.owners[head.pattern()]], head.start());
        }
        // The search does not find a head that the end of `raw` cuts short.
        for at in raw.len().saturating_sub(heads.max_pattern_len())..raw.len() {
            self.patterns.iter().for_each(|pattern| check(pattern, at));
        }
        safe
    }
}

/// Returns each way in which `form` can begin: a spelling of its first character, and then the letters
/// and digits that follow, which no encoder escapes.
fn heads(form: &str) -> Vec<Vec<u8>> {
    let mut chars = form.chars();
    let mut heads = chars.next().map(spellings).unwrap_or_default();
    let rest = chars.as_str().bytes().take_while(u8::is_ascii_alphanumeric).take(HEAD_LENGTH);
    for head in &mut heads {
        head.extend(rest.clone());
    }
    heads
}

/// For each character of a text, the ways in which it may be written. Every encoder escapes another
/// set of characters.
struct Pattern(Vec<Vec<Vec<u8>>>);

impl Pattern {
    /// Returns how many bytes at the start of `text` spell the pattern, which is 0 if they don't, and
    /// whether more text could change that.
    fn find(&self, text: &[u8]) -> (usize, bool) {
        if !self.0[0].iter().any(|first| text.first() == first.first()) {
            return (0, false);
        }
        let mut ends = vec![0];
        let mut next = Vec::new();
        let mut is_cut = false;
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

/// Returns `c` as it is, and as URLs, JSON and HTML may escape it.
fn spellings(c: char) -> Vec<Vec<u8>> {
    let mut all = vec![c.to_string()];
    if !c.is_ascii_alphanumeric() {
        let code = u32::from(c);
        let bytes = c.to_string().into_bytes();
        let units = c.encode_utf16(&mut [0; 2]).to_vec();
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

/// Returns a secret, and the parts of it that show in base64. Whatever precedes it in the encoded
/// data, one of its first three bytes starts a group of three.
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

    #[test]
    fn a_secret_is_found_far_from_the_end_whatever_it_starts_with() {
        let padding = "x".repeat(100);
        for (secret, echo) in [("/key-0123", "%2Fkey%2d0123"), ("ésecret", "\\u00e9secret")] {
            let masked = Mask::new([secret.to_owned()]).text(&format!("{echo}{padding}"));
            assert_eq!(masked, "*".repeat(echo.len()) + &padding);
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
            let mut mask = Mask::new([secret.clone()]);
            let whole = chunks.concat();
            let mut passed: Vec<_> =
                chunks.into_iter().flat_map(|chunk| mask.push(chunk.into())).collect();
            passed.extend(mask.finish());
            let passed = String::from_utf8(passed).unwrap();
            prop_assert!(!passed.contains(&secret) && passed.len() == whole.len());
            prop_assert_eq!(&passed, &mask.text(&whole));
            prop_assert!(whole.contains(&secret) || whole.contains("%25") || passed == whole);
        }
    }
}
