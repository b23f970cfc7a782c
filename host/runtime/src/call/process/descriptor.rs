//! What processes read from and write to.

use std::{io::SeekFrom, sync::Arc};

use bytes::Bytes;
use toolcell_sandbox::Metadata;

use super::{
    Input, IoFault, OpenFile, OutputStream, Printed,
    pipe::{PipeReader, PipeWriter, pipe},
};
use crate::wasm::Reservation;

/// The most bytes in one read or write.
pub(crate) const MAX_TRANSFER: usize = 256 << 10;

/// What Unix calls an open file description. It is closed when its last clone is dropped.
#[derive(Clone)]
#[expect(unreachable_pub, reason = "the generated traits name it")]
pub struct Descriptor(Arc<Target>);

enum Target {
    File(OpenFile),
    Device(Device),
    PipeReader(PipeReader),
    PipeWriter(PipeWriter),
    Input(Input),
    Output(Arc<Printed>, OutputStream),
}

/// Each discards what is written to it.
#[derive(Clone, Copy)]
pub(crate) enum Device {
    Null,
    Zero,
    Random,
}

/// What a descriptor leads to.
pub(crate) enum Stat {
    File(Arc<str>, Metadata),
    Pipe,
    Device(Device),
}

impl Descriptor {
    pub(crate) fn file(file: OpenFile) -> Self {
        Self(Target::File(file).into())
    }

    pub(crate) fn device(device: Device) -> Self {
        Self(Target::Device(device).into())
    }

    /// A stdin that has these bytes. Without any it is `/dev/null`, which to `rg` is no input at all.
    pub(crate) fn from_bytes(bytes: Bytes) -> Self {
        if bytes.is_empty() {
            Self::device(Device::Null)
        } else {
            Self::input(Input::from_bytes(bytes))
        }
    }

    pub(crate) fn input(input: Input) -> Self {
        Self(Target::Input(input).into())
    }

    pub(super) fn output(printed: &Arc<Printed>, stream: OutputStream) -> Self {
        Self(Target::Output(Arc::clone(printed), stream).into())
    }

    /// Returns the end to read from, and the end to write to. `memory` pays for what the pipe holds.
    pub(crate) fn pipe(is_bounded: bool, memory: Reservation) -> (Self, Self) {
        let (reader, writer) = pipe(is_bounded, memory);
        (Self(Target::PipeReader(reader).into()), Self(Target::PipeWriter(writer).into()))
    }

    /// Waits for input. Returns up to `most` bytes, none from beyond the first `delimiter`, and no
    /// bytes at the end. If the future is dropped, nothing has been taken.
    pub(crate) async fn read(
        &self,
        most: usize,
        delimiter: Option<u8>,
    ) -> Result<Vec<u8>, IoFault> {
        let most = most.min(MAX_TRANSFER);
        if let Target::File(file) = &*self.0 {
            return file.read(most, delimiter).await;
        }
        loop {
            if let Some(bytes) = self.try_read(most, delimiter)? {
                return Ok(bytes);
            }
            self.wait_readable().await?;
        }
    }

    /// As [`Self::read`], but returns `None` in place of waiting.
    fn try_read(&self, most: usize, delimiter: Option<u8>) -> Result<Option<Vec<u8>>, IoFault> {
        let most = most.min(MAX_TRANSFER);
        Ok(match &*self.0 {
            Target::File(file) => file.try_read(most, delimiter),
            Target::Device(device) => Some(device.read(most, delimiter)),
            Target::PipeReader(reader) => reader.try_read(most, delimiter),
            Target::Input(input) => input.try_read(most, delimiter),
            Target::PipeWriter(_) | Target::Output(..) => return Err(IoFault::BadDescriptor),
        })
    }

    /// Waits until [`Self::try_read`] has an answer.
    pub(crate) async fn wait_readable(&self) -> Result<(), IoFault> {
        match &*self.0 {
            Target::File(file) => file.read_ahead(0).await?,
            Target::PipeReader(reader) => reader.wait_readable().await,
            Target::Input(input) => input.wait_readable().await?,
            Target::Device(_) | Target::PipeWriter(_) | Target::Output(..) => {}
        }
        Ok(())
    }

    /// Writes all of `bytes`, and waits for room as often as need be.
    pub(crate) async fn write(&self, bytes: &[u8]) -> Result<(), IoFault> {
        for part in bytes.chunks(MAX_TRANSFER) {
            self.wait_for_room().await?;
            self.write_now(part)?;
        }
        Ok(())
    }

    /// Writes without waiting. The caller has made sure of room.
    pub(crate) fn write_now(&self, bytes: &[u8]) -> Result<(), IoFault> {
        match &*self.0 {
            _ if bytes.is_empty() => Ok(()),
            Target::File(file) => file.write(bytes),
            Target::Device(_) => Ok(()),
            Target::PipeWriter(writer) => writer.write(bytes),
            Target::Output(printed, stream) => printed.write(*stream, bytes),
            Target::PipeReader(_) | Target::Input(_) => Err(IoFault::BadDescriptor),
        }
    }

    /// Whether [`MAX_TRANSFER`] bytes may be written now.
    pub(crate) fn has_room(&self) -> bool {
        match &*self.0 {
            Target::File(file) => file.has_room(),
            Target::PipeWriter(writer) => writer.has_room(),
            _ => true,
        }
    }

    pub(crate) async fn wait_for_room(&self) -> Result<(), IoFault> {
        match &*self.0 {
            Target::File(file) => file.wait_for_room().await?,
            Target::PipeWriter(writer) => writer.wait_for_room().await,
            _ => {}
        }
        Ok(())
    }

    pub(crate) async fn seek(&self, to: SeekFrom) -> Result<u64, IoFault> {
        match &*self.0 {
            Target::File(file) => file.seek(to).await,
            Target::Device(_) => Ok(0),
            _ => Err(IoFault::NotSeekable),
        }
    }

    pub(crate) fn is_file(&self) -> bool {
        matches!(*self.0, Target::File(_))
    }

    pub(crate) fn is_device(&self) -> bool {
        matches!(*self.0, Target::Device(_))
    }

    pub(crate) async fn stat(&self) -> Result<Stat, IoFault> {
        Ok(match &*self.0 {
            Target::File(file) => Stat::File(file.path(), file.stat().await?),
            Target::Device(device) => Stat::Device(*device),
            _ => Stat::Pipe,
        })
    }
}

impl Device {
    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Null => "/dev/null",
            Self::Zero => "/dev/zero",
            Self::Random => "/dev/urandom",
        }
    }

    fn read(self, most: usize, delimiter: Option<u8>) -> Vec<u8> {
        let mut bytes = match self {
            Self::Null => return Vec::new(),
            Self::Zero | Self::Random => vec![0; most],
        };
        if matches!(self, Self::Random) {
            rand::fill(bytes.as_mut_slice());
        }
        bytes.truncate(length_to_read(&bytes, most, delimiter));
        bytes
    }
}

/// How many of the `available` bytes a read takes.
pub(super) fn length_to_read(available: &[u8], most: usize, delimiter: Option<u8>) -> usize {
    let wanted = available.get(..most).unwrap_or(available);
    let found = delimiter.and_then(|delimiter| memchr::memchr(delimiter, wanted));
    found.map_or(wanted.len(), |at| at + 1)
}
