//! Reading an untrusted tar.

use std::{
    cell::Cell,
    collections::BTreeMap,
    ffi::OsStr,
    io::{self, BufRead, BufReader, Read},
    os::unix::ffi::OsStrExt,
};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use super::{CHECKSUMS, ExportManifest, FORMAT, MANIFEST, NANOS, checksum, import, left_out};
use crate::{
    Error, Result,
    error::Exceeded,
    fs::{BLOCK, Fs, resolve},
    metadata::{FileType, Metadata},
    path::{GuestPath, check_text, from_host},
    spill::SPILL_DIR,
    tree::{Body, Content, Entry},
};

/// The most that may come between two members' contents. The tar crate keeps a header of any
/// size in memory.
const HEADERS: u64 = 1 << 20;

/// Members that a sandbox does not count: an export's two files and two directories.
const UNCOUNTED: u64 = 4;

/// Unpacks a tar into `fs`. If the tar is an export, it returns the exported environment.
pub(crate) async fn unpack(fs: &mut Fs, input: impl Read) -> Result<BTreeMap<String, String>> {
    let allowance = Cell::new(HEADERS);
    let mut archive =
        tar::Archive::new(Metered { input: decompressed(input)?, allowance: &allowance });
    let mut unpacker = Unpacker { fs, manifest: None, sums: Vec::new(), verified: false, bytes: 0 };
    for member in archive.entries().map_err(unreadable)? {
        let member = member.map_err(|error| match unpacker.sums.last() {
            Some((name, _)) => {
                Error::DamagedArchive(format!("what follows `{name}` can't be read ({error})"))
            }
            None => not_a_tar(),
        })?;
        allowance.set(member.size());
        unpacker.member(member).await?;
        allowance.set(HEADERS);
    }
    // The rest is read too, because gzip has its own checksum at the end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(unreadable)?;
    match unpacker.manifest {
        Some(manifest) if unpacker.verified => Ok(manifest.env),
        Some(_) => Err(Error::DamagedArchive("it ends before its checksums".into())),
        None if unpacker.sums.is_empty() => Err(not_a_tar()),
        None => Ok(BTreeMap::new()),
    }
}

fn decompressed<'a>(mut input: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    let mut magic = Vec::new();
    input.by_ref().take(2).read_to_end(&mut magic).map_err(Error::io("reading the archive"))?;
    let is_gzip = magic == [0x1F, 0x8B];
    let input = BufReader::new(io::Cursor::new(magic).chain(input));
    Ok(if is_gzip { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) })
}

fn not_a_tar() -> Error {
    Error::Invalid(
        "the archive is empty, damaged at its start, or not a tar; gzip is the only compression \
         that is understood, so undo any other first"
            .into(),
    )
}

fn unreadable(error: io::Error) -> Error {
    Error::DamagedArchive(error.to_string())
}

struct Metered<'a, R> {
    input: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        let left = self.allowance.get().checked_sub(read as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("over 1 MiB of it belongs to no file"))?);
        Ok(read)
    }
}

struct Unpacker<'a> {
    fs: &'a mut Fs,
    /// It is `None` for a plain tar.
    manifest: Option<ExportManifest>,
    /// The name and checksum of every member so far.
    sums: Vec<(String, blake3::Hash)>,
    verified: bool,
    /// The bytes of every file so far, including files that a later member has replaced.
    bytes: u64,
}

impl Unpacker<'_> {
    async fn member(&mut self, mut member: tar::Entry<'_, impl Read>) -> Result<()> {
        let raw_name = member.path_bytes().into_owned();
        let kind = member.header().entry_type();
        let name = from_host(OsStr::from_bytes(&raw_name));
        self.check_count()?;
        if self.verified {
            return Err(Error::DamagedArchive(format!("`{name:.200}` follows its checksums")));
        }
        if self.manifest.is_some() && name == CHECKSUMS {
            return self.verify(member);
        }
        let meta = metadata(&mut member, &name)?;
        let mut sum = checksum(&raw_name, &meta);
        if self.sums.is_empty() && name == MANIFEST {
            let mut json = Vec::new();
            member.take(HEADERS).read_to_end(&mut json).map_err(unreadable)?;
            sum.update(&json);
            self.manifest = Some(read_manifest(&json)?);
        } else if !kind.is_pax_global_extensions() {
            let path = self.path(&name)?;
            let link = member.link_name_bytes().unwrap_or_default().into_owned();
            let target = from_host(OsStr::from_bytes(&link));
            sum.update(&link);
            let body = match meta.file_type {
                FileType::Directory => Some(Body::Dir),
                FileType::Symlink => {
                    check_text(&target, self.fs.limits())?;
                    Some(Body::Symlink(target.into()))
                }
                FileType::File if kind.is_hard_link() => {
                    let original = resolve::node_at(self.fs, &self.path(&target)?)
                        .await?
                        .and_then(|node| node.own);
                    let missing = || {
                        Error::DamagedArchive(format!(
                            "`{path}` is a link to `{target}`, which it lacks"
                        ))
                    };
                    Some(original.filter(|entry| !entry.is_dir()).ok_or_else(missing)?.body)
                }
                FileType::File => Some(Body::File(self.content(member, &path, &mut sum).await?)),
                FileType::Other => None,
            };
            match body {
                Some(body) => {
                    import::place_entry(
                        self.fs,
                        &path,
                        Entry { mode: meta.mode, mtime: meta.mtime, body },
                    )
                    .await?
                }
                None => left_out(&path),
            }
        }
        self.sums.push((name, sum.finalize()));
        Ok(())
    }

    fn check_count(&self) -> Result<()> {
        let limit = self.fs.limits().sandbox_entries;
        if self.sums.len() as u64 >= limit.saturating_add(UNCOUNTED) {
            let what = "the number of files in the archive";
            return Err(Error::Quota(Exceeded::count(what, limit, "limits.sandbox_entries")));
        }
        Ok(())
    }

    /// An export's names start at the root, and a plain tar's at the workspace.
    fn path(&self, name: &str) -> Result<GuestPath> {
        let refused = || {
            Error::Invalid(format!(
                "the archive has `{name:.200}`, which would lie outside the sandbox's directories; \
                 pack it again with relative names and no `..`"
            ))
        };
        if name.starts_with('/') || name.split('/').any(|name| name == ".." || name == SPILL_DIR) {
            return Err(refused());
        }
        check_text(name, self.fs.limits())?;
        let names: Vec<_> = name.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let start = match (&self.manifest, names.first()) {
            (None, None) => return Ok(GuestPath::workspace()),
            (None, _) => GuestPath::workspace(),
            (Some(_), Some(&("workspace" | "tmp"))) => GuestPath::root(),
            (Some(_), _) => return Err(refused()),
        };
        start.join(&names.join("/"), self.fs.limits())
    }

    async fn content(
        &mut self,
        mut member: tar::Entry<'_, impl Read>,
        path: &GuestPath,
        sum: &mut blake3::Hasher,
    ) -> Result<Content> {
        let size = member.size();
        let limit = self.fs.limits().sandbox_size;
        self.bytes = self.bytes.saturating_add(size);
        if self.bytes > limit {
            return Err(Error::Quota(Exceeded::bytes(
                "what the archive unpacks to",
                limit,
                "limits.sandbox_size",
            )));
        }
        let mut content = Content::default();
        while content.size() < size {
            let offset = content.size();
            let mut block = vec![0; BLOCK.min(size - content.size()) as usize];
            let cut_short = |error| {
                Error::DamagedArchive(format!("`{path}` is cut short or garbled ({error})"))
            };
            member.read_exact(&mut block).map_err(cut_short)?;
            sum.update(&block);
            content.write(&mut self.fs.objects, offset, block.into()).await?;
        }
        Ok(content)
    }

    fn verify(&mut self, listed: impl Read) -> Result<()> {
        const LINE: u64 = 2 * blake3::OUT_LEN as u64 + 1;
        let mut lines =
            BufReader::new(listed.take((self.sums.len() as u64 + 1) * LINE)).split(b'\n');
        for (name, sum) in &self.sums {
            if lines.next().transpose().map_err(unreadable)?.as_deref()
                != Some(sum.to_hex().as_bytes())
            {
                return Err(Error::DamagedArchive(format!("`{name}` does not match its checksum")));
            }
        }
        self.verified = lines.next().is_none();
        if !self.verified {
            return Err(Error::DamagedArchive("its last files are missing".into()));
        }
        Ok(())
    }
}

fn read_manifest(json: &[u8]) -> Result<ExportManifest> {
    let damaged = |error| Error::DamagedArchive(format!("`{MANIFEST}` can't be read ({error})"));
    let json: serde_json::Value = serde_json::from_slice(json).map_err(damaged)?;
    match json["format"].as_u64().map(|found| found.try_into().unwrap_or(u32::MAX)) {
        Some(found) if found > FORMAT => {
            Err(Error::NewerFormat { what: "the archive".into(), found, supported: FORMAT })
        }
        _ => serde_json::from_value(json).map_err(damaged),
    }
}

fn metadata(member: &mut tar::Entry<'_, impl Read>, name: &str) -> Result<Metadata> {
    let garbled = |error: io::Error| {
        Error::DamagedArchive(format!("the header of `{name:.200}` is garbled ({error})"))
    };
    let header = member.header();
    let file_type = match header.entry_type() {
        EntryType::Directory => FileType::Directory,
        EntryType::Regular if name.ends_with('/') => FileType::Directory,
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse | EntryType::Link => {
            FileType::File
        }
        EntryType::Symlink => FileType::Symlink,
        _ => return Ok(Metadata { file_type: FileType::Other, size: 0, mode: 0, mtime: 0 }),
    };
    let mode = header.mode().map_err(garbled)? & 0o777;
    let seconds = header.mtime().map_err(garbled)?;
    let mut mtime = i64::try_from(seconds).unwrap_or(0).saturating_mul(NANOS);
    for extension in member.pax_extensions().map_err(garbled)?.into_iter().flatten() {
        let extension = extension.map_err(garbled)?;
        match extension.key_bytes() {
            b"mtime" => mtime = extension.value().ok().and_then(parse_time).unwrap_or(mtime),
            key if key.starts_with(b"GNU.sparse.") => {
                return Err(Error::Invalid(format!(
                    "`{name:.200}` is a sparse file in a form that can't be imported; pack it again with `tar --format=gnu`"
                )));
            }
            _ => {}
        }
    }
    Ok(Metadata { file_type, size: 0, mode, mtime })
}

/// Parses decimal seconds into nanoseconds.
fn parse_time(text: &str) -> Option<i64> {
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, ""));
    format!("{seconds}{fraction:0<9.9}").parse().ok()
}
