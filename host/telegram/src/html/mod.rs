//! Markdown as Telegram's HTML, in parts that each fit a message and are valid alone.

mod markdown;

use self::markdown::{Run, Style};

/// The most UTF-16 units of a message. A part stays within this with its tags counted, though
/// Telegram counts only the text.
pub(crate) const MAX_LENGTH: usize = 4096;

/// Telegram drops the styles after a message's hundredth.
const MAX_TAGS: usize = 100;

#[derive(Debug, Default)]
pub(crate) struct Part {
    pub(crate) html: String,
    /// The text to send if Telegram refuses the HTML. Each link is followed by its address.
    pub(crate) plain: String,
}

pub(crate) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The length of a text in UTF-16 units, as Telegram counts.
pub(crate) fn length(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}

fn escaped_length(c: char) -> usize {
    match c {
        '&' | '<' | '>' | '"' => "&quot;".len(),
        _ => c.len_utf16(),
    }
}

/// The opening and closing tags of a style, outermost first, without those of a quote. Telegram lets
/// code be inside no other style, and have none inside it.
fn tags_of(style: &Style) -> Vec<(String, &'static str)> {
    if let Some(language) = &style.block {
        if language.is_empty() {
            return vec![("<pre>".into(), "</pre>")];
        }
        let open = format!(r#"<pre><code class="language-{}">"#, escape(language));
        return vec![(open, "</code></pre>")];
    }
    let mut tags = Vec::new();
    if let Some(url) = &style.link {
        tags.push((format!(r#"<a href="{}">"#, escape(url)), "</a>"));
    } else if style.is_code {
        return vec![("<code>".into(), "</code>")];
    }
    if style.is_bold {
        tags.push(("<b>".into(), "</b>"));
    }
    if style.is_italic {
        tags.push(("<i>".into(), "</i>"));
    }
    if style.is_struck {
        tags.push(("<s>".into(), "</s>"));
    }
    tags
}

const QUOTE: (&str, &str) = ("<blockquote>", "</blockquote>");

/// Fills parts with runs, one after the other.
#[derive(Default)]
struct Packer {
    parts: Vec<Part>,
    /// The length of the last part, and the number of its tags.
    used: usize,
    tags: usize,
    is_in_quote: bool,
}

impl Packer {
    fn set_quote(&mut self, is_quoted: bool) {
        if is_quoted != self.is_in_quote
            && let Some(part) = self.parts.last_mut()
        {
            part.html += if is_quoted { QUOTE.0 } else { QUOTE.1 };
            self.is_in_quote = is_quoted;
        }
    }

    fn next_part(&mut self) {
        self.set_quote(false);
        self.parts.push(Part::default());
        self.used = 0;
        self.tags = 0;
    }

    fn add(&mut self, Run { text, style }: &Run) {
        let tags = tags_of(style);
        let is_quoted = style.is_quoted && style.block.is_none();
        let open: String = tags.iter().map(|(open, _)| open.as_str()).collect();
        let close: String = tags.iter().rev().map(|(_, close)| *close).collect();
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let opens_quote = usize::from(is_quoted && !self.is_in_quote);
            let overhead =
                length(&open) + close.len() + opens_quote * (QUOTE.0.len() + QUOTE.1.len());
            let room = if self.tags + tags.len() + opens_quote > MAX_TAGS {
                0
            } else {
                MAX_LENGTH.saturating_sub(self.used + overhead)
            };
            let (now, later) =
                rest.split_at(cut(rest, room, self.used >= MAX_LENGTH / 2 || room == 0));
            if !now.is_empty() {
                self.set_quote(is_quoted);
                let escaped = escape(now);
                self.used += overhead + length(&escaped);
                self.tags += tags.len() + opens_quote;
                let address =
                    style.link.as_ref().filter(|url| *url != text).map(|url| format!(" ({url})"));
                if let Some(part) = self.parts.last_mut() {
                    part.html.extend([&open, &escaped, &close].map(String::as_str));
                    part.plain.extend([now, &address.unwrap_or_default()]);
                }
            }
            rest = later;
            if !rest.is_empty() {
                self.next_part();
            }
        }
    }
}

/// Returns how many bytes of `text` go into `room`: up to the end of a line, or else of a word. With
/// `may_defer`, it returns 0 rather than split a word, which then starts the next part.
fn cut(text: &str, room: usize, may_defer: bool) -> usize {
    let mut used = 0;
    let overflows = |(_, c): &(usize, char)| {
        used += escaped_length(*c);
        used > room
    };
    let Some((end, _)) = text.char_indices().find(overflows) else { return text.len() };
    let after = |separator| {
        text[..end].rfind(separator).map(|at| at + 1).filter(|at| may_defer || *at > end / 2)
    };
    after('\n').or_else(|| after(' ')).unwrap_or(if may_defer { 0 } else { end })
}

pub(crate) fn render(markdown: &str) -> Vec<Part> {
    let mut packer = Packer::default();
    packer.next_part();
    for run in markdown::runs(markdown) {
        packer.add(&run);
    }
    packer.set_quote(false);
    // Telegram refuses a blank message.
    packer.parts.retain(|part| !part.plain.trim().is_empty());
    packer.parts
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    #[test]
    fn markdown_becomes_the_tags_that_telegram_has() {
        for (markdown, html) in [
            ("open my_file and my_dir if a<b", "open my_file and my_dir if a&lt;b"),
            (
                "__init__ is 2*3*4 <b>as</b> written",
                "__init__ is 2*3*4 &lt;b&gt;as&lt;/b&gt; written",
            ),
            (
                "# Plan\r\n**a `b`** _c_ ~~d~~ ~5",
                "<b>Plan</b>\n\n<b>a </b><code>b</code> <i>c</i> <s>d</s> ~5",
            ),
            ("3. a\n   - b\n4. c\n\nend", "3. a\n   • b\n4. c\n\nend"),
            (
                "[`x`](https://a.example/?a&b) [y](notes.md)",
                r#"<a href="https://a.example/?a&amp;b">x</a> y (notes.md)"#,
            ),
            ("> a\n> > *b*\n\nc", "<blockquote>a\n\n<i>b</i></blockquote>\n\nc"),
            (
                "```rust title\nif a < b {\n    c\n}\n```",
                "<pre><code class=\"language-rust\">if a &lt; b {\n    c\n}</code></pre>",
            ),
            ("| a | b |\n|---|---|\n| 1 | 2 |", "<pre>| a | b |\n|---|---|\n| 1 | 2 |</pre>"),
            (r"\*not\* *so*", "*not* <i>so</i>"),
        ]
        .into_iter()
        .chain(
            [
                "Errors:\n\n[ERROR]: timeout\n[2]: https://a.example/x\n\nFact[^1]\n\n[^1]: Source",
                "src/*/tests/*.rs and a/**/b/**/c",
                "def f(*args, **kwargs): return x*y",
                r"\\server\share\_x and \d+\.\d+",
            ]
            .map(|as_it_is| (as_it_is, as_it_is)),
        ) {
            let parts: Vec<_> = render(markdown).into_iter().map(|part| part.html).collect();
            assert_eq!(parts, [html]);
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..Config::default() })]

        #[test]
        fn parts_fit_are_balanced_and_lose_nothing(
            pieces in prop::collection::vec((prop::sample::select(vec!["**", "*", "`", "\n```\n", "\n> ", "\n\n", "\n- ", "<", "&", "😀", " ", "[l](https://a.example)", "**b** ", "w"]), 1..900usize, any::<bool>()), 0..40),
        ) {
            let markdown = String::from_iter(pieces.iter().map(|(piece, count, is_long)| piece.repeat(if *is_long { *count } else { 1 })));
            let (parts, visible) = (render(&markdown), |text: String| text.replace(" (https://a.example)", "").replace(char::is_whitespace, ""));
            for Part { html, plain } in &parts {
                prop_assert!(length(html).max(length(plain)) <= MAX_LENGTH && html.matches("</").count() <= MAX_TAGS);
                let mut open = Vec::new();
                for tag in html.split('<').skip(1).map(|rest| rest.split([' ', '>']).next().unwrap()) {
                    match tag.strip_prefix('/') {
                        Some(name) => prop_assert_eq!(open.pop(), Some(name)),
                        None => open.push(tag),
                    }
                }
                prop_assert!(open.is_empty());
            }
            let whole = markdown::runs(&markdown).into_iter().map(|run| run.text);
            prop_assert_eq!(visible(parts.into_iter().map(|part| part.plain).collect()), visible(whole.collect()));
        }
    }
}
