//! `join`.

mod options;

use std::{cmp::Ordering, io, mem};

use lexopt::Parser;
use toolcell_command::{
    Input, Result, Stdout,
    report::{Context, print},
    stream::{next_line, write_line},
};

use self::options::{Column, HELP, Options};
use crate::{
    fields::{is_blank, skip_blanks},
    order::{OrderCheck, open_both},
};

struct Line {
    fields: Vec<Vec<u8>>,
    /// In upper case, if case is ignored.
    key: Vec<u8>,
}

struct Join {
    options: Options,
    inputs: [Input; 2],
    /// The next line of each input.
    heads: [Option<Line>; 2],
    /// For `-o auto`, how many fields the first lines have.
    widths: Option<[usize; 2]>,
    order: OrderCheck,
}

pub(crate) fn main(parser: Parser) -> Result<u8> {
    let Some(options) = Options::parse(parser)? else { return print(HELP) };
    let mut order = OrderCheck::default();
    order.is_forced = options.checks_order;
    let inputs = open_both(&options.names)?;
    Join { options, inputs, heads: [None, None], widths: None, order }.run()
}

impl Join {
    fn run(&mut self) -> Result<u8> {
        self.heads = [self.read(0)?, self.read(1)?];
        if self.options.has_automatic_columns {
            self.widths = Some(
                self.heads.each_ref().map(|head| head.as_ref().map_or(0, |line| line.fields.len())),
            );
        }
        if self.options.has_header && self.heads.iter().any(Option::is_some) {
            self.print(self.heads.each_ref().map(Option::as_ref))?;
            self.heads = [self.read(0)?, self.read(1)?];
        }
        while let [Some(first), Some(second)] = &self.heads {
            match first.key.cmp(&second.key) {
                Ordering::Equal => self.pair()?,
                unequal => {
                    self.pass_unpaired(usize::from(unequal.is_gt()))?;
                    self.order.has_seen_unpaired = true;
                }
            }
        }
        for side in 0..2 {
            let is_needed =
                self.options.prints_unpaired[side] || self.order.is_forced != Some(false);
            while is_needed && self.heads[side].is_some() {
                self.pass_unpaired(side)?;
            }
        }
        self.order.finish()
    }

    fn pass_unpaired(&mut self, side: usize) -> Result<()> {
        if self.options.prints_unpaired[side] {
            let mut lines = [None, None];
            lines[side] = self.heads[side].as_ref();
            self.print(lines)?;
        }
        self.advance(side).map(drop)
    }

    fn pair(&mut self) -> Result<()> {
        let firsts = self.take_equal_lines(0)?;
        let seconds = self.take_equal_lines(1)?;
        if !self.options.hides_pairs {
            for first in &firsts {
                for second in &seconds {
                    self.print([Some(first), Some(second)])?;
                }
            }
        }
        Ok(())
    }

    fn take_equal_lines(&mut self, side: usize) -> Result<Vec<Line>> {
        let mut lines = Vec::from_iter(self.advance(side)?);
        while self.heads[side].as_ref().is_some_and(|head| head.key == lines[0].key) {
            lines.extend(self.advance(side)?);
        }
        Ok(lines)
    }

    /// Returns the line that has been next.
    fn advance(&mut self, side: usize) -> Result<Option<Line>> {
        let next = self.read(side)?;
        if let (Some(previous), Some(next)) = (&self.heads[side], &next)
            && next.key < previous.key
        {
            self.order.report(side)?;
        }
        Ok(mem::replace(&mut self.heads[side], next))
    }

    fn read(&mut self, side: usize) -> Result<Option<Line>> {
        let line = next_line(&mut self.inputs[side], self.options.terminator);
        let Some(line) = line.about(&self.options.names[side])? else { return Ok(None) };
        let fields: Vec<Vec<u8>> = match self.options.separator {
            _ if line.is_empty() => Vec::new(),
            Some(b'\n') => vec![line],
            Some(separator) => line.split(|byte| *byte == separator).map(Vec::from).collect(),
            None => {
                let words = line.split(is_blank).filter(|word| !word.is_empty());
                // Blanks at the end are followed by an empty field.
                let ends_in_blank =
                    line.last().is_some_and(is_blank) && !skip_blanks(&line).is_empty();
                words.map(Vec::from).chain(ends_in_blank.then(Vec::new)).collect()
            }
        };
        let mut key = fields.get(self.options.keys[side]).cloned().unwrap_or_default();
        if self.options.ignores_case {
            key.make_ascii_uppercase();
        }
        Ok(Some(Line { fields, key }))
    }

    fn print(&self, lines: [Option<&Line>; 2]) -> io::Result<()> {
        let Options { keys, columns, filler, .. } = &self.options;
        let field = |side: usize, index: usize| -> &[u8] {
            let field = lines[side].and_then(|line| line.fields.get(index));
            field.filter(|field| !field.is_empty()).unwrap_or(filler)
        };
        let keyed = usize::from(lines[0].is_none());
        let key = field(keyed, keys[keyed]);
        let mut output = Vec::new();
        for column in columns {
            output.push(match *column {
                Column::Key => key,
                Column::Field { side, index } => field(side, index),
            });
        }
        if columns.is_empty() {
            output.push(key);
            let widths =
                self.widths.unwrap_or(lines.map(|line| line.map_or(0, |line| line.fields.len())));
            for (side, width) in widths.into_iter().enumerate() {
                let others = (0..width).filter(|index| *index != keys[side]);
                output.extend(others.map(|index| field(side, index)));
            }
        }
        let line = output.join(&self.options.separator.unwrap_or(b' '));
        write_line(&mut Stdout, &line, self.options.terminator)
    }
}
