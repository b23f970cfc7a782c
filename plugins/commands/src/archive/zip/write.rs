//! Writes a new archive from the entries of the old one and from files.

use std::io::{self, BufRead, Read, Seek, Write};

use zip::{CompressionMethod, ZipWriter, result::ZipResult, write::FullFileOptions};

use super::{options::Options, sources::Source};
use crate::{
    FileKind, System,
    archive::{Archive, NANOSECONDS, dos_time},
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

pub(super) struct Writer<'a> {
    pub(super) options: &'a Options,
    pub(super) system: &'a dyn System,
    pub(super) stdin: &'a mut dyn BufRead,
}

impl Writer<'_> {
    pub(super) fn write(
        &mut self,
        steps: &[Step<'_>],
        mut old: Option<Archive>,
        file: &mut dyn crate::WriteFile,
    ) -> ZipResult<()> {
        let mut new = ZipWriter::new(file).set_auto_large_file();
        if let Some(old) = &old {
            new.set_raw_comment(old.comment().into())?;
        }
        for step in steps {
            match (step, &mut old) {
                (Step::Keep(index), Some(old)) => new.raw_copy_file(old.by_index_raw(*index)?)?,
                (Step::Keep(_), None) => unreachable!("only an old archive has entries to keep"),
                (Step::Add { source, .. }, _) => self
                    .add(&mut new, source)
                    .map_err(|error| io::Error::other(format!("{}: {error}", source.path)))?,
            }
        }
        Ok(new.finish()?.flush()?)
    }

    fn add(&mut self, new: &mut ZipWriter<impl Write + Seek>, source: &Source) -> ZipResult<()> {
        let Source { path, name, metadata } = source;
        let seconds = metadata.modified.div_euclid(NANOSECONDS);
        let mut entry = FullFileOptions::default()
            .system(zip::System::Unix)
            .unix_permissions(metadata.mode)
            .last_modified_time(dos_time(seconds).unwrap_or_default())
            .large_file(metadata.size >= zip::ZIP64_BYTES_THR)
            .compression_method(CompressionMethod::Stored);
        if let Ok(seconds) = u32::try_from(seconds)
            && !self.options.no_extra_fields
        {
            entry = entry.with_extended_timestamp(Some(seconds), None, None)?;
        }
        match metadata.kind {
            FileKind::Directory => return new.add_directory(name, entry),
            FileKind::Symlink => return new.add_symlink(name, self.system.read_link(path)?, entry),
            FileKind::File | FileKind::Other => {}
        }

        let mut content: Box<dyn Read> =
            if path == "-" { Box::new(&mut *self.stdin) } else { self.system.open(path)? };
        let mut start = Vec::new();
        content.by_ref().take(SMALL).read_to_end(&mut start)?;
        if self.options.level != Some(0) && (start.len() as u64 == SMALL || shrinks(&start)?) {
            entry = entry
                .compression_method(CompressionMethod::Deflated)
                .compression_level(self.options.level);
        }
        new.start_file(name, entry)?;
        io::copy(&mut start.chain(content), new)?;
        Ok(())
    }
}

fn shrinks(bytes: &[u8]) -> io::Result<bool> {
    let mut encoder =
        flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?.len() < bytes.len())
}
