//! Calls that wait for approval, as messages with buttons.

mod arguments;
mod press;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::{sync::mpsc::UnboundedReceiver, time::timeout};
use tokio_util::sync::CancellationToken;
use toolcell::Result;
use toolcell_agent::{Event, EventKind, Session, ToolCall};

use self::arguments::escape_invisible;
pub(crate) use self::press::accept_press;
use crate::{
    api::{ApiError, InputFile},
    bot::Bot,
    deliver,
    html::{Part, escape, length},
    state::{conversation::ChatQueue, questions::Question},
};

/// Longer arguments are sent as a file, so that whoever approves can read all of them.
const MAX_ARGUMENTS: usize = 3000;

/// How long a turn waits for buttons to be taken away.
const EDIT_TIMEOUT: Duration = Duration::from_secs(10);

const NOT_WAITING: &str = "This call is no longer waiting.";

/// The text of a question: the call, with `status` below it.
fn render(question: &Question, status: &str) -> Part {
    let tool = format!("{:.128}", question.tool);
    let arguments = question.arguments.as_deref().unwrap_or("Its arguments are in the file above.");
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

/// Asks the chat about each call that waits, as the run's `events` tell of them, and takes the
/// buttons away when it is decided or the run has ended.
pub(crate) async fn offer(
    bot: &Bot,
    queue: ChatQueue,
    session: &Session,
    is_resumed: bool,
    mut events: UnboundedReceiver<Event>,
    has_ended: &CancellationToken,
) {
    let log = |done: Result<()>| {
        if let Err(error) = done {
            tracing::warn!(%queue, "can't keep the buttons of an approval up to date: {error}");
        }
    };
    if is_resumed {
        log(resume_questions(bot, queue, session).await);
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
                log(ask(bot, queue, &event.session, call).await)
            }
            EventKind::Decided { call_id, approved, member, .. } => {
                let verdict = if *approved { "Approved" } else { "Denied" };
                let status =
                    format!("{verdict} by {}.", member.as_deref().unwrap_or("the operator"));
                let is_decided = |question: &Question| question.is_about(&event.session, call_id);
                log(close(bot, queue, &status, is_decided).await);
            }
            _ => {}
        }
    }
    if may_have_asked {
        log(close_all(bot, queue).await);
    }
}

pub(crate) async fn close_all(bot: &Bot, queue: ChatQueue) -> Result<()> {
    close(bot, queue, NOT_WAITING, |_| true).await
}

/// A resumed run sends no new events for the calls that were waiting, so this asks the session.
async fn resume_questions(bot: &Bot, queue: ChatQueue, session: &Session) -> Result<()> {
    let waiting = session.info().await?.approvals;
    let is_over = |question: &Question| {
        !waiting.iter().any(|approval| question.is_about(&approval.session, &approval.call.id))
    };
    close(bot, queue, NOT_WAITING, is_over).await?;
    for approval in &waiting {
        ask(bot, queue, &approval.session, &approval.call).await?;
    }
    Ok(())
}

/// Does nothing if the chat has been asked about this call.
async fn ask(bot: &Bot, queue: ChatQueue, session: &str, call: &ToolCall) -> Result<()> {
    let open = bot.questions.in_queue(queue).await?;
    let key = match open.into_iter().find(|(_, question)| question.is_about(session, &call.id)) {
        Some((_, Question { message: Some(_), .. })) => return Ok(()),
        Some((key, _)) => key,
        None => format!("{:032x}", rand::random::<u128>()),
    };
    let arguments = escape_invisible(&bot.api.mask_token(&call.arguments));
    let mut question = Question {
        queue,
        session: session.into(),
        call_id: call.id.clone(),
        tool: call.tool.clone(),
        arguments: (length(&arguments) <= MAX_ARGUMENTS).then(|| arguments.clone()),
        message: None,
    };
    // The question is saved first, since a button can be pressed as soon as it is sent.
    bot.questions.records.put(&key, &question).await?;
    match send_question(bot, &key, &question, arguments).await {
        Ok(sent) => question.message = sent["chat"]["id"].as_i64().zip(sent["message_id"].as_i64()),
        Err(error) => tracing::warn!(
            %queue,
            "can't ask the chat about a call, which waits for `toolcell session approve {session} {}`: {error}",
            call.id
        ),
    }
    bot.questions.records.put(&key, &question).await
}

async fn send_question(
    bot: &Bot,
    key: &str,
    question: &Question,
    arguments: String,
) -> Result<Value, ApiError> {
    let Question { queue, session, call_id, .. } = question;
    if question.arguments.is_none() {
        let file = InputFile {
            field: "document",
            name: "arguments.json".into(),
            content: arguments.into(),
        };
        deliver::send(bot, *queue, "sendDocument", json!({}), Some(&file)).await?;
    }
    let status = format!(
        "This call waits for approval, here or with toolcell session approve {session} {call_id}. /stop gives up."
    );
    let buttons = json!([
        { "text": "Approve", "style": "success", "callback_data": format!("approve:{key}") },
        { "text": "Deny", "style": "danger", "callback_data": format!("deny:{key}") },
    ]);
    let keyboard = json!({ "reply_markup": { "inline_keyboard": [buttons] } });
    deliver::send_text(bot, *queue, &render(question, &status), keyboard).await
}

/// Puts `status` in place of the buttons of some of a queue's questions, and forgets them.
async fn close(
    bot: &Bot,
    queue: ChatQueue,
    status: &str,
    should_close: impl Fn(&Question) -> bool,
) -> Result<()> {
    for (key, question) in bot.questions.in_queue(queue).await? {
        if !should_close(&question) {
            continue;
        }
        bot.questions.records.delete(key).await?;
        let Some((chat_id, message_id)) = question.message else { continue };
        let edit = json!({
            "chat_id": chat_id,
            "message_id": message_id,
            "text": render(&question, status).html,
            "parse_mode": "HTML",
            "link_preview_options": { "is_disabled": true },
        });
        // Buttons that stay do no harm: whoever presses one is told that it is too late.
        if let Ok(Err(error)) =
            timeout(EDIT_TIMEOUT, bot.api.call::<Value>("editMessageText", edit)).await
        {
            tracing::warn!(%queue, "can't take the buttons of an approval away: {error}");
        }
    }
    Ok(())
}
