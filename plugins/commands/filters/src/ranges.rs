//! Lists of positions, such as `1,3-5,8-`.

use std::ops::Range;

use toolcell_command::{Result, arguments::invalid};

/// Positions that count from 0. The ranges are in order and don't overlap, but they may touch.
pub(crate) struct Ranges(pub(crate) Vec<Range<usize>>);

impl Ranges {
    pub(crate) fn parse(list: &str) -> Result<Self> {
        let items = list
            .split([',', ' ', '\t'])
            .map(|item| range(item).ok_or_else(|| invalid("range", item)));
        let mut ranges = items.collect::<Result<Vec<_>>>()?;
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Ok(Self(ranges))
    }

    pub(crate) fn complement(&self) -> Self {
        let starts = [0].into_iter().chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([usize::MAX]);
        Self(
            starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect(),
        )
    }

    pub(crate) fn contains(&self, position: usize) -> bool {
        self.0.iter().any(|range| range.contains(&position))
    }
}

fn range(item: &str) -> Option<Range<usize>> {
    if matches!(item, "" | "-") || item.contains('+') {
        return None;
    }
    let (first, last) = item.split_once('-').unwrap_or((item, item));
    let position =
        |text: &str, default: u64| if text.is_empty() { Some(default) } else { text.parse().ok() };
    let first = position(first, 1)?;
    let last = position(last, u64::MAX)?;
    let clamp = |position| usize::try_from(position).unwrap_or(usize::MAX);
    (1..=last).contains(&first).then(|| clamp(first - 1)..clamp(last))
}
