//! One request to the model, and making its answer fit to save.

use std::{collections::BTreeSet, sync::Arc};

use toolcell::{ErrorKind, Result, layers::is_plain};

use super::{
    Runner, Work,
    hook::unwound,
    toolbox::{Toolbox, Turn},
};
use crate::{
    Answer, Model, Part, Request,
    machine::Order,
    message::text_of,
    model::{LENGTH, PAUSED, REFUSAL},
    session::check_depth,
    thread::{Answered, Entry, Item, Thread, is_cut_off},
};

/// Compacting all but the last turns, and then everything, is all that can be done.
const MOST_OVERFLOWS: u8 = 2;

/// How often in a row a model is asked to go on with an answer that has reached `max_tokens`.
const MOST_CONTINUATIONS: u8 = 3;

/// A model's answer that is ready to be saved, and what its provider has said of a refusal.
type Reply = (Answered, Option<String>);

pub(super) fn ask(runner: Arc<Runner>, thread: &Thread) -> Work {
    let (read, sender) = thread.next_turn();
    let model = runner.model_name(thread, sender.model.as_deref());
    let turn = Turn::new(&runner, thread, thread.turn + 1, sender.member);
    let context =
        if read > 0 { thread.context_for_new_message() } else { thread.context[..].into() };
    let unread = thread.inbox.iter().take(read).map(Item::from);
    let items = Vec::from_iter(context.iter().cloned().chain(unread));
    let (seen, may_compact) = (context.len(), thread.machine.overflows() < MOST_OVERFLOWS);
    let may_continue = thread.run.cut_offs < MOST_CONTINUATIONS;
    let taken = Arc::clone(&thread.call_ids);
    Box::pin(async move {
        let tokens = |items: &[Item]| items.iter().map(Item::tokens).sum::<u64>();
        let can_compact = || may_compact && tokens(&items[..seen]) > tokens(&items[seen..]) / 10;
        let entries = match answer(&runner, model, &turn, &items, taken).await {
            // llama.cpp says of a full context what it says of `max_tokens`.
            Ok((answer, _))
                if answer.is_full && is_cut_off_in_thinking(&answer) && can_compact() =>
            {
                vec![Entry::Discarded { usage: answer.usage, cut_short: None }, Entry::Overflowed]
            }
            Ok((answer, details)) => judge(Answered { read, ..answer }, details, may_continue),
            Err(error) if error.kind() == ErrorKind::ContextFull && can_compact() => {
                vec![Entry::Overflowed]
            }
            Err(error) if error.kind() == ErrorKind::ContextFull => vec![Entry::failed(format!(
                "{error}; compacting older turns can't help, so shorten the message, or give the agent fewer `tools` or a larger model"
            ))],
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            Err(error) => vec![Entry::failed(error)],
        };
        Ok(with_discarded(&runner, entries))
    })
}

/// Puts first what the provider has charged for responses that were of no use.
pub(super) fn with_discarded(runner: &Runner, mut entries: Vec<Entry>) -> Vec<Entry> {
    let usage = std::mem::take(&mut *runner.tap.discarded.lock());
    if !usage.is_zero() {
        runner.session.sessions.count(usage);
        entries.insert(0, Entry::Discarded { usage, cut_short: None });
    }
    entries
}

/// What becomes of an answer, by why it has stopped. One that is discarded runs none of its calls.
fn judge(answer: Answered, details: Option<String>, may_continue: bool) -> Vec<Entry> {
    let Some(reason) = answer.cut_short.clone() else { return vec![Entry::Answer(answer)] };
    let discarded = Entry::Discarded { usage: answer.usage, cut_short: Some(reason.clone()) };
    match reason.as_str() {
        LENGTH if is_cut_off_in_thinking(&answer) => {
            let why = "the model's answer was cut short (length) before it had said anything; raise the agent's `max_tokens`";
            vec![discarded, Entry::failed(why)]
        }
        LENGTH | PAUSED => {
            let gives_up = !may_continue && is_cut_off(Some(&reason), &answer.orders);
            let is_unfinished = answer.orders.is_empty();
            let mut entries = vec![Entry::Answer(Answered { is_unfinished, ..answer })];
            if gives_up {
                entries.push(Entry::failed(format!(
                    "the model's answer was still cut short (length) after it had gone on {MOST_CONTINUATIONS} times; raise the agent's `max_tokens`"
                )));
            }
            entries
        }
        REFUSAL => {
            let details = details.map(|details| format!(" ({details:.500})")).unwrap_or_default();
            let error = format!(
                "the model has refused to answer{details}; put the request another way, or try another model"
            );
            vec![discarded, Entry::Refused { read: answer.read, error }]
        }
        _ => {
            let why = format!("the model's answer was cut short ({reason}), so it is discarded");
            vec![discarded, Entry::failed(why)]
        }
    }
}

/// Whether it has reached its limit with no text and no call.
fn is_cut_off_in_thinking(answer: &Answered) -> bool {
    answer.cut_short.as_deref() == Some(LENGTH)
        && answer.orders.is_empty()
        && text_of(&answer.parts).trim().is_empty()
}

async fn answer(
    runner: &Runner,
    model: Option<String>,
    turn: &Turn,
    items: &[Item],
    taken: Arc<BTreeSet<String>>,
) -> Result<Reply> {
    let ((name, model), toolbox) =
        (runner.model(model.as_deref())?, runner.fresh_toolbox(turn).await?);
    let messages = runner
        .shown
        .with_files(
            runner.session.owner(turn.member.as_deref()),
            &runner.session.sessions.shared.vault,
            items,
        )
        .await?;
    let request = Request {
        system: toolbox.system.clone(),
        tools: toolbox.offers.iter().map(|(tool, _)| tool.clone()).collect(),
        ..runner.request(messages.clone())
    };
    let Answer { mut parts, usage, cut_short, context_window, stop_details } =
        answer_of(&*model, request).await?;
    runner.session.sessions.count(usage);
    parts.retain(|part| matches!(part, Part::Text(_) | Part::Call(_) | Part::Opaque { .. }));
    for part in &parts {
        match part {
            Part::Opaque { value, .. } => check_depth(value)?,
            Part::Call(call) => call.extra.values().try_for_each(check_depth)?,
            _ => {}
        }
    }
    let orders = tidy_calls(&mut parts, cut_short.is_some(), &toolbox, turn.number, &taken);
    let tokens = match usage.input {
        0 => {
            messages.iter().flat_map(|message| &message.parts).chain(&parts).map(Part::tokens).sum()
        }
        input => input.saturating_add(usage.output),
    };
    let revision = if orders.is_empty() { runner.revision().await? } else { None };
    let is_full = tokens >= runner.agent.window(context_window) / 5 * 4;
    let answered = Answered {
        turn: turn.number,
        model: name,
        read: 0,
        parts,
        orders,
        usage,
        cut_short,
        is_full,
        is_unfinished: false,
        context_window,
        revision,
    };
    Ok((answered, stop_details))
}

/// Over the Responses API, llama.cpp and Ollama call an answer whole that they have cut off.
pub(super) async fn answer_of(model: &dyn Model, request: Request) -> Result<Answer> {
    let max_tokens = request.max_tokens.map(u64::from);
    let mut answer = unwound("the model", model.answer(request)).await?;
    if max_tokens == Some(answer.usage.output) {
        answer.cut_short.get_or_insert_with(|| LENGTH.into());
    }
    Ok(answer)
}

/// Gives each call an id that no other has, and `{}` for no arguments. Returns how they take turns.
fn tidy_calls(
    parts: &mut [Part],
    is_cut_short: bool,
    toolbox: &Toolbox,
    turn: u64,
    taken: &BTreeSet<String>,
) -> Vec<Order> {
    let mut calls = Vec::from_iter(parts.iter_mut().filter_map(|part| match part {
        Part::Call(call) => Some(call),
        _ => None,
    }));
    let (count, mut given) = (calls.len(), BTreeSet::new());
    Vec::from_iter(calls.iter_mut().enumerate().map(|(index, call)| {
        // People paste ids into shells, to approve calls.
        let is_odd = !call.id.starts_with(|c: char| c.is_ascii_alphanumeric())
            || call.id.len() > 128
            || call.id.contains(|c| !is_plain(c) && !".:".contains(c));
        if is_odd || taken.contains(&call.id) || given.contains(&call.id) {
            call.id = format!("call_{turn}_{index}");
        }
        while taken.contains(&call.id) || !given.insert(call.id.clone()) {
            call.id.push('x');
        }
        // In an answer that was cut short, the last call may have lost all its arguments.
        if call.arguments.trim().is_empty() && !(is_cut_short && index + 1 == count) {
            call.arguments = "{}".into();
        }
        call.is_broken = !call.is_whole();
        if call.is_broken { Order::Never } else { toolbox.order(&call.tool) }
    }))
}
