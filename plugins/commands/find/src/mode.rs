//! File modes as text.

use toolcell_os::{FileKind, Metadata};

/// The letter of `find -type`.
pub(crate) fn letter(kind: FileKind) -> char {
    match kind {
        FileKind::File => 'f',
        FileKind::Directory => 'd',
        FileKind::Symlink => 'l',
        FileKind::Pipe => 'p',
        FileKind::Device => 'c',
    }
}

/// As `ls -l` shows it: `-rw-r--r--`.
pub(crate) fn show(metadata: &Metadata) -> String {
    let kind = if metadata.kind == FileKind::File { '-' } else { letter(metadata.kind) };
    let bits = "rwxrwxrwx"
        .char_indices()
        .map(|(index, letter)| if metadata.mode & (0o400 >> index) == 0 { '-' } else { letter });
    [kind].into_iter().chain(bits).collect()
}

/// The bits that `chmod TEXT` would give to a file that has none.
pub(crate) fn parse(text: &str) -> Option<u32> {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return u32::from_str_radix(text, 8).ok().filter(|&bits| bits <= 0o7777);
    }
    let mut mode = 0;
    for clause in text.split(',') {
        let (who, changes) = clause.split_at(clause.find(['+', '-', '='])?);
        let mut affected = if who.is_empty() { 0o7777 } else { 0 };
        for letter in who.chars() {
            affected |= match letter {
                'u' => 0o4700,
                'g' => 0o2070,
                'o' => 0o1007,
                'a' => 0o7777,
                _ => return None,
            };
        }
        let mut removes = false;
        for letter in changes.chars() {
            let bits = match letter {
                '+' | '-' | '=' => {
                    removes = letter == '-';
                    mode &= if letter == '=' { !affected } else { !0 };
                    continue;
                }
                'r' => 0o444,
                'w' => 0o222,
                'x' => 0o111,
                's' => 0o6000,
                't' => 0o1000,
                _ => return None,
            };
            mode = if removes { mode & !(bits & affected) } else { mode | bits & affected };
        }
    }
    Some(mode)
}
