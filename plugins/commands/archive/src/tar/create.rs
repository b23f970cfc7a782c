//! Writes archives. The files in a directory go in the order of their names.

use std::{
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use tar::{Archive, EntryType};
use toolcell_command::{BUFFER, Error, Result, fs, inherited, warn};
use toolcell_os::{self as os, Descriptor, FileKind, Metadata, Open, os_string};

use super::{
    member::{BLOCK, Member, pad, without_final_slashes},
    options::{Operand, Options, Owner},
    report::Report,
    select::Exclusions,
};
use crate::{
    NANOSECONDS,
    codec::{Encoder, Settings},
    counter::Counter,
};

/// An archive's size is a multiple of this.
const RECORD: u64 = 20 * BLOCK;

pub(super) fn create(options: &Options, report: &mut Report) -> Result<()> {
    if options.operands.is_empty() && !options.has_name_file {
        return Err(Error::new("Cowardly refusing to create an empty archive"));
    }
    let file = match &options.archive {
        Some(path) => open(path, Open::write())?,
        None => inherited(1)?,
    };
    write(file, 0, options, report)
}

pub(super) fn append(options: &Options, report: &mut Report) -> Result<()> {
    let Some(path) = &options.archive else {
        return Err(Error::new("-r needs an archive that is named with -f"));
    };
    if options.codec.is_some() {
        return Err(Error::new("Cannot update compressed archives"));
    }
    let mut file = open(path, Open { read: true, truncate: false, ..Open::write() })?;
    let end = end_of_members(&file).map_err(|_| {
        Error::new(format_args!("{} is compressed, damaged or no tar archive", path.display()))
    })?;
    file.seek(SeekFrom::Start(end))?;
    write(file, end, options, report)
}

fn open(path: &Path, how: Open) -> Result<Descriptor> {
    let subject = format!("{}: Cannot open", path.display());
    Descriptor::open(path, how).map_err(|error| Error::io(subject, &error))
}

fn end_of_members(file: &Descriptor) -> io::Result<u64> {
    let mut end = 0;
    for entry in Archive::new(BufReader::new(file)).entries_with_seek()? {
        let entry = entry?;
        if entry.header().entry_type().is_gnu_sparse() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        end = entry.raw_file_position() + entry.size().next_multiple_of(BLOCK);
    }
    Ok(end)
}

/// `start` is the size of what the archive has already.
fn write(file: Descriptor, start: u64, options: &Options, report: &mut Report) -> Result<()> {
    let archive = file.path();
    let mut file = BufWriter::with_capacity(BUFFER, file);
    let mut store = |out: &mut dyn Write| {
        let out = Counter { out, count: start };
        Writer { out, options, report, archive: archive.as_deref(), stored: Vec::new() }.write()
    };
    let stored = match options.codec {
        Some(codec) => {
            let mut encoder = Encoder::new(codec, &mut file, &Settings::default())?;
            let stored = store(encoder.writer())?;
            encoder.finish()?;
            stored
        }
        None => store(&mut file)?,
    };
    file.flush()?;

    for (path, kind) in stored.iter().rev() {
        let removed =
            if *kind == FileKind::Directory { fs::remove_dir(path) } else { fs::remove_file(path) };
        if let Err(error) = removed {
            report.fail_to("remove", path.as_os_str().as_encoded_bytes(), &error);
        }
    }
    Ok(())
}

struct Writer<'a> {
    out: Counter<'a>,
    options: &'a Options,
    report: &'a mut Report,
    /// The canonical path of the archive, which is never put into itself.
    archive: Option<&'a Path>,
    /// What `--remove-files` is to remove.
    stored: Vec<(PathBuf, FileKind)>,
}

impl Writer<'_> {
    fn write(mut self) -> Result<Vec<(PathBuf, FileKind)>> {
        let Options { operands, excluded, .. } = self.options;
        for group in operands.chunk_by(|one, next| one.exclusions == next.exclusions) {
            let exclusions = Exclusions::new(&excluded[..group[0].exclusions])?;
            for operand in group {
                self.add_tree(operand, &exclusions)?;
            }
        }
        self.out.write_all(&[0; 2 * BLOCK as usize])?;
        pad(self.out.count, RECORD, &mut self.out)?;

        for pattern in &excluded[operands.last().map_or(excluded.len(), |last| last.exclusions)..] {
            let why = "--exclude has no effect, since it only applies to the names after it";
            self.report.fail(pattern.as_bytes(), why);
        }
        Ok(self.stored)
    }

    fn add_tree(&mut self, operand: &Operand, exclusions: &Exclusions) -> io::Result<()> {
        let mut pending = vec![without_final_slashes(&operand.name).to_vec()];
        while let Some(mut name) = pending.pop() {
            if exclusions.contains(&name) {
                continue;
            }
            let path = operand.directory.join(os_string(&*name));
            let found = if self.options.dereference {
                os::metadata(&path)
            } else {
                os::symlink_metadata(&path)
            };
            let found = match found {
                Ok(found) => found,
                Err(error) => {
                    self.report.fail_to("stat", &name, &error);
                    continue;
                }
            };
            if found.kind == FileKind::Directory && !name.ends_with(b"/") {
                name.push(b'/');
            }
            if self.add(&name, &path, &found)? && self.options.remove_files {
                self.stored.push((path.clone(), os::symlink_metadata(&path)?.kind));
            }
            if found.kind == FileKind::Directory && !self.options.no_recursion {
                match list(&path) {
                    Ok(names) => {
                        pending.extend(names.iter().rev().map(|it| [&name[..], it].concat()))
                    }
                    Err(error) => self.report.fail_to("open", &name, &error),
                }
            }
        }
        Ok(())
    }

    /// Returns whether the file has been stored. An error is one in writing the archive.
    fn add(&mut self, name: &[u8], path: &Path, found: &Metadata) -> io::Result<bool> {
        if self.is_archive(path) {
            warn(format_args!("{}: file is the archive; not dumped", path.display()));
            return Ok(false);
        }
        let mut member = self.describe(name, found);
        let mut content = None;
        let opened = match found.kind {
            FileKind::File => Descriptor::open(path, Open::read())
                .map(|file| content = Some(BufReader::with_capacity(BUFFER, file))),
            FileKind::Symlink => fs::read_link(path).map(|target| {
                member.link = target.into_os_string().into_encoded_bytes();
            }),
            FileKind::Directory => Ok(()),
            FileKind::Pipe | FileKind::Device => Err(io::Error::other("it is a pipe or a device")),
        };
        if let Err(error) = opened {
            self.report.fail_to("open", name, &error);
            return Ok(false);
        }
        self.report.member(name, &member)?;
        member.modified = self.options.modified.unwrap_or(member.modified);
        member.write_header(&mut self.out)?;
        let Some(content) = content else { return Ok(true) };
        let missing = member.size - io::copy(&mut content.take(member.size), &mut self.out)?;
        if missing > 0 {
            self.report
                .fail(name, format_args!("File shrank by {missing} bytes; padding with zeros"));
            io::copy(&mut io::repeat(0).take(missing), &mut self.out)?;
        }
        pad(member.size, BLOCK, &mut self.out)?;
        Ok(missing == 0)
    }

    fn is_archive(&self, path: &Path) -> bool {
        self.archive.is_some_and(|archive| {
            archive.file_name() == path.file_name()
                && os::canonicalize(path).is_ok_and(|real| real == archive)
        })
    }

    fn describe(&mut self, name: &[u8], found: &Metadata) -> Member {
        let options = self.options;
        let owner = |chosen: &Option<Owner>| {
            let default = Owner::sandbox();
            let Owner { name, id } = chosen.as_ref().unwrap_or(&default);
            (if options.numeric_owner { Vec::new() } else { name.clone().into_bytes() }, *id)
        };
        let (kind, size) = match found.kind {
            FileKind::Directory => (EntryType::Directory, 0),
            FileKind::Symlink => (EntryType::Symlink, 0),
            _ => (EntryType::Regular, found.size),
        };
        let name = self.report.safe_name(name);
        Member {
            name: if name.is_empty() { b"./" } else { name }.to_vec(),
            kind,
            link: Vec::new(),
            size,
            mode: found.mode,
            modified: found.modified.div_euclid(NANOSECONDS),
            user: owner(&options.owner),
            group: owner(&options.group),
        }
    }
}

fn list(dir: &Path) -> io::Result<Vec<Vec<u8>>> {
    Ok(fs::names(dir)?.into_iter().map(|name| name.into_encoded_bytes()).collect())
}
