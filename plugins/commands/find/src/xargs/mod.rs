//! `xargs`, as GNU xargs 4.9 behaves.

mod items;
mod options;
mod runner;

use std::{ffi::OsString, io::Write, mem};

use toolcell_command::{Error, Input, Result, Stdout};
use toolcell_os as os;

use self::{
    items::Items,
    options::{Batching, HELP, Options},
    runner::Runner,
};
use crate::arguments::replace;

pub(crate) fn main(parser: lexopt::Parser) -> Result<u8> {
    let Some(options) = Options::parse(parser)? else {
        return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    };
    let file = &options.file;
    let input = Input::open(file).map_err(|error| Error::io(file.display(), &error))?;
    let items = Items::new(input, &options);
    let mut runner = Runner::new(&options);
    let fed = match &options.batching {
        Batching::Replace(placeholder) => run_each(items, placeholder, &options, &mut runner),
        _ => run_batches(items, &options, &mut runner),
    };
    let code = runner.finish();
    fed.and(code)
}

fn run_each(
    mut items: Items<'_>,
    placeholder: &[u8],
    options: &Options,
    runner: &mut Runner<'_>,
) -> Result<()> {
    while let Some(item) = items.next()? {
        let mut words = options.command.clone();
        for word in &mut words[1..] {
            *word = replace(word, placeholder, &item.bytes);
        }
        if size(&words) > options.max_size {
            return Err(Error::new("argument list too long"));
        }
        runner.start(words)?;
    }
    Ok(())
}

fn run_batches(mut items: Items<'_>, options: &Options, runner: &mut Runner<'_>) -> Result<()> {
    let room = options.max_size.checked_sub(size(&options.command));
    let room = room.ok_or_else(|| Error::new("the command alone is longer than the limit"))?;
    let mut batch = Batch { options, runner, arguments: Vec::new(), size: 0, lines: 0 };
    let mut is_empty = true;
    loop {
        let item = match items.next() {
            Ok(Some(item)) if item.bytes.len() < room => item,
            Ok(None) if is_empty && options.runs_if_empty => return batch.run(),
            Ok(None) => return batch.run_any(),
            // What has come before the fault is still used.
            Ok(Some(_)) => return batch.run_any().and(Err(Error::new("argument line too long"))),
            Err(error) => return batch.run_any().and(Err(error)),
        };
        is_empty = false;
        if batch.size + item.bytes.len() >= room {
            match options.batching {
                Batching::Lines(_) => return Err(Error::new("argument list too long")),
                Batching::Items(_) if options.exits_if_too_long => {
                    return Err(Error::new("argument list too long"));
                }
                _ => batch.run()?,
            }
        }
        batch.size += item.bytes.len() + 1;
        batch.lines += usize::from(item.ends_line);
        batch.arguments.push(os::os_string(item.bytes));
        if options.batching == Batching::Items(batch.arguments.len())
            || options.batching == Batching::Lines(batch.lines)
        {
            batch.run()?;
        }
    }
}

/// The items that the next command will get.
struct Batch<'a, 'r> {
    options: &'a Options,
    runner: &'a mut Runner<'r>,
    arguments: Vec<OsString>,
    size: usize,
    lines: usize,
}

impl Batch<'_, '_> {
    fn run(&mut self) -> Result<()> {
        self.size = 0;
        self.lines = 0;
        self.runner.start([self.options.command.clone(), mem::take(&mut self.arguments)].concat())
    }

    fn run_any(&mut self) -> Result<()> {
        if self.arguments.is_empty() { Ok(()) } else { self.run() }
    }
}

/// Each word counts with the NUL that ends it.
fn size(words: &[OsString]) -> usize {
    words.iter().map(|word| word.len() + 1).sum()
}
