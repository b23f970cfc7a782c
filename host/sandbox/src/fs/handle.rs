//! Files that a guest keeps open, to ask about them and read them piece by piece.

use super::{Fs, Metadata, Source};
use crate::{Error, Result};

/// One opening of a file. While it is the latest, and nothing has been changed, the host's file
/// stays open for it. Otherwise its path is followed again, so that a guest's handles hold no
/// descriptor of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opening(u64);

impl Fs {
    /// Finds a file or directory. Returns its path without symlinks too.
    pub async fn open_path(&mut self, text: &str) -> Result<(Opening, String, Metadata)> {
        self.openings += 1;
        let opening = Opening(self.openings);
        match self.open_to_read(text).await {
            Ok((Some(path), source @ Source::Host(_, _, meta))) => {
                let found = path.as_str().to_owned();
                self.open_file = Some((opening, Some(path), source));
                Ok((opening, found, meta))
            }
            Ok(_) | Err(Error::IsADirectory(_)) => {
                Ok((opening, self.resolve(text).await?, self.stat(text).await?))
            }
            Err(error) => Err(error),
        }
    }

    /// Describes what was opened, and is now at `path`.
    pub async fn stat_opened(&mut self, opening: Opening, path: &str) -> Result<Metadata> {
        match &self.open_file {
            Some((latest, _, Source::Host(_, _, meta))) if *latest == opening => Ok(*meta),
            _ => self.stat(path).await,
        }
    }

    /// Reads up to `len` bytes of what was opened, and is now at `path`.
    pub async fn read_opened(
        &mut self,
        opening: Opening,
        path: &str,
        offset: u64,
        len: u64,
    ) -> Result<Vec<u8>> {
        let (found, source) = match self.open_file.take().filter(|(latest, ..)| *latest == opening)
        {
            Some((_, found, source)) => (found, source),
            None => self.open_to_read(path).await?,
        };
        let bytes = self.read_from(&source, offset, len).await.map_err(Error::in_file(path));
        if let (Some(found), Ok(bytes)) = (&found, &bytes) {
            self.note_read(found, &source, offset, bytes);
        }
        self.open_file = Some((opening, found, source));
        bytes
    }
}
