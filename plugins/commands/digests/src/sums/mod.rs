//! `md5sum`, `sha256sum` and their like, and `cksum`.

mod algorithm;
mod check;
mod line;
pub(crate) mod short;

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Error, Result, Stdout,
    arguments::{invalid, number, or_stdin, text},
    fail,
    report::{Context, Failures, for_each, print},
    stream::write_line,
};

pub(crate) use self::algorithm::Algorithm;
use self::{
    check::{Checker, Verbosity},
    short::Checksum,
};

const HELP: &str = "\
Usage: md5sum|sha1sum|sha256sum|b2sum|cksum|... [OPTION]... [FILE]...

Prints the digest of each file.

  -b, --binary          mark each name with a star; -t does not (neither is for cksum)
      --tag             print TAG (FILE) = DIGEST, as cksum does unless it has --untagged
  -z, --zero            end each line with NUL, and escape no name
  -l, --length BITS     for BLAKE2b, the length of a digest
  -a, --algorithm NAME  for cksum: crc, bsd, sysv, md5, sha1, sha224, sha256, sha384, sha512,
                        blake2b or sm3
  -c, --check           read such lines, and check the files that they name
      --ignore-missing  pass over those that are missing
      --quiet           print only failures; --status prints nothing
      --strict          fail for a line that is badly formed; -w warns of each";

/// `cksum` has no algorithm until an option names one.
pub(crate) fn main(mut parser: Parser, mut algorithm: Option<Algorithm>) -> Result<u8> {
    let is_cksum = algorithm.is_none();
    let takes_length = is_cksum || algorithm == Some(Algorithm::Blake2b);
    let mut checksum = None;
    let mut is_tagged = is_cksum;
    let mut is_binary = None;
    let mut terminator = b'\n';
    let mut bits = 0;
    let mut checks = false;
    let mut checker = Checker::default();
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('b') | Long("binary") if !is_cksum => is_binary = Some(true),
            Short('t') | Long("text") if !is_cksum => is_binary = Some(false),
            Long("tag") => {
                is_tagged = true;
                is_binary = (!is_cksum).then_some(true);
            }
            Long("untagged") if is_cksum => is_tagged = false,
            Short('z') | Long("zero") => terminator = 0,
            Short('l') | Long("length") if takes_length => bits = number(&mut parser)?,
            Short('a') | Long("algorithm") if is_cksum => {
                (algorithm, checksum) = named(&text(&mut parser)?)?
            }
            Short('c') | Long("check") => checks = true,
            Long("ignore-missing") => checker.ignores_missing = true,
            Long("quiet") => checker.verbosity = Verbosity::Failures,
            Long("status") => checker.verbosity = Verbosity::Status,
            Short('w') | Long("warn") => checker.verbosity = Verbosity::BadLines,
            Long("strict") => checker.is_strict = true,
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    if bits != 0 && !(algorithm == Some(Algorithm::Blake2b) && Algorithm::Blake2b.allows(bits)) {
        fail!("a length is only for BLAKE2b, and is a multiple of 8 up to 512");
    }
    if checks {
        if is_binary.is_some() || terminator == 0 || checksum.is_some() {
            fail!("--check can't go with --tag, -b, -t, -z, or the algorithms crc, bsd and sysv");
        }
        let mut failures = Failures::default();
        let verdicts =
            or_stdin(names).into_iter().map(|name| failures.check(checker.check(&name, algorithm)));
        return Ok(u8::from(verdicts.filter(|verdict| *verdict != Some(true)).count() > 0));
    }
    if checker != Checker::default() {
        fail!("an option that is given has a meaning only with --check");
    }
    if is_tagged && is_binary == Some(false) {
        fail!("--tag does not support --text");
    }
    let Some(algorithm) = algorithm else {
        return checksum.unwrap_or(Checksum::Crc).print(names, terminator);
    };

    let bits = if bits == 0 { algorithm.bits() } else { bits };
    let length = if bits == algorithm.bits() { String::new() } else { format!("-{bits}") };
    for_each(or_stdin(names), |name| {
        let digest = algorithm.hash(&name, bits).about(&name)?;
        let raw = name.as_encoded_bytes();
        let name = if terminator == 0 { raw.into() } else { line::escape(raw) };
        let escape = if name == raw { "" } else { "\\" };
        let (before, after) = if is_tagged {
            (format!("{escape}{}{length} (", algorithm.tag()), format!(") = {digest}"))
        } else {
            (
                format!("{escape}{digest} {}", if is_binary == Some(true) { '*' } else { ' ' }),
                String::new(),
            )
        };
        write_line(&mut Stdout, &[before.as_bytes(), &name, after.as_bytes()].concat(), terminator)
            .map_err(Error::from)
    })
}

fn named(name: &str) -> Result<(Option<Algorithm>, Option<Checksum>)> {
    let checksum = match name {
        "crc" => Some(Checksum::Crc),
        "bsd" => Some(Checksum::Bsd),
        "sysv" => Some(Checksum::SystemV),
        _ => None,
    };
    match Algorithm::ALL.into_iter().find(|algorithm| algorithm.tag().to_lowercase() == name) {
        None if checksum.is_none() => Err(invalid("algorithm", name)),
        algorithm => Ok((algorithm, checksum)),
    }
}
