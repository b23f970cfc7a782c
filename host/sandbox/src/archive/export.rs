//! Exporting a sandbox as a tar.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufWriter, Write},
    mem,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
};

use tar::{Builder, EntryType, Header};

use super::{CHECKSUMS, ExportManifest, FORMAT, MANIFEST, NANOS, TreeWalk, checksum, import};
use crate::{
    Error, Result,
    fs::{BLOCK, Fs, Source, read, reference},
    metadata::{FileType, Metadata},
    path::{GuestPath, to_host},
    util::now_ns,
};

/// Writes all the files in sight and the environment. It blocks on `out`.
///
/// `own_file` is the identity of `out` if that is a file, since it may lie in the very directory
/// that is exported.
pub(crate) async fn write_archive(
    fs: &mut Fs,
    env: BTreeMap<String, String>,
    out: &mut (dyn Write + Send),
    own_file: Option<(u64, u64)>,
) -> Result<()> {
    let manifest = serde_json::json!(ExportManifest { format: FORMAT, env });
    let mut archive = Archive { tar: Builder::new(BufWriter::new(out)), sums: String::new() };
    archive.add_own(MANIFEST, format!("{manifest:#}\n").as_bytes())?;
    let mut all = TreeWalk(vec![GuestPath::root()]);
    while let Some((path, node)) = all.next(fs).await? {
        if node.meta.file_type == FileType::File {
            let source = reference::open_node(fs, &path, &node)?;
            if !matches!(&source, Source::Host(_, file, _) if file_identity(file) == own_file) {
                archive.add_file(fs, &path, node.meta, &source).await?;
            }
            continue;
        }
        let name = to_host(path.as_str().trim_start_matches('/'));
        let target =
            if node.is_dir() { String::new() } else { import::portable_target(fs, &path, &node)? };
        let sum = archive.begin(name.as_bytes(), node.meta, to_host(&target).as_bytes())?;
        archive.end(&sum, 0)?;
    }
    let sums = mem::take(&mut archive.sums);
    archive.add_own(CHECKSUMS, sums.as_bytes())?;
    archive.tar.into_inner().and_then(|mut out| out.flush()).map_err(failed)
}

/// A file's device and inode.
pub(crate) fn file_identity(file: &File) -> Option<(u64, u64)> {
    file.metadata().ok().map(|meta| (meta.dev(), meta.ino()))
}

fn failed(cause: io::Error) -> Error {
    Error::io("writing the archive")(cause)
}

struct Archive<W: Write> {
    tar: Builder<W>,
    sums: String,
}

impl<W: Write> Archive<W> {
    fn add_own(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let size = bytes.len() as u64;
        let meta = Metadata { file_type: FileType::File, size, mode: 0o600, mtime: now_ns() };
        let mut sum = self.begin(name.as_bytes(), meta, b"")?;
        self.tar.get_mut().write_all(bytes).map_err(failed)?;
        self.end(sum.update(bytes), size)
    }

    async fn add_file(
        &mut self,
        fs: &mut Fs,
        path: &GuestPath,
        meta: Metadata,
        source: &Source,
    ) -> Result<()> {
        let name = to_host(path.as_str().trim_start_matches('/'));
        let size = source.size();
        let mut sum = self.begin(name.as_bytes(), Metadata { size, ..meta }, b"")?;
        for offset in (0..size).step_by(BLOCK as usize) {
            let block =
                read::read_from(fs, source, offset, BLOCK).await.map_err(Error::in_file(path))?;
            if (block.len() as u64) < BLOCK.min(size - offset) {
                return Err(Error::Conflict(format!(
                    "`{path}` changed while it was exported; try again"
                )));
            }
            sum.update(&block);
            self.tar.get_mut().write_all(&block).map_err(failed)?;
        }
        self.end(&sum, size)
    }

    /// Writes a member's header. Whatever does not fit in a ustar header goes into a PAX header.
    fn begin(&mut self, name: &[u8], meta: Metadata, target: &[u8]) -> Result<blake3::Hasher> {
        let (kind, size) = match meta.file_type {
            FileType::Directory => (EntryType::Directory, 0),
            FileType::Symlink => (EntryType::Symlink, 0),
            _ => (EntryType::Regular, meta.size),
        };
        let mut header = Header::new_ustar();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_mode(meta.mode);
        header.set_mtime((meta.mtime / NANOS).try_into().unwrap_or(0));
        header.set_uid(0);
        header.set_gid(0);

        let sign = if meta.mtime < 0 { "-" } else { "" };
        let nanos = meta.mtime.unsigned_abs();
        let mtime = format!("{sign}{}.{:09}", nanos / NANOS as u64, nanos % NANOS as u64);
        let mut extended = vec![("mtime", mtime.as_bytes())];
        let old = header.as_old_mut();
        for (key, field, text) in
            [("path", &mut old.name, name), ("linkpath", &mut old.linkname, target)]
        {
            let fitting = text.len().min(field.len());
            field[..fitting].copy_from_slice(&text[..fitting]);
            if fitting < text.len() {
                extended.push((key, text));
            }
        }
        header.set_cksum();
        self.tar.append_pax_extensions(extended).map_err(failed)?;
        self.tar.get_mut().write_all(header.as_bytes()).map_err(failed)?;
        let mut sum = checksum(name, &meta);
        sum.update(target);
        Ok(sum)
    }

    fn end(&mut self, sum: &blake3::Hasher, size: u64) -> Result<()> {
        self.sums.extend([sum.finalize().to_hex().as_str(), "\n"]);
        let padding = vec![0; (size.next_multiple_of(512) - size) as usize];
        self.tar.get_mut().write_all(&padding).map_err(failed)
    }
}
