//! What a chat sees while the agent works: a draft of the answer, or else that the bot is typing.

use std::{collections::HashSet, time::Duration};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use toolcell_agent::{Event, EventKind};

use crate::{
    answer::{is_continued, is_silent},
    api::ApiError,
    bot::Bot,
    deliver, html,
    state::inbox::Item,
};

/// Telegram allows about one message a second in a chat.
const UPDATE_INTERVAL: Duration = Duration::from_secs(1);

/// How often an unchanged indicator is sent again. Telegram shows "typing" for 5 seconds, and a
/// draft for 30.
const TYPING_REFRESH: Duration = Duration::from_secs(3);
const DRAFT_REFRESH: Duration = Duration::from_secs(20);

/// How far a run has come.
#[derive(Default)]
pub(crate) struct Progress {
    /// The answer that is being written, or else the last one.
    text: String,
    /// How much of `text` is from answers that were cut short, which this one continues.
    saved: usize,
    /// Whether `text` is a whole answer, so that more text starts a new one.
    is_complete: bool,
    /// The calls that wait for approval, each as its session and its id.
    waiting: HashSet<(String, String)>,
}

impl Progress {
    /// `is_root` is false for a subagent's event, whose text is not for the chat.
    pub(crate) fn apply(&mut self, event: &Event, is_root: bool) {
        match &event.kind {
            EventKind::Waiting { call: Some(call), .. } => {
                self.add_waiting(&event.session, &call.id);
                // The message that asks for the approval ends the draft.
                self.text.clear();
                self.saved = 0;
            }
            EventKind::Decided { call_id, .. } => {
                self.waiting.remove(&(event.session.to_string(), call_id.clone()));
            }
            EventKind::Text { text, .. } if is_root => {
                if std::mem::take(&mut self.is_complete) {
                    self.text.clear();
                    self.saved = 0;
                }
                self.text += text;
            }
            EventKind::Restarted { .. } if is_root => self.text.truncate(self.saved),
            EventKind::Answer { parts, cut_short, .. } if is_root => {
                self.saved = self.text.len();
                self.is_complete = !is_continued(parts, cut_short.as_deref());
                self.waiting.clear();
            }
            _ => {}
        }
    }

    pub(crate) fn add_waiting(&mut self, session: &str, call_id: &str) {
        self.waiting.insert((session.into(), call_id.into()));
    }

    /// The text without a word that is still being written, which could turn out to be `[SILENT]`
    /// or the bot's token.
    fn draft(&self) -> &str {
        let text = if self.is_complete {
            &self.text
        } else {
            self.text.trim_end_matches(|c: char| c.is_ascii_graphic())
        };
        if is_silent(text) { "" } else { text }
    }
}

#[derive(PartialEq)]
enum Indicator {
    Typing,
    /// An empty draft shows "Thinking…", which takes back the text of the draft before it.
    Draft(String),
}

/// The id of an item's draft. It is never zero, and is the same after a restart.
pub(crate) fn draft_id(item: &Item) -> i64 {
    let [a, b, c, ..] = *blake3::hash(item.key.as_bytes()).as_bytes();
    i32::from_be_bytes([1, a, b, c]).into()
}

/// Shows `progress` until `work` ends.
pub(crate) async fn show_during<T>(
    bot: &Bot,
    item: &Item,
    progress: &Mutex<Progress>,
    work: impl Future<Output = T>,
) -> T {
    let has_ended = CancellationToken::new();
    let work = async {
        let _signal_end = has_ended.drop_guard_ref();
        work.await
    };
    let show = async {
        // An indicator that is on its way gets a moment to arrive, or it would linger after the answer.
        tokio::select! {
            () = keep_showing(bot, item, progress, &has_ended) => {}
            () = async { has_ended.cancelled().await; sleep(UPDATE_INTERVAL).await } => {}
        }
    };
    tokio::join!(work, show).0
}

async fn keep_showing(
    bot: &Bot,
    item: &Item,
    progress: &Mutex<Progress>,
    has_ended: &CancellationToken,
) {
    // Telegram has drafts only in private chats.
    let mut may_draft = item.queue.is_private();
    let mut shown: Option<(Indicator, Instant)> = None;
    loop {
        let has_draft = matches!(shown, Some((Indicator::Draft(_), _)));
        let indicator = match &*progress.lock() {
            progress if !progress.waiting.is_empty() => None,
            progress if may_draft && (has_draft || !progress.draft().is_empty()) => {
                Some(Indicator::Draft(progress.draft().into()))
            }
            _ => Some(Indicator::Typing),
        };
        let refresh = if has_draft { DRAFT_REFRESH } else { TYPING_REFRESH };
        let mut pause = UPDATE_INTERVAL;
        match indicator {
            None => shown = None,
            Some(indicator)
                if shown
                    .as_ref()
                    .is_some_and(|(last, at)| *last == indicator && at.elapsed() < refresh) => {}
            Some(indicator) => match show(bot, item, &indicator).await {
                Ok(()) => shown = Some((indicator, Instant::now())),
                Err(error) => {
                    pause = error.delay(None).max(TYPING_REFRESH);
                    if indicator != Indicator::Typing && matches!(error.status, Some(400..429)) {
                        tracing::info!(queue = %item.queue, "this answer gets no draft: {error}");
                        may_draft = false;
                    }
                }
            },
        }
        if timeout(pause, has_ended.cancelled()).await.is_ok() {
            return;
        }
    }
}

async fn show(bot: &Bot, item: &Item, indicator: &Indicator) -> Result<(), ApiError> {
    let mut parameters = deliver::address(bot, item.queue).await;
    let method = match indicator {
        Indicator::Typing => {
            parameters["action"] = "typing".into();
            "sendChatAction"
        }
        Indicator::Draft(markdown) => {
            // If the answer outgrows one message, the draft shows its last part.
            let part = html::render(&bot.api.mask_token(markdown)).pop().unwrap_or_default();
            parameters["draft_id"] = draft_id(item).into();
            parameters["text"] = json!(part.html);
            parameters["parse_mode"] = "HTML".into();
            parameters["can_stop"] = true.into();
            "sendMessageDraft"
        }
    };
    bot.api.call::<Value>(method, parameters).await?;
    Ok(())
}
