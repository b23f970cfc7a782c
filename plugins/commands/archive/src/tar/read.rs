//! Goes through an archive, to list or extract its members.

use std::io::{self, BufReader, Read};

use tar::{Archive, Entry, EntryType};
use toolcell_command::{BUFFER, Error, Input, Result, Stdout};

use super::{
    extract::Extractor,
    member::{BLOCK, Member},
    options::{Mode, Options},
    report::Report,
    select::Selection,
};
use crate::codec::{Codec, Decoder, peek};

/// Where a header has the word `ustar`.
const MAGIC_OFFSET: usize = 257;

pub(super) fn read(options: &Options, mode: Mode, report: &mut Report) -> Result<()> {
    let mut selection = Selection::new(options)?;
    let mut archive = Archive::new(open(options)?);
    let writes_files = mode == Mode::Extract && !options.to_stdout;
    let mut extractor = writes_files.then(|| extractor(options)).transpose()?;

    for (index, entry) in archive.entries()?.enumerate() {
        let mut entry = entry.map_err(|error| match index {
            0 if error.kind() == io::ErrorKind::Other => not_an_archive(),
            _ => damaged(error),
        })?;
        let member = Member::read(&entry).map_err(damaged)?;
        if member.kind == EntryType::XGlobalHeader || !selection.admits(&member.name) {
            continue;
        }
        if is_pax_sparse(&mut entry).map_err(damaged)? {
            report.fail(&member.name, "sparse files in the pax format are not supported here");
        } else if let Some(extractor) = &mut extractor {
            extract(extractor, member, &mut entry, report)?;
        } else {
            report.member(&member.name, &member)?;
            if mode == Mode::Extract {
                io::copy(&mut entry, &mut Stdout).map_err(damaged)?;
            }
        }
    }
    if let Some(extractor) = extractor {
        extractor.finish(report);
    }
    // A checksum of compressed data comes at the very end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
    selection.report_missing(report);
    Ok(())
}

/// Returns the archive's bytes, decompressed.
fn open(options: &Options) -> Result<Box<dyn Read>> {
    let path = options.archive.as_deref().unwrap_or("-".as_ref());
    let (start, input) = Input::open(path)
        .and_then(|input| peek(input, BLOCK))
        .map_err(|error| Error::io(format_args!("{}: Cannot open", path.display()), &error))?;
    let is_plain = start.get(MAGIC_OFFSET..).is_some_and(|rest| rest.starts_with(b"ustar"));
    let found = Codec::ALL.into_iter().find(|codec| !is_plain && start.starts_with(codec.magic()));
    match (options.codec, found) {
        (Some(codec), _) if found != Some(codec) => {
            Err(Error::new(format_args!("{}: not in {} format", path.display(), codec.name())))
        }
        (_, Some(codec)) => {
            Ok(Box::new(BufReader::with_capacity(BUFFER, Decoder::new(codec, input))))
        }
        (_, None) if start.is_empty() => Err(not_an_archive()),
        (_, None) => Ok(input),
    }
}

fn extractor(options: &Options) -> Result<Extractor<'_>> {
    let directory = options.operands.first().map_or(&options.directory, |first| &first.directory);
    if options.operands.iter().any(|operand| operand.directory != *directory) {
        return Err(Error::new("extracting into several directories is not supported here"));
    }
    Extractor::new(options, directory)
        .map_err(|error| Error::io(format_args!("{}: Cannot open", directory.display()), &error))
}

fn extract(
    extractor: &mut Extractor<'_>,
    member: Member,
    content: &mut dyn Read,
    report: &mut Report,
) -> io::Result<()> {
    let name = member.name.clone();
    let Some(relative) = extractor.place(&name, report) else { return Ok(()) };
    report.member(&name, &member)?;
    if name.split(|byte| *byte == b'/').any(|part| part == b"..") {
        report.fail(&name, "Member name contains '..'");
    } else if let Err(error) = extractor.extract(member, relative, content, report) {
        report.fail_to("extract", &name, &error);
    }
    Ok(())
}

fn is_pax_sparse(entry: &mut Entry<'_, impl Read>) -> io::Result<bool> {
    let mut records = entry.pax_extensions()?.into_iter().flatten().flatten();
    Ok(records.any(|record| record.key_bytes().starts_with(b"GNU.sparse.")))
}

fn not_an_archive() -> Error {
    Error::new("This does not look like a tar archive")
}

fn damaged(error: io::Error) -> Error {
    Error::io("The archive is damaged or cut short", &error)
}
