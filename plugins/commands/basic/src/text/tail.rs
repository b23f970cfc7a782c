//! `tail`.

use std::{
    ffi::OsStr,
    io::{self, BufRead, Seek, SeekFrom, Write},
    ops::Range,
    thread,
    time::Duration,
};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    BUFFER, Input, Result, Stdout,
    arguments::{duration, invalid, number, optional_text, or_stdin},
    report::{Context, Failures, print, quote},
    stream::{copy_all, read_backwards, unread_range},
    warn,
};
use toolcell_os::{self as os, Descriptor, Pid};

use super::ends::{Amount, Headers, Selection, take_old_count};

const HELP: &str = "\
Usage: tail [-N] [OPTION]... [FILE]...

Prints the last 10 lines of each file. N may have a suffix such as K or M.

  -n, --lines [+]N        print the last N lines, or with + those from the Nth on
  -c, --bytes [+]N        the same, in bytes
  -q, --quiet             never print the names of files
  -v, --verbose           always print them
  -z, --zero-terminated   lines end with NUL
  -f, --follow            go on to print what is added to the files
  -F, --follow=name       the same, but open them anew each time, and wait for those that are missing
      --pid PID           stop following when this process has ended
  -s, --sleep-interval N  look at the files every N seconds";

#[derive(Clone, Copy, PartialEq)]
enum Follow {
    Descriptor,
    Name,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut selection = Selection::DEFAULT;
    let mut follow = None;
    let mut writer: Option<Pid> = None;
    let mut interval = Duration::from_millis(50);
    let mut names = Vec::new();
    if let Some(count) = take_old_count(&mut parser, &['-', '+'])? {
        follow = count.ends_with('f').then_some(Follow::Descriptor);
        let count = count.trim_end_matches('f');
        selection.sign = selection
            .amount
            .set(count.trim_end_matches(['c', 'l']), count.ends_with(['b', 'c']))?;
    }
    while let Some(argument) = parser.next()? {
        match argument {
            _ if let Some(letter) = Selection::letter_of(&argument) => {
                selection.apply(letter, &mut parser)?
            }
            Short('f') => follow = follow.or(Some(Follow::Descriptor)),
            Short('F') => follow = Some(Follow::Name),
            Long("follow") => match optional_text(&mut parser)?.as_deref() {
                None | Some("descriptor") => follow = Some(Follow::Descriptor),
                Some("name") => follow = Some(Follow::Name),
                Some(other) => return Err(invalid("value for --follow", other)),
            },
            Long("pid") => writer = Some(number(&mut parser)?),
            Short('s') | Long("sleep-interval") => interval = duration(&parser.value()?)?,
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }

    let names = or_stdin(names);
    let Selection { amount, sign, shows_headers } = selection;
    let mut headers = Headers::new(shows_headers.unwrap_or(names.len() > 1));
    let mut failures = Failures::default();
    let mut followed = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let mut input = failures.check(Input::open(name).cannot("open", name));
        if let Some(input) = &mut input {
            headers.turn_to(index, name)?;
            let printed = if sign == Some('+') {
                print_from(input, amount)
            } else {
                print_last(input, amount)
            };
            failures.check(printed.about(name));
        }
        let Some(follow) = follow else { continue };
        let reopens = follow == Follow::Name && name != "-";
        match &input {
            // As POSIX has it, a pipe on stdin is not followed.
            Some(input) if name == "-" && unread_range(input.descriptor())?.is_none() => {}
            None if !reopens => {}
            _ => followed.push(Followed { index, name, input, reopens }),
        }
    }

    while !followed.is_empty() {
        let has_ended = writer.is_some_and(|pid| os::kill(pid, 0).is_err());
        for file in &mut followed {
            file.print_new(&mut headers).about(file.name)?;
        }
        if has_ended {
            break;
        }
        Stdout.flush()?;
        thread::sleep(interval);
    }
    Ok(failures.exit_code())
}

fn print_from(input: &mut Input, first: Amount) -> io::Result<()> {
    Amount { count: first.count.saturating_sub(1), ..first }.copy_first(input, &mut io::sink())?;
    copy_all(input, &mut Stdout)
}

fn print_last(input: &mut Input, amount: Amount) -> io::Result<()> {
    let mut file = input.descriptor();
    let Some(range) = unread_range(file)? else {
        return Stdout.write_all(&amount.hold_back_last(input, &mut io::sink())?);
    };
    file.seek(SeekFrom::Start(start_of_last(file, range, amount)?))?;
    copy_all(input, &mut Stdout)
}

fn start_of_last(file: &Descriptor, mut range: Range<u64>, amount: Amount) -> io::Result<u64> {
    if amount.in_bytes || amount.count == 0 {
        return Ok(range.end.saturating_sub(amount.count).max(range.start));
    }
    // The last byte belongs to the last line, even if it is a terminator.
    range.end = range.end.saturating_sub(1);
    let mut left = amount.count;
    while !range.is_empty() {
        let mut block = Vec::new();
        read_backwards(file, &mut range, BUFFER, &mut block)?;
        for end in memchr::memrchr_iter(amount.terminator, &block) {
            left -= 1;
            if left == 0 {
                return Ok(range.end + end as u64 + 1);
            }
        }
    }
    Ok(range.start)
}

struct Followed<'a> {
    index: usize,
    name: &'a OsStr,
    input: Option<Input>,
    reopens: bool,
}

impl Followed<'_> {
    fn print_new(&mut self, headers: &mut Headers) -> io::Result<()> {
        if self.reopens {
            self.reopen();
        }
        let Some(input) = &mut self.input else { return Ok(()) };
        let mut file = input.descriptor();
        if unread_range(file)?.is_some() && file.stream_position()? > file.metadata()?.size {
            warn(format_args!("{}: file truncated", quote(self.name)));
            file.rewind()?;
        }
        if !input.fill_buf()?.is_empty() {
            headers.turn_to(self.index, self.name)?;
            copy_all(input, &mut Stdout)?;
        }
        Ok(())
    }

    /// Opens the file if it has appeared, or if the open one is no longer under its name.
    fn reopen(&mut self) {
        let open = self.input.as_ref().and_then(|input| input.descriptor().path());
        if open.is_none() || open != os::canonicalize(self.name).ok() {
            self.input = Input::open(self.name).ok();
        }
    }
}
