//! `seq`. It counts in decimal, so a step such as 0.1 is exact.

use std::io::Write;

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Error, Result, Stdout,
    arguments::{invalid, rest, text},
    fail, float,
    report::print,
};

use crate::{decimal::Decimal, directive::Directive};

const HELP: &str = "\
Usage: seq [OPTION]... [FIRST [STEP]] LAST

Prints the numbers from FIRST to LAST. They have up to 38 digits. LAST may be inf.

  -s, --separator TEXT  put TEXT between them, and not a newline
  -w, --equal-width     fill them up with zeros
  -f, --format FORMAT   print them with printf's %e, %f or %g";

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut separator = b"\n".to_vec();
    let mut is_padded = false;
    let mut format = None;
    let mut operands = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('s') | Long("separator") => separator = parser.value()?.into_encoded_bytes(),
            Short('w') | Long("equal-width") => is_padded = true,
            Short('f') | Long("format") => {
                format = Some(Directive::parse(&text(&mut parser)?, "-+ 0'", "eEfFgG")?)
            }
            Long("help") => return print(HELP),
            Short(first @ ('0'..='9' | '.')) => {
                let negative =
                    format!("-{first}{}", parser.optional_value().unwrap_or_default().display());
                operands = rest(negative.into(), &mut parser)?;
            }
            Value(first) => operands = rest(first, &mut parser)?,
            other => return Err(other.unexpected().into()),
        }
    }
    let operands: Vec<_> = operands.iter().map(|operand| operand.to_string_lossy()).collect();
    let texts: [&str; 3] = match operands.as_slice() {
        [] => fail!("missing operand"),
        [last] => ["1", "1", last],
        [first, last] => [first, "1", last],
        [first, step, last] => [first, step, last],
        _ => fail!("extra operand"),
    };
    if is_padded && format.is_some() {
        fail!("a format can't go with --equal-width");
    }
    let texts = texts.map(str::trim_start);
    if is_padded && texts.iter().any(|text| text.to_ascii_lowercase().contains("e-")) {
        fail!("--equal-width is not supported here with a negative exponent");
    }
    let Sequence { first, step, last, scale } = Sequence::parse(texts)?;
    let width = if is_padded && !texts.iter().any(|text| text.contains(['x', 'X'])) {
        width(texts[0], scale).max(width(texts[2], scale))
    } else {
        0
    };
    let is_exact_in_binary = [first, step].iter().all(|units| units % 5_i128.pow(scale) == 0);
    let starts_at_negative_zero = first == 0 && texts[0].starts_with('-');

    let mut digits = itoa::Buffer::new();
    let mut next = Some(first);
    while let Some(units) =
        next.filter(|units| if step > 0 { *units <= last } else { *units >= last })
    {
        if units != first {
            Stdout.write_all(&separator)?;
        }
        let number = Decimal { units, scale };
        let sign = if starts_at_negative_zero && units == 0 { "-" } else { "" };
        match (&format, u64::try_from(units)) {
            (Some(format), _) => {
                print_formatted(format, &format!("{sign}{number}"), is_exact_in_binary)?
            }
            (None, Ok(whole @ 1..)) if scale == 0 && width == 0 => {
                Stdout.write_all(digits.format(whole).as_bytes())?
            }
            (None, _) => {
                write!(Stdout, "{sign}{number:0width$}", width = width.saturating_sub(sign.len()))?
            }
        }
        next = units.checked_add(step);
    }
    if let Some(beyond) = next.filter(|next| *next != first) {
        // A number beyond the last is printed too, if the format rounds it to the last.
        if let Some(format) = &format {
            let [previous, beyond] =
                [beyond - step, beyond].map(|units| Decimal { units, scale }.to_string());
            let rounded = |number: &str| {
                number.parse().ok().and_then(|value| convert(format, value).parse::<f64>().ok())
            };
            if rounded(&beyond) == texts[2].parse().ok() && rounded(&beyond) != rounded(&previous) {
                Stdout.write_all(&separator)?;
                print_formatted(format, &beyond, is_exact_in_binary)?;
            }
        }
        Stdout.write_all(b"\n")?;
    }
    Ok(0)
}

/// The numbers are the units of [`Decimal`]s with one scale.
struct Sequence {
    first: i128,
    step: i128,
    last: i128,
    scale: u32,
}

impl Sequence {
    fn parse([first, step, last]: [&str; 3]) -> Result<Self> {
        let parse =
            |text| Decimal::parse(text).ok_or_else(|| invalid("or unsupported number", text));
        let first = parse(first)?;
        let step = parse(step)?;
        let scale = first.scale.max(step.scale);
        let units = |number: Decimal| {
            number.units_at(scale).ok_or_else(|| Error::new("a number has over 38 digits"))
        };
        let last = match last.to_ascii_lowercase().as_str() {
            _ if step.units == 0 => fail!("the step is zero"),
            "inf" | "+inf" | "infinity" => i128::MAX,
            "-inf" | "-infinity" => i128::MIN,
            _ if step.units > 0 => units(parse(last)?)?,
            // On the way down, the bound is rounded up.
            _ => -units(
                parse(last).map(|last| Decimal { units: last.units.saturating_neg(), ..last })?,
            )?,
        };
        Ok(Self { first: units(first)?, step: units(step)?, last, scale })
    }
}

/// The width of an operand when it has `scale` decimals. Leading zeros count.
fn width(operand: &str, scale: u32) -> usize {
    let text = match Decimal::parse(operand) {
        Some(number) if operand.contains(['e', 'E']) => number.to_string(),
        Some(_) => operand.trim_start_matches('+').into(),
        None => return 0,
    };
    let whole = text.split('.').next().unwrap_or_default();
    whole.len() + usize::from(matches!(whole, "" | "-")) + usize::from(scale > 0) + scale as usize
}

fn print_formatted(format: &Directive, number: &str, is_exact_in_binary: bool) -> Result<()> {
    let value = number.parse::<f64>().map_err(Error::new)?.abs();
    let mut digits = convert(format, value);
    // GNU's has floats of 80 bits, whose rounding errors would decide such a digit.
    let is_exact = is_exact_in_binary && number.len() <= 15;
    if !is_exact
        && value != 0.0
        && convert(format, value.next_down()) != convert(format, value.next_up())
    {
        fail!("rounding {number} for this format is not supported here; use printf");
    }
    if format.conversion.is_ascii_uppercase() {
        digits.make_ascii_uppercase();
    }
    let positive_sign = ["+", " "].into_iter().find(|sign| format.flags.contains(sign));
    let sign = if number.starts_with('-') { "-" } else { positive_sign.unwrap_or("") };
    let Directive { before, after, .. } = format;
    let room = format.width.saturating_sub(sign.len() + digits.len());
    if format.flags.contains('-') {
        write!(Stdout, "{before}{sign}{digits}{:room$}{after}", "")?;
    } else if format.flags.contains('0') {
        write!(Stdout, "{before}{sign}{:0<room$}{digits}{after}", "")?;
    } else {
        write!(Stdout, "{before}{:room$}{sign}{digits}{after}", "")?;
    }
    Ok(())
}

fn convert(format: &Directive, value: f64) -> String {
    let precision = format.precision.unwrap_or(6);
    match format.conversion.to_ascii_lowercase() {
        'e' => float::exponential(value, precision),
        'g' => float::general(value, precision),
        _ => format!("{value:.precision$}"),
    }
}
