//! Git's binary patches: each side whole, deflated and in base 85.

use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};
use sha1_smol::Sha1;

use crate::{
    Error, Result,
    tree::{CHUNK, Content, Objects},
};

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// The bytes on one line, whose first letter gives their number.
const LINE: usize = 52;

pub(super) async fn write(
    objects: &mut Objects,
    patch: &mut Vec<u8>,
    old: Option<&Content>,
    new: Option<&Content>,
) -> Result<()> {
    let (old_id, reverse) = literal(objects, old).await?;
    let (new_id, forward) = literal(objects, new).await?;
    patch.extend(format!("index {old_id}..{new_id}\nGIT binary patch\n").bytes());
    patch.extend(forward.into_iter().chain(reverse));
    Ok(())
}

/// Returns a file's git object id, which `git apply` checks, and the hunk that makes the file.
async fn literal(objects: &mut Objects, content: Option<&Content>) -> Result<(String, Vec<u8>)> {
    let exists = content.is_some();
    let content = content.cloned().unwrap_or_default();
    let mut id = Sha1::from(format!("blob {}\0", content.size()));
    let mut deflated = ZlibEncoder::new(Vec::new(), Compression::fast());
    for offset in (0..content.size()).step_by(CHUNK) {
        let chunk = content.read(objects, offset, CHUNK as u64).await?;
        id.update(&chunk);
        deflated.write_all(&chunk).map_err(Error::io("deflating"))?;
        tokio::task::yield_now().await;
    }
    let mut hunk = format!("literal {}\n", content.size()).into_bytes();
    for line in deflated.finish().map_err(Error::io("deflating"))?.chunks(LINE) {
        // The length is written as `A` to `Z`, and then `a` to `z`.
        hunk.push(DIGITS[9 + line.len()]);
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let number = u32::from_be_bytes(padded);
            hunk.extend(
                (0..5).rev().map(|place| DIGITS[(number / 85u32.pow(place) % 85) as usize]),
            );
        }
        hunk.push(b'\n');
    }
    hunk.push(b'\n');
    Ok((if exists { id.digest().to_string() } else { "0".repeat(40) }, hunk))
}
