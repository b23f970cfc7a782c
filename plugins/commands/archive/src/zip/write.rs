//! Writes a new archive from the entries of the old one and from files.

use std::io::{self, Read, Seek, Write};

use toolcell_command::{Input, fs};
use toolcell_os::FileKind;
use zip::{CompressionMethod, ZipWriter, result::ZipResult, write::FullFileOptions};

use super::{options::Options, sources::Source};
use crate::{
    NANOSECONDS,
    zip_format::{Archive, dos_time},
};

/// Files up to this size are compressed in memory first, to store them if that gains nothing.
const SMALL: u64 = 4 << 10;

/// One entry of the new archive.
pub(super) enum Step<'a> {
    /// The old entry at this index.
    Keep(usize),
    Add {
        source: &'a Source,
        replaces: bool,
    },
}

pub(super) fn write(
    steps: &[Step<'_>],
    mut old: Option<Archive>,
    new: ZipWriter<impl Write + Seek>,
    options: &Options,
) -> ZipResult<()> {
    let mut new = new.set_auto_large_file();
    if let Some(old) = &old {
        new.set_raw_comment(old.comment().into())?;
    }
    for step in steps {
        match (step, &mut old) {
            (Step::Keep(index), Some(old)) => new.raw_copy_file(old.by_index_raw(*index)?)?,
            (Step::Keep(_), None) => unreachable!("only an old archive has entries to keep"),
            (Step::Add { source, .. }, _) => add(&mut new, source, options)
                .map_err(|error| io::Error::other(format!("{}: {error}", source.path)))?,
        }
    }
    Ok(new.finish()?.flush()?)
}

fn add(
    new: &mut ZipWriter<impl Write + Seek>,
    source: &Source,
    options: &Options,
) -> ZipResult<()> {
    let Source { path, name, metadata } = source;
    let seconds = metadata.modified.div_euclid(NANOSECONDS);
    let mut entry = FullFileOptions::default()
        .system(zip::System::Unix)
        .unix_permissions(metadata.mode)
        .last_modified_time(dos_time(seconds)?)
        .large_file(metadata.size >= zip::ZIP64_BYTES_THR)
        .compression_method(CompressionMethod::Stored);
    if let Ok(seconds) = u32::try_from(seconds)
        && !options.no_extra_fields
    {
        entry = entry.with_extended_timestamp(Some(seconds), None, None)?;
    }
    match metadata.kind {
        FileKind::Directory => return new.add_directory(name, entry),
        FileKind::Symlink => {
            let target = fs::read_link(path)?;
            let target = target.to_str().ok_or(io::Error::other("its target is not UTF-8"))?;
            return new.add_symlink(name, target, entry);
        }
        FileKind::File | FileKind::Pipe | FileKind::Device => {}
    }

    let mut content = Input::open(path)?;
    let mut start = Vec::new();
    content.by_ref().take(SMALL).read_to_end(&mut start)?;
    if options.level != Some(0) && (start.len() as u64 == SMALL || shrinks(&start)?) {
        entry =
            entry.compression_method(CompressionMethod::Deflated).compression_level(options.level);
    }
    new.start_file(name, entry)?;
    io::copy(&mut start.chain(content), new)?;
    Ok(())
}

fn shrinks(bytes: &[u8]) -> io::Result<bool> {
    let mut encoder =
        flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?.len() < bytes.len())
}
