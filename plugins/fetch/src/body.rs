//! What becomes of a response's body.

use std::io::Read;

use encoding_rs::{Decoder, Encoding, UTF_8, WINDOWS_1252};
use toolcell_sdk::{Output, Result, fs, http::Response, spill};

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

pub(crate) fn show(mut response: Response) -> Result<Output> {
    let (start, kind) = (next(&mut response, RETURNED + 1)?, media_type(&response));
    let is_whole = start.len() as u64 <= RETURNED;
    let mut decoder = match encoding(&response, &start) {
        _ if is_whole && VIEWABLE.contains(&kind.as_str()) => {
            let name = response.url().split('?').next().and_then(|url| url.rsplit('/').next());
            return Ok(Output::new().file(name.unwrap_or_default(), kind, start));
        }
        Some(encoding) => encoding.new_decoder(),
        None => {
            let note = "The body is binary, or too large to look at. Fetch it with `save_to`.";
            return Ok(Output::new().note(note));
        }
    };
    let text = decode(&mut decoder, &start, is_whole);
    if is_whole {
        return Ok(Output::new().text(text));
    }

    let writer = spill::create(if kind.ends_with("json") {
        spill::Format::Json
    } else {
        spill::Format::Text
    })?;
    writer.write(&text)?;
    loop {
        let block = next(&mut response, BLOCK)?;
        writer.write(&decode(&mut decoder, &block, block.is_empty()))?;
        if block.is_empty() {
            break;
        }
    }
    let spill::Spilled { ref_, bytes } = spill::Writer::finish(writer)?;
    let note =
        format!("That is the start of {bytes} bytes. All are in {ref_}, for read_file or grep.");
    Ok(Output::new().text(&text[..text.floor_char_boundary(SHOWN)]).note(note))
}

/// A failure's body, as far as it is text and arrives.
pub(crate) fn quote(mut response: Response) -> String {
    let start = next(&mut response, QUOTED).unwrap_or_default();
    encoding(&response, &start).map(|encoding| encoding.decode(&start).0.into()).unwrap_or_default()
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

/// By its mark, its header or its bytes. None if it is binary.
fn encoding(response: &Response, start: &[u8]) -> Option<&'static Encoding> {
    let header = response.header("content-type").unwrap_or_default().to_ascii_lowercase();
    let label = header.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="));
    let declared = label.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()));
    let guessed = || match str::from_utf8(start) {
        _ if start.iter().take(8 << 10).any(|&byte| byte == 0) => None,
        Err(invalid) if invalid.error_len().is_some() => Some(WINDOWS_1252),
        _ => Some(UTF_8),
    };
    Encoding::for_bom(start).map(|(encoding, _)| encoding).or(declared).or_else(guessed)
}

fn decode(decoder: &mut Decoder, bytes: &[u8], is_last: bool) -> String {
    let mut text =
        String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
    let _all_fits = decoder.decode_to_string(bytes, &mut text, is_last);
    text
}
