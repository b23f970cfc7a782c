//! Archives, programs and databases.

use bstr::ByteSlice;
use jiff::Timestamp;

use super::kind::{Kind, big, has_at, little};

/// The kinds of Office documents, by the directory that they have.
const OFFICE: [(&str, &str, &str); 3] = [
    ("word/", "Word", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    ("xl/", "Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    (
        "ppt/",
        "PowerPoint",
        "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    ),
];

/// `is_whole` says whether `bytes` reach the end of the file.
pub(super) fn identify(bytes: &[u8], is_whole: bool) -> Option<Kind> {
    Some(match bytes {
        _ if has_at(bytes, 257, b"ustar\0") => Kind::new("POSIX tar archive", "application/x-tar"),
        _ if has_at(bytes, 257, b"ustar  \0") => {
            Kind::new("POSIX tar archive (GNU)", "application/x-tar")
        }
        [0x1f, 0x8b, ..] => gzip(bytes, is_whole)?,
        [b'B', b'Z', b'h', level @ b'1'..=b'9', ..] => {
            let description = format!("bzip2 compressed data, block size = {}00k", level - b'0');
            Kind::new(description, "application/x-bzip2")
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, _, check, ..] => {
            let check = match check {
                0 => "NONE",
                1 => "CRC32",
                4 => "CRC64",
                _ => "SHA-256",
            };
            Kind::new(format!("XZ compressed data, checksum {check}"), "application/x-xz")
        }
        [0x28, 0xb5, 0x2f, 0xfd, flags, ..] => {
            let dictionary = if flags & 3 == 0 { ", Dictionary ID: None" } else { "" };
            Kind::new(format!("Zstandard compressed data (v0.8+){dictionary}"), "application/zstd")
        }
        [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, major, minor, ..] => Kind::new(
            format!("7-zip archive data, version {major}.{minor}"),
            "application/x-7z-compressed",
        ),
        [b'P', b'K', 3, 4, ..] => zip(bytes)?,
        [b'P', b'K', 5, 6, ..] => Kind::new("Zip archive data (empty)", "application/zip"),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            Kind::new("WebAssembly (wasm) binary module version 0x1 (MVP)", "application/wasm")
        }
        [0, b'a', b's', b'm', ..] => {
            let version = little(bytes, 4, 4)?;
            Kind::new(
                format!("WebAssembly (wasm) binary module version {version:#x}"),
                "application/wasm",
            )
        }
        [0x7f, b'E', b'L', b'F', ..] => elf(bytes)?,
        _ if bytes.starts_with(b"SQLite format 3\0") => {
            let version = big(bytes, 96, 4)?;
            let description =
                format!("SQLite 3.x database, last written using SQLite version {version}");
            Kind::new(description, "application/vnd.sqlite3")
        }
        _ => return None,
    })
}

fn gzip(bytes: &[u8], is_whole: bool) -> Option<Kind> {
    const HAS_EXTRA: u8 = 4;
    const HAS_NAME: u8 = 8;
    let [_, _, _, flags, _, _, _, _, effort, system] = *bytes.first_chunk()?;
    let mut parts = vec!["gzip compressed data".to_owned()];
    if flags & (HAS_EXTRA | HAS_NAME) == HAS_NAME {
        parts.push(format!("was \"{}\"", bytes[10..].split_once_str("\0")?.0.as_bstr()));
    }
    if let seconds @ 1.. = little(bytes, 4, 4)? {
        let time = Timestamp::from_second(seconds.cast_signed()).ok()?;
        parts.push(format!("last modified: {}", time.strftime("%a %b %e %T %Y")));
    }
    match effort {
        2 => parts.push("max compression".into()),
        4 => parts.push("max speed".into()),
        _ => {}
    }
    if system == 3 {
        parts.push("from Unix".into());
    }
    if is_whole {
        parts.push(format!("original size modulo 2^32 {}", little(bytes, bytes.len() - 4, 4)?));
    }
    Some(Kind::new(parts.join(", "), "application/gzip"))
}

fn zip(bytes: &[u8]) -> Option<Kind> {
    // Each entry's name is 30 bytes after the start of its header.
    let has_entry = |name: &str| {
        bytes.find_iter(b"PK\x03\x04").any(|at| has_at(bytes, at + 30, name.as_bytes()))
    };
    if (has_entry("[Content_Types].xml") || has_entry("_rels/"))
        && let Some((_, program, mime)) = OFFICE.iter().find(|(directory, ..)| has_entry(directory))
    {
        return Some(Kind::new(format!("Microsoft {program} 2007+"), mime));
    }
    let version = *bytes.get(4)?;
    let mut description =
        format!("Zip archive data, at least v{}.{} to extract", version / 10, version % 10);
    match little(bytes, 8, 2)? {
        0 => description += ", compression method=store",
        8 => description += ", compression method=deflate",
        _ => {}
    }
    Some(Kind::new(description, "application/zip"))
}

fn elf(bytes: &[u8]) -> Option<Kind> {
    const INTERPRETER: u64 = 3;
    let is_wide = *bytes.get(4)? == 2;
    let is_little = *bytes.get(5)? == 1;
    let number = |offset, size| {
        if is_little { little(bytes, offset, size) } else { big(bytes, offset, size) }
    };
    // The offset of the program headers, and where their size and count are.
    let (table, layout) = if is_wide { (number(32, 8)?, 54) } else { (number(28, 4)?, 42) };
    let size = number(layout, 2)?;
    let has_interpreter = (0..number(layout + 2, 2)?).any(|index| {
        let offset = usize::try_from(table.saturating_add(index * size));
        offset.is_ok_and(|offset| number(offset, 4) == Some(INTERPRETER))
    });
    let (kind, mime) = match number(16, 2)? {
        1 => ("relocatable", "application/x-object"),
        2 => ("executable", "application/x-executable"),
        3 if has_interpreter => ("pie executable", "application/x-pie-executable"),
        3 => ("shared object", "application/x-sharedlib"),
        4 => ("core file", "application/x-coredump"),
        _ => return None,
    };
    let machine = match number(18, 2)? {
        3 => ", Intel 80386",
        40 => ", ARM",
        62 => ", x86-64",
        183 => ", ARM aarch64",
        243 => ", UCB RISC-V",
        _ => "",
    };
    let bits = if is_wide { 64 } else { 32 };
    let order = if is_little { "LSB" } else { "MSB" };
    let system = match bytes.get(7)? {
        0 => " (SYSV)",
        3 => " (GNU/Linux)",
        _ => "",
    };
    Some(Kind::new(format!("ELF {bits}-bit {order} {kind}{machine}, version 1{system}"), mime))
}
