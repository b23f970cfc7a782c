//! Files that a guest keeps open, to ask about them and read them piece by piece.

use super::{
    Fs, notes,
    read::{self, Source},
    resolve,
};
use crate::{Error, Result, metadata::Metadata};

/// Identifies one opening of a file.
///
/// The host's file stays open only for the latest opening, and only until something is changed. For
/// any other, the path is followed again. So a guest's handles hold no file descriptors of the
/// host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenFileId(u64);

pub(crate) async fn open_path(fs: &mut Fs, text: &str) -> Result<(OpenFileId, String, Metadata)> {
    fs.openings += 1;
    let opening = OpenFileId(fs.openings);
    match read::open_to_read(fs, text).await {
        Ok((Some(path), source @ Source::Host(_, _, meta))) => {
            let found = path.as_str().to_owned();
            fs.open_file = Some((opening, Some(path), source));
            Ok((opening, found, meta))
        }
        Ok(_) | Err(Error::IsADirectory(_)) => {
            Ok((opening, resolve::resolve(fs, text).await?, read::stat(fs, text).await?))
        }
        Err(error) => Err(error),
    }
}

pub(crate) async fn stat_opened(fs: &mut Fs, opening: OpenFileId, path: &str) -> Result<Metadata> {
    match &fs.open_file {
        Some((latest, _, Source::Host(_, _, meta))) if *latest == opening => Ok(*meta),
        _ => read::stat(fs, path).await,
    }
}

pub(crate) async fn read_opened(
    fs: &mut Fs,
    opening: OpenFileId,
    path: &str,
    offset: u64,
    len: u64,
) -> Result<Vec<u8>> {
    let (found, source) = match fs.open_file.take().filter(|(latest, ..)| *latest == opening) {
        Some((_, found, source)) => (found, source),
        None => read::open_to_read(fs, path).await?,
    };
    let bytes = read::read_from(fs, &source, offset, len).await.map_err(Error::in_file(path));
    if let (Some(found), Ok(bytes)) = (&found, &bytes) {
        notes::note_read(fs, found, &source, offset, bytes);
    }
    fs.open_file = Some((opening, found, source));
    bytes
}
