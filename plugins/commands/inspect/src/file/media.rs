//! Images, sound, video and PDF.

use bstr::ByteSlice;

use super::kind::{Kind, big, has_at, little};

pub(super) fn identify(bytes: &[u8]) -> Option<Kind> {
    match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => png(bytes),
        [b'G', b'I', b'F', b'8', digit @ (b'7' | b'9'), b'a', ..] => {
            let version = char::from(*digit);
            let (width, height) = (little(bytes, 6, 2)?, little(bytes, 8, 2)?);
            Some(Kind::new(
                format!("GIF image data, version 8{version}a, {width} x {height}"),
                "image/gif",
            ))
        }
        [0xff, 0xd8, 0xff, ..] => Some(jpeg(bytes)),
        [b'R', b'I', b'F', b'F', ..] => riff(bytes),
        [b'%', b'P', b'D', b'F', b'-', ..] => pdf(bytes),
        [_, _, _, _, b'f', b't', b'y', b'p', ..] => Some(match bytes.get(8..12)? {
            b"isom" => Kind::new("ISO Media, MP4 Base Media v1 [ISO 14496-12:2003]", "video/mp4"),
            b"mp42" => Kind::new("ISO Media, MP4 v2 [ISO 14496-14]", "video/mp4"),
            _ => Kind::new("ISO Media", "application/octet-stream"),
        }),
        _ => None,
    }
}

fn png(bytes: &[u8]) -> Option<Kind> {
    let [depth, color, _, _, interlace] = *bytes.get(24..)?.first_chunk()?;
    let color = match color {
        0 => " grayscale",
        2 => "/color RGB",
        3 => " colormap",
        4 => " gray+alpha",
        _ => "/color RGBA",
    };
    let interlace = if interlace == 0 { "non-interlaced" } else { "interlaced" };
    let (width, height) = (big(bytes, 16, 4)?, big(bytes, 20, 4)?);
    let description =
        format!("PNG image data, {width} x {height}, {depth}-bit{color}, {interlace}");
    has_at(bytes, 12, b"IHDR").then(|| Kind::new(description, "image/png"))
}

fn jpeg(bytes: &[u8]) -> Kind {
    let mut description = "JPEG image data".to_owned();
    let mut rest = &bytes[2..];
    while let [0xff, marker, high, low, body @ ..] = rest {
        let length = usize::from(u16::from_be_bytes([*high, *low]));
        description.extend(jpeg_segment(*marker, length, body));
        rest = rest.get(2 + length..).unwrap_or_default();
    }
    Kind::new(description, "image/jpeg")
}

fn jpeg_segment(marker: u8, length: usize, body: &[u8]) -> Option<String> {
    match (marker, body) {
        (0xe0, [b'J', b'F', b'I', b'F', 0, major, minor, unit, ..]) => {
            let unit = ["aspect ratio", "resolution (DPI)", "resolution (DPCM)"]
                .get(usize::from(*unit))?;
            let density = format!("{}x{}", big(body, 8, 2)?, big(body, 10, 2)?);
            let version = format!("JFIF standard {major}.{minor:02}");
            Some(format!(", {version}, {unit}, density {density}, segment length {length}"))
        }
        (0xc0..=0xc2, [precision, _, _, _, _, components, ..]) => {
            let coding =
                ["baseline", "extended sequential", "progressive"][usize::from(marker - 0xc0)];
            let size = format!("{}x{}", big(body, 3, 2)?, big(body, 1, 2)?);
            Some(format!(", {coding}, precision {precision}, {size}, components {components}"))
        }
        _ => None,
    }
}

fn riff(bytes: &[u8]) -> Option<Kind> {
    let (content, mime) = match bytes.get(8..12)? {
        b"WEBP" => ("Web/P image".into(), "image/webp"),
        b"AVI " => ("AVI".into(), "video/x-msvideo"),
        b"WAVE" => (format!("WAVE audio{}", pcm(bytes).unwrap_or_default()), "audio/x-wav"),
        _ => return None,
    };
    Some(Kind::new(format!("RIFF (little-endian) data, {content}"), mime))
}

fn pcm(bytes: &[u8]) -> Option<String> {
    if !has_at(bytes, 12, b"fmt ") || little(bytes, 20, 2)? != 1 {
        return None;
    }
    let channels = match little(bytes, 22, 2)? {
        1 => "mono".into(),
        2 => "stereo".into(),
        count => format!("{count} channels"),
    };
    Some(format!(
        ", Microsoft PCM, {} bit, {channels} {} Hz",
        little(bytes, 34, 2)?,
        little(bytes, 24, 4)?
    ))
}

fn pdf(bytes: &[u8]) -> Option<Kind> {
    let mut description = format!("PDF document, version {}", bytes.get(5..8)?.as_bstr());
    if let Some((_, rest)) = bytes.split_once_str("/Count ") {
        let digits = &rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()];
        description += &format!(", {} pages", digits.as_bstr());
    }
    Some(Kind::new(description, "application/pdf"))
}
