//! Arguments that bashkit's builtins would get wrong, respelled so that they get them right.

use bashkit::hooks::{HookAction, ToolEvent};

use super::io::NOWHERE;

pub(super) fn arguments(mut event: ToolEvent) -> HookAction<ToolEvent> {
    match (event.name.as_str(), event.args.as_mut_slice()) {
        // It drops `\x00`, and keeps the same byte in octal.
        ("printf", [format, ..]) => {
            *format =
                Vec::from_iter(format.split(r"\\").map(|part| part.replace(r"\x00", r"\000")))
                    .join(r"\\");
        }
        // It takes an empty path for the working directory, so that `[ -d "$UNSET" ]` holds.
        ("[" | "test", words) => {
            for at in 1..words.len() {
                if words[at].is_empty()
                    && ["-d", "-e", "-r", "-s", "-w", "-x"].contains(&words[at - 1].as_str())
                {
                    words[at] = NOWHERE.into();
                }
            }
        }
        _ => {}
    }
    HookAction::Continue(event)
}
