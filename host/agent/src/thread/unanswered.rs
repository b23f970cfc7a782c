//! What the session itself puts in the context after an answer that was cut off or refused.

use super::Item;
use crate::{Message, Part, ToolResult};

const CONTINUE: &str = "Your answer was cut off at the limit on its length. Continue it from exactly where it stopped, and repeat nothing.";
const WITHHELD: &str =
    "This call has run, but its result is left out: a request with it was refused.";

/// Current models take no answer to finish, so they are asked to in a message.
pub(super) fn continuation() -> Message {
    Message::user(vec![Part::Text(CONTINUE.into())])
}

/// What is left of a message that a model has refused, since it would refuse it in every later
/// request too. A person's message goes. Each call needs a result, so those stay without content.
pub(super) fn after_refusal(item: &Item) -> Option<Item> {
    let results = item.message.parts.iter().filter_map(|part| match part {
        Part::Result(result) => Some(Part::Result(ToolResult::error(&result.id, WITHHELD.into()))),
        _ => None,
    });
    let results = Vec::from_iter(results);
    (!results.is_empty()).then(|| Message::user(results).into())
}
