//! What an archive says of one file, and its header in GNU's format.

use std::io::{self, Read, Write};

use tar::{Entry, EntryType, Header};

pub(super) const BLOCK: u64 = 512;

pub(super) struct Member {
    /// That of a directory usually ends with a slash.
    pub(super) name: Vec<u8>,
    pub(super) kind: EntryType,
    /// The target of a symlink or a hard link.
    pub(super) link: Vec<u8>,
    pub(super) size: u64,
    pub(super) mode: u32,
    /// In seconds since 1970.
    pub(super) modified: i64,
    /// The name, which may be empty, and the number.
    pub(super) user: (Vec<u8>, u64),
    pub(super) group: (Vec<u8>, u64),
}

impl Member {
    pub(super) fn read(entry: &Entry<'_, impl Read>) -> io::Result<Self> {
        let header = entry.header();
        let name = entry.path_bytes().into_owned();
        let owner = |name: Option<&[u8]>, id: io::Result<u64>| {
            // Some programs leave the number blank.
            (name.unwrap_or_default().to_vec(), id.unwrap_or(0))
        };
        Ok(Self {
            kind: match header.entry_type() {
                EntryType::Regular if name.ends_with(b"/") => EntryType::Directory,
                EntryType::Continuous | EntryType::GNUSparse => EntryType::Regular,
                other => other,
            },
            name,
            link: entry.link_name_bytes().unwrap_or_default().into_owned(),
            size: entry.size(),
            mode: header.mode()?,
            modified: header.mtime()?.cast_signed(),
            user: owner(header.username_bytes(), header.uid()),
            group: owner(header.groupname_bytes(), header.gid()),
        })
    }

    /// Writes the header, and before it those for a name or link that is too long for it.
    pub(super) fn write_header(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut header = Header::new_gnu();
        let fields = header.as_gnu_mut().expect("it is a GNU header");
        for (kind, text, field) in [
            (EntryType::GNULongLink, &self.link, &mut fields.linkname),
            (EntryType::GNULongName, &self.name, &mut fields.name),
        ] {
            fill(field, text);
            if text.len() > field.len() {
                Self::long_text(kind, text).write_header(out)?;
                out.write_all(text)?;
                out.write_all(b"\0")?;
                pad(text.len() as u64 + 1, BLOCK, out)?;
            }
        }
        fill(&mut fields.uname, &self.user.0);
        fill(&mut fields.gname, &self.group.0);
        header.set_entry_type(self.kind);
        header.set_size(self.size);
        header.set_mode(self.mode);
        header.set_mtime(self.modified.try_into().unwrap_or(0));
        header.set_uid(self.user.1);
        header.set_gid(self.group.1);
        header.set_cksum();
        // GNU's tar writes one digit fewer, and a space at the end.
        header.as_old_mut().cksum.rotate_left(1);
        header.as_old_mut().cksum[7] = b' ';
        out.write_all(header.as_bytes())
    }

    /// The member whose content is the name or link of the next one.
    fn long_text(kind: EntryType, text: &[u8]) -> Self {
        Self {
            name: b"././@LongLink".to_vec(),
            kind,
            link: Vec::new(),
            size: text.len() as u64 + 1,
            mode: 0o644,
            modified: 0,
            user: (b"root".to_vec(), 0),
            group: (b"root".to_vec(), 0),
        }
    }
}

fn fill(field: &mut [u8], text: &[u8]) {
    let length = text.len().min(field.len());
    field[..length].copy_from_slice(&text[..length]);
}

/// Writes the zeros that make `size` a multiple of `unit`.
pub(super) fn pad(size: u64, unit: u64, out: &mut dyn Write) -> io::Result<()> {
    io::copy(&mut io::repeat(0).take(size.next_multiple_of(unit) - size), out)?;
    Ok(())
}

pub(super) fn without_final_slashes(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|byte| *byte != b'/').map_or(name.len().min(1), |last| last + 1)]
}
