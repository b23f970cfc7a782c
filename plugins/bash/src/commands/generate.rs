//! `yes` and `seq`, which go on for as long as they are read.

use std::fmt::Write;

use super::io::{Io, Outcome};

/// What is printed at once.
const PIECE: usize = 16 << 10;

pub(super) async fn yes(io: Io<'_>) -> Outcome {
    let line = if io.args.is_empty() { "y\n".into() } else { io.args.join(" ") + "\n" };
    let lines = line.repeat(PIECE.div_ceil(line.len()));
    loop {
        io.print(&lines).await?;
    }
}

pub(super) async fn seq(io: Io<'_>) -> Outcome {
    use lexopt::prelude::*;
    let (mut separator, mut same_width, mut format, mut numbers) =
        (String::from("\n"), false, None, Vec::new());
    let mut options = io.options();
    loop {
        let is_number =
            |word: &std::ffi::OsStr| word.to_str().is_some_and(|word| word.parse::<f64>().is_ok());
        if let Some(number) = options.try_raw_args().and_then(|mut raw| raw.next_if(is_number)) {
            numbers.push(number.string()?);
            continue;
        }
        match options.next()? {
            Some(Short('s') | Long("separator")) => separator = options.value()?.string()?,
            Some(Short('w') | Long("equal-width")) => same_width = true,
            Some(Short('f') | Long("format")) => {
                format = Some(Format::parse(&options.value()?.string()?)?)
            }
            Some(Value(word)) => numbers.push(word.string()?),
            Some(other) => return Err(other.unexpected().into()),
            None => break,
        }
    }
    let [first, step, last] = match Vec::from_iter(numbers.iter().map(String::as_str))[..] {
        [last] => ["1", "1", last],
        [first, last] => [first, "1", last],
        [first, step, last] => [first, step, last],
        _ => return Err("usage: seq [-w] [-s SEPARATOR] [-f FORMAT] [FIRST [STEP]] LAST".into()),
    };
    // In whole units of the last decimal, so that nothing is rounded.
    let decimals_of = |word: &str| word.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let decimals = decimals_of(first).max(decimals_of(step)).min(15);
    let unit = 10_i128.pow(decimals as u32);
    let units = |word: &str| match (word.parse::<i64>(), word.parse::<f64>()) {
        (Ok(whole), _) => Ok(i128::from(whole) * unit),
        (_, Ok(number)) if !number.is_nan() => {
            Ok((number * unit as f64 + 1e-6).floor().clamp(-1e36, 1e36) as i128)
        }
        _ => Err(format!("invalid floating point argument: '{word}'")),
    };
    let (mut next, step, last) = (units(first)?, units(step)?, units(last)?);
    if step == 0 {
        return Err("the step can't be zero".into());
    }
    let plain = |number: i128| match decimals {
        0 => number.to_string(),
        _ => format!(
            "{}{}.{:0decimals$}",
            if number < 0 { "-" } else { "" },
            number.abs() / unit,
            number.abs() % unit
        ),
    };
    let width = if same_width { plain(next).len().max(plain(last).len()) } else { 0 };
    let format = format.unwrap_or(Format { zeros: true, width, ..Format::default() });

    let (mut text, mut before) = (String::new(), None);
    while (last - next) * step.signum() >= 0 {
        text += before.replace(&separator).map_or("", |separator| separator);
        let number = format.decimals.map_or_else(
            || plain(next),
            |decimals| format!("{:.decimals$}", next as f64 / unit as f64),
        );
        format.write(&mut text, &number);
        next += step;
        if text.len() >= PIECE {
            io.print(std::mem::take(&mut text)).await?;
        }
    }
    io.print(text + before.map_or("", |_| "\n")).await?;
    Ok(0)
}

/// Text around one `%g` or `%f`.
#[derive(Default)]
struct Format {
    before: String,
    zeros: bool,
    width: usize,
    decimals: Option<usize>,
    after: String,
}

impl Format {
    fn parse(text: &str) -> Result<Self, String> {
        let parse = || {
            let (before, rest) = text.split_once('%')?;
            let (size, rest) = rest.split_at(rest.find(['g', 'f'])?);
            let (width, decimals) = size
                .split_once('.')
                .map_or((size, None), |(width, decimals)| (width, Some(decimals)));
            let decimals = match (rest.starts_with('f'), decimals) {
                (true, decimals) => Some(decimals.unwrap_or("6").parse::<u8>().ok()?.into()),
                (false, None) => None,
                (false, Some(_)) => return None,
            };
            let (zeros, width) =
                (width.starts_with('0'), format!("0{width}").parse::<u8>().ok()?.into());
            Some(Self { before: before.into(), zeros, width, decimals, after: rest[1..].into() })
        };
        parse().ok_or_else(|| {
            format!(
                "the format '{text}' is not supported in this sandbox; use one like %03g or %.2f"
            )
        })
    }

    fn write(&self, text: &mut String, number: &str) {
        let Self { before, width, after, .. } = self;
        // Writing to a string can't fail.
        let _ = match (self.zeros, number.strip_prefix('-')) {
            (false, _) => write!(text, "{before}{number:>width$}{after}"),
            (true, None) => write!(text, "{before}{number:0>width$}{after}"),
            (true, Some(digits)) => {
                write!(text, "{before}-{digits:0>0$}{after}", width.saturating_sub(1))
            }
        };
    }
}
