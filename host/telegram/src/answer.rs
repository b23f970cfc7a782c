//! What a turn has to say to the chat.

use toolcell::Result;
use toolcell_agent::{EventKind, Part, Session};

/// How many events are read at a time.
const PAGE_SIZE: usize = 256;

pub(crate) fn is_silent(answer: &str) -> bool {
    ["", "[SILENT]", "NO_REPLY"].iter().any(|word| answer.trim().eq_ignore_ascii_case(word))
}

/// Whether the text of the next answer goes on where this one stops.
pub(crate) fn is_continued(parts: &[Part], cut_short: Option<&str>) -> bool {
    cut_short.is_some() && !parts.iter().any(|part| matches!(part, Part::Call(_)))
}

/// What the chat is told of an outcome's `cut_short`.
pub(crate) fn why_cut_short(reason: &str) -> &'static str {
    match reason {
        "refusal" => "I could not answer: the model has refused. Try putting it another way.",
        _ => "I could not finish: the model's answer was cut off.",
    }
}

/// The reply of a run that has ended early. The notice comes first, since `text` may stop inside a
/// block of code.
pub(crate) fn unfinished(notice: &str, text: Option<&str>) -> String {
    match text {
        Some(text) if !is_silent(text) => format!("{notice} This is what I have so far:\n\n{text}"),
        _ => notice.into(),
    }
}

/// The last text that the model has written since the last message, or an empty one. A model often
/// answers beside a call, and has nothing to add once it has seen the result.
pub(crate) async fn last_text(session: &Session) -> Result<String> {
    let mut last = String::new();
    let mut current = String::new();
    let mut after = None;
    loop {
        let events = session.events(after, PAGE_SIZE).await?;
        let Some(newest) = events.last() else { return Ok(last) };
        after = newest.id;
        for event in events {
            match event.kind {
                EventKind::Message { .. } => {
                    last.clear();
                    current.clear();
                }
                EventKind::Answer { parts, cut_short, .. } => {
                    current += &text_of(&parts);
                    if !current.trim().is_empty() {
                        last.clone_from(&current);
                    }
                    if !is_continued(&parts, cut_short.as_deref()) {
                        current.clear();
                    }
                }
                _ => {}
            }
        }
    }
}

fn text_of(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}
