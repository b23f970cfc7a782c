//! What becomes of a message: a command's reply, a turn, or a line of context for a later one.

use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;
use toolcell::{Error, ErrorKind, Result};

use crate::{
    Paired,
    api::{message::Message, types::User},
    channel::Bot,
    edits::key_of,
    inbox::{Item, Stage, Work},
    prompt::{self, ROUTER},
    team::Redeemed,
};

const ROUTER_PATIENCE: Duration = Duration::from_secs(10);

const HOW_TO_PAIR: &str = "I work only for people who are paired with me. Ask whoever runs me for the link that \
                           `toolcell telegram pair NAME` prints, or send me its code in a private chat as `/start CODE`.";

const HELP: &str = "Write to me, and send me files or voice messages. In a group, mention me or reply to me.\n\n\
                    /new starts a new conversation, with the same files.\n/stop ends what I am doing.";

impl Bot {
    pub(crate) async fn route(&self, item: &mut Item) -> Result<Stage> {
        let message = match item.work.clone() {
            Work::Message(message) => *message,
            Work::Request(request) => return self.turn_of_request(item.lane, request).await,
        };
        let Some(message) = self.newest_version(item, message).await? else {
            return Ok(Stage::Done);
        };
        let paired = match message.person() {
            Some(user) => self.team.of_user(user.id).await?,
            None => None,
        };
        if let Some((user, (name, rest))) = message.person().zip(message.command(self.me())) {
            match (name.as_str(), &paired) {
                ("start", _) if !rest.is_empty() => {
                    return self.pair(&message, user, rest, &item.key).await;
                }
                ("start" | "help" | "new" | "stop", None) => {
                    return self.tell_how_to_pair(user).await;
                }
                ("start" | "help", _) => return Ok(Stage::reply(HELP)),
                ("stop", _) => return Ok(Stage::reply("I was not doing anything.")),
                ("new", _) => {
                    return self.conversations.reset(item.lane).await.map(|()| {
                        Stage::reply("This is a new conversation. The files are as they were.")
                    });
                }
                _ => {}
            }
        }
        if paired.is_some() {
            self.team.registry.refresh(&self.api, message.chat.id).await;
        }
        let messages = self.gather(item, message).await?;
        let is_addressed = messages.iter().any(|message| message.is_for(self.me()));
        match (&paired, messages[0].person()) {
            (Some(paired), _) if is_addressed || self.wants_in(item, &messages, paired).await => {
                self.turn_of_messages(item, &messages, paired).await
            }
            (None, Some(user)) if is_addressed => self.tell_how_to_pair(user).await,
            _ => {
                let said = prompt::observed(&messages, paired.as_ref());
                // Nobody has asked for anything, so nobody is told of a failure.
                if let Err(error) = self
                    .conversations
                    .observe(item.lane, &key_of(&messages[0]), said, self.settings.observe)
                    .await
                {
                    tracing::warn!(lane = %item.lane, "can't keep a message as context: {error}");
                }
                Ok(Stage::Done)
            }
        }
    }

    async fn pair(&self, message: &Message, user: &User, code: &str, key: &str) -> Result<Stage> {
        Ok(match self.team.redeem(code, user.id, key).await? {
            Redeemed::As(member) => {
                tracing::info!(member, user = user.id, "paired");
                self.team.registry.link(&message.chat, user, &member).await?;
                Stage::reply(format!("You are paired as `{member}`.\n\n{HELP}"))
            }
            Redeemed::Wrong => {
                tracing::warn!(user = user.id, "a wrong pairing code");
                Stage::reply("That code is wrong, used or expired. Ask for a new one.")
            }
            Redeemed::TooOften { is_first: true } => {
                Stage::reply("That was too many wrong codes. Try again in 15 minutes.")
            }
            Redeemed::TooOften { .. } => Stage::Done,
        })
    }

    async fn tell_how_to_pair(&self, user: &User) -> Result<Stage> {
        Ok(if self.team.count_try("stranger", user.id).await? == 0 {
            Stage::reply(HOW_TO_PAIR)
        } else {
            Stage::Done
        })
    }

    /// Whether one of the next messages is for the bot, and will have this one as its context.
    async fn is_awaited(&self, item: &Item) -> bool {
        for key in self.inbox.waiting(item.lane).iter().take(self.settings.observe) {
            if let Ok(Some(Item { work: Work::Message(next), .. })) =
                self.inbox.items.get(key).await
                && next.is_for(self.me())
                && let Ok(Some(_)) = self.team.of_user(next.from.id).await
            {
                return true;
            }
        }
        false
    }

    /// Asks the small model whether the agent should answer unasked.
    async fn wants_in(&self, item: &Item, messages: &[Message], paired: &Paired) -> bool {
        let Some(model) = &self.settings.router_model else { return false };
        if messages[0].is_change_of_state() || self.is_awaited(item).await {
            return false;
        }
        let id = format!("{}-router", item.lane);
        let remove = async || {
            if let Ok(session) = self.sessions.get(&id).await
                && let Err(error) = session.remove().await
            {
                tracing::warn!("can't remove the session `{id}`: {error}");
            }
        };
        let ask = async {
            let (chat, mut said) = (
                self.team.registry.get(item.lane.home).await?,
                self.conversations.observed(item.lane).await?,
            );
            said.drain(..said.len().saturating_sub(10));
            let question = json!({ "chat": chat.map(|chat| chat.for_model()), "before": said, "message": prompt::observed(messages, Some(paired)) });
            let outcome = self
                .sessions
                .session(ROUTER)
                .id(&id)
                .create()
                .await?
                .run()
                .model(model)
                .message(question.to_string())
                .await?;
            outcome
                .message
                .ok_or_else(|| Error::new(ErrorKind::Model, outcome.error.unwrap_or_default()))
        };
        // A crash may have left one.
        remove().await;
        let answer = timeout(ROUTER_PATIENCE, ask)
            .await
            .unwrap_or_else(|_| Err(Error::new(ErrorKind::Timeout, "it took too long")));
        remove().await;
        let answer = answer.inspect_err(|error| tracing::warn!(lane = %item.lane, "`router_model` has failed, so the message is observed: {error}"));
        answer.is_ok_and(|answer| {
            answer.trim_matches(|c: char| !c.is_alphanumeric()).eq_ignore_ascii_case("answer")
        })
    }
}
