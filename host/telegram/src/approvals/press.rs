//! Handles a press on Approve or Deny.

use std::sync::Arc;

use serde_json::{Value, json};
use toolcell::{ErrorKind, Result};
use toolcell_agent::{DEFAULT_DENIAL, Decision};

use super::NOT_WAITING;
use crate::{api::types::CallbackQuery, bot::Bot};

/// A press can't wait in its queue, since the turn that occupies the queue waits for it.
pub(crate) async fn accept_press(bot: &Arc<Bot>, press: CallbackQuery) -> Result<()> {
    let mut answer = json!({ "callback_query_id": press.id });
    if let Some(why) = decide(bot, &press).await? {
        answer["text"] = why.into();
        answer["show_alert"] = true.into();
    }
    let bot = Arc::clone(bot);
    // The next update need not wait for this.
    tokio::spawn(async move {
        if let Err(error) = bot.api.call::<Value>("answerCallbackQuery", answer).await {
            tracing::warn!("can't answer a press on a button: {error}");
        }
    });
    Ok(())
}

/// Saves the decision. If the press decides nothing, this returns the reason to show.
async fn decide(bot: &Bot, press: &CallbackQuery) -> Result<Option<&'static str>> {
    let Some(paired) = bot.team.paired_with(press.from.id).await? else {
        return Ok(Some("Only people who are paired with me decide on calls."));
    };
    let (decision, key) = match press.data.split_once(':') {
        Some(("approve", key)) if is_key(key) => (Decision::approve(), key),
        Some(("deny", key)) if is_key(key) => (Decision::deny(DEFAULT_DENIAL), key),
        _ => return Ok(Some(NOT_WAITING)),
    };
    let Some(question) = bot.questions.records.get(key).await? else {
        return Ok(Some(NOT_WAITING));
    };
    let role = bot.team.roles.effective(&paired.member, &paired.roles);
    if let Some(why) = role.why_not_decide(&question.tool) {
        return Ok(Some(why));
    }
    let decided = async {
        let session = bot.sessions.get(&question.session).await?;
        session.decide(&question.call_id, decision.by(&paired.member)).await
    };
    Ok(match decided.await {
        Ok(()) => None,
        Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::NotFound) => {
            Some(NOT_WAITING)
        }
        Err(error) => {
            tracing::error!(queue = %question.queue, "can't save a decision on a call: {error}");
            Some("Something went wrong. Try again.")
        }
    })
}

/// An app can send any data as a press, and a store refuses some keys.
fn is_key(text: &str) -> bool {
    u128::from_str_radix(text, 16).is_ok()
}
