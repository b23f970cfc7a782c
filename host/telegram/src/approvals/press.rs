//! A press on Approve or Deny.

use std::sync::Arc;

use serde_json::{Value, json};
use toolcell::{ErrorKind, Result};
use toolcell_agent::{Decision, layers::DEFAULT_DENIAL};

use super::NOT_WAITING;
use crate::{api::types::CallbackQuery, channel::Bot};

impl Bot {
    /// A press can't wait in its lane, since the turn there waits for it.
    pub(crate) async fn accept_press(self: &Arc<Self>, press: CallbackQuery) -> Result<()> {
        let mut answer = json!({ "callback_query_id": press.id });
        if let Some(why) = self.decide(&press).await? {
            answer["text"] = why.into();
            answer["show_alert"] = true.into();
        }
        let bot = Arc::clone(self);
        // The next update need not wait for this.
        tokio::spawn(async move {
            if let Err(failure) = bot.api.call::<Value>("answerCallbackQuery", answer).await {
                tracing::warn!("can't answer a press on a button: {failure}");
            }
        });
        Ok(())
    }

    /// Returns why the press decides nothing, if so.
    async fn decide(&self, press: &CallbackQuery) -> Result<Option<&'static str>> {
        let Some(paired) = self.team.of_user(press.from.id).await? else {
            return Ok(Some("Only people who are paired with me decide on calls."));
        };
        let (decision, key) = match press.data.split_once(':') {
            Some(("approve", key)) if is_key(key) => (Decision::approve(), key),
            Some(("deny", key)) if is_key(key) => (Decision::deny(DEFAULT_DENIAL), key),
            _ => return Ok(Some(NOT_WAITING)),
        };
        let Some(question) = self.approvals.0.get(key).await? else { return Ok(Some(NOT_WAITING)) };
        let standing = self.team.roles.standing(&paired.member, &paired.roles);
        if let Some(why) = standing.why_not_decide(&question.tool) {
            return Ok(Some(why));
        }
        let decided = async {
            let session = self.sessions.get(&question.session).await?;
            session.decide(&question.call_id, decision.by(&paired.member)).await
        };
        Ok(match decided.await {
            Ok(()) => None,
            Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::NotFound) => {
                Some(NOT_WAITING)
            }
            Err(error) => {
                tracing::error!(lane = %question.lane, "can't save a decision on a call: {error}");
                Some("Something went wrong. Try again.")
            }
        })
    }
}

/// An app can send any data as a press, and a store refuses some keys.
fn is_key(text: &str) -> bool {
    u128::from_str_radix(text, 16).is_ok()
}
