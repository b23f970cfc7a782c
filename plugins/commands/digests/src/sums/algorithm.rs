//! The hash functions.

use std::{ffi::OsStr, io};

use sha2::Digest;
use toolcell_command::{Input, stream::for_each_buffer};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Algorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
    Blake2b,
    Sm3,
}

impl Algorithm {
    pub(super) const ALL: [Self; 8] = [
        Self::Md5,
        Self::Sha1,
        Self::Sha224,
        Self::Sha256,
        Self::Sha384,
        Self::Sha512,
        Self::Sm3,
        Self::Blake2b,
    ];

    /// Its name in `TAG (FILE) = DIGEST`.
    pub(super) fn tag(self) -> &'static str {
        match self {
            Self::Md5 => "MD5",
            Self::Sha1 => "SHA1",
            Self::Sha224 => "SHA224",
            Self::Sha256 => "SHA256",
            Self::Sha384 => "SHA384",
            Self::Sha512 => "SHA512",
            Self::Blake2b => "BLAKE2b",
            Self::Sm3 => "SM3",
        }
    }

    /// The bits in a whole digest.
    pub(super) fn bits(self) -> usize {
        match self {
            Self::Md5 => 128,
            Self::Sha1 => 160,
            Self::Sha224 => 224,
            Self::Sha256 | Self::Sm3 => 256,
            Self::Sha384 => 384,
            Self::Sha512 | Self::Blake2b => 512,
        }
    }

    pub(super) fn allows(self, bits: usize) -> bool {
        bits == self.bits()
            || self == Self::Blake2b && (8..self.bits()).contains(&bits) && bits.is_multiple_of(8)
    }

    /// The digest of a file, in hexadecimal.
    pub(super) fn hash(self, name: &OsStr, bits: usize) -> io::Result<String> {
        let input = Input::open(name)?;
        let digest = match self {
            Self::Md5 => digest::<md5::Md5>(input),
            Self::Sha1 => digest::<sha1::Sha1>(input),
            Self::Sha224 => digest::<sha2::Sha224>(input),
            Self::Sha256 => digest::<sha2::Sha256>(input),
            Self::Sha384 => digest::<sha2::Sha384>(input),
            Self::Sha512 => digest::<sha2::Sha512>(input),
            Self::Blake2b => blake2b(input, bits),
            Self::Sm3 => digest::<sm3::Sm3>(input),
        };
        Ok(digest?.iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

fn digest<D: Digest>(mut input: Input) -> io::Result<Vec<u8>> {
    let mut state = D::new();
    for_each_buffer(&mut input, |buffer| {
        state.update(buffer);
        Ok(())
    })?;
    Ok(state.finalize().to_vec())
}

fn blake2b(mut input: Input, bits: usize) -> io::Result<Vec<u8>> {
    let mut state = blake2b_simd::Params::new().hash_length(bits / 8).to_state();
    io::copy(&mut input, &mut state)?;
    Ok(state.finalize().as_bytes().into())
}
