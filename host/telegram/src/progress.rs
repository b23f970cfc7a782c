//! What a chat sees while the agent works: a draft of the answer, or else that the bot is typing.

use std::{collections::HashSet, time::Duration};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use toolcell_agent::{Event, EventKind};

use crate::{
    answer::{is_continued, is_silent},
    api::Failure,
    channel::Bot,
    html,
    inbox::Item,
};

/// Telegram allows about one message a second in a chat.
const TICK: Duration = Duration::from_secs(1);

/// How often each is sent again. Telegram shows the first for 5 seconds, and the second for 30.
const TYPING_REFRESH: Duration = Duration::from_secs(3);
const DRAFT_REFRESH: Duration = Duration::from_secs(20);

/// How far a run has come.
#[derive(Default)]
pub(crate) struct Progress {
    /// The answer that is being written, or else the last one.
    text: String,
    /// How much of `text` is from answers that were cut short, which this one continues.
    saved: usize,
    /// Whether more text would be that of another answer.
    is_whole: bool,
    /// The calls that wait for approval, each as its session and its id.
    waiting: HashSet<(String, String)>,
}

impl Progress {
    /// `is_root` unless the event is a subagent's, whose text is not for the chat.
    pub(crate) fn note(&mut self, event: &Event, is_root: bool) {
        match &event.kind {
            EventKind::Waiting { call: Some(call), .. } => {
                self.waits_for(&event.session, &call.id);
                // The message that asks for the approval ends the draft.
                self.text.clear();
                self.saved = 0;
            }
            EventKind::Decided { call_id, .. } => {
                self.waiting.remove(&(event.session.to_string(), call_id.clone()));
            }
            EventKind::Text { text, .. } if is_root => {
                if std::mem::take(&mut self.is_whole) {
                    self.text.clear();
                    self.saved = 0;
                }
                self.text += text;
            }
            EventKind::Restarted { .. } if is_root => self.text.truncate(self.saved),
            EventKind::Answer { parts, cut_short, .. } if is_root => {
                self.saved = self.text.len();
                self.is_whole = !is_continued(parts, cut_short.as_deref());
                self.waiting.clear();
            }
            _ => {}
        }
    }

    pub(crate) fn waits_for(&mut self, session: &str, call_id: &str) {
        self.waiting.insert((session.into(), call_id.into()));
    }

    /// The text without a word that is still being written, which could turn out to be `[SILENT]`
    /// or the bot's token.
    fn draft(&self) -> &str {
        let text = if self.is_whole {
            &self.text
        } else {
            self.text.trim_end_matches(|c: char| c.is_ascii_graphic())
        };
        if is_silent(text) { "" } else { text }
    }
}

#[derive(PartialEq)]
enum Sign {
    Typing,
    /// An empty one shows "Thinking…", and so takes back what the last one has shown.
    Draft(String),
}

/// Not zero, and the same after a restart.
pub(crate) fn draft_id(item: &Item) -> i64 {
    let [a, b, c, ..] = *blake3::hash(item.key.as_bytes()).as_bytes();
    i32::from_be_bytes([1, a, b, c]).into()
}

impl Bot {
    /// Shows `progress` until `work` ends.
    pub(crate) async fn show_progress<T>(
        &self,
        item: &Item,
        progress: &Mutex<Progress>,
        work: impl Future<Output = T>,
    ) -> T {
        let has_ended = CancellationToken::new();
        let work = async {
            let _ends = has_ended.drop_guard_ref();
            work.await
        };
        let show = async {
            // A sign that is on its way gets a moment to arrive, or it would linger after the answer.
            tokio::select! {
                () = self.show_signs(item, progress, &has_ended) => {}
                () = async { has_ended.cancelled().await; sleep(TICK).await } => {}
            }
        };
        tokio::join!(work, show).0
    }

    async fn show_signs(
        &self,
        item: &Item,
        progress: &Mutex<Progress>,
        has_ended: &CancellationToken,
    ) {
        // Telegram has drafts only in private chats, and only these have ids above zero.
        let mut may_draft = item.lane.home > 0;
        let mut shown: Option<(Sign, Instant)> = None;
        loop {
            let has_draft = matches!(shown, Some((Sign::Draft(_), _)));
            let sign = match &*progress.lock() {
                progress if !progress.waiting.is_empty() => None,
                progress if may_draft && (has_draft || !progress.draft().is_empty()) => {
                    Some(Sign::Draft(progress.draft().into()))
                }
                _ => Some(Sign::Typing),
            };
            let refresh = if has_draft { DRAFT_REFRESH } else { TYPING_REFRESH };
            let mut pause = TICK;
            match sign {
                None => shown = None,
                Some(sign)
                    if shown
                        .as_ref()
                        .is_some_and(|(last, at)| *last == sign && at.elapsed() < refresh) => {}
                Some(sign) => match self.show(item, &sign).await {
                    Ok(()) => shown = Some((sign, Instant::now())),
                    Err(failure) => {
                        pause = failure.pause(0).max(TYPING_REFRESH);
                        if sign != Sign::Typing && matches!(failure.status, Some(400..429)) {
                            tracing::info!(lane = %item.lane, "this answer gets no draft: {failure}");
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

    async fn show(&self, item: &Item, sign: &Sign) -> Result<(), Failure> {
        let mut parameters = self.address(item.lane).await;
        let method = match sign {
            Sign::Typing => {
                parameters["action"] = "typing".into();
                "sendChatAction"
            }
            Sign::Draft(markdown) => {
                // Of an answer that outgrows a message, the part that is being written is shown.
                let part = html::render(&self.api.masked(markdown)).pop().unwrap_or_default();
                parameters["draft_id"] = draft_id(item).into();
                parameters["text"] = json!(part.html);
                parameters["parse_mode"] = "HTML".into();
                parameters["can_stop"] = true.into();
                "sendMessageDraft"
            }
        };
        self.api.call::<Value>(method, parameters).await.map(drop)
    }
}
