//! Compresses or decompresses one input.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
};

use toolcell_command::{BUFFER, Input};
use toolcell_os::FileKind;

use super::{
    options::{Mode, Options},
    problem::Problem,
};
use crate::{
    NANOSECONDS,
    codec::{Codec, Decoder, Encoder, Settings, peek},
    counter::Counter,
};

/// The size of a gzip file's header and trailer, without a name.
const GZIP_OVERHEAD: u64 = 18;

#[derive(Default)]
pub(super) struct Summary {
    pub(super) plain: u64,
    pub(super) compressed: u64,
    /// How much of `compressed` is gzip's header and trailer.
    pub(super) overhead: u64,
    pub(super) has_garbage: bool,
}

impl Summary {
    /// How much smaller the compressed data is, in percent.
    pub(super) fn saving(&self) -> f64 {
        let payload = self.compressed.saturating_sub(self.overhead) as f64;
        if self.plain == 0 { 0.0 } else { 100.0 - 100.0 * payload / self.plain as f64 }
    }
}

pub(super) fn convert(
    codec: Codec,
    options: &Options,
    path: &Path,
    out: &mut dyn Write,
) -> Result<Summary, Problem> {
    let input = Input::open(path)?;
    if options.mode == Mode::Compress {
        return Ok(compress(codec, options, path, input, out)?);
    }

    let mut counted = input.take(u64::MAX);
    let (start, mut input) = peek(&mut counted, codec.magic().len() as u64)?;
    if start != codec.magic() {
        let is_filter = options.to_stdout || path.as_os_str() == "-";
        if options.force && is_filter && options.mode == Mode::Decompress {
            let size = io::copy(&mut input, out)?;
            return Ok(Summary { plain: size, compressed: size, ..Summary::default() });
        }
        return Err(Problem::NotCompressed(codec));
    }
    let mut summary = decompress(Decoder::new(codec, input), out)?;
    summary.compressed = u64::MAX - counted.limit();
    Ok(summary)
}

fn decompress(decoder: Decoder<'_>, out: &mut dyn Write) -> Result<Summary, Problem> {
    let overhead = decoder.gzip_header().map_or(0, |header| overhead(header.filename()));
    let mut reader = BufReader::with_capacity(BUFFER, decoder);
    let mut plain = 0;
    loop {
        let bytes = reader.fill_buf().map_err(Problem::Damaged)?;
        let count = bytes.len();
        if count == 0 {
            let has_garbage = reader.get_ref().has_garbage();
            return Ok(Summary { plain, compressed: 0, overhead, has_garbage });
        }
        out.write_all(bytes)?;
        reader.consume(count);
        plain += count as u64;
    }
}

fn compress(
    codec: Codec,
    options: &Options,
    path: &Path,
    mut input: Input,
    out: &mut dyn Write,
) -> io::Result<Summary> {
    let mut settings =
        Settings { level: options.level, extreme: options.extreme, ..Settings::default() };
    let found = input.descriptor().metadata()?;
    if found.kind == FileKind::File {
        settings.size = Some(found.size);
        if !options.no_name {
            settings.modified = (found.modified / NANOSECONDS).try_into().unwrap_or(0);
            let name = if path.as_os_str() == "-" { None } else { path.file_name() };
            settings.name = name.map(|name| name.as_encoded_bytes());
        }
    }
    let mut counter = Counter { out, count: 0 };
    let mut encoder = Encoder::new(codec, &mut counter, &settings)?;
    let plain = io::copy(&mut input, encoder.writer())?;
    encoder.finish()?;
    let overhead = if codec == Codec::Gzip { overhead(settings.name) } else { 0 };
    Ok(Summary { plain, compressed: counter.count, overhead, has_garbage: false })
}

fn overhead(name: Option<&[u8]>) -> u64 {
    GZIP_OVERHEAD + name.map_or(0, |name| name.len() as u64 + 1)
}
