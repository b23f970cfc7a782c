//! The encodings, a character at a time.
//!
//! `encoding_rs` has the encodings of the web, which are more lenient than those of the same names
//! elsewhere: its ASCII and ISO-8859-1 are windows-1252, for example. So only the tables are taken
//! from it that give the same character as the GNU C library for every valid sequence.

use encoding_rs::{DecoderResult, EncoderResult, Encoding};

/// The encodings of one byte a character that are taken from `encoding_rs`.
#[rustfmt::skip]
const SINGLE_BYTE: [&str; 19] = [
    "ISO-8859-2", "ISO-8859-3", "ISO-8859-4", "ISO-8859-5", "ISO-8859-6", "ISO-8859-7",
    "ISO-8859-8", "ISO-8859-10", "ISO-8859-13", "ISO-8859-14", "ISO-8859-15", "ISO-8859-16",
    "KOI8-R", "WINDOWS-1250", "WINDOWS-1251", "WINDOWS-1252", "WINDOWS-1253", "WINDOWS-1254",
    "WINDOWS-1257",
];

const OTHERS: [&str; 9] = [
    "ASCII",
    "ISO-8859-1",
    "UTF-8",
    "UTF-16",
    "UTF-16LE",
    "UTF-16BE",
    "UTF-32",
    "UTF-32LE",
    "UTF-32BE",
];

const BYTE_ORDER_MARK: char = '\u{feff}';

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    OTHERS.into_iter().chain(SINGLE_BYTE).chain(DOUBLE_BYTE.map(|(name, _)| name))
}

/// The encodings of one or two bytes a character.
const DOUBLE_BYTE: [(&str, &Encoding); 3] = [
    ("CP932", &encoding_rs::SHIFT_JIS_INIT),
    ("CP949", &encoding_rs::EUC_KR_INIT),
    ("GBK", &encoding_rs::GBK_INIT),
];

pub(super) enum Charset {
    Utf8,
    /// UTF-16 or UTF-32, with the size of a unit.
    Wide {
        size: usize,
        is_big_endian: bool,
        awaits_mark: bool,
    },
    /// The characters of the bytes from 128 up.
    SingleByte(Vec<Option<char>>),
    DoubleByte(&'static Encoding),
}

/// What some bytes start with.
pub(super) enum Decoded {
    /// A character, and its length.
    Character(char, usize),
    /// A byte order mark of this length.
    Mark(usize),
    /// This many bytes that are no character.
    Invalid(usize),
    Incomplete,
}

impl Charset {
    pub(super) fn named(name: &str) -> Option<Self> {
        let simplify = |name: &str| name.to_ascii_uppercase().replace(['-', '_'], "");
        let wide = |size, order: &str| Self::Wide {
            size,
            is_big_endian: order == "BE",
            awaits_mark: order.is_empty(),
        };
        let name = simplify(name).replace("CP125", "WINDOWS125");
        let name = match name.as_str() {
            "" | "UTF8" => return Some(Self::Utf8),
            "ASCII" | "USASCII" => return Some(Self::SingleByte(vec![None; 128])),
            "ISO88591" | "LATIN1" | "L1" => {
                return Some(Self::SingleByte(('\u{80}'..='ÿ').map(Some).collect()));
            }
            "UTF16" | "UTF16LE" | "UTF16BE" => return Some(wide(2, &name[5..])),
            "UTF32" | "UTF32LE" | "UTF32BE" => return Some(wide(4, &name[5..])),
            "LATIN2" => "ISO88592",
            "LATIN9" => "ISO885915",
            "WINDOWS31J" => "CP932",
            "UHC" => "CP949",
            "CP936" => "GBK",
            other => other,
        };
        if let Some((_, encoding)) = DOUBLE_BYTE.iter().find(|(other, _)| *other == name) {
            return Some(Self::DoubleByte(encoding));
        }
        let label = SINGLE_BYTE.iter().find(|label| simplify(label) == name)?;
        let encoding = Encoding::for_label(label.as_bytes())?;
        // The web fills the gaps in Windows' code pages with control characters.
        let is_defined = |c: &char| !(label.starts_with("WINDOWS") && c.is_control());
        let table = (128..=255).map(|byte| decode_whole(encoding, &[byte]).filter(is_defined));
        Some(Self::SingleByte(table.collect()))
    }

    /// Whether each byte below 128 stands for itself, where a character starts.
    pub(super) fn extends_ascii(&self) -> bool {
        !matches!(self, Self::Wide { .. })
    }

    /// `bytes` is not empty.
    pub(super) fn decode(&mut self, bytes: &[u8]) -> Decoded {
        let checked = |character: Option<char>, length, skipped| {
            character.map_or(Decoded::Invalid(skipped), |it| Decoded::Character(it, length))
        };
        match self {
            Self::Wide { size, is_big_endian, awaits_mark } => {
                let size = *size;
                let Some(first) = unit(bytes, size, *is_big_endian) else {
                    return Decoded::Incomplete;
                };
                if std::mem::take(awaits_mark) {
                    *is_big_endian = unit(bytes, size, true) == Some(BYTE_ORDER_MARK.into());
                    if *is_big_endian || first == BYTE_ORDER_MARK.into() {
                        return Decoded::Mark(size);
                    }
                }
                if size == 4 || !(0xd800..0xdc00).contains(&first) {
                    return checked(char::from_u32(first), size, size);
                }
                let Some(second) = unit(&bytes[2..], 2, *is_big_endian) else {
                    return Decoded::Incomplete;
                };
                checked(
                    char::decode_utf16([first as u16, second as u16]).next().and_then(Result::ok),
                    4,
                    2,
                )
            }
            _ if bytes[0].is_ascii() => Decoded::Character(bytes[0].into(), 1),
            Self::Utf8 => match bstr::decode_utf8(bytes) {
                (None, length) if length == bytes.len() && (0xc2..0xf5).contains(&bytes[0]) => {
                    Decoded::Incomplete
                }
                (character, length) => checked(character, length, length),
            },
            Self::SingleByte(table) => checked(table[usize::from(bytes[0] - 128)], 1, 1),
            Self::DoubleByte(encoding) => {
                match (decode_whole(encoding, &bytes[..1]), bytes.get(..2)) {
                    (Some(character), _) if !character.is_control() => {
                        Decoded::Character(character, 1)
                    }
                    (_, Some(pair)) => checked(decode_whole(encoding, pair), 2, 1),
                    (_, None) => Decoded::Incomplete,
                }
            }
        }
    }

    /// Returns false, and adds nothing, if the encoding lacks the character.
    pub(super) fn encode(&mut self, character: char, out: &mut Vec<u8>) -> bool {
        match self {
            Self::Wide { size, is_big_endian, awaits_mark } => {
                let mut push = |unit: u32| {
                    if *is_big_endian {
                        out.extend(&unit.to_be_bytes()[4 - *size..]);
                    } else {
                        out.extend(&unit.to_le_bytes()[..*size]);
                    }
                };
                if std::mem::take(awaits_mark) {
                    push(BYTE_ORDER_MARK.into());
                }
                if *size == 4 {
                    push(character.into());
                } else {
                    character
                        .encode_utf16(&mut [0; 2])
                        .iter()
                        .for_each(|unit| push((*unit).into()));
                }
            }
            _ if character.is_ascii() => out.push(character as u8),
            Self::Utf8 => out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            Self::SingleByte(table) => {
                match table.iter().position(|other| *other == Some(character)) {
                    Some(index) => out.push(128 + index as u8),
                    None => return false,
                }
            }
            Self::DoubleByte(encoding) => {
                let mut bytes = [0; 8];
                let mut text = [0; 4];
                let (result, _, length) =
                    encoding.new_encoder().encode_from_utf8_without_replacement(
                        character.encode_utf8(&mut text),
                        &mut bytes,
                        true,
                    );
                out.extend(&bytes[..length]);
                return result == EncoderResult::InputEmpty;
            }
        }
        true
    }
}

fn unit(bytes: &[u8], size: usize, is_big_endian: bool) -> Option<u32> {
    let bytes = bytes.get(..size)?.iter();
    let add = |value: u32, byte: &u8| value << 8 | u32::from(*byte);
    Some(if is_big_endian { bytes.fold(0, add) } else { bytes.rfold(0, add) })
}

/// The character that all of `bytes` stand for.
fn decode_whole(encoding: &'static Encoding, bytes: &[u8]) -> Option<char> {
    let mut units = [0; 4];
    let mut decoder = encoding.new_decoder_without_bom_handling();
    match decoder.decode_to_utf16_without_replacement(bytes, &mut units, true) {
        (DecoderResult::InputEmpty, _, 1) => char::from_u32(units[0].into()),
        _ => None,
    }
}
