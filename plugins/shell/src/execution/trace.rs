//! What `set -x` and `time` print.

use std::{io::Write, time::Duration};

use crate::{
    state::{Flag, Shell},
    syntax::TimeFormat,
    text::{self, Bytes, join, quote},
};

impl Shell {
    pub(crate) fn trace(&mut self, line: impl FnOnce() -> Bytes) {
        if self.is(Flag::Xtrace) {
            self.write_trace(&line());
        }
    }

    /// The arrays of a declaration are traced first, each on a line of its own.
    pub(super) fn trace_command(&mut self, arguments: &[Bytes]) {
        if !self.is(Flag::Xtrace) {
            return;
        }
        let mut words = Vec::new();
        for argument in arguments {
            if self.array_arguments.contains(argument) {
                self.write_trace(argument);
                words.push(text::leading_name(argument).into());
            } else {
                words.push(quote::if_needed(argument));
            }
        }
        self.write_trace(&words.join(&b' '));
    }

    #[cold]
    fn write_trace(&mut self, line: &[u8]) {
        let prompt = self.scalar("PS4").unwrap_or_default();
        let substitution_status = self.substitution_status;
        self.options.set(Flag::Xtrace, false);
        let prompt = self.expand_prompt(&prompt).unwrap_or_else(|_| prompt.to_vec());
        self.options.set(Flag::Xtrace, true);
        self.substitution_status = substitution_status;

        let first = &prompt[..self.encoding().offset(&prompt, 1)];
        let text = join!(first.repeat(self.trace_depth), prompt, line, "\n");
        let number = self.scalar("BASH_XTRACEFD").and_then(|number| text::digits(&number));
        if number.and_then(|number| self.descriptors.get(number)?.write_all(&text).ok()).is_none() {
            self.write_stderr(&text);
        }
    }

    /// The sandbox does not count processor time, and a 0 would pass for a measurement.
    #[cold]
    pub(super) fn report_time(&self, format: TimeFormat, elapsed: Duration) {
        let format = match (format, self.scalar("TIMEFORMAT")) {
            (TimeFormat::Posix, _) => join!("real %2R\nuser %2U\nsys %2S"),
            (TimeFormat::Default, Some(format)) => format.to_vec(),
            (TimeFormat::Default, None) => join!("\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS"),
        };
        let mut report = Bytes::new();
        let mut bytes = format.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            if byte != b'%' || bytes.next_if_eq(&b'%').is_some() || bytes.peek().is_none() {
                report.push(byte);
                continue;
            }
            let decimals =
                bytes.next_if(u8::is_ascii_digit).map_or(3, |digit| (digit - b'0').min(3));
            let is_long = bytes.next_if_eq(&b'l').is_some();
            report.extend(match bytes.next() {
                Some(b'R') => seconds(elapsed, decimals.into(), is_long),
                Some(b'U' | b'S' | b'P') => join!("unknown"),
                _ => return self.warn(&"TIMEFORMAT: invalid format character"),
            });
        }
        if !format.is_empty() {
            self.write_stderr(&join!(report, "\n"));
        }
    }
}

fn seconds(time: Duration, decimals: usize, has_minutes: bool) -> Bytes {
    let fraction = format!(".{:03}", time.subsec_millis());
    let fraction = if decimals == 0 { "" } else { &fraction[..=decimals] };
    let whole = time.as_secs();
    if has_minutes {
        format!("{}m{}{fraction}s", whole / 60, whole % 60).into()
    } else {
        format!("{whole}{fraction}").into()
    }
}
