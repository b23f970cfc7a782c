//! Keeping a request's images and PDFs within what its provider takes.

use std::{borrow::Cow, sync::Arc};

use super::Api;
use crate::{File, Message, Part, attachment::is_shown, util::quoted};

pub(super) const PDF: &str = "application/pdf";

/// Past this many images, Anthropic takes only small ones.
const MOST_FILES: usize = 20;

/// In base64, which is what the providers count.
struct Room<'a> {
    refused: &'a [File],
    files: usize,
    bytes: usize,
    image: usize,
}

/// The sets of files to try leaving out when a provider has refused one, without saying which:
/// those of the newest message that has any, those before, and all. The last to try is first.
pub(super) fn suspects(messages: &[Arc<Message>], refused: &[File]) -> Vec<Vec<File>> {
    let of_message = |message: &Arc<Message>| {
        let parts = message.parts.iter().flat_map(|part| match part {
            Part::Result(result) => &result.parts[..],
            part => std::slice::from_ref(part),
        });
        Vec::from_iter(parts.filter_map(|part| match part {
            Part::File(file) if is_shown(&file.media_type) && !refused.contains(file) => {
                Some(file.clone())
            }
            _ => None,
        }))
    };
    match &Vec::from_iter(messages.iter().map(of_message).filter(|files| !files.is_empty()))[..] {
        [] => vec![],
        [only] => vec![only.clone()],
        all @ [older @ .., newest] => vec![all.concat(), older.concat(), newest.clone()],
    }
}

fn has_files(parts: &[Part]) -> bool {
    parts.iter().any(|part| match part {
        Part::Result(result) => has_files(&result.parts),
        part => matches!(part, Part::File(_)),
    })
}

/// Puts a note in the place of each file that can't be sent. The newest are kept.
pub(super) fn fit<'a>(
    messages: &'a [Arc<Message>],
    api: Api,
    refused: &[File],
) -> Cow<'a, [Arc<Message>]> {
    let (bytes, image) = match api {
        Api::Anthropic => (28_000_000, 5 << 20),
        Api::OpenAi => (45_000_000, 20_000_000),
    };
    let (mut room, mut fitted) =
        (Room { refused, files: MOST_FILES, bytes, image }, Cow::Borrowed(messages));
    for (index, _) in
        messages.iter().enumerate().rev().filter(|(_, message)| has_files(&message.parts))
    {
        fit_parts(&mut Arc::make_mut(&mut fitted.to_mut()[index]).parts, &mut room);
    }
    fitted
}

fn fit_parts(parts: &mut [Part], room: &mut Room<'_>) {
    for part in parts {
        match part {
            Part::Result(result) => fit_parts(&mut result.parts, room),
            Part::File(file) if let Err(why) = take(file, room) => {
                *part =
                    Part::Text(format!("[The file {} is not shown: {why}.]", quoted(&file.name)));
            }
            _ => {}
        }
    }
}

fn take(file: &File, room: &mut Room<'_>) -> Result<(), &'static str> {
    let (size, is_image) = (file.base64.len(), file.media_type != PDF);
    if !is_shown(&file.media_type) {
        return Err("it is not a PDF, or a PNG, JPEG, WebP or GIF image");
    }
    if room.refused.contains(file) {
        return Err("the model's provider has refused it, or one that came with it");
    }
    if is_image && size > room.image {
        return Err("it is larger than the model's provider takes");
    }
    let left = room.files.checked_sub(1).zip(room.bytes.checked_sub(size));
    (room.files, room.bytes) = left.ok_or("the request has no room left for it")?;
    Ok(())
}
