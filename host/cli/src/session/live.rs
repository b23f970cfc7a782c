//! Shows a run as it happens: the agent's text on stdout, and its calls and notes on stderr.

use std::{
    io::Write,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use toolcell_agent::{Event, EventKind, Part};

use crate::terminal::{self, brief};

/// Tracks whether stdout is in the middle of a line, so that the line can be ended before anything
/// goes to stderr. Dropping it ends the line too, before a final error is printed.
#[derive(Default)]
struct Line {
    is_open: AtomicBool,
}

impl Line {
    fn end(&self) {
        if self.is_open.swap(false, Relaxed) {
            // A closed stdout has no line to end.
            let _ = writeln!(std::io::stdout());
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.end();
    }
}

/// Returns a function that prints each event. It ignores write errors, because a closed stdout is
/// no reason to stop the run.
pub(super) fn printer(session: &str, json: bool) -> impl Fn(Event) + Send + Sync + use<> {
    let session = session.to_owned();
    let line = Line::default();
    move |event| {
        if json {
            let _ = terminal::line(serde_json::json!(event));
            return;
        }
        let is_root = *event.session == session;
        if let EventKind::Text { text, .. } = &event.kind {
            if is_root {
                line.is_open.store(!text.ends_with('\n'), Relaxed);
                let _ = terminal::piece(text);
            }
            return;
        }
        // The next answer continues this one, so the line stays open.
        if let EventKind::Answer { cut_short: Some(_), parts, .. } = &event.kind
            && !parts.iter().any(|part| matches!(part, Part::Call(_)))
        {
            return;
        }
        line.end();
        let line = match event.kind {
            EventKind::Calling { call, .. } => {
                format!("→ {} {}", brief(&call.tool, 64), brief(&call.arguments, 160))
            }
            EventKind::Result { result, .. } if result.is_error => {
                format!("  failed: {}", brief(&result.text(), 240))
            }
            EventKind::Answer { cut_short: Some(why), .. } => {
                format!("note: the answer was cut short ({why})")
            }
            EventKind::Waiting { call: Some(call), .. } => format!(
                "? {} {}\n  waits for `toolcell session approve {} {}`, or `deny`",
                brief(&call.tool, 64),
                brief(&call.arguments, 2000),
                event.session,
                brief(&call.id, 128)
            ),
            EventKind::Compacted { .. } => "note: older turns were replaced by a summary".into(),
            EventKind::Restarted { .. } => "note: that answer is discarded".into(),
            EventKind::Notice { text, .. } => format!("note: {text}"),
            _ => return,
        };
        terminal::say(if is_root { line } else { format!("[{}] {line}", event.agent) });
    }
}
