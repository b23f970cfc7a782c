//! Copying files and trees, for `cp` and `install`.

use std::{
    collections::HashMap,
    io::{self, BufReader},
    path::{Path, PathBuf},
};

use toolcell_command::{
    BUFFER, Result, fail, fs,
    report::{Context, Failures, quote},
};
use toolcell_os::{self as os, Descriptor, FileKind, Metadata, Open};

use super::{
    mkdir::make_directory,
    overwrite::{Backup, Overwrite, announce},
};
use crate::util::paths::{leads_to_ancestor, metadata, names_in, resolve, resolve_entry};

/// Which symlinks among the sources are followed.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Follow {
    #[default]
    All,
    Operands,
    None,
}

/// What mode a copy gets.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum ModeRule {
    /// A new file gets its source's, less the umask.
    #[default]
    Masked,
    Preserved,
    /// A new file gets what any new file does.
    Fresh,
}

#[derive(Default)]
pub(super) struct CopyOptions {
    pub(super) is_recursive: bool,
    pub(super) follow: Follow,
    pub(super) mode_rule: ModeRule,
    pub(super) preserves_time: bool,
    pub(super) overwrite: Overwrite,
    pub(super) only_if_newer: bool,
    /// Whether a destination that can't be opened is removed.
    pub(super) forces: bool,
    pub(super) removes_destination: bool,
    pub(super) makes_symlinks: bool,
    pub(super) backup: Backup,
    pub(super) is_verbose: bool,
}

pub(super) struct Copier<'a> {
    options: &'a CopyOptions,
    pub(super) failures: Failures,
    /// The source of each operand's copy, so that a second one of that name does not replace it.
    copied: HashMap<PathBuf, PathBuf>,
}

impl<'a> Copier<'a> {
    pub(super) fn new(options: &'a CopyOptions) -> Self {
        Self { options, failures: Failures::default(), copied: HashMap::new() }
    }

    /// Copies an operand, and prints any errors.
    pub(super) fn copy(&mut self, source: &Path, destination: &Path) {
        let copied = self.copy_operand(source, destination);
        self.failures.check(copied);
    }

    fn copy_operand(&mut self, source: &Path, destination: &Path) -> Result<()> {
        let found = metadata(source, self.options.follow != Follow::None).cannot("stat", source)?;
        if found.kind == FileKind::Directory {
            if !self.options.is_recursive {
                fail!("-r not specified; omitting directory {}", quote(source));
            }
            if resolve(destination)?.starts_with(resolve(source)?) {
                fail!(
                    "cannot copy a directory, {}, into itself, {}",
                    quote(source),
                    quote(destination)
                );
            }
        } else {
            let first = self.copied.entry(destination.into()).or_insert_with(|| source.into());
            if first != source
                && self.options.overwrite != Overwrite::Never
                && !self.options.backup.is_enabled()
            {
                fail!(
                    "will not overwrite just-created {} with {}",
                    quote(destination),
                    quote(source)
                );
            }
        }
        self.copy_entry(source, &found, destination)
    }

    fn copy_entry(&mut self, source: &Path, found: &Metadata, destination: &Path) -> Result<()> {
        if found.kind == FileKind::Directory {
            self.copy_directory(source, found, destination)
        } else {
            self.options.copy_file(source, found, destination)
        }
    }

    fn copy_directory(
        &mut self,
        source: &Path,
        found: &Metadata,
        destination: &Path,
    ) -> Result<()> {
        let is_new = match os::symlink_metadata(destination) {
            Ok(existing) if existing.kind == FileKind::Directory => false,
            Ok(_) => fail!(
                "cannot overwrite non-directory {} with directory {}",
                quote(destination),
                quote(source)
            ),
            Err(_) => true,
        };
        let names = names_in(source).cannot("access", source)?;
        if is_new {
            // It must be writable until it is filled.
            make_directory(destination, 0o700).cannot("create directory", destination)?;
            if self.options.is_verbose {
                announce("", source, destination, None)?;
            }
        }
        for name in names {
            let copied = self.copy_child(&source.join(&name), &destination.join(&name));
            self.failures.check(copied);
        }
        if is_new {
            os::set_mode(destination, self.options.new_mode(found))
                .cannot("set the mode of", destination)?;
        }
        self.options.preserve(found, destination)
    }

    fn copy_child(&mut self, source: &Path, destination: &Path) -> Result<()> {
        let follows = self.options.follow == Follow::All;
        let found = metadata(source, follows).cannot("stat", source)?;
        if follows && found.kind == FileKind::Directory && leads_to_ancestor(source) {
            fail!("cannot copy cyclic symbolic link {}", quote(source));
        }
        self.copy_entry(source, &found, destination)
    }
}

impl CopyOptions {
    /// Copies anything but a directory.
    pub(super) fn copy_file(
        &self,
        source: &Path,
        found: &Metadata,
        destination: &Path,
    ) -> Result<()> {
        let is_link = found.kind == FileKind::Symlink || self.makes_symlinks;
        let replaces = is_link || self.removes_destination || self.backup.is_enabled();
        let mut backup = None;
        if os::symlink_metadata(destination).is_ok() {
            if self.overwrite == Overwrite::Never {
                return Ok(());
            }
            let Ok(existing) = metadata(destination, !replaces) else {
                fail!("not writing through dangling symlink {}", quote(destination));
            };
            if existing.kind == FileKind::Directory {
                fail!("cannot overwrite directory {} with non-directory", quote(destination));
            }
            refuse_same_file(source, destination, !replaces)?;
            if self.only_if_newer && found.modified <= existing.modified
                || !self.overwrite.allows(destination)?
            {
                return Ok(());
            }
            backup = self.backup.make(destination, source)?;
            if replaces && backup.is_none() {
                fs::remove_file(destination).cannot("remove", destination)?;
            }
        }

        if self.is_verbose {
            announce("", source, destination, backup.as_deref())?;
        }
        if is_link {
            let target = if self.makes_symlinks {
                source.into()
            } else {
                fs::read_link(source).cannot("read", source)?
            };
            return os::symlink(target, destination).cannot("create symbolic link", destination);
        }
        self.copy_content(source, found, destination)?;
        self.preserve(found, destination)
    }

    fn copy_content(&self, source: &Path, found: &Metadata, destination: &Path) -> Result<()> {
        let input = Descriptor::open(source, Open::read()).cannot("open", source)?;
        let how = Open { create: Some(self.new_mode(found)), ..Open::write() };
        let mut opened = Descriptor::open(destination, how);
        if opened.is_err() && self.forces && fs::remove_file(destination).is_ok() {
            opened = Descriptor::open(destination, how);
        }
        let mut output = opened.cannot("create regular file", destination)?;
        let made = output.metadata()?;
        let are_regular = found.kind == FileKind::File && made.kind == FileKind::File;
        // A name such as `/dev/stdout` stands for an open file, with its offset.
        let is_descriptor = source.starts_with("/dev") || destination.starts_with("/dev");
        if are_regular && made.mode & 0o200 != 0 && !is_descriptor {
            drop(output);
            return os::copy_content(source, destination).cannot("copy", source);
        }
        io::copy(&mut BufReader::with_capacity(BUFFER, input), &mut output)
            .cannot("copy", source)?;
        Ok(())
    }

    fn new_mode(&self, source: &Metadata) -> u32 {
        let mode = match self.mode_rule {
            ModeRule::Fresh if source.kind == FileKind::Directory => 0o777,
            ModeRule::Fresh => 0o666,
            ModeRule::Masked | ModeRule::Preserved => source.mode,
        };
        mode & !os::umask()
    }

    /// Gives a copy those attributes of its source that have been asked for.
    pub(super) fn preserve(&self, source: &Metadata, copy: &Path) -> Result<()> {
        let is_wanted = self.preserves_time || self.mode_rule == ModeRule::Preserved;
        if !is_wanted || matches!(os::metadata(copy)?.kind, FileKind::Device | FileKind::Pipe) {
            return Ok(());
        }
        if self.preserves_time {
            os::set_modified(copy, source.modified).cannot("set the time of", copy)?;
        }
        if self.mode_rule == ModeRule::Preserved {
            os::set_mode(copy, source.mode).cannot("set the mode of", copy)?;
        }
        Ok(())
    }
}

/// Fails if replacing `destination` would lose `source`, or the file that it is a symlink to.
pub(super) fn refuse_same_file(
    source: &Path,
    destination: &Path,
    follows_destination: bool,
) -> Result<()> {
    let replaced =
        if follows_destination { resolve(destination)? } else { resolve_entry(destination)? };
    if resolve_entry(source)? == replaced || resolve(source).is_ok_and(|file| file == replaced) {
        fail!("{} and {} are the same file", quote(source), quote(destination));
    }
    Ok(())
}
