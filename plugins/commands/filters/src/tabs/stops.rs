//! Tab stops.

use toolcell_command::{Result, arguments::invalid, fail};

#[derive(Default)]
pub(super) struct Stops {
    columns: Vec<usize>,
    further: Option<Further>,
}

/// The stops after those that are listed.
#[derive(Clone, Copy)]
enum Further {
    /// From `/N`.
    MultiplesOf(usize),
    /// From `+N`.
    Every(usize),
}

impl Stops {
    /// Adds a list such as `4`, `2,7` or `2,+4`.
    pub(super) fn add(&mut self, list: &str) -> Result<()> {
        for item in list.split([',', ' ', '\t']).filter(|item| !item.is_empty()) {
            let size =
                item.strip_prefix('/').unwrap_or(item).parse::<u32>().ok().filter(|size| *size > 0);
            let size = size.ok_or_else(|| invalid("tab size", item))? as usize;
            match item.as_bytes()[0] {
                _ if self.further.is_some() => fail!("only the last tab size may have a / or a +"),
                b'/' => self.further = Some(Further::MultiplesOf(size)),
                b'+' => self.further = Some(Further::Every(size)),
                _ if self.columns.last() >= Some(&size) => fail!("tab sizes must be ascending"),
                _ => self.columns.push(size),
            }
        }
        Ok(())
    }

    /// The first stop to the right of `column`.
    pub(super) fn after(&self, column: usize) -> Option<usize> {
        let next_multiple = |column: usize, size| (column + 1).next_multiple_of(size);
        let listed = self.columns.iter().copied().find(|stop| *stop > column);
        listed.or_else(|| match (self.columns.as_slice(), self.further) {
            ([], None) => Some(next_multiple(column, 8)),
            (&[size], None) | (_, Some(Further::MultiplesOf(size))) => {
                Some(next_multiple(column, size))
            }
            (columns, Some(Further::Every(size))) => {
                let last = columns.last().unwrap_or(&0);
                Some(last + next_multiple(column - last, size))
            }
            (_, None) => None,
        })
    }
}
