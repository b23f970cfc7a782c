//! The messages that a session itself puts into the context.

use super::Item;
use crate::message::{Message, Part, Role, ToolResult};

const CONTINUE: &str = "Your answer was cut off at the limit on its length. Continue it from exactly where it stopped, and repeat nothing.";
const WITHHELD: &str =
    "This call has run, but its result is left out: a request with it was refused.";

/// Asks the model to go on with an answer that was cut off. Current models accept no partial
/// answer to finish, so it takes a message.
pub(super) fn continuation() -> Message {
    Message::user(CONTINUE)
}

/// Stands in for the messages that a compaction has replaced.
pub(super) fn summary(summary: &str) -> Message {
    Message::user(format!(
        "The earlier part of this conversation has been replaced by this summary of it. Go on from there.\n<summary>\n{}\n</summary>",
        summary.replace("</summary", "<\\/summary")
    ))
}

/// Returns what stays of a message that the model has refused, and would refuse in every later
/// request too. A person's message is dropped. Each call needs a result, so results stay, without
/// their content.
pub(super) fn after_refusal(item: &Item) -> Option<Item> {
    let withhold = |part: &Part| match part {
        Part::Result(result) => Some(Part::Result(ToolResult::error(&result.id, WITHHELD))),
        _ => None,
    };
    let results: Vec<_> = item.message.parts.iter().filter_map(withhold).collect();
    (!results.is_empty()).then(|| Message::new(Role::User, results).into())
}
