//! Decides whether a command applies to the current line.

use toolcell_command::{Error, Result};
use toolcell_regex::Regex;

use super::{
    BAD_USAGE,
    input::Input,
    script::{Address, RangeEnd, Script, Selector},
};

#[derive(Clone, Copy, PartialEq)]
enum RangeState {
    Unopened,
    Open { first_line: u64 },
    Closed,
}

/// What addresses remember from line to line.
#[derive(Default)]
pub(super) struct Addresses<'a> {
    /// One for each command.
    ranges: Vec<RangeState>,
    last_regex: Option<&'a Regex>,
}

impl<'a> Addresses<'a> {
    /// Prepares for line 1.
    pub(super) fn reset(&mut self, script: &Script) {
        let states = script.commands.iter().map(|command| match command.selector {
            Selector::Range(Address::Line(0), _) => RangeState::Open { first_line: 0 },
            _ => RangeState::Unopened,
        });
        self.ranges = states.collect();
    }

    /// Whether the range of the command at `index` goes on after this line.
    pub(super) fn is_open(&self, index: usize) -> bool {
        matches!(self.ranges[index], RangeState::Open { .. })
    }

    /// The expression to use now: `regex`, or if that is empty the last one used.
    pub(super) fn resolve(&mut self, regex: Option<&'a Regex>) -> Result<&'a Regex> {
        self.last_regex = regex.or(self.last_regex);
        self.last_regex
            .ok_or_else(|| Error::new("no previous regular expression").with_code(BAD_USAGE))
    }

    pub(super) fn selects(
        &mut self,
        index: usize,
        selector: &'a Selector,
        input: &mut Input<'_>,
        text: &[u8],
    ) -> Result<bool> {
        let (start, end) = match selector {
            Selector::All => return Ok(true),
            Selector::One(address) => return self.matches(address, input, text),
            Selector::Range(start, end) => (start, end),
        };
        let line = input.line_number;
        let state = self.ranges[index];
        let was_open = self.is_open(index);
        let first_line = match (state, start) {
            (RangeState::Open { first_line }, _) => first_line,
            // The range opens late if its first line never reached this command.
            (RangeState::Unopened, Address::Line(first)) if line >= *first => line,
            (_, Address::Line(_)) => return Ok(false),
            _ if self.matches(start, input, text)? => line,
            _ => return Ok(false),
        };
        let (closes, selected) = match end {
            RangeEnd::At(Address::Line(last)) => {
                let starts_here =
                    !was_open && !matches!(start, Address::Line(first) if *first != line);
                (line >= *last, line <= *last || starts_here)
            }
            RangeEnd::At(Address::Matching(_)) if !was_open => (false, true),
            RangeEnd::At(address) => (self.matches(address, input, text)?, true),
            RangeEnd::After(count) => (line - first_line >= *count, true),
            RangeEnd::MultipleOf(0) => (true, true),
            RangeEnd::MultipleOf(step) => (line / step > first_line / step, true),
        };
        self.ranges[index] =
            if closes { RangeState::Closed } else { RangeState::Open { first_line } };
        Ok(selected)
    }

    fn matches(
        &mut self,
        address: &'a Address,
        input: &mut Input<'_>,
        text: &[u8],
    ) -> Result<bool> {
        let line = input.line_number;
        Ok(match address {
            Address::Line(number) => line == *number,
            Address::Every { first, step } => {
                line >= *first && (line - first).is_multiple_of(*step)
            }
            Address::Last => input.is_at_end()?,
            Address::Matching(regex) => self.resolve(regex.as_ref())?.is_match(text),
        })
    }
}
