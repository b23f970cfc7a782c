//! What becomes of a response's body.

use std::io::Read;

use toolcell_sdk::{Output, Result, fs, http::Response, spill};
use toolcell_text::{Decoder, Encoding, GIVE_ENCODING, UTF_8};

/// A multiple of the sandbox's chunk size, so that no chunk is written twice.
const BLOCK: u64 = 1 << 20;

/// Up to this much is returned, and spilled by the host if a model is to get it. More goes
/// straight to a spill, and is never in memory.
const RETURNED: u64 = 8 << 20;

/// How much of a spilled body is shown, and of a failure's is kept.
const SHOWN: usize = 2 << 10;
const QUOTED: u64 = 256 << 10;

/// What models can look at.
const VIEWABLE: [&str; 5] =
    ["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];

/// Appends it to a file, and returns its size.
pub(crate) fn save(response: &mut Response, path: &str) -> Result<u64> {
    let (mut size, mut block) = (0, Vec::with_capacity(BLOCK as usize));
    while response.take(BLOCK).read_to_end(&mut block)? > 0 {
        fs::append(path, &block)?;
        size += block.len() as u64;
        block.clear();
    }
    Ok(size)
}

pub(crate) fn show(mut response: Response, given: Option<&'static Encoding>) -> Result<Output> {
    let (start, kind) = (next(&mut response, RETURNED + 1)?, media_type(&response));
    let is_whole = start.len() as u64 <= RETURNED;
    let mut body = match TextBody::new(&response, &start, given) {
        _ if is_whole && VIEWABLE.contains(&kind.as_str()) => {
            let name = response.url().split('?').next().and_then(|url| url.rsplit('/').next());
            return Ok(Output::new().file(name.unwrap_or_default(), kind, start));
        }
        Ok(body) => body,
        Err(why) => return Ok(Output::new().note(format!("{why}. Fetch it with `save_to`."))),
    };
    let text = body.decode(&start, is_whole);
    if is_whole {
        return Ok(body.with_notes(Output::new().text(text)));
    }

    let writer = spill::create(if kind.ends_with("json") {
        spill::Format::Json
    } else {
        spill::Format::Text
    })?;
    writer.write(&text)?;
    loop {
        let block = next(&mut response, BLOCK)?;
        writer.write(&body.decode(&block, block.is_empty()))?;
        if block.is_empty() {
            break;
        }
    }
    let spill::Spilled { ref_, bytes } = spill::Writer::finish(writer)?;
    let note =
        format!("That is the start of {bytes} bytes. All are in {ref_}, for read_file or grep.");
    Ok(body.with_notes(Output::new().text(&text[..text.floor_char_boundary(SHOWN)]).note(note)))
}

/// A failure's body, as far as it is text and arrives.
pub(crate) fn quote(mut response: Response, given: Option<&'static Encoding>) -> String {
    let start = next(&mut response, QUOTED).unwrap_or_default();
    let Ok(mut body) = TextBody::new(&response, &start, given) else { return String::new() };
    let text = body.decode(&start, (start.len() as u64) < QUOTED);
    Vec::from_iter([text].into_iter().chain(body.notes())).join("\n")
}

fn next(response: &mut Response, size: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    response.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn media_type(response: &Response) -> String {
    let header = response.header("content-type").unwrap_or_default();
    header.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// Decodes a body that arrives in blocks.
struct TextBody {
    decoder: Decoder,
    /// Why the charset that the response declares is not used.
    unknown_charset: Option<String>,
    is_malformed: bool,
}

impl TextBody {
    /// The encoding is that of the byte order mark, the caller or the response's header, in that
    /// order, or else UTF-8. Fails if the body is not text that can be read.
    fn new(
        response: &Response,
        start: &[u8],
        given: Option<&'static Encoding>,
    ) -> Result<Self, String> {
        let marked = toolcell_text::for_bom(start)
            .map_err(|error| format!("The body is not shown: {error}"))?;
        let mut encoding = marked.map(|(encoding, _)| encoding).or(given);
        let mut unknown_charset = None;
        if encoding.is_none() {
            match toolcell_text::for_argument(response.charset()) {
                Ok(declared) => encoding = declared,
                Err(why) => unknown_charset = Some(why),
            }
        }
        if encoding.is_none() && start.iter().take(8 << 10).any(|&byte| byte == 0) {
            return Err("The body is binary, or too large to look at".into());
        }
        let decoder = encoding.unwrap_or(UTF_8).new_decoder();
        Ok(Self { decoder, unknown_charset, is_malformed: false })
    }

    fn decode(&mut self, bytes: &[u8], is_last: bool) -> String {
        let room = self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default();
        let mut text = String::with_capacity(room);
        let (_all_fits, _, is_malformed) = self.decoder.decode_to_string(bytes, &mut text, is_last);
        self.is_malformed |= is_malformed;
        text
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(why) = &self.unknown_charset {
            notes.push(format!("The body was read as UTF-8, since its charset {why}."));
        }
        if self.is_malformed {
            notes.push(format!(
                "The body is not {}: \u{FFFD} stands for the bytes that are not. To read it, \
                 {GIVE_ENCODING}.",
                self.decoder.encoding().name()
            ));
        }
        notes
    }

    fn with_notes(&self, mut output: Output) -> Output {
        for note in self.notes() {
            output = output.note(note);
        }
        output
    }
}
