//! The table, in Markdown: printed row by row, and at the end put into docs/performance.md.

use std::{fs, sync::Mutex};

use anyhow::{Context, Result};

use crate::{
    chart::{self, Pair},
    measure::Samples,
};

static TABLE: Mutex<String> = Mutex::new(String::new());
static CHART: Mutex<Vec<Pair>> = Mutex::new(Vec::new());

/// What toolcell's median is held to, as a multiple of the peer's.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtMost(f64),
    AtLeast(f64),
    TimesFaster(f64),
    None,
}

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Seconds,
    Bytes,
    Count,
}

pub(crate) fn line(line: &str) {
    println!("{line}");
    TABLE.lock().iter_mut().for_each(|table| table.extend([line, "\n"]));
}

pub(crate) fn heading() {
    line("| Work | toolcell (p99) | Peer | Peer's (p99) | Ratio | Target |");
    line("|---|--:|---|--:|--:|---|");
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
        Target::AtLeast(least) => {
            (format!("{ratio:.2}×"), format!("≥ {least}×, {}", verdict(ratio >= least)))
        }
        Target::TimesFaster(least) => (
            format!("{:.1}× faster", ratio.recip()),
            format!("≥ {least}×, {}", verdict(ratio.recip() >= least)),
        ),
        Target::None => (format!("{ratio:.2}×"), String::new()),
    };
    let [ours, theirs] = [ours, theirs].map(|samples| unit.cell(samples));
    line(&format!(
        "| {work} | {} ({}) | {peer} | {} ({}) | {ratio} | {target} |",
        ours.0, ours.1, theirs.0, theirs.1
    ));
}

/// Adds two times to the chart.
pub(crate) fn headline(work: &'static str, ours: &Samples, peer: &'static str, theirs: &Samples) {
    let figures = [ours, theirs].map(|samples| (samples.median(), Unit::Seconds.cell(samples).0));
    if let Ok(mut chart) = CHART.lock() {
        chart.push(Pair { work, peer, figures });
    }
}

/// Replaces the page's table, and its chart.
pub(crate) fn publish() -> Result<()> {
    const PAGE: &str = "docs/performance.md";
    let page = fs::read_to_string(PAGE).context(PAGE)?;
    let (before, rest) = page.split_once("| Work |").context("the page has no table")?;
    let after = rest.split_once("\n\n").unwrap_or_default().1;
    let (table, pairs) =
        TABLE.lock().ok().zip(CHART.lock().ok()).context("a benchmark has failed")?;
    fs::write(PAGE, format!("{before}{table}\n{after}"))?;
    Ok(fs::write("docs/performance.svg", chart::draw(&pairs))?)
}

impl Unit {
    /// The median with its unit, and the 99th percentile in the same.
    fn cell(self, samples: &Samples) -> (String, String) {
        let median = samples.median();
        let (scale, name) = match self {
            Self::Seconds if median < 1e-3 => (1e-6, "µs"),
            Self::Seconds => (1e-3, "ms"),
            Self::Bytes if median < 1e6 => (1024.0, "KiB"),
            Self::Bytes => (1024.0 * 1024.0, "MiB"),
            Self::Count => return (median.to_string(), samples.percentile(99).to_string()),
        };
        let decimals = usize::from(median / scale < 100.0);
        let (median, p99) = (median / scale, samples.percentile(99) / scale);
        (format!("{median:.decimals$} {name}"), format!("{p99:.decimals$}"))
    }
}
