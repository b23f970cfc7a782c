//! Permission bits, as they are written and shown.

use toolcell_command::{Result, arguments::invalid, fail, report::quote};
use toolcell_os::{FileKind, Metadata};

const ALL: u32 = 0o777;
const EXECUTE: u32 = 0o111;

/// A mode as `chmod` takes it, such as `644` or `u+x,go=r`.
pub(crate) struct ModeChange(Vec<Step>);

struct Step {
    /// The bits of those whom it concerns. Where it names nobody, the umask decides.
    who: Option<u32>,
    operator: char,
    permissions: Permissions,
}

enum Permissions {
    /// With `X`, execution is included for a directory, or a file that anyone may execute.
    Listed { bits: u32, has_capital_x: bool },
    /// Those that `u`, `g` or `o` has, whose bits are this far from the right.
    CopyOf { shift: u32 },
}

impl ModeChange {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let octal = if text.starts_with('+') { None } else { u32::from_str_radix(text, 8).ok() };
        match octal {
            Some(bits @ ..=ALL) => {
                let permissions = Permissions::Listed { bits, has_capital_x: false };
                return Ok(Self(vec![Step { who: Some(ALL), operator: '=', permissions }]));
            }
            Some(..=0o7777) => return refuse_special_bits(text),
            _ => {}
        }

        let is_operator = |letter| "+-=".contains(letter);
        let mut steps = Vec::new();
        for clause in text.split(',') {
            let start = clause.find(is_operator).ok_or_else(|| invalid("mode", text))?;
            let who = parse_who(&clause[..start]).ok_or_else(|| invalid("mode", text))?;
            let operators = clause.chars().filter(|letter| is_operator(*letter));
            for (operator, letters) in operators.zip(clause.split(is_operator).skip(1)) {
                let permissions =
                    Permissions::parse(letters).ok_or_else(|| invalid("mode", text))?;
                if operator != '-' && letters.contains(['s', 't']) {
                    return refuse_special_bits(text);
                }
                steps.push(Step { who: (who != 0).then_some(who), operator, permissions });
            }
        }
        Ok(Self(steps))
    }

    /// What becomes of `mode`.
    pub(crate) fn apply(&self, mut mode: u32, is_directory: bool, umask: u32) -> u32 {
        for step in &self.0 {
            let named = match step.permissions {
                Permissions::Listed { bits, has_capital_x } => {
                    let executes = has_capital_x && (is_directory || mode & EXECUTE != 0);
                    if executes { bits | EXECUTE } else { bits }
                }
                Permissions::CopyOf { shift } => (mode >> shift & 0o7) * EXECUTE,
            };
            let bits = named & step.who.unwrap_or(!umask);
            mode = match step.operator {
                '+' => mode | bits,
                '-' => mode & !bits,
                _ => mode & !step.who.unwrap_or(ALL) | bits,
            };
        }
        mode
    }
}

fn refuse_special_bits(text: &str) -> Result<ModeChange> {
    fail!("{}: a sandbox has no set-user-ID, set-group-ID or sticky bits", quote(text))
}

fn parse_who(letters: &str) -> Option<u32> {
    letters.chars().try_fold(0, |who, letter| match letter {
        'u' => Some(who | 0o700),
        'g' => Some(who | 0o070),
        'o' => Some(who | 0o007),
        'a' => Some(ALL),
        _ => None,
    })
}

impl Permissions {
    fn parse(letters: &str) -> Option<Self> {
        let shift = match letters {
            "u" => 6,
            "g" => 3,
            "o" => 0,
            _ => {
                let bits = letters.chars().try_fold(0, |bits, letter| match letter {
                    'r' => Some(bits | 0o444),
                    'w' => Some(bits | 0o222),
                    'x' => Some(bits | EXECUTE),
                    'X' | 's' | 't' => Some(bits),
                    _ => None,
                })?;
                return Some(Self::Listed { bits, has_capital_x: letters.contains('X') });
            }
        };
        Some(Self::CopyOf { shift })
    }
}

/// A mode as `rwxr-xr-x`.
pub(crate) fn letters(mode: u32) -> String {
    let shown = |(at, letter)| if mode & (0o400_u32 >> at) == 0 { '-' } else { letter };
    "rwxrwxrwx".char_indices().map(shown).collect()
}

/// A file's kind and mode as `drwxr-xr-x`.
pub(crate) fn describe(file: &Metadata) -> String {
    let kind = match file.kind {
        FileKind::File => '-',
        FileKind::Directory => 'd',
        FileKind::Symlink => 'l',
        FileKind::Pipe => 'p',
        FileKind::Device => 'c',
    };
    format!("{kind}{}", letters(file.mode))
}
