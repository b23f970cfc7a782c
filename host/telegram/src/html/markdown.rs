//! Markdown as a flat list of styled text.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// A longer address is written as text, so that a tag always leaves room in a message.
const MAX_URL: usize = 300;

/// Noncharacters, which stand in for what the parser would swallow: the colon that makes a line such
/// as `[ERROR]: timeout` a link's definition, and the backslashes of paths and patterns.
const COLON: &str = "\u{FDD0}";
const BACKSLASH: &str = "\u{FDD1}";

fn protect_literals(source: &str) -> String {
    let text = source
        .replace("\r\n", "\n")
        .replace(COLON, "")
        .replace(BACKSLASH, "")
        .replace("]:", &format!("]{COLON}"));
    // A star can still be escaped.
    text.replace('\\', BACKSLASH).replace(&format!("{BACKSLASH}*"), "\\*")
}

fn restore_literals(text: &str) -> String {
    text.replace(COLON, ":").replace(BACKSLASH, "\\")
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Style {
    pub(super) is_bold: bool,
    pub(super) is_italic: bool,
    pub(super) is_struck: bool,
    pub(super) is_code: bool,
    pub(super) is_quoted: bool,
    pub(super) link: Option<String>,
    /// The language of a block of code, which may be empty.
    pub(super) block: Option<String>,
}

pub(super) struct Run {
    pub(super) text: String,
    pub(super) style: Style,
}

#[derive(Default)]
struct Writer {
    runs: Vec<Run>,
    style: Style,
    /// For each open tag: the style before it, and what ends it.
    open: Vec<(Style, String)>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// The line breaks that come before any more text.
    breaks: usize,
    /// Whether the last text is the bullet or number of a list's item.
    is_at_marker: bool,
}

impl Writer {
    fn push(&mut self, text: &str, style: Style) {
        match self.runs.last_mut() {
            Some(last) if last.style == style => last.text += text,
            _ => self.runs.push(Run { text: text.into(), style }),
        }
    }

    fn write(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let breaks = std::mem::take(&mut self.breaks);
        if breaks > 0
            && !self.is_at_marker
            && let Some(last) = self.runs.last_mut()
        {
            last.text.truncate(last.text.trim_end_matches('\n').len());
            let between = Style {
                is_quoted: last.style.is_quoted && self.style.is_quoted,
                ..Style::default()
            };
            self.push(&"\n".repeat(breaks), between);
        }
        self.is_at_marker = false;
        self.push(&restore_literals(text), self.style.clone());
    }

    fn start(&mut self, tag: Tag<'_>, source: &str, range: Range<usize>) {
        let before = self.style.clone();
        let own = &source[range.clone()];
        let mut end = String::new();
        // `__init__`, `2*3*4`, `src/*/*.rs` and `f(*a) + x*y` are not meant as emphasis.
        let is_in_word = source[..range.start]
            .ends_with(|c: char| c.is_ascii_alphanumeric() || "/.=".contains(c));
        let runs_on = source[range.end..].starts_with(|c: char| c.is_ascii_alphanumeric());
        let mut mark = |writer: &mut Self, length: usize| {
            end = own.get(..length).unwrap_or_default().into();
            writer.write(&end);
        };
        match tag {
            Tag::Strong if is_in_word || own.starts_with('_') => mark(self, 2),
            Tag::Emphasis if is_in_word || runs_on => mark(self, 1),
            Tag::Strikethrough if !own.starts_with("~~") => mark(self, 1),
            Tag::Strong | Tag::Heading { .. } => self.style.is_bold = true,
            Tag::Emphasis => self.style.is_italic = true,
            Tag::Strikethrough => self.style.is_struck = true,
            Tag::BlockQuote(_) => self.style.is_quoted = true,
            Tag::CodeBlock(kind) => {
                let info = if let CodeBlockKind::Fenced(info) = &kind { &**info } else { "" };
                self.style.block =
                    Some(format!("{:.32}", info.split([' ', ',']).next().unwrap_or_default()));
                self.breaks = self.breaks.max(1);
            }
            Tag::Link { dest_url: url, .. } | Tag::Image { dest_url: url, .. } => {
                let is_linkable = url.len() <= MAX_URL
                    && (url.starts_with("https://") || url.starts_with("http://"));
                if is_linkable && !own.starts_with("[]") && !own.starts_with("![]") {
                    self.style.link = Some(restore_literals(&url));
                } else if !own.starts_with('<') {
                    end = format!(" ({url})");
                }
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number = self.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
                let indent = "   ".repeat(self.lists.len().saturating_sub(1).min(8));
                self.breaks = self.breaks.max(1);
                self.is_at_marker = false;
                self.write(
                    &number.map_or(format!("{indent}• "), |number| format!("{indent}{number}. ")),
                );
                self.is_at_marker = true;
            }
            _ => {}
        }
        self.open.push((before, end));
    }

    fn end(&mut self, tag: TagEnd) {
        let (style, end) = self.open.pop().unwrap_or_default();
        self.style = style;
        self.write(&end);
        if let TagEnd::List(_) = tag {
            self.lists.pop();
        }
        if let TagEnd::Paragraph
        | TagEnd::Heading(_)
        | TagEnd::CodeBlock
        | TagEnd::HtmlBlock
        | TagEnd::Table
        | TagEnd::List(_) = tag
        {
            self.breaks = if self.lists.is_empty() { 2 } else { 1 };
        }
    }

    fn write_as(&mut self, text: &str, style: Style) {
        let usual = std::mem::replace(&mut self.style, style);
        self.write(text);
        self.style = usual;
    }
}

/// Parses Markdown. HTML in it stays text. A table becomes a block of code, since Telegram has no tables.
pub(super) fn runs(source: &str) -> Vec<Run> {
    let source = protect_literals(source);
    let mut writer = Writer::default();
    let mut events =
        Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES)
            .into_offset_iter();
    while let Some((event, range)) = events.next() {
        match event {
            Event::Start(Tag::Table(_)) => {
                writer.write_as(
                    &source[range],
                    Style { block: Some(String::new()), ..Style::default() },
                );
                events.find(|(event, _)| *event == Event::End(TagEnd::Table));
                writer.breaks = 2;
            }
            Event::Start(tag) => writer.start(tag, &source, range),
            Event::End(tag) => writer.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => writer.write(&text),
            Event::Code(code) => {
                writer.write_as(&code, Style { is_code: true, ..writer.style.clone() })
            }
            Event::SoftBreak | Event::HardBreak => writer.write("\n"),
            Event::Rule => {
                writer.write("———");
                writer.breaks = 2;
            }
            _ => {}
        }
    }
    if writer.runs.is_empty() {
        writer.write(source.trim());
    }
    if let Some(last) = writer.runs.last_mut() {
        last.text.truncate(last.text.trim_end_matches('\n').len());
    }
    writer.runs
}
