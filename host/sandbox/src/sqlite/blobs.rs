//! Large, immutable byte strings by name: files in a directory, or their stand-ins in memory.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, BufWriter, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::{settings::Durability, util::open_or_create};

type InMemory = Arc<Mutex<HashMap<String, Bytes>>>;

/// Names are made by this crate, and start with two random hex digits.
pub(super) enum Blobs {
    Disk(PathBuf, Durability),
    Memory(InMemory),
}

impl Blobs {
    pub(super) fn new(dir: Option<PathBuf>, durability: Durability) -> Self {
        dir.map_or_else(|| Self::Memory(Arc::default()), |dir| Self::Disk(dir, durability))
    }

    pub(super) fn open(&self, name: &str) -> io::Result<BlobReader> {
        match self {
            Self::Disk(dir, _) => File::open(dir.join(sharded(name))).map(BlobReader::Disk),
            Self::Memory(blobs) => {
                let bytes = blobs.lock().get(name).cloned();
                bytes.map(BlobReader::Memory).ok_or_else(|| io::ErrorKind::NotFound.into())
            }
        }
    }

    /// Starts a blob under a name that nobody else knows yet.
    pub(super) fn create(&self, name: &str) -> io::Result<BlobWriter> {
        Ok(match self {
            Self::Disk(dir, durability) => {
                let path = dir.join(sharded(name));
                BlobWriter::Disk(BufWriter::new(open_or_create(&path)?), path, *durability)
            }
            Self::Memory(blobs) => BlobWriter::Memory(Vec::new(), name.to_owned(), blobs.clone()),
        })
    }

    /// Writes a blob that others may be reading or writing too. They see all of it or none.
    pub(super) fn put(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let temporary = format!("{name}.{:016x}", rand::random::<u64>());
        let mut writer = self.create(&temporary)?;
        let written = writer.write(bytes).and_then(|()| writer.finish_as(Some(name)));
        if written.is_err() {
            // If this fails too, the collector removes the file as an orphan.
            let _ = self.remove(&temporary);
        }
        written
    }

    /// Whether a file is one that [`Self::put`] has not finished.
    pub(super) fn is_unfinished(name: &str) -> bool {
        name.contains('.')
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (String, fs::Metadata)> + use<> {
        let list = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten();
        let shards = match self {
            Self::Disk(dir, _) => Some(list(dir)),
            Self::Memory(_) => None,
        };
        let files = shards.into_iter().flatten().flat_map(move |shard| list(&shard.path()));
        files.filter_map(|file| Some((file.file_name().into_string().ok()?, file.metadata().ok()?)))
    }

    pub(super) fn remove(&self, name: &str) -> io::Result<()> {
        match self {
            Self::Disk(dir, _) => match fs::remove_file(dir.join(sharded(name))) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            },
            Self::Memory(blobs) => {
                blobs.lock().remove(name);
            }
        }
        Ok(())
    }
}

fn sharded(name: &str) -> String {
    format!("{}/{name}", name.get(..2).unwrap_or(name))
}

pub(super) enum BlobReader {
    Disk(File),
    Memory(Bytes),
}

impl BlobReader {
    pub(super) fn len(&self) -> io::Result<u64> {
        match self {
            Self::Disk(file) => Ok(file.metadata()?.len()),
            Self::Memory(bytes) => Ok(bytes.len() as u64),
        }
    }

    pub(super) fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match self {
            Self::Disk(file) => file.read_exact_at(buffer, offset),
            Self::Memory(bytes) => {
                let rest = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..));
                io::Read::read_exact(&mut rest.unwrap_or_default(), buffer)
            }
        }
    }
}

pub(super) enum BlobWriter {
    Disk(BufWriter<File>, PathBuf, Durability),
    Memory(Vec<u8>, String, InMemory),
}

impl BlobWriter {
    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Disk(file, ..) => file.write_all(bytes),
            Self::Memory(buffer, ..) => buffer.write_all(bytes),
        }
    }

    pub(super) fn finish(self) -> io::Result<()> {
        self.finish_as(None)
    }

    fn finish_as(self, rename: Option<&str>) -> io::Result<()> {
        match self {
            Self::Disk(file, path, durability) => {
                let file = file.into_inner()?;
                let sync = durability == Durability::Full;
                if sync {
                    file.sync_all()?;
                }
                if let Some(name) = rename {
                    fs::rename(&path, path.with_file_name(name))?;
                }
                if sync {
                    // The shard and the directory of shards may be as new as the file.
                    for dir in path.ancestors().skip(1).take(3) {
                        File::open(dir)?.sync_all()?;
                    }
                }
            }
            Self::Memory(buffer, name, blobs) => {
                blobs.lock().insert(rename.map_or(name, str::to_owned), buffer.into());
            }
        }
        Ok(())
    }
}
