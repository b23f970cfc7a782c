//! `echo` and `printf`.

use bstr::ByteSlice;

use super::{
    arguments::{Given, identifier},
    float::Float,
    number::{Layout, parse_integer},
};
use crate::{
    state::{Flag, Shell, now},
    text::{
        Bytes, decimal,
        escape::{self, Dialect},
        quote, show,
    },
    unwind::{Result, error, misuse},
};

pub(crate) fn echo(shell: &mut Shell, mut arguments: &[Bytes]) -> Result<u8> {
    let mut has_escapes = shell.is(Flag::XpgEcho);
    let mut ends_line = true;
    let takes_options = !(has_escapes && shell.is(Flag::Posix));
    while takes_options
        && let Some([b'-', letters @ ..]) = arguments.first().map(Vec::as_slice)
        && !letters.is_empty()
        && letters.iter().all(|letter| b"neE".contains(letter))
    {
        for letter in letters {
            match letter {
                b'n' => ends_line = false,
                _ => has_escapes = *letter == b'e',
            }
        }
        arguments = &arguments[1..];
    }
    let mut output =
        Bytes::with_capacity(arguments.iter().map(|argument| argument.len() + 1).sum());
    for (index, argument) in arguments.iter().enumerate() {
        if index > 0 {
            output.push(b' ');
        }
        if !has_escapes {
            output.extend(argument);
        } else if !escape::decode(argument, Dialect::Echo, &mut output) {
            ends_line = false;
            break;
        }
    }
    if ends_line {
        output.push(b'\n');
    }
    shell.print(&output).map(|()| 0)
}

pub(crate) fn printf(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "v:")?;
    let invalid = |name| misuse!("`{}': not a valid identifier", show(name));
    let variable = given
        .value(b'v')
        .map(|name| shell.operand_reference(name).map_err(|_| invalid(name)))
        .transpose()?;
    let (format, arguments) = operands
        .split_first()
        .ok_or_else(|| misuse!("usage: printf [-v var] format [arguments]"))?;

    let mut printer = Printer { shell, arguments, output: Bytes::new(), status: 0 };
    let result = loop {
        match printer.format(format) {
            Ok(true) if (1..arguments.len()).contains(&printer.arguments.len()) => {}
            other => break other,
        }
    };
    let Printer { mut output, status, .. } = printer;
    let status = shell.recover("printf", result.map(|_| status))?;
    match variable {
        Some(reference) => {
            output.truncate(output.find_byte(0).unwrap_or(output.len()));
            shell.assign(reference, output, false)?;
        }
        None => shell.print(&output)?,
    }
    Ok(status)
}

struct Printer<'a> {
    shell: &'a mut Shell,
    /// Those that have not been used yet.
    arguments: &'a [Bytes],
    output: Bytes,
    status: u8,
}

impl<'a> Printer<'a> {
    /// Goes through the format once. Returns false if `\c` has ended the output.
    fn format(&mut self, mut format: &[u8]) -> Result<bool> {
        while let Some(byte) = format.split_off_first() {
            match byte {
                b'\\' => {
                    format =
                        &format[escape::decode_one(format, Dialect::Format, &mut self.output)..]
                }
                b'%' if !format.starts_with(b"%") => {
                    if !self.convert(&mut format)? {
                        return Ok(false);
                    }
                }
                b'%' => self.output.extend(format.split_off_first()),
                _ => self.output.push(*byte),
            }
        }
        Ok(true)
    }

    fn layout(&mut self, format: &mut &[u8]) -> Result<Layout> {
        let mut flags = take_while(format, b"#'-+ 0").to_vec();
        let width = self.size(format)?;
        if width < 0 {
            flags.push(b'-');
        }
        let mut precision = None;
        if format.starts_with(b".") {
            *format = &format[1..];
            precision = self.size(format)?.try_into().ok();
        }
        let is_long = take_while(format, b"hjlLtz").contains(&b'L');
        Ok(Layout { flags, width: width.unsigned_abs() as usize, precision, is_long })
    }

    /// A width or a precision.
    fn size(&mut self, format: &mut &[u8]) -> Result<i32> {
        let size = if format.starts_with(b"*") {
            *format = &format[1..];
            self.integer(true)
        } else {
            parse_integer(take_while(format, b"0123456789").trim_start_with(|digit| digit == '0')).0
        };
        size.try_into().map_err(|_| error!("{size}: Numerical result out of range"))
    }

    fn convert(&mut self, format: &mut &[u8]) -> Result<bool> {
        let layout = self.layout(format)?;
        let conversion =
            *format.split_off_first().ok_or_else(|| error!("`%': missing format character"))?;
        let mut goes_on = true;
        let text = match conversion {
            b's' => layout.string(self.next()),
            b'c' => layout.pad(self.next().get(..1).unwrap_or(b"\0")),
            b'q' => layout.string(&quote::backslashes(self.next())),
            b'Q' => {
                let cut =
                    Layout { precision: layout.precision, ..Layout::default() }.string(self.next());
                layout.pad(&quote::backslashes(&cut))
            }
            b'b' => {
                let mut decoded = Bytes::new();
                goes_on = escape::decode(self.next(), Dialect::Argument, &mut decoded);
                layout.string(&decoded)
            }
            b'd' | b'i' => layout.integer(self.integer(true), conversion),
            b'o' | b'u' | b'x' | b'X' => layout.integer(self.integer(false), conversion),
            b'a' | b'A' | b'e'..=b'g' | b'E'..=b'G' => {
                self.float(&layout).format(&layout, conversion)
            }
            b'n' => {
                let name = identifier(self.next())?;
                return self.shell.set(name, decimal(self.output.len() as i64)).map(|()| true);
            }
            b'(' if let Some((time_format, rest)) = format.split_once_str(")T") => {
                *format = rest;
                layout.string(&self.time(time_format)?)
            }
            _ => return Err(error!("`{}': invalid format character", char::from(conversion))),
        };
        self.output.extend(text);
        Ok(goes_on)
    }

    fn next(&mut self) -> &'a [u8] {
        self.arguments.split_off_first().map_or(&[], Vec::as_slice)
    }

    /// The code of the character in an argument such as `'a`.
    fn character_code(&self, text: &[u8]) -> Option<u32> {
        let [b'\'' | b'"', rest @ ..] = text else { return None };
        let Some(first) = rest.first() else { return Some(0) };
        let (code, length) = self.shell.encoding().decode(rest);
        Some(if length == 1 { (*first).into() } else { code })
    }

    fn check(&mut self, text: &[u8], is_valid: bool) {
        if !is_valid {
            let kind = match text {
                [b'0', b'0'..=b'9', ..] => "octal number",
                [b'0', b'x', ..] => "hex number",
                _ => "number",
            };
            self.shell.warn(&format_args!("printf: {}: invalid {kind}", show(text)));
            self.status = 1;
        }
    }

    fn integer(&mut self, is_signed: bool) -> i128 {
        let text = self.next();
        let (value, is_valid) = self
            .character_code(text)
            .map_or_else(|| parse_integer(text), |code| (code.into(), true));
        self.check(text, is_valid);
        let limited = if is_signed {
            value.clamp(i64::MIN.into(), i64::MAX.into())
        } else if value.abs() > u64::MAX.into() {
            u64::MAX.into()
        } else {
            value
        };
        if limited != value {
            self.warn_of_range(text);
        }
        limited
    }

    fn float(&mut self, layout: &Layout) -> Float {
        let text = self.next();
        let code = self.character_code(text).map(decimal);
        let is_double = self.shell.is(Flag::Posix) && !layout.is_long;
        let parsed = Float::parse(code.as_deref().unwrap_or(text), is_double);
        self.check(text, parsed.is_whole);
        if !parsed.is_in_range {
            self.warn_of_range(text);
        }
        parsed.number
    }

    fn warn_of_range(&self, text: &[u8]) {
        self.shell
            .warn(&format_args!("printf: warning: {}: Numerical result out of range", show(text)));
    }

    /// The time -1 is now, and -2 is when the shell started.
    fn time(&mut self, format: &[u8]) -> Result<Bytes> {
        let seconds = match if self.arguments.is_empty() { -1 } else { self.integer(true) } {
            -1 => now().as_secs() as i64,
            -2 => self.shell.started,
            seconds => seconds as i64,
        };
        self.shell.format_time(if format.is_empty() { b"%X" } else { format }, seconds)
    }
}

fn take_while<'a>(format: &mut &'a [u8], wanted: &[u8]) -> &'a [u8] {
    let length = format.iter().take_while(|byte| wanted.contains(byte)).count();
    format.split_off(..length).unwrap_or_default()
}
