//! Reading the options and operands of a builtin.

use bstr::ByteSlice;

use crate::{
    state::Shell,
    text::{self, Bytes, show},
    unwind::{Result, error, misuse},
};

/// The options that have been given, in their order.
pub(crate) struct Given<'a> {
    /// The sign, the letter and the value of each.
    options: Vec<(u8, u8, &'a [u8])>,
}

impl<'a> Given<'a> {
    /// Returns the operands too. In `accepted`, a colon follows each letter that takes a value, and
    /// a plus at the start allows options that start with a plus.
    pub(crate) fn parse(mut arguments: &'a [Bytes], accepted: &str) -> Result<(Self, &'a [Bytes])> {
        let (allows_plus, accepted) = match accepted.as_bytes() {
            [b'+', letters @ ..] => (true, letters),
            letters => (false, letters),
        };
        let mut options = Vec::new();
        while let Some([sign, letters @ ..]) = arguments.first().map(Vec::as_slice)
            && (*sign == b'-' || (*sign == b'+' && allows_plus))
            && !letters.is_empty()
        {
            arguments = &arguments[1..];
            if *sign == b'-' && letters == b"-" {
                break;
            }
            for (index, letter) in letters.iter().enumerate() {
                let option = [*sign, *letter];
                let at = if *letter == b':' { None } else { accepted.find_byte(*letter) };
                let at = at.ok_or_else(|| misuse!("{}: invalid option", show(&option)))?;
                if accepted.get(at + 1) != Some(&b':') {
                    options.push((*sign, *letter, &[][..]));
                    continue;
                }
                let value = match &letters[index + 1..] {
                    [] => arguments.split_off_first().map(Vec::as_slice),
                    attached => Some(attached),
                };
                let value = value
                    .ok_or_else(|| misuse!("{}: option requires an argument", show(&option)))?;
                options.push((*sign, *letter, value));
                break;
            }
        }
        Ok((Self { options }, arguments))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.options.is_empty()
    }

    pub(crate) fn has(&self, letter: u8) -> bool {
        self.value(letter).is_some()
    }

    pub(crate) fn has_plus(&self, letter: u8) -> bool {
        self.options.iter().any(|option| option.0 == b'+' && option.1 == letter)
    }

    pub(crate) fn value(&self, letter: u8) -> Option<&'a [u8]> {
        self.all().filter(|option| option.0 == letter).last().map(|option| option.1)
    }

    /// The letter and the value of each option that starts with a minus.
    pub(crate) fn all(&self) -> impl Iterator<Item = (u8, &'a [u8])> {
        self.options.iter().filter(|option| option.0 == b'-').map(|option| (option.1, option.2))
    }

    /// The one of `letters` that has come last.
    pub(crate) fn last_of(&self, letters: &str) -> Option<u8> {
        self.all()
            .map(|option| option.0)
            .filter(|letter| letters.as_bytes().contains(letter))
            .last()
    }

    /// The value of an option that takes a number. `what` names it in the error.
    pub(crate) fn number(&self, letter: u8, what: &str) -> Result<Option<u32>> {
        let parse = |value| {
            let number = text::integer(value).and_then(|number| number.try_into().ok());
            number.ok_or_else(|| error!("{}: invalid {what}", show(value)))
        };
        self.value(letter).map(parse).transpose()
    }
}

/// The operands of a builtin that has no options.
pub(crate) fn operands(arguments: &[Bytes]) -> Result<&[Bytes]> {
    Given::parse(arguments, "").map(|(_, operands)| operands)
}

/// Skips a leading `--`, for a builtin whose operands may start with a minus.
pub(crate) fn after_dashes(arguments: &[Bytes]) -> &[Bytes] {
    match arguments {
        [first, rest @ ..] if first == b"--" => rest,
        _ => arguments,
    }
}

pub(crate) fn identifier(name: &[u8]) -> Result<&str> {
    text::name(name).ok_or_else(|| error!("`{}': not a valid identifier", show(name)))
}

/// Goes on after an operand has failed, and returns the last status that is not 0.
pub(crate) fn for_each(
    shell: &mut Shell,
    builtin: &str,
    operands: &[Bytes],
    work: &mut dyn FnMut(&mut Shell, &[u8]) -> Result<u8>,
) -> Result<u8> {
    let mut status = 0;
    for operand in operands {
        let result = work(shell, operand);
        if let failure @ 1.. = shell.recover(builtin, result)? {
            status = failure;
        }
    }
    Ok(status)
}

pub(crate) fn sorted<'a>(names: impl Iterator<Item = &'a Bytes>) -> Vec<Bytes> {
    let mut names: Vec<_> = names.cloned().collect();
    names.sort_unstable();
    names
}
