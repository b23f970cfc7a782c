//! Command lines that are made up from a seed.

use fastrand::Rng;

/// `count` scripts, each of which has ten commands that `command` makes up.
pub(crate) fn scripts(count: u64, command: impl Fn(&mut Rng) -> String) -> Vec<String> {
    let script = |seed| {
        let mut rng = Rng::with_seed(seed);
        (0..10).map(|_| command(&mut rng)).collect::<Vec<_>>().join("\n")
    };
    (0..count).map(script).collect()
}

/// One of the choices.
pub fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Up to `most` of the choices, one after the other.
pub fn several(rng: &mut Rng, most: usize, choices: &[&str]) -> String {
    (0..rng.usize(..=most)).map(|_| pick(rng, choices)).collect()
}
