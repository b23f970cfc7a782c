//! Calls that wait for approval, as messages with buttons.

mod arguments;
mod press;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{sync::mpsc::UnboundedReceiver, time::timeout};
use tokio_util::sync::CancellationToken;
use toolcell::{Host, Result};
use toolcell_agent::{Event, EventKind, Session, ToolCall};

use self::arguments::escape_invisible;
use crate::{
    api::{Failure, InputFile},
    channel::Bot,
    conversation::Lane,
    html::{Part, escape, length},
    records::Records,
};

/// Arguments that are longer are sent as a file, so that all of what is approved can be read.
const LONGEST_ARGUMENTS: usize = 3000;

/// How long a turn waits for buttons to be taken away.
const EDIT_TIMEOUT: Duration = Duration::from_secs(10);

const NOT_WAITING: &str = "This call is no longer waiting.";

/// A call that the chat is asked about.
#[derive(Clone, Serialize, Deserialize)]
struct Question {
    lane: Lane,
    /// The call's, which may be a subagent's.
    session: String,
    call_id: String,
    tool: String,
    /// None if they are sent as a file.
    arguments: Option<String>,
    /// The ids of its chat and its message, once that is sent.
    message: Option<(i64, i64)>,
}

impl Question {
    fn is_about(&self, session: &str, call_id: &str) -> bool {
        self.session == session && self.call_id == call_id
    }

    /// The call, with `status` below it.
    fn text(&self, status: &str) -> Part {
        let tool = format!("{:.128}", self.tool);
        let arguments = self.arguments.as_deref().unwrap_or("Its arguments are in the file above.");
        Part {
            html: format!(
                "<b>{}</b>\n<pre>{}</pre>\n{}",
                escape(&tool),
                escape(arguments),
                escape(status)
            ),
            plain: format!("{tool}\n{arguments}\n{status}"),
        }
    }
}

/// The questions that are open, each under a random key that its buttons carry.
pub(crate) struct Approvals(Records<Question>);

impl Approvals {
    pub(crate) async fn open(host: &Host) -> Result<Self> {
        Records::open(host, "approvals").await.map(Self)
    }

    async fn of(&self, lane: Lane) -> Result<Vec<(String, Question)>> {
        let mut all = self.0.all().await?;
        all.retain(|(_, question)| question.lane == lane);
        Ok(all)
    }
}

impl Bot {
    /// Asks the chat about each call that waits, as the run's `events` tell of them, and takes the
    /// buttons away when it is decided or the run has ended.
    pub(crate) async fn offer_approvals(
        &self,
        lane: Lane,
        session: &Session,
        is_resumed: bool,
        mut events: UnboundedReceiver<Event>,
        has_ended: &CancellationToken,
    ) {
        let log = |done: Result<()>| {
            if let Err(error) = done {
                tracing::warn!(%lane, "can't keep the buttons of an approval up to date: {error}");
            }
        };
        if is_resumed {
            log(self.resume_questions(lane, session).await);
        }
        let mut may_have_asked = is_resumed;
        loop {
            let event = tokio::select! {
                biased;
                Some(event) = events.recv() => event,
                () = has_ended.cancelled() => break,
            };
            may_have_asked = true;
            match &event.kind {
                EventKind::Waiting { call: Some(call), .. } => {
                    log(self.ask(lane, &event.session, call).await)
                }
                EventKind::Decided { call_id, approved, member, .. } => {
                    let verdict = if *approved { "Approved" } else { "Denied" };
                    let status =
                        format!("{verdict} by {}.", member.as_deref().unwrap_or("the operator"));
                    let is_it = |question: &Question| question.is_about(&event.session, call_id);
                    log(self.close_questions(lane, &status, is_it).await);
                }
                _ => {}
            }
        }
        if may_have_asked {
            log(self.close_all_questions(lane).await);
        }
    }

    pub(crate) async fn close_all_questions(&self, lane: Lane) -> Result<()> {
        self.close_questions(lane, NOT_WAITING, |_| true).await
    }

    /// A run that is taken up does not tell again of the calls that wait.
    async fn resume_questions(&self, lane: Lane, session: &Session) -> Result<()> {
        let waiting = session.info().await?.approvals;
        let is_over = |question: &Question| {
            !waiting.iter().any(|one| question.is_about(&one.session, &one.call.id))
        };
        self.close_questions(lane, NOT_WAITING, is_over).await?;
        for approval in &waiting {
            self.ask(lane, &approval.session, &approval.call).await?;
        }
        Ok(())
    }

    /// Does nothing if the chat has been asked about this call.
    async fn ask(&self, lane: Lane, session: &str, call: &ToolCall) -> Result<()> {
        let open = self.approvals.of(lane).await?;
        let key = match open.into_iter().find(|(_, question)| question.is_about(session, &call.id))
        {
            Some((_, Question { message: Some(_), .. })) => return Ok(()),
            Some((key, _)) => key,
            None => format!("{:032x}", rand::random::<u128>()),
        };
        let arguments = escape_invisible(&self.api.masked(&call.arguments));
        let mut question = Question {
            lane,
            session: session.into(),
            call_id: call.id.clone(),
            tool: call.tool.clone(),
            arguments: (length(&arguments) <= LONGEST_ARGUMENTS).then(|| arguments.clone()),
            message: None,
        };
        // It is saved first, since a button can be pressed as soon as it is sent.
        self.approvals.0.put(&key, &question).await?;
        match self.send_question(&key, &question, arguments).await {
            Ok(sent) => {
                question.message = sent["chat"]["id"].as_i64().zip(sent["message_id"].as_i64())
            }
            Err(failure) => tracing::warn!(
                %lane,
                "can't ask the chat about a call, which waits for `toolcell session approve {session} {}`: {failure}",
                call.id
            ),
        }
        self.approvals.0.put(&key, &question).await
    }

    async fn send_question(
        &self,
        key: &str,
        question: &Question,
        arguments: String,
    ) -> Result<Value, Failure> {
        let Question { lane, session, call_id, .. } = question;
        if question.arguments.is_none() {
            let file = InputFile {
                field: "document",
                name: "arguments.json".into(),
                content: arguments.into(),
            };
            self.send(*lane, "sendDocument", json!({}), Some(&file)).await?;
        }
        let status = format!(
            "This call waits for approval, here or with toolcell session approve {session} {call_id}. /stop gives up."
        );
        let buttons = json!([
            { "text": "Approve", "style": "success", "callback_data": format!("approve:{key}") },
            { "text": "Deny", "style": "danger", "callback_data": format!("deny:{key}") },
        ]);
        let keyboard = json!({ "reply_markup": { "inline_keyboard": [buttons] } });
        self.send_text(*lane, &question.text(&status), keyboard).await
    }

    /// Puts `status` in place of the buttons of some of a lane's questions, and forgets them.
    async fn close_questions(
        &self,
        lane: Lane,
        status: &str,
        which: impl Fn(&Question) -> bool,
    ) -> Result<()> {
        for (key, question) in self.approvals.of(lane).await? {
            if !which(&question) {
                continue;
            }
            self.approvals.0.delete(key).await?;
            let Some((chat_id, message_id)) = question.message else { continue };
            let edit = json!({
                "chat_id": chat_id,
                "message_id": message_id,
                "text": question.text(status).html,
                "parse_mode": "HTML",
                "link_preview_options": { "is_disabled": true },
            });
            // Buttons that stay do no harm: whoever presses one is told that it is too late.
            if let Ok(Err(failure)) =
                timeout(EDIT_TIMEOUT, self.api.call::<Value>("editMessageText", edit)).await
            {
                tracing::warn!(%lane, "can't take the buttons of an approval away: {failure}");
            }
        }
        Ok(())
    }
}
