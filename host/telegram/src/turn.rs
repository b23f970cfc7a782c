//! A turn of the agent: putting its input together, and running it.

use std::{sync::Arc, time::Duration};

use backon::{ConstantBuilder, Retryable};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use toolcell::{Error, ErrorKind, Member, Result};
use toolcell_agent::{Event, EventKind, Input, Outcome, Reason, Session};

use crate::{
    answer,
    api::message::Message,
    approvals,
    bot::Bot,
    files,
    progress::{self, Progress},
    prompt,
    roles::NOBODY,
    session,
    state::{
        conversation::{ChatQueue, RunningTurn},
        inbox::{Item, QueuedRequest, Stage, Turn},
    },
    team::Paired,
};

const STOPPED: &str = "Stopped.";

/// How often a turn tries again while another process is running its session.
const BUSY_RETRY_DELAY: Duration = Duration::from_secs(1);

/// The blocks that open a turn's text: where it takes place, and what has been observed there.
async fn context(bot: &Bot, queue: ChatQueue) -> Result<String> {
    let chat = bot.team.registry.get(queue.chat).await?.unwrap_or_default();
    let observed = bot.conversations.observed(queue).await?;
    Ok(prompt::context(&chat, queue.topic, &observed))
}

pub(crate) async fn for_messages(
    bot: &Bot,
    item: &Item,
    messages: &[Message],
    paired: &Paired,
) -> Result<Stage> {
    let role = bot.team.roles.effective(&paired.member, &paired.roles);
    let receive = files::receive(bot, item, messages, &paired.member);
    let mut with_replied = messages.iter().chain(messages[0].replied());
    let received = if with_replied.all(|message| message.contents().is_empty()) {
        receive.await
    } else {
        // Downloads take time, so the chat sees that the bot is busy, and can stop it.
        let stoppable = bot.conversations.prepare(item.queue, receive);
        match progress::show_during(bot, item, &Mutex::default(), stoppable).await {
            Some(received) => received,
            None => return Ok(Stage::reply(STOPPED)),
        }
    };
    let context = context(bot, item.queue).await?;
    let text = context + &prompt::message(&messages[0], &paired.member, &received);
    Ok(Stage::Turn(Box::new(Turn {
        session: session::current(bot, item.queue).await?.id().into(),
        text: bot.api.mask_token(&text),
        attachments: received.attachments,
        member: Member::clone(&role.member),
        model: role.model,
    })))
}

pub(crate) async fn for_request(
    bot: &Bot,
    queue: ChatQueue,
    request: QueuedRequest,
) -> Result<Stage> {
    let nobody = bot.team.roles.nobody();
    let (member, model) = match &request.requester {
        None => (nobody.member, nobody.model),
        Some(name) => match bot.team.role_of(name).await? {
            Some(role) if request.act_as => (role.member, role.model),
            Some(role) => (nobody.member, role.model),
            // The requester has been unpaired since the request was accepted.
            None => return Ok(Stage::Done),
        },
    };
    let text = context(bot, queue).await? + &prompt::request(&request);
    Ok(Stage::Turn(Box::new(Turn {
        session: session::current(bot, queue).await?.id().into(),
        text: bot.api.mask_token(&text),
        attachments: Vec::new(),
        member: Member::clone(&member),
        model,
    })))
}

/// Sends a turn to its session, runs the session, and returns the reply as the next stage.
pub(crate) async fn take(bot: &Bot, item: &Item, turn: Turn) -> Result<Stage> {
    let session = bot.sessions.get(&turn.session).await?;
    // After a restart, the sender may have other roles than when the turn began, or be unpaired.
    let name = turn.member.name();
    let member = match bot.team.role_of(name).await? {
        Some(role) => role.member,
        None => bot.team.roles.effective(name, &[NOBODY.into()]).member,
    };
    let is_new = send(&session, item, turn, &member).await?;
    bot.conversations.forget_observed(item.queue).await?;
    let running = RunningTurn {
        queue: item.queue,
        answers_request: item.is_request(),
        draft_id: progress::draft_id(item),
    };
    bot.conversations.begin_turn(session.id(), running);
    let outcome = run_in_chat(bot, item, &session, &member, !is_new).await;
    bot.conversations.end_turn(session.id());
    bot.conversations.touch(item.queue).await?;
    reply_for(item, &session, outcome?).await
}

/// Returns false if the session has had this turn's message before.
async fn send(session: &Session, item: &Item, turn: Turn, member: &Arc<Member>) -> Result<bool> {
    let mut input = Input::new(turn.text).member(Arc::clone(member)).key(&item.key);
    if let Some(model) = turn.model {
        input = input.model(model);
    }
    let mut with_attachments = input.clone();
    for id in &turn.attachments {
        with_attachments = with_attachments.attach(id);
    }
    match session.send(with_attachments).await {
        // The attachments have expired while the process was down.
        Err(error) if error.kind() == ErrorKind::NotFound => session.send(input).await,
        sent => sent,
    }
}

async fn reply_for(item: &Item, session: &Session, outcome: Outcome) -> Result<Stage> {
    let Outcome { reason, message, cut_short, error, turns, .. } = outcome;
    tracing::info!(session = session.id(), %reason, turns, "a turn has ended");
    let error = error.unwrap_or_default();
    Ok(match (reason, cut_short) {
        (Reason::Completed, _) => {
            let text = match message {
                Some(text) => text,
                None => answer::last_text(session).await?,
            };
            if answer::is_silent(&text) { Stage::Done } else { Stage::reply(text) }
        }
        (Reason::Cancelled, _) => Stage::reply(STOPPED),
        (Reason::MaxTurns, _) => {
            let notice = format!("I have stopped after {turns} steps. Tell me if I should go on.");
            let text = answer::last_text(session).await?;
            Stage::reply(answer::unfinished(&notice, Some(&text)))
        }
        (_, Some(why)) if !item.is_request() => {
            tracing::error!(queue = %item.queue, "an answer is cut short: {error}");
            Stage::reply(answer::unfinished(answer::why_cut_short(&why), message.as_deref()))
        }
        _ => return Err(Error::new(ErrorKind::Model, error)),
    })
}

/// Runs the session, while the chat sees its progress and is asked for approvals.
async fn run_in_chat(
    bot: &Bot,
    item: &Item,
    session: &Session,
    member: &Arc<Member>,
    is_resumed: bool,
) -> Result<Outcome> {
    let progress = Arc::new(Mutex::new(Progress::default()));
    if is_resumed {
        for waiting in session.info().await?.approvals {
            progress.lock().add_waiting(&waiting.session, &waiting.call.id);
        }
    } else {
        // A crash may have left buttons, and a call of this turn may get the id that they name.
        approvals::close_all(bot, item.queue).await?;
    }
    let (sender, approval_events) = mpsc::unbounded_channel();
    let listener = {
        let progress = Arc::clone(&progress);
        let root = session.id().to_owned();
        move |event: Event| {
            progress.lock().apply(&event, *event.session == *root);
            if let EventKind::Waiting { .. } | EventKind::Decided { .. } = event.kind {
                // This can't fail, since the receiver outlives the run.
                let _ = sender.send(event);
            }
        }
    };
    let has_ended = CancellationToken::new();
    let run = async {
        let _signal_end = has_ended.drop_guard_ref();
        run_when_free(bot, session, member, listener).await
    };
    let (outcome, ()) = tokio::join!(
        progress::show_during(bot, item, &progress, run),
        approvals::offer(bot, item.queue, session, is_resumed, approval_events, &has_ended),
    );
    outcome
}

/// Runs the session. If another process is running it, this waits until that one has ended.
async fn run_when_free(
    bot: &Bot,
    session: &Session,
    member: &Arc<Member>,
    listener: impl Fn(Event) + Clone + Send + Sync + 'static,
) -> Result<Outcome> {
    let attempt = || {
        let mut run = session.run().only_pending().resumed_by(Some(Arc::clone(member)));
        if let Some(timeout) = bot.call_timeout.get() {
            run = run.call_timeout(*timeout);
        }
        run.on_event(listener.clone()).into_future()
    };
    attempt
        .retry(ConstantBuilder::new().with_delay(BUSY_RETRY_DELAY).without_max_times())
        .when(|error| error.kind() == ErrorKind::Busy)
        .await
}
