//! `dd`.

use std::{
    ffi::OsString,
    io::{self, Read, Seek, Write},
    time::Instant,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{invalid, parse_size},
    fail, fs, inherited,
    report::{Context, print},
};
use toolcell_os::{self as os, Descriptor, FileKind, Open};

const HELP: &str = "\
Usage: dd [OPERAND]...

Copies blocks. A number may have a suffix such as K or M, or be a product such as 2x3.

  if=FILE, of=FILE        read and write these files, not stdin and stdout
  bs=N, ibs=N, obs=N      the size of all blocks, of those that are read, or that are written
  count=N                 copy N blocks, or with the suffix B that many bytes
  skip=N, seek=N          start N blocks, or bytes, into the input or the output
  conv=LIST               notrunc, excl, nocreat, sync, ucase, lcase, fsync, fdatasync
  iflag=LIST, oflag=LIST  fullblock, count_bytes, skip_bytes; append, seek_bytes
  status=LEVEL            none, noxfer or progress; a report comes only at the end";

const CONVERSIONS: &[&str] =
    &["notrunc", "excl", "nocreat", "sync", "ucase", "lcase", "fsync", "fdatasync"];
const INPUT_FLAGS: &[&str] = &["fullblock", "count_bytes", "skip_bytes"];
const OUTPUT_FLAGS: &[&str] = &["append", "seek_bytes"];
const LEVELS: &[&str] = &["none", "noxfer", "progress"];

#[derive(Default)]
struct Operands {
    input: Option<OsString>,
    output: Option<OsString>,
    block: Option<u64>,
    input_block: Option<u64>,
    output_block: Option<u64>,
    count: Option<u64>,
    skip: u64,
    seek: u64,
    /// The conversions, flags and levels, all of which have different names.
    words: Vec<&'static str>,
}

impl Operands {
    fn add(&mut self, operand: &[u8]) -> Result<()> {
        let unrecognized = || invalid("operand", os::os_string(operand));
        let (name, value) =
            operand.split_at(memchr::memchr(b'=', operand).ok_or_else(unrecognized)? + 1);
        let text = String::from_utf8_lossy(value);
        match name {
            b"if=" => self.input = Some(os::os_string(value)),
            b"of=" => self.output = Some(os::os_string(value)),
            b"bs=" => self.block = Some(number(&text)?),
            b"ibs=" => self.input_block = Some(number(&text)?),
            b"obs=" => self.output_block = Some(number(&text)?),
            b"count=" => self.count = Some(self.blocks_or_bytes(&text, "count_bytes")?),
            b"skip=" | b"iseek=" => self.skip = self.blocks_or_bytes(&text, "skip_bytes")?,
            b"seek=" | b"oseek=" => self.seek = self.blocks_or_bytes(&text, "seek_bytes")?,
            b"conv=" => self.add_words(&text, CONVERSIONS)?,
            b"iflag=" => self.add_words(&text, INPUT_FLAGS)?,
            b"oflag=" => self.add_words(&text, OUTPUT_FLAGS)?,
            b"status=" => self.add_words(&text, LEVELS)?,
            _ => return Err(unrecognized()),
        }
        Ok(())
    }

    fn add_words(&mut self, list: &str, known: &[&'static str]) -> Result<()> {
        for word in list.split(',') {
            let Some(word) = known.iter().find(|known| **known == word) else {
                fail!("'{word}' is not supported here; --help lists what is");
            };
            self.words.push(word);
        }
        Ok(())
    }

    fn blocks_or_bytes(&mut self, text: &str, flag_for_bytes: &'static str) -> Result<u64> {
        if text.ends_with('B') {
            self.words.push(flag_for_bytes);
        }
        number(text)
    }

    fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    fn block_size(&self, own: Option<u64>) -> Result<u64> {
        match self.block.or(own).unwrap_or(512) {
            0 => Err(invalid("block size", "0")),
            size => Ok(size),
        }
    }

    fn in_bytes(&self, amount: u64, block: u64, flag_for_bytes: &str) -> u64 {
        if self.has(flag_for_bytes) { amount } else { amount.saturating_mul(block) }
    }
}

fn number(text: &str) -> Result<u64> {
    let factor = |factor: &str| match factor.split_at_checked(factor.len().checked_sub(1)?)? {
        (digits, "c" | "B") if digits.ends_with(|last: char| last.is_ascii_digit()) => {
            digits.parse().ok()
        }
        (digits, "w") => digits.parse::<u64>().ok()?.checked_mul(2),
        _ => parse_size(factor),
    };
    let product =
        text.split('x').try_fold(1_u64, |product, text| product.checked_mul(factor(text)?));
    product.filter(|product| i64::try_from(*product).is_ok()).ok_or_else(|| invalid("number", text))
}

/// How many blocks have been whole, and how many have not.
#[derive(Default)]
struct Records {
    whole: u64,
    partial: u64,
}

impl Records {
    fn add(&mut self, length: u64, block: u64) {
        self.whole += length / block;
        self.partial += u64::from(!length.is_multiple_of(block));
    }
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut operands = Operands::default();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("help") => return print(HELP),
            Value(operand) => operands.add(operand.as_encoded_bytes())?,
            other => return Err(other.unexpected().into()),
        }
    }
    let input_block = operands.block_size(operands.input_block)?;
    let output_block = operands.block_size(operands.output_block)?;
    let started = Instant::now();
    let input = open_input(&operands, operands.in_bytes(operands.skip, input_block, "skip_bytes"))?;
    let output =
        open_output(&operands, operands.in_bytes(operands.seek, output_block, "seek_bytes"))?;

    let (read, bytes) = copy(&operands, &input, &output, input_block)?;

    let mut written = Records::default();
    if operands.block.is_none() || operands.has("sync") {
        written.add(bytes, output_block);
    } else {
        written = Records { ..read };
    }
    let mut report = format!(
        "{}+{} records in\n{}+{} records out\n",
        read.whole, read.partial, written.whole, written.partial
    );
    if !operands.has("noxfer") {
        report += &format!("{bytes} bytes copied, {:.6} s\n", started.elapsed().as_secs_f64());
    }
    if !operands.has("none") {
        inherited(2)?.write_all(report.as_bytes())?;
    }
    Ok(0)
}

fn open_input(operands: &Operands, skip: u64) -> Result<Descriptor> {
    let mut input = match &operands.input {
        Some(path) => Descriptor::open(path, Open::read()).cannot("open", path)?,
        None => inherited(0)?,
    };
    if input.metadata()?.kind == FileKind::File {
        input.seek_relative(skip.try_into().unwrap_or(i64::MAX))?;
    } else {
        io::copy(&mut (&input).take(skip), &mut io::sink())?;
    }
    Ok(input)
}

fn open_output(operands: &Operands, seek: u64) -> Result<Descriptor> {
    let mut output = inherited(1)?;
    if let Some(path) = &operands.output {
        let truncates = !operands.has("notrunc");
        let how = Open {
            append: operands.has("append"),
            truncate: truncates && seek == 0,
            create: if operands.has("nocreat") { None } else { Open::write().create },
            exclusive: operands.has("excl"),
            ..Open::write()
        };
        output = Descriptor::open(path, how).cannot("open", path)?;
        if truncates && seek > 0 && output.metadata()?.kind == FileKind::File {
            fs::set_len(path, seek).cannot("truncate", path)?;
        }
    }
    if seek > 0 {
        output.seek_relative(seek.try_into().unwrap_or(i64::MAX))?;
    }
    Ok(output)
}

/// Returns the blocks that have been read, and the number of bytes that have been written.
fn copy(
    operands: &Operands,
    mut input: &Descriptor,
    mut output: &Descriptor,
    block: u64,
) -> Result<(Records, u64)> {
    let count = operands.count.unwrap_or(u64::MAX);
    let (max_blocks, mut bytes_left) =
        if operands.has("count_bytes") { (u64::MAX, count) } else { (count, u64::MAX) };
    // One read from a file or a device may return less in a sandbox than it would on Unix.
    let fills = operands.has("fullblock") || input.metadata()?.kind != FileKind::Pipe;
    let is_padded = operands.has("sync");

    let mut read = Records::default();
    let mut written = 0;
    let mut buffer = vec![0; block.min(1 << 20) as usize];
    while read.whole + read.partial < max_blocks {
        let wanted = block.min(bytes_left);
        let mut length = 0;
        while length < wanted && (fills || length == 0) {
            let room = (wanted - length).min(buffer.len() as u64) as usize;
            let part = input.read(&mut buffer[..room])?;
            if part == 0 {
                break;
            }
            if operands.has("ucase") {
                buffer[..part].make_ascii_uppercase();
            } else if operands.has("lcase") {
                buffer[..part].make_ascii_lowercase();
            }
            output.write_all(&buffer[..part])?;
            length += part as u64;
        }
        if length == 0 {
            break;
        }
        read.add(length, block);
        bytes_left -= length;
        written += length;
        if is_padded {
            written += io::copy(&mut io::repeat(0).take(block - length), &mut output)?;
        }
    }
    Ok((read, written))
}
