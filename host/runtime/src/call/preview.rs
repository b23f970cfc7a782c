//! Fits a result to a model: what is too large is spilled, and a preview takes its place.

use std::fmt::{self, Write};

use serde::{
    Deserializer,
    de::{IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;
use toolcell_sandbox::{SpillFormat, Spills, Tenant};

use crate::{
    Result,
    call::Services,
    tool::{Content, Output, push_block},
};

/// The most text that a preview shows.
const PREVIEW: usize = 3 << 10;

/// What each block after the first counts for, so that a flood of empty ones is spilled too.
const BLOCK_OVERHEAD: usize = 16;

/// The call has committed by now, so a spill that can't be saved is only noted in the preview. The
/// exception is storage that is unavailable for now: if the call `is_repeated`, and so can be made
/// again without harm, that is an error.
pub(crate) async fn fit_for_model(
    services: &Services,
    tenant: &Tenant,
    result: Result<Output>,
    is_repeated: bool,
) -> Result<Output> {
    let threshold = services.limits().spill_threshold.0 as usize;
    let spills = || services.state.spills(tenant);
    let output = match result {
        Ok(output) => output,
        Err(error) if error.to_string().len() <= threshold => return Err(error),
        Err(error) => {
            let (preview, note, _) =
                spill(spills(), error.to_string(), SpillFormat::Text, threshold, is_repeated)
                    .await?;
            return Err(error.reworded(format!("{preview}\n\n{note}")));
        }
    };
    let weight = |block: &Content| match block {
        Content::Text(text) | Content::Json(text) | Content::Note(text) => {
            text.len() + BLOCK_OVERHEAD
        }
        Content::File { .. } => 0,
    };
    // A few notes don't count, so that a note of the host's does not make a full page spill.
    let is_note = |block: &&Content| matches!(block, Content::Note(_));
    let notes: usize = output.content.iter().filter(is_note).map(weight).sum();
    let keep_notes = notes <= (threshold / 4).max(PREVIEW / 4);
    let all: usize = output.content.iter().map(weight).sum();
    let counted = if keep_notes { all - notes } else { all };
    if counted <= threshold + BLOCK_OVERHEAD {
        return Ok(output);
    }

    let mut text = String::new();
    let mut formats = Vec::new();
    let mut kept = Vec::new();
    for block in output.content {
        let (part, format) = match block {
            Content::Json(json) => (json, SpillFormat::Json),
            Content::Text(text) => (text, SpillFormat::Text),
            Content::Note(note) if !keep_notes => (note, SpillFormat::Text),
            other => {
                kept.push(other);
                continue;
            }
        };
        if text.is_empty() {
            text = part
        } else {
            push_block(&mut text, &part)
        }
        formats.push(format);
    }
    let format = if formats == [SpillFormat::Json] { SpillFormat::Json } else { SpillFormat::Text };
    let (preview, note, spill) = spill(spills(), text, format, threshold, is_repeated).await?;
    Ok(Output {
        content: [Content::Text(preview), Content::Note(note)].into_iter().chain(kept).collect(),
        spill,
    })
}

/// Returns the preview, the note that goes with it, and the ref.
async fn spill(
    mut spills: Spills,
    text: String,
    format: SpillFormat,
    threshold: usize,
    is_repeated: bool,
) -> Result<(String, String, Option<String>)> {
    let saved = async {
        let mut writer = spills.create(format).await?;
        spills.write(&mut writer, &text).await?;
        spills.finish(writer).await
    };
    let spill = match saved.await {
        Err(error @ toolcell_sandbox::Error::Unavailable(_)) if is_repeated => {
            return Err(error.into());
        }
        saved => saved.map(|(spill, _)| spill.to_string()),
    };
    let size = text.len();
    let room = PREVIEW.min(threshold / 3);
    let preview = tokio::task::spawn_blocking(move || match format {
        SpillFormat::Json => head_and_tail(&shape(&text), room),
        SpillFormat::Text => head_and_tail(&text, room),
    });
    let shown = if format == SpillFormat::Json { "its shape" } else { "its start and end" };
    let rest = match &spill {
        Ok(spill) => format!(
            "All of it is saved as {spill}, which only this server's tools can reach. Read it a page at a time with \
             read_file {{\"path\": \"{spill}\", \"offset\": 0}}, or search it with grep."
        ),
        Err(error) => format!("The rest could not be saved: {error}"),
    };
    Ok((
        preview.await.unwrap_or_default(),
        format!("This result is {size} bytes, so only {shown} is shown. {rest}"),
        spill.ok(),
    ))
}

fn head_and_tail(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.into();
    }
    let head = text.floor_char_boundary(room * 2 / 3);
    let tail = text.ceil_char_boundary(text.len() - room / 3);
    // Cut at whole lines, unless that would give up most of the room.
    let head = text[..head].rfind('\n').filter(|end| *end > head / 2).map_or(head, |end| end + 1);
    let tail =
        text[tail..].find('\n').filter(|end| *end < room / 6).map_or(tail, |end| tail + end + 1);
    let newline = if text[..head].ends_with('\n') { "" } else { "\n" };
    format!("{}{newline}[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}

/// JSON with each array cut to its first item, long strings clipped, and the counts written in.
fn shape(json: &str) -> String {
    let mut out = String::new();
    Shape { out: &mut out, levels: 4 }.of(json);
    out
}

/// Works on slices of the text, so that a large result is never built as a tree.
struct Shape<'a> {
    out: &'a mut String,
    levels: u8,
}

impl Shape<'_> {
    const KEYS: usize = 24;
    const SCALAR: usize = 60;

    fn of(self, json: &str) {
        let json = json.trim();
        match json.as_bytes().first() {
            _ if json.len() <= Self::SCALAR => self.out.push_str(json),
            Some(b'[' | b'{') if self.levels > 0 => {
                // A result's JSON has been parsed before, and writing to a string can't fail.
                let _ = serde_json::Deserializer::from_str(json).deserialize_any(self);
            }
            _ => {
                let start = &json[..json.floor_char_boundary(Self::SCALAR)];
                self.out.push_str(&format!("{start}… ({} bytes)", json.len()));
            }
        }
    }

    fn inner(&mut self) -> Shape<'_> {
        Shape { out: self.out, levels: self.levels - 1 }
    }
}

impl<'de> Visitor<'de> for Shape<'_> {
    type Value = fmt::Result;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<fmt::Result, A::Error> {
        self.out.push('[');
        let mut count = 0;
        if let Some(first) = items.next_element::<&RawValue>()? {
            self.inner().of(first.get());
            count = 1;
        }
        while items.next_element::<IgnoredAny>()?.is_some() {
            count += 1;
        }
        Ok(if count > 1 {
            write!(self.out, ", … {count} items in all]")
        } else {
            write!(self.out, "]")
        })
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<fmt::Result, A::Error> {
        self.out.push('{');
        let mut count = 0;
        while let Some((key, value)) = fields.next_entry::<&RawValue, &RawValue>()? {
            if count < Self::KEYS {
                self.out.push_str(if count > 0 { ", " } else { "" });
                self.inner().of(key.get());
                self.out.push_str(": ");
                self.inner().of(value.get());
            }
            count += 1;
        }
        Ok(if count > Self::KEYS {
            write!(self.out, ", … {count} keys in all}}")
        } else {
            write!(self.out, "}}")
        })
    }
}
