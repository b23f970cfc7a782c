//! A turn of the agent: putting it together, and taking it.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{sync::mpsc, time::sleep};
use tokio_util::sync::CancellationToken;
use toolcell::{Error, ErrorKind, Member, Result};
use toolcell_agent::{Event, EventKind, Input, Outcome, Reason, Session};

use crate::{
    Paired, answer,
    api::message::Message,
    channel::Bot,
    conversation::{Lane, Running},
    files::Intake,
    inbox::{Item, Stage, Work},
    progress::{Progress, draft_id},
    prompt,
    request::Accepted,
    roles::NOBODY,
};

/// All that goes to the session, so that the same goes again after a crash.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Turn {
    session: String,
    text: String,
    attachments: Vec<String>,
    member: Member,
    model: Option<String>,
}

const STOPPED: &str = "Stopped.";

impl Bot {
    async fn context(&self, lane: Lane) -> Result<String> {
        let chat = self.team.registry.get(lane.home).await?.unwrap_or_default();
        Ok(prompt::context(&chat, lane.topic, &self.conversations.observed(lane).await?))
    }

    pub(crate) async fn turn_of_messages(
        &self,
        item: &Item,
        messages: &[Message],
        paired: &Paired,
    ) -> Result<Stage> {
        let (standing, mut intake) =
            (self.team.roles.standing(&paired.member, &paired.roles), Intake::default());
        let take_in = self.take_in(item, messages, &paired.member, &mut intake);
        if messages.iter().chain(messages[0].replied()).all(|message| message.contents().is_empty())
        {
            take_in.await;
        } else if self
            .show_progress(
                item,
                &Mutex::default(),
                self.conversations.until_stopped(item.lane, take_in),
            )
            .await
            .is_none()
        {
            return Ok(Stage::reply(STOPPED));
        }
        let text = self.context(item.lane).await?
            + &prompt::message(&messages[0], &paired.member, &intake);
        Ok(Stage::Turn(Box::new(Turn {
            session: self.session_of(item.lane).await?.id().into(),
            text: self.api.masked(&text),
            attachments: intake.attachments,
            member: Member::clone(&standing.member),
            model: standing.model,
        })))
    }

    pub(crate) async fn turn_of_request(&self, lane: Lane, request: Accepted) -> Result<Stage> {
        let standing = match &request.requester {
            Some(name) => match self.team.standing(name).await? {
                // They have been unpaired since.
                None => return Ok(Stage::Done),
                standing => standing,
            },
            None => None,
        };
        let (nobody, text) =
            (self.team.roles.nobody(), self.context(lane).await? + &prompt::request(&request));
        let member =
            Member::clone(&standing.as_ref().filter(|_| request.act_as).unwrap_or(&nobody).member);
        let model = standing.unwrap_or(nobody).model;
        Ok(Stage::Turn(Box::new(Turn {
            session: self.session_of(lane).await?.id().into(),
            text: self.api.masked(&text),
            attachments: Vec::new(),
            member,
            model,
        })))
    }

    pub(crate) async fn take_turn(&self, item: &Item, turn: Turn) -> Result<Stage> {
        let session = self.sessions.get(&turn.session).await?;
        // After a restart, the sender may have other roles than when the turn began, or be unpaired.
        let name = turn.member.name();
        let standing = self.team.standing(name).await?;
        let member =
            standing.unwrap_or_else(|| self.team.roles.standing(name, &[NOBODY.into()])).member;
        let input = Input::new(turn.text).member(Arc::clone(&member)).key(&item.key);
        let input = turn.model.into_iter().fold(input, Input::model);
        let is_new =
            match session.send(turn.attachments.iter().fold(input.clone(), Input::attach)).await {
                // They have expired while the process was down.
                Err(error) if error.kind() == ErrorKind::NotFound => session.send(input).await,
                sent => sent,
            }?;
        self.conversations.forget_observed(item.lane).await?;
        let running = Running {
            lane: item.lane,
            answers_request: matches!(item.work, Work::Request(_)),
            draft_id: draft_id(item),
        };
        self.conversations.running.lock().insert(turn.session.clone(), running);
        let outcome = self.run_in_chat(item, &session, &member, !is_new).await;
        self.conversations.running.lock().remove(&turn.session);
        self.conversations.touch(item.lane).await?;
        let Outcome { reason, message, cut_short, error, turns, .. } = outcome?;
        tracing::info!(session = turn.session, %reason, turns, "a turn has ended");
        Ok(match reason {
            Reason::Completed => {
                let text = match message {
                    Some(text) => text,
                    None => answer::last_text(&session).await?,
                };
                if answer::is_silent(&text) { Stage::Done } else { Stage::reply(text) }
            }
            Reason::Cancelled => Stage::reply(STOPPED),
            Reason::MaxTurns => {
                let notice =
                    format!("I have stopped after {turns} steps. Tell me if I should go on.");
                let text = answer::last_text(&session).await?;
                Stage::reply(answer::unfinished(&notice, Some(&text)))
            }
            _ if let Some(why) = cut_short
                && !running.answers_request =>
            {
                tracing::error!(lane = %item.lane, "an answer is cut short: {}", error.unwrap_or_default());
                Stage::reply(answer::unfinished(answer::why_cut_short(&why), message.as_deref()))
            }
            _ => return Err(Error::new(ErrorKind::Model, error.unwrap_or_default())),
        })
    }

    /// Runs the session, while the chat sees its progress and is asked for approvals.
    async fn run_in_chat(
        &self,
        item: &Item,
        session: &Session,
        member: &Arc<Member>,
        is_resumed: bool,
    ) -> Result<Outcome> {
        let progress = Arc::new(Mutex::new(Progress::default()));
        if is_resumed {
            for waiting in session.info().await?.approvals {
                progress.lock().waits_for(&waiting.session, &waiting.call.id);
            }
        } else {
            // A crash may have left buttons, and a call of this turn may get the id that they name.
            self.close_all_questions(item.lane).await?;
        }
        let (sender, approvals) = mpsc::unbounded_channel();
        let listener = {
            let progress = Arc::clone(&progress);
            let root = session.id().to_owned();
            move |event: Event| {
                progress.lock().note(&event, *event.session == *root);
                if let EventKind::Waiting { .. } | EventKind::Decided { .. } = event.kind {
                    // The receiver outlives the run.
                    let _ = sender.send(event);
                }
            }
        };
        let has_ended = CancellationToken::new();
        let run = async {
            let _ends = has_ended.drop_guard_ref();
            self.run(session, member, listener).await
        };
        let (outcome, ()) = tokio::join!(
            self.show_progress(item, &progress, run),
            self.offer_approvals(item.lane, session, is_resumed, approvals, &has_ended),
        );
        outcome
    }

    async fn run(
        &self,
        session: &Session,
        member: &Arc<Member>,
        listener: impl Fn(Event) + Clone + Send + Sync + 'static,
    ) -> Result<Outcome> {
        loop {
            let mut run = session.run().only_pending().resumed_by(Some(Arc::clone(member)));
            if let Some(timeout) = self.timeout.get() {
                run = run.call_timeout(*timeout);
            }
            match run.on_event(listener.clone()).await {
                // Someone has taken the session up with `toolcell run`.
                Err(error) if error.kind() == ErrorKind::Busy => {
                    sleep(Duration::from_secs(1)).await
                }
                outcome => return outcome,
            }
        }
    }
}
