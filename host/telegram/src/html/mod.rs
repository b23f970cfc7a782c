//! Markdown as Telegram's HTML, in parts that each fit a message and are valid alone.

mod markdown;

use self::markdown::{Run, Style};

/// In UTF-16 units. It is kept with the tags counted, which Telegram does not count.
pub(crate) const LONGEST: usize = 4096;

/// Telegram drops the styles after a message's hundredth.
const MOST_TAGS: usize = 100;

#[derive(Debug, Default)]
pub(crate) struct Part {
    pub(crate) html: String,
    /// For when Telegram refuses that. Links have their addresses after them.
    pub(crate) plain: String,
}

pub(crate) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// In UTF-16 units, as Telegram counts.
pub(crate) fn length(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}

fn escaped_length(c: char) -> usize {
    match c {
        '&' | '<' | '>' | '"' => "&quot;".len(),
        _ => c.len_utf16(),
    }
}

impl Style {
    /// Its opening and closing tags, but for a quote's. Code can be inside no other style, and have none inside.
    fn tags(&self) -> Vec<(String, &'static str)> {
        match (&self.block, &self.link) {
            (Some(language), _) if language.is_empty() => vec![("<pre>".into(), "</pre>")],
            (Some(language), _) => vec![(
                format!(r#"<pre><code class="language-{}">"#, escape(language)),
                "</code></pre>",
            )],
            (None, None) if self.is_code => vec![("<code>".into(), "</code>")],
            (None, link) => {
                let simple = [
                    (self.is_bold, "<b>", "</b>"),
                    (self.is_italic, "<i>", "</i>"),
                    (self.is_struck, "<s>", "</s>"),
                ];
                let simple = simple
                    .into_iter()
                    .filter(|(is, ..)| *is)
                    .map(|(_, open, close)| (open.into(), close));
                link.iter()
                    .map(|url| (format!(r#"<a href="{}">"#, escape(url)), "</a>"))
                    .chain(simple)
                    .collect()
            }
        }
    }
}

const QUOTE: (&str, &str) = ("<blockquote>", "</blockquote>");

#[derive(Default)]
struct Packer {
    parts: Vec<Part>,
    used: usize,
    tags: usize,
    is_in_quote: bool,
}

impl Packer {
    fn set_quote(&mut self, is_quoted: bool) {
        if let Some(part) = self.parts.last_mut().filter(|_| is_quoted != self.is_in_quote) {
            part.html += if is_quoted { QUOTE.0 } else { QUOTE.1 };
            self.is_in_quote = is_quoted;
        }
    }

    fn next_part(&mut self) {
        self.set_quote(false);
        self.parts.push(Part::default());
        (self.used, self.tags) = (0, 0);
    }

    fn add(&mut self, Run { text, style }: &Run) {
        let (tags, is_quoted, mut rest) =
            (style.tags(), style.is_quoted && style.block.is_none(), text.as_str());
        let (open, close) = (
            String::from_iter(tags.iter().map(|tag| &*tag.0)),
            String::from_iter(tags.iter().rev().map(|tag| tag.1)),
        );
        while !rest.is_empty() {
            let opens_quote = usize::from(is_quoted && !self.is_in_quote);
            let overhead =
                length(&open) + close.len() + opens_quote * (QUOTE.0.len() + QUOTE.1.len());
            let room = if self.tags + tags.len() + opens_quote > MOST_TAGS {
                0
            } else {
                LONGEST.saturating_sub(self.used + overhead)
            };
            let (now, later) =
                rest.split_at(cut(rest, room, self.used >= LONGEST / 2 || room == 0));
            if !now.is_empty() {
                self.set_quote(is_quoted);
                let escaped = escape(now);
                (self.used, self.tags) =
                    (self.used + overhead + length(&escaped), self.tags + tags.len() + opens_quote);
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

/// How many bytes of `text` go into `room`: up to a line's end, else a word's. With `may_wait`,
/// none rather than half a word.
fn cut(text: &str, room: usize, may_wait: bool) -> usize {
    let mut used = 0;
    let overflows = |(_, c): &(usize, char)| {
        used += escaped_length(*c);
        used > room
    };
    let Some((end, _)) = text.char_indices().find(overflows) else { return text.len() };
    let after = |separator| {
        text[..end].rfind(separator).map(|at| at + 1).filter(|at| may_wait || *at > end / 2)
    };
    after('\n').or_else(|| after(' ')).unwrap_or(if may_wait { 0 } else { end })
}

pub(crate) fn render(markdown: &str) -> Vec<Part> {
    let mut packer = Packer::default();
    packer.next_part();
    markdown::runs(markdown).iter().for_each(|run| packer.add(run));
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
            assert_eq!(Vec::from_iter(render(markdown).into_iter().map(|part| part.html)), [html]);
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
                prop_assert!(length(html).max(length(plain)) <= LONGEST && html.matches("</").count() <= MOST_TAGS);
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
