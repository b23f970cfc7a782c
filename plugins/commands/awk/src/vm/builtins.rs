//! Calling built-in functions, and those on numbers, plain strings and streams.

use std::{array, mem};

use memchr::memmem;
use toolcell_command::{Error, Result, warn};

use super::{Machine, machine::Stop, time};
use crate::{
    compile::Special,
    locale, number,
    syntax::Builtin,
    text::Text,
    value::{self, Value},
};

/// The bit functions work on the integers that an `f64` holds exactly.
const EXACT_BITS: u64 = (1 << f64::MANTISSA_DIGITS) - 1;

impl Machine<'_> {
    /// Replaces the top `count` values with the result of the function.
    pub(super) fn call_builtin(&mut self, builtin: Builtin, count: usize) -> Result<(), Stop> {
        let start = self.stack.len() - count;
        let result = match builtin {
            Builtin::Length => self.length(start).into(),
            Builtin::Asort | Builtin::Asorti => {
                let arguments = self.take_arguments(start);
                self.asort(arguments, builtin == Builtin::Asorti)?
            }
            Builtin::Split | Builtin::Patsplit => {
                let arguments = self.take_arguments(start);
                self.split(arguments, builtin == Builtin::Patsplit)?
            }
            Builtin::Match => {
                let arguments = self.take_arguments(start);
                self.find_match(arguments)?
            }
            Builtin::Gensub => {
                let arguments = self.take_arguments(start);
                self.gensub(arguments)?
            }
            _ => self.scalar_builtin(builtin, start)?,
        };
        self.stack.truncate(start);
        self.stack.push(result);
        Ok(())
    }

    fn take_arguments<const N: usize>(&mut self, start: usize) -> [Option<Value>; N] {
        array::from_fn(|index| self.stack.get_mut(start + index).map(mem::take))
    }

    #[inline]
    fn length(&mut self, start: usize) -> usize {
        let format = &self.settings.conversion_format;
        match self.stack.get(start) {
            Some(Value::String(text) | Value::Input(text)) => locale::count(text),
            Some(value) if let Some(array) = value.as_array() => array.len(),
            Some(value) => locale::count(&value.bytes(format)),
            None => locale::count(self.record.text(format)),
        }
    }

    fn scalar_builtin(&mut self, builtin: Builtin, start: usize) -> Result<Value> {
        let arguments = &self.stack[start..];
        let format = &self.settings.conversion_format;
        let number = |index: usize| arguments[index].number();
        let text = |index: usize| arguments[index].text(format);
        let bits = |index: usize| match number(index) {
            ..0.0 => Err(Error::new(format_args!("{}: an argument is negative", builtin.name()))),
            value => Ok(value as u64),
        };
        let fold_bits = |combine: fn(u64, u64) -> u64| -> Result<Value> {
            let mut rest = (1..arguments.len()).map(bits);
            rest.try_fold(bits(0)?, |sum, next| Ok(combine(sum, next?))).map(from_bits)
        };
        let checked = |function: fn(f64) -> f64| {
            if number(0) < 0.0 {
                warn(format_args!("warning: {}: the argument is negative", builtin.name()));
                return Value::Number(-f64::NAN);
            }
            Value::Number(function(number(0)))
        };

        Ok(match builtin {
            Builtin::Substr => substr(&text(0), number(1), arguments.get(2).map(Value::number)),
            Builtin::Index if self.settings.ignore_case => {
                index(&locale::lowercase(&text(0)), &locale::lowercase(&text(1)))
            }
            Builtin::Index => index(&text(0), &text(1)),
            Builtin::Tolower => locale::lowercase(&text(0)).into(),
            Builtin::Toupper => locale::uppercase(&text(0)).into(),
            Builtin::Sprintf => {
                self.scratch.clear();
                value::printf(&text(0), &arguments[1..], format, &mut self.scratch)?;
                Value::String(self.scratch[..].into())
            }
            Builtin::Strtonum => Value::Number(match text(0).trim_ascii_start() {
                _ if matches!(arguments[0], Value::Number(_)) => number(0),
                literal @ [b'0', ..] => number::literal(literal).0,
                _ => number(0),
            }),
            Builtin::Isarray => arguments[0].as_array().is_some().into(),
            Builtin::Typeof => arguments[0].type_name().into(),

            Builtin::Int => Value::Number(number(0).trunc()),
            Builtin::Sin => Value::Number(number(0).sin()),
            Builtin::Cos => Value::Number(number(0).cos()),
            Builtin::Atan2 => Value::Number(number(0).atan2(number(1))),
            Builtin::Exp => Value::Number(number(0).exp()),
            Builtin::Log => checked(f64::ln),
            Builtin::Sqrt => checked(f64::sqrt),
            Builtin::Rand => Value::Number(self.random.f64()),
            Builtin::Srand => {
                let seed = arguments.first().map_or_else(time::now, Value::number).trunc();
                self.random.seed((seed as i64).cast_unsigned());
                Value::Number(mem::replace(&mut self.seed, seed))
            }

            Builtin::And => fold_bits(|a, b| a & b)?,
            Builtin::Or => fold_bits(|a, b| a | b)?,
            Builtin::Xor => fold_bits(|a, b| a ^ b)?,
            Builtin::Lshift => fold_bits(|a, b| a.unbounded_shl(b.min(64) as u32))?,
            Builtin::Rshift => fold_bits(|a, b| a.unbounded_shr(b.min(64) as u32))?,
            Builtin::Compl => from_bits(!bits(0)?),

            Builtin::Systime => Value::Number(time::now()),
            Builtin::Mktime => {
                let zone = self.time_zone(arguments.get(1))?;
                Value::Number(time::mktime(&text(0), &zone).unwrap_or(-1.0))
            }
            Builtin::Strftime => {
                let layout = arguments.first().map(|layout| layout.text(format));
                let layout = layout.or_else(|| self.get_element(Special::Procinfo, "strftime"));
                let seconds = arguments.get(1).map_or_else(time::now, Value::number);
                time::strftime(layout.as_deref(), seconds, self.time_zone(arguments.get(2))?)?
                    .into()
            }

            Builtin::System => Value::Number(self.streams.system(&text(0))?.into()),
            Builtin::Close => match self.streams.close(&text(0))? {
                Some(code) => Value::Number(code.into()),
                None => {
                    self.set(Special::Errno, "close of redirection that was never opened".into());
                    Value::Number(-1.0)
                }
            },
            Builtin::Fflush => {
                if arguments.is_empty() || text(0).is_empty() {
                    self.streams.flush_all()?;
                } else if !self.streams.flush(&text(0))? {
                    warn(format_args!("warning: fflush: `{}' is not open", text(0)));
                    return Ok(Value::Number(-1.0));
                }
                Value::Number(0.0)
            }
            _ => unreachable!("{} may take an array or a regular expression", builtin.name()),
        })
    }
}

/// Keeps the lowest bits that fit into an `f64`, not counting zeros at the end.
fn from_bits(bits: u64) -> Value {
    Value::Number((bits & EXACT_BITS.unbounded_shl(bits.trailing_zeros())) as f64)
}

/// As in gawk, a start before the string counts as 1 and does not shorten the length.
fn substr(text: &Text, start: f64, length: Option<f64>) -> Value {
    let start = locale::prefix_length(text, (start as usize).saturating_sub(1));
    let end = match length {
        Some(length) => start + locale::prefix_length(&text[start..], length as usize),
        None => text.len(),
    };
    Value::String(text.slice(start..end))
}

fn index(text: &[u8], wanted: &[u8]) -> Value {
    memmem::find(text, wanted).map_or(0, |offset| locale::count(&text[..offset]) + 1).into()
}
