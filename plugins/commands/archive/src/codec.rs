//! The three compression formats, as streams.

use std::io::{self, BufRead, Cursor, Read, Write};

use bzip2::{bufread::BzDecoder, write::BzEncoder};
use flate2::{GzBuilder, GzHeader, bufread::GzDecoder, write::GzEncoder};
use lzma_rust2::{XzOptions, XzReader, XzWriter};

/// An xz encoder needs about 12 times the size of its dictionary. This is the size at level 6,
/// and the higher levels would not fit the sandbox's memory.
const LARGEST_DICTIONARY: u32 = 8 << 20;
const SMALLEST_DICTIONARY: u64 = 64 << 10;

/// The operating system's number in a gzip header.
const UNIX: u8 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Codec {
    Gzip,
    Bzip2,
    Xz,
}

impl Codec {
    pub(crate) const ALL: [Self; 3] = [Self::Gzip, Self::Bzip2, Self::Xz];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
        }
    }

    /// The bytes that a stream starts with.
    pub(crate) fn magic(self) -> &'static [u8] {
        match self {
            Self::Gzip => b"\x1f\x8b",
            Self::Bzip2 => b"BZh",
            Self::Xz => b"\xfd7zXZ\0",
        }
    }

    /// The endings of compressed files' names, each with what replaces it on decompression. The
    /// first is the usual one.
    pub(crate) fn suffixes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Gzip => {
                &[(".gz", ""), (".z", ""), ("-gz", ""), (".tgz", ".tar"), (".taz", ".tar")]
            }
            Self::Bzip2 => &[(".bz2", ""), (".bz", ""), (".tbz2", ".tar"), (".tbz", ".tar")],
            Self::Xz => &[(".xz", ""), (".txz", ".tar")],
        }
    }
}

/// Reads the first `count` bytes of `input`, and returns them with a reader of all its bytes.
pub(crate) fn peek<'a>(
    mut input: impl BufRead + 'a,
    count: u64,
) -> io::Result<(Vec<u8>, Box<dyn BufRead + 'a>)> {
    let mut start = Vec::new();
    input.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

/// How to compress, and what is known of the data beforehand.
#[derive(Default)]
pub(crate) struct Settings<'a> {
    pub(crate) level: Option<u32>,
    /// xz's `--extreme`.
    pub(crate) extreme: bool,
    pub(crate) size: Option<u64>,
    /// The name and time for gzip's header.
    pub(crate) name: Option<&'a [u8]>,
    pub(crate) modified: u32,
}

pub(crate) enum Encoder<'a> {
    Gzip(GzEncoder<&'a mut dyn Write>),
    Bzip2(BzEncoder<&'a mut dyn Write>),
    Xz(Box<XzWriter<&'a mut dyn Write>>),
}

impl<'a> Encoder<'a> {
    pub(crate) fn new(
        codec: Codec,
        out: &'a mut dyn Write,
        settings: &Settings<'_>,
    ) -> io::Result<Self> {
        Ok(match codec {
            Codec::Gzip => {
                let mut header = GzBuilder::new().operating_system(UNIX).mtime(settings.modified);
                if let Some(name) = settings.name {
                    header = header.filename(name);
                }
                Self::Gzip(header.write(out, flate2::Compression::new(settings.level.unwrap_or(6))))
            }
            Codec::Bzip2 => Self::Bzip2(BzEncoder::new(
                out,
                bzip2::Compression::new(settings.level.unwrap_or(9)),
            )),
            Codec::Xz => {
                let mut options = XzOptions::with_preset(settings.level.unwrap_or(6));
                let lzma = &mut options.lzma_options;
                let useful = settings.size.map_or(u64::MAX, |size| size.max(SMALLEST_DICTIONARY));
                lzma.dict_size = useful.min(lzma.dict_size.min(LARGEST_DICTIONARY).into()) as u32;
                if settings.extreme {
                    lzma.nice_len = 273;
                    lzma.depth_limit = 512;
                }
                Self::Xz(Box::new(XzWriter::new(out, options)?))
            }
        })
    }

    pub(crate) fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Gzip(encoder) => encoder,
            Self::Bzip2(encoder) => encoder,
            Self::Xz(encoder) => encoder,
        }
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        let out = match self {
            Self::Gzip(encoder) => encoder.finish(),
            Self::Bzip2(encoder) => encoder.finish(),
            Self::Xz(encoder) => encoder.finish(),
        };
        out?.flush()
    }
}

/// Decompresses one stream after another, as `cat a.gz b.gz` makes them.
pub(crate) struct Decoder<'a> {
    codec: Codec,
    /// `None` after the last stream.
    stream: Option<Stream<'a>>,
    has_garbage: bool,
}

enum Stream<'a> {
    Gzip(Box<GzDecoder<Box<dyn BufRead + 'a>>>),
    Bzip2(BzDecoder<Box<dyn BufRead + 'a>>),
    Xz(Box<XzReader<Box<dyn BufRead + 'a>>>),
}

impl<'a> Stream<'a> {
    fn new(codec: Codec, input: Box<dyn BufRead + 'a>) -> Self {
        match codec {
            Codec::Gzip => Self::Gzip(Box::new(GzDecoder::new(input))),
            Codec::Bzip2 => Self::Bzip2(BzDecoder::new(input)),
            Codec::Xz => Self::Xz(Box::new(XzReader::new(input, true))),
        }
    }
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(codec: Codec, input: Box<dyn BufRead + 'a>) -> Self {
        Self { codec, stream: Some(Stream::new(codec, input)), has_garbage: false }
    }

    /// Whether something other than zeros has followed the last stream.
    pub(crate) fn has_garbage(&self) -> bool {
        self.has_garbage
    }

    pub(crate) fn gzip_header(&self) -> Option<&GzHeader> {
        match &self.stream {
            Some(Stream::Gzip(decoder)) => decoder.header(),
            _ => None,
        }
    }

    fn start_next_stream(&mut self) -> io::Result<()> {
        let mut input = match self.stream.take() {
            Some(Stream::Gzip(decoder)) => decoder.into_inner(),
            Some(Stream::Bzip2(decoder)) => decoder.into_inner(),
            // This decoder has gone through all the streams by itself.
            Some(Stream::Xz(_)) | None => return Ok(()),
        };
        let next = input.fill_buf()?;
        let magic = self.codec.magic();
        if !next.is_empty() && next.iter().zip(magic).all(|(byte, wanted)| byte == wanted) {
            self.stream = Some(Stream::new(self.codec, input));
        } else {
            self.has_garbage = next.iter().any(|byte| *byte != 0);
        }
        Ok(())
    }
}

impl Read for Decoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = match &mut self.stream {
                Some(Stream::Gzip(decoder)) => decoder.read(buffer)?,
                Some(Stream::Bzip2(decoder)) => decoder.read(buffer)?,
                Some(Stream::Xz(decoder)) => decoder.read(buffer)?,
                None => return Ok(0),
            };
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            self.start_next_stream()?;
        }
    }
}
