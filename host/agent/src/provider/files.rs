//! Keeps a request's images and PDFs within what its provider takes.

use std::{borrow::Cow, collections::VecDeque, sync::Arc};

use super::{Api, Endpoint};
use crate::{File, Message, Part, attachment::is_shown, util::quoted};

pub(super) const PDF: &str = "application/pdf";

/// Past this many images, Anthropic takes only small ones.
const MAX_FILES: usize = 20;

const NO_ROOM: &str = "the request has no room left for it";

/// The sizes are in bytes of base64, which is what the providers count.
struct Limits {
    request: usize,
    image: usize,
}

impl Limits {
    /// The limit on a request's files leaves room for its text.
    fn of(endpoint: &Endpoint) -> Self {
        match endpoint.api {
            Api::Anthropic if endpoint.is_vendor => Self { request: 28_000_000, image: 10_000_000 },
            // It may be a gateway to Amazon Bedrock or Google Cloud.
            Api::Anthropic => Self { request: 28_000_000, image: 5 << 20 },
            Api::Chat | Api::Responses => Self { request: 45_000_000, image: 20_000_000 },
        }
    }

    fn check(&self, file: &File, refused: &[File]) -> Result<(), &'static str> {
        let largest = if file.media_type == PDF { self.request } else { self.image };
        if !is_shown(&file.media_type) {
            Err("it is not a PDF, or a PNG, JPEG, WebP or GIF image")
        } else if refused.contains(file) {
            Err("the model's provider has refused it, or one that came with it")
        } else if file.base64.len() > largest {
            Err("it is larger than the model's provider takes")
        } else {
            Ok(())
        }
    }
}

fn files_of(message: &Message) -> impl Iterator<Item = &File> {
    message.leaves().filter_map(|part| match part {
        Part::File(file) => Some(file),
        _ => None,
    })
}

/// Lists the sets of files to try leaving out when a provider has refused a file without saying
/// which. The set to try first is at the end. PDFs are tried first, since many servers take none.
pub(super) fn suspects(messages: &[Arc<Message>], refused: &[File]) -> Vec<Vec<File>> {
    let is_sent = |file: &&File| is_shown(&file.media_type) && !refused.contains(file);
    let sent = messages
        .iter()
        .map(|message| files_of(message).filter(is_sent).cloned().collect::<Vec<_>>());
    let sent: Vec<_> = sent.filter(|files| !files.is_empty()).collect();
    let Some((newest, older)) = sent.split_last() else { return Vec::new() };
    let pdfs = |files: &[File]| {
        files.iter().filter(|file| file.media_type == PDF).cloned().collect::<Vec<_>>()
    };
    let all = sent.concat();
    let mut sets = Vec::new();
    for set in [pdfs(newest), pdfs(&all), newest.clone(), older.concat(), all] {
        if !set.is_empty() && !sets.contains(&set) {
            sets.push(set);
        }
    }
    sets.reverse();
    sets
}

/// Puts a note in the place of each file that can't be sent.
pub(super) fn fit<'a>(
    messages: &'a [Arc<Message>],
    endpoint: &Endpoint,
    refused: &[File],
) -> Cow<'a, [Arc<Message>]> {
    let mut verdicts = choose(messages, &Limits::of(endpoint), refused).into_iter();
    let mut fitted = Cow::Borrowed(messages);
    for (index, message) in messages.iter().enumerate() {
        let own: Vec<_> = verdicts.by_ref().take(files_of(message).count()).collect();
        if own.iter().any(Result::is_err) {
            replace(&mut Arc::make_mut(&mut fitted.to_mut()[index]).parts, &mut own.into_iter());
        }
    }
    fitted
}

type Verdict = Result<(), &'static str>;

/// Decides for each file, in order, whether it is sent or why it is not.
///
/// Leaving out an old file changes the request's prefix, which costs the provider's cache and the
/// model's reasoning. So when a message's files don't fit, older ones go until half the room is
/// free, and the next few messages change nothing.
fn choose(messages: &[Arc<Message>], limits: &Limits, refused: &[File]) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    // The place in `verdicts` and the size of each file that is sent.
    let mut sent = VecDeque::<(usize, usize)>::new();
    let fills = |sent: &VecDeque<(usize, usize)>, divisor: usize| {
        sent.len() > MAX_FILES / divisor
            || sent.iter().map(|(_, size)| size).sum::<usize>() > limits.request / divisor
    };
    for message in messages {
        let first_own = verdicts.len();
        for file in files_of(message) {
            let verdict = limits.check(file, refused);
            if verdict.is_ok() {
                sent.push_back((verdicts.len(), file.base64.len()));
            }
            verdicts.push(verdict);
        }
        if !fills(&sent, 1) {
            continue;
        }
        while fills(&sent, 2)
            && let Some((older, _)) = sent.pop_front_if(|(place, _)| *place < first_own)
        {
            verdicts[older] = Err(NO_ROOM);
        }
        while fills(&sent, 1)
            && let Some((own, _)) = sent.pop_back()
        {
            verdicts[own] = Err(NO_ROOM);
        }
    }
    verdicts
}

fn replace(parts: &mut [Part], verdicts: &mut impl Iterator<Item = Verdict>) {
    for part in parts {
        match part {
            Part::Result(result) => replace(&mut result.parts, verdicts),
            Part::File(file) if let Some(Err(why)) = verdicts.next() => {
                *part =
                    Part::Text(format!("[The file {} is not shown: {why}.]", quoted(&file.name)));
            }
            _ => {}
        }
    }
}
