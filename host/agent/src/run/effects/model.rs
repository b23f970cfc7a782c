//! Asks the model for its next answer, and makes that answer fit to save.

use std::{collections::BTreeSet, sync::Arc};

use toolcell::{ErrorKind, Result, names::is_name_char};

use super::{Work, catch_panic};
use crate::{
    machine::Order,
    message::{Part, text_of},
    model::{Answer, LENGTH, Model, PAUSED, REFUSAL, Request},
    run::{
        RunContext,
        toolbox::{Toolbox, Turn},
    },
    thread::{Answered, Entry, Item, Thread, check_depth, is_cut_off},
};

/// After the first overflow of the context, all but the last turns are compacted. After the second,
/// everything is, and then nothing more can be done.
const MAX_OVERFLOWS: u8 = 2;

/// How often in a row a model is asked to go on with an answer that has reached `max_tokens`.
const MAX_CONTINUATIONS: u8 = 3;

pub(super) fn call(context: Arc<RunContext>, thread: &Thread) -> Work {
    let (read, sender) = thread.next_turn();
    let model = context.model_name(thread, sender.model.as_deref());
    let turn = Turn::new(&context, thread, thread.turn + 1, sender.member);
    let mut items =
        if read > 0 { thread.context_for_new_message().into() } else { thread.context.clone() };
    let seen = items.len();
    items.extend(thread.inbox.iter().take(read).map(Item::from));
    let may_compact = thread.machine.overflows() < MAX_OVERFLOWS;
    let may_continue = thread.run.cut_offs < MAX_CONTINUATIONS;
    let used_ids = Arc::clone(&thread.call_ids);
    Box::pin(async move {
        // Compacting can't help if the new messages are nearly all of the request.
        let tokens = |items: &[Item]| items.iter().map(Item::tokens).sum::<u64>();
        let can_compact = || may_compact && tokens(&items[..seen]) > tokens(&items[seen..]) / 10;
        let entries = match next_answer(&context, model, &turn, &items, used_ids).await {
            // llama.cpp reports a full context in the same way as reaching `max_tokens`.
            Ok((answer, _))
                if answer.is_full && is_cut_off_in_thinking(&answer) && can_compact() =>
            {
                vec![Entry::Discarded { usage: answer.usage, cut_short: None }, Entry::Overflowed]
            }
            Ok((answer, details)) => to_entries(Answered { read, ..answer }, details, may_continue),
            Err(error) if error.kind() == ErrorKind::ContextFull && can_compact() => {
                vec![Entry::Overflowed]
            }
            Err(error) if error.kind() == ErrorKind::ContextFull => vec![Entry::failed(format!(
                "{error}; compacting older turns can't help, so shorten the message, or give the agent fewer `tools` or a larger model"
            ))],
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            Err(error) => vec![Entry::failed(error)],
        };
        Ok(with_discarded(&context, entries))
    })
}

/// Puts an entry in front for the tokens that the provider has charged for discarded responses.
pub(super) fn with_discarded(context: &RunContext, mut entries: Vec<Entry>) -> Vec<Entry> {
    let usage = std::mem::take(&mut *context.provider_state.discarded.lock());
    if !usage.is_zero() {
        context.services.count_tokens(usage);
        entries.insert(0, Entry::Discarded { usage, cut_short: None });
    }
    entries
}

/// Keeps or discards an answer, depending on why it has stopped. A discarded answer runs no calls.
fn to_entries(answer: Answered, details: Option<String>, may_continue: bool) -> Vec<Entry> {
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
                    "the model's answer was still cut short (length) after it had gone on {MAX_CONTINUATIONS} times; raise the agent's `max_tokens`"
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

/// Whether an answer has reached its limit with no text and no call.
fn is_cut_off_in_thinking(answer: &Answered) -> bool {
    answer.cut_short.as_deref() == Some(LENGTH)
        && answer.orders.is_empty()
        && text_of(&answer.parts).trim().is_empty()
}

/// Returns the answer, and the provider's explanation if it is a refusal.
async fn next_answer(
    context: &RunContext,
    model: Option<String>,
    turn: &Turn,
    items: &[Item],
    used_ids: Arc<BTreeSet<String>>,
) -> Result<(Answered, Option<String>)> {
    let (name, model) = context.model(model.as_deref())?;
    let toolbox = context.fresh_toolbox(turn).await?;
    let reader = context.session.reader(turn.member.as_deref());
    let store = &context.services.attachments;
    let messages = context.shown_files.messages(store, &reader, items).await?;
    let request = Request {
        system: toolbox.system.clone(),
        tools: toolbox.offers.iter().map(|offer| offer.tool.clone()).collect(),
        ..context.request(messages.clone())
    };
    let Answer { mut parts, usage, cut_short, context_window, stop_details } =
        ask(&*model, request).await?;
    context.services.count_tokens(usage);
    parts.retain(|part| matches!(part, Part::Text(_) | Part::Call(_) | Part::Opaque { .. }));
    for part in &parts {
        match part {
            Part::Opaque { value, .. } => check_depth(value)?,
            Part::Call(call) => call.extra.values().try_for_each(check_depth)?,
            _ => {}
        }
    }
    let orders = normalize_calls(&mut parts, cut_short.is_some(), &toolbox, turn.number, &used_ids);
    let tokens = match usage.input {
        0 => {
            messages.iter().flat_map(|message| &message.parts).chain(&parts).map(Part::tokens).sum()
        }
        input => input.saturating_add(usage.output),
    };
    let revision = if orders.is_empty() { context.revision().await? } else { None };
    let is_full = tokens >= context.agent.window(context_window) / 5 * 4;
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

/// Sends a request to a model. An answer of exactly `max_tokens` counts as cut off, because over
/// the Responses API, llama.cpp and Ollama report such an answer as complete.
pub(super) async fn ask(model: &dyn Model, request: Request) -> Result<Answer> {
    let max_tokens = request.max_tokens.map(u64::from);
    let mut answer = catch_panic("the model", model.answer(request)).await?;
    if max_tokens == Some(answer.usage.output) {
        answer.cut_short.get_or_insert_with(|| LENGTH.into());
    }
    Ok(answer)
}

/// Gives each call an id that no other call has, and `{}` if it has no arguments. Returns the order
/// in which each may run.
fn normalize_calls(
    parts: &mut [Part],
    is_cut_short: bool,
    toolbox: &Toolbox,
    turn: u64,
    used_ids: &BTreeSet<String>,
) -> Vec<Order> {
    let calls = parts.iter_mut().filter_map(|part| match part {
        Part::Call(call) => Some(call),
        _ => None,
    });
    let calls: Vec<_> = calls.collect();
    let count = calls.len();
    let mut given = BTreeSet::new();
    let mut orders = Vec::with_capacity(count);
    for (index, call) in calls.into_iter().enumerate() {
        if !is_safe_id(&call.id) || used_ids.contains(&call.id) || given.contains(&call.id) {
            call.id = format!("call_{turn}_{index}");
        }
        while used_ids.contains(&call.id) || !given.insert(call.id.clone()) {
            call.id.push('x');
        }
        // In an answer that was cut short, the last call may have lost all its arguments.
        if call.arguments.trim().is_empty() && !(is_cut_short && index + 1 == count) {
            call.arguments = "{}".into();
        }
        call.is_broken = !call.is_whole();
        orders.push(if call.is_broken { Order::Never } else { toolbox.order(&call.tool) });
    }
    orders
}

/// People paste a call's id into a shell to approve the call.
fn is_safe_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.len() <= 128
        && id.chars().all(|c| is_name_char(c) || ".:".contains(c))
}
