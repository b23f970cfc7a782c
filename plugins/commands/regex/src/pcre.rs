//! PCRE's syntax for `fancy-regex`, which reads a few things differently and would not say so.

/// What `\d`, `\s`, `\w` and `\b` go by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PerlClasses {
    /// They stay as they are, and so follow the engine's mode.
    Unchanged,
    /// Only ASCII, even in UTF-8 text.
    Ascii,
}

/// Rewrites a pattern of PCRE so that it means the same to `fancy-regex`.
pub fn pcre_to_fancy(pattern: &str, classes: PerlClasses) -> String {
    let mut result = String::new();
    let mut rest = pattern;
    let mut in_class = false;
    let mut is_in_range = false;
    while let Some(character) = take(&mut rest) {
        let ends_range = std::mem::take(&mut is_in_range);
        match character {
            '\\' => match take(&mut rest) {
                Some('Q') => {
                    let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
                    result.push_str(&regex_syntax::escape(quoted));
                    rest = after;
                }
                Some('0') => {
                    let digits = rest.chars().take(2).map_while(|digit| digit.to_digit(8));
                    let code = digits.clone().fold(0, |code, digit| code * 8 + digit);
                    rest = &rest[digits.count()..];
                    result.push_str(&format!(r"\x{code:02X}"));
                }
                // `fancy-regex` would take this back-reference for a call of the group.
                Some('g') if let Some(group) = take_group(&mut rest) => {
                    result.extend([r"\k<", group, ">"]);
                }
                Some(letter) => match escape(letter, in_class, classes) {
                    Some(replacement) => result.push_str(replacement),
                    None => result.extend(['\\', letter]),
                },
                None => result.push('\\'),
            },
            '[' if !in_class => {
                in_class = true;
                result.push('[');
                for (special, written) in [('^', "^"), (']', r"\]")] {
                    if let Some(after) = rest.strip_prefix(special) {
                        result.push_str(written);
                        rest = after;
                    }
                }
                if rest.starts_with("--") {
                    result.push_str(r"\-");
                    rest = &rest[1..];
                }
            }
            '[' if rest.starts_with(':')
                && let Some((name, after)) = rest.split_once(":]") =>
            {
                result.extend(["[", name, ":]"]);
                rest = after;
            }
            // In PCRE, classes are neither nested nor combined.
            '[' | '&' | '~' if in_class => result.extend(['\\', character]),
            '-' if ends_range => result.push_str(r"\-"),
            _ => {
                in_class &= character != ']';
                is_in_range = in_class && character == '-';
                result.push(character);
            }
        }
    }
    result
}

fn take(text: &mut &str) -> Option<char> {
    let character = text.chars().next()?;
    *text = &text[character.len_utf8()..];
    Some(character)
}

/// Takes `1` or `{name}` off `text`.
fn take_group<'a>(text: &mut &'a str) -> Option<&'a str> {
    let (group, rest) = match text.strip_prefix('{') {
        Some(inner) => inner.split_once('}')?,
        None => text.split_at(text.bytes().take_while(u8::is_ascii_digit).count()),
    };
    *text = rest;
    (!group.is_empty()).then_some(group)
}

fn escape(letter: char, in_class: bool, classes: PerlClasses) -> Option<&'static str> {
    Some(match letter {
        '<' => "<",
        '>' => ">",
        'E' => "",
        'h' => r"[\t \xA0]",
        'H' => r"[^\t \xA0]",
        'v' => r"[\n-\r\x85]",
        'V' => r"[^\n-\r\x85]",
        _ if classes == PerlClasses::Unchanged => return None,
        'd' => "[0-9]",
        'D' => "[^0-9]",
        's' => r"[\t-\r ]",
        'S' => r"[^\t-\r ]",
        'w' => "[0-9A-Z_a-z]",
        'W' => "[^0-9A-Z_a-z]",
        'b' if !in_class => "(?:(?<=[[:word:]])(?![[:word:]])|(?<![[:word:]])(?=[[:word:]]))",
        'B' if !in_class => "(?:(?<=[[:word:]])(?=[[:word:]])|(?<![[:word:]])(?![[:word:]]))",
        _ => return None,
    })
}
