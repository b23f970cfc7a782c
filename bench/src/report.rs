//! The table, in Markdown.

use crate::measure::Samples;

/// What toolcell's median is held to, as a multiple of the peer's.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtMost(f64),
    TimesFaster(f64),
    None,
}

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Seconds,
    Bytes,
    Count,
}

pub(crate) fn heading() {
    println!("| Work | toolcell (p99) | Peer | Peer's (p99) | Ratio | Target |");
    println!("|---|--:|---|--:|--:|---|");
}

pub(crate) fn row(work: &str, ours: &Samples, peer: &str, theirs: &Samples, target: Target) {
    row_in(Unit::Seconds, work, ours, peer, theirs, target);
}

pub(crate) fn row_in(
    unit: Unit,
    work: &str,
    ours: &Samples,
    peer: &str,
    theirs: &Samples,
    target: Target,
) {
    let ratio = ours.median() / theirs.median();
    let verdict = |met| if met { "met" } else { "**missed**" };
    let (ratio, target) = match target {
        Target::AtMost(most) => {
            (format!("{ratio:.2}×"), format!("≤ {most}×, {}", verdict(ratio <= most)))
        }
        Target::TimesFaster(least) => (
            format!("{:.1}× faster", ratio.recip()),
            format!("≥ {least}×, {}", verdict(ratio.recip() >= least)),
        ),
        Target::None => (format!("{ratio:.2}×"), String::new()),
    };
    let (ours, theirs) = (unit.cell(ours), unit.cell(theirs));
    println!("| {work} | {ours} | {peer} | {theirs} | {ratio} | {target} |");
}

impl Unit {
    fn cell(self, samples: &Samples) -> String {
        let median = samples.median();
        let (scale, name) = match self {
            Self::Seconds if median < 1e-3 => (1e-6, "µs"),
            Self::Seconds => (1e-3, "ms"),
            Self::Bytes if median < 1e6 => (1024.0, "KiB"),
            Self::Bytes => (1024.0 * 1024.0, "MiB"),
            Self::Count => return format!("{median} ({})", samples.percentile(99)),
        };
        let decimals = usize::from(median / scale < 100.0);
        let (median, p99) = (median / scale, samples.percentile(99) / scale);
        format!("{median:.decimals$} {name} ({p99:.decimals$})")
    }
}
