//! A call's arguments, written so that whoever approves them sees every character.

/// The same JSON, with an escape for each character that can't be seen for what it is.
pub(super) fn escape_invisible(json: &str) -> String {
    let mut shown = String::new();
    for c in json.chars() {
        if is_invisible(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                shown += &format!("\\u{unit:04x}");
            }
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Unicode's default ignorable code points, which include those that reorder text, and the blanks
/// and controls that JSON allows in a string.
fn is_invisible(c: char) -> bool {
    let is_ignorable = matches!(
        u32::from(c),
        0xAD | 0x34F | 0x61C | 0x115F..=0x1160 | 0x17B4..=0x17B5 | 0x180B..=0x180F
            | 0x200B..=0x200F | 0x202A..=0x202E | 0x2060..=0x206F | 0x3164 | 0xFE00..=0xFE0F
            | 0xFEFF | 0xFFA0 | 0xFFF0..=0xFFF8 | 0x1BCA0..=0x1BCA3 | 0x1D173..=0x1D17A
            | 0xE0000..=0xE0FFF
    );
    is_ignorable || (c > '~' && (c.is_whitespace() || c.is_control()))
}
