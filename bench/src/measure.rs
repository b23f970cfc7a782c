//! Timing two things side by side.

use std::time::Instant;

use anyhow::{Context, Result};

/// The two take turns this often, so that a slow spell of the machine hits both.
const ROUNDS: usize = 20;

/// Figures of one kind: seconds, unless a benchmark says otherwise.
#[derive(Default)]
pub(crate) struct Samples(pub(crate) Vec<f64>);

impl Samples {
    pub(crate) fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() * percent).div_ceil(100) - 1]
    }

    pub(crate) fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// The two, one after the other.
    pub(crate) fn plus(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(one, other)| one + other).collect())
    }
}

/// The seconds that `work` takes. What it returns is dropped afterwards.
pub(crate) fn time<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    let _result = work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// Takes `count` samples of each side, after a round that is not counted. A side gets the
/// sample's number, and returns its figure.
pub(crate) fn alternate<const N: usize>(
    count: usize,
    mut sides: [&mut dyn FnMut(usize) -> Result<f64>; N],
) -> Result<[Samples; N]> {
    let (batch, mut samples) = (count.div_ceil(ROUNDS), [(); N].map(|()| Samples::default()));
    for first in (0..count + batch).step_by(batch) {
        for (side, samples) in sides.iter_mut().zip(&mut samples) {
            let figures = (first..first + batch).map(&mut *side).collect::<Result<Vec<_>>>()?;
            samples.0.extend(figures.into_iter().filter(|_| first > 0));
        }
    }
    Ok(samples)
}

/// The bytes of a process that are in memory.
pub(crate) fn resident(process: u32) -> Result<f64> {
    let ps = std::process::Command::new("ps")
        .args(["-o", "rss=", "-p", &process.to_string()])
        .output()?;
    Ok(str::from_utf8(&ps.stdout)?.trim().parse::<f64>()? * 1024.0)
}

/// What a process has used so far, in the kernel too.
pub(crate) fn cpu_seconds(process: u32) -> Result<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat"))?;
    let fields = stat.rsplit_once(") ").context("no stat")?.1.split(' ').skip(11).take(2);
    Ok(fields.map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}
