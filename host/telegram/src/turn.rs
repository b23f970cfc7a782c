//! A turn of the agent: putting it together, and taking it.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::{sync::mpsc, time::sleep};
use toolcell::{Error, ErrorKind, Member, Result};
use toolcell_agent::{EventKind, Input, Outcome, Reason, Run, Session};

use crate::{
    Paired,
    api::types::Message,
    channel::Bot,
    conversation::Lane,
    files::Intake,
    inbox::{Item, Stage, Work},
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

fn is_silent(answer: &str) -> bool {
    ["[SILENT]", "NO_REPLY"].iter().any(|word| answer.trim().eq_ignore_ascii_case(word))
}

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
        if messages.iter().chain(messages[0].replied()).all(|message| message.content().is_none()) {
            take_in.await;
        } else if self
            .typing(item, self.conversations.until_stopped(item.lane, take_in))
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
        match session.send(turn.attachments.iter().fold(input.clone(), Input::attach)).await {
            // They have expired while the process was down.
            Err(error) if error.kind() == ErrorKind::NotFound => session.send(input).await,
            sent => sent,
        }?;
        self.conversations.forget_observed(item.lane).await?;
        let running = &self.conversations.running;
        running
            .lock()
            .insert(turn.session.clone(), (item.lane, matches!(item.work, Work::Request(_))));
        let outcome = self.typing(item, self.run(item, &session, &member)).await;
        running.lock().remove(&turn.session);
        self.conversations.touch(item.lane).await?;
        let Outcome { reason, message, error, turns, .. } = outcome?;
        tracing::info!(session = turn.session, %reason, turns, "a turn has ended");
        Ok(match (reason, message) {
            (Reason::Completed, Some(answer)) if !is_silent(&answer) => Stage::reply(answer),
            (Reason::Completed, _) => Stage::Done,
            (Reason::Cancelled, _) => Stage::reply(STOPPED),
            (Reason::MaxTurns, _) => Stage::reply(format!(
                "I have stopped after {turns} steps. Tell me if I should go on."
            )),
            _ => return Err(Error::new(ErrorKind::Model, error.unwrap_or_default())),
        })
    }

    async fn run(&self, item: &Item, session: &Session, member: &Arc<Member>) -> Result<Outcome> {
        loop {
            let (waits, mut waiting) = mpsc::unbounded_channel();
            let run = session.run().only_pending().resumed_by(Some(Arc::clone(member)));
            let run = run.on_event(move |event| {
                if let EventKind::Waiting { call: Some(call), .. } = event.kind {
                    drop(waits.send(format!(
                        "`{}` waits for the operator: `toolcell session approve {} {}`. /stop gives up.",
                        call.tool, event.session, call.id
                    )));
                }
            });
            let tell = async {
                while let Some(notice) = waiting.recv().await {
                    self.say(item, &notice).await;
                }
                std::future::pending().await
            };
            let outcome = tokio::select! {
                outcome = self.timeout.get().copied().into_iter().fold(run, Run::call_timeout).into_future() => outcome,
                never = tell => never,
            };
            match outcome {
                // Someone has taken the session up with `toolcell run`.
                Err(error) if error.kind() == ErrorKind::Busy => {
                    sleep(Duration::from_secs(1)).await
                }
                outcome => return outcome,
            }
        }
    }
}
