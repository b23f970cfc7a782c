//! The commands against GNU's.

use std::path::Path;

use fastrand::Rng;
use toolcell_compare::{check, check_random, native_group, pick, several};

const DIR: &str = env!("CARGO_MANIFEST_DIR");
const PROGRAM: &str = env!("CARGO_BIN_EXE_toolcell-basic");

#[test]
fn cases_agree_with_coreutils() {
    check(&Path::new(DIR).join("cases"), native_group(DIR.as_ref(), PROGRAM.as_ref()));
}

#[test]
fn random_keys_sort_as_in_coreutils() {
    const PARTS: &[&str] = &[
        " ", " ", "  ", "\t", ":", ":", "-", ".", "0", "1", "2", "10", "007", "1.50", "1e2", "K",
        "M", "a", "B", "b", "~", "_", "jan", "Feb", ".tar", "é",
    ];
    const LETTERS: &[&str] =
        &["", "", "", "n", "nr", "r", "b", "f", "d", "i", "g", "h", "M", "V", "fV", "bf"];
    check_random(DIR.as_ref(), PROGRAM.as_ref(), 20, |rng| {
        let lines: Vec<_> = (0..12).map(|_| several(rng, 7, PARTS)).collect();
        let mut options = several(rng, 2, &[" -t:", " -s", " -u", " -r", " -b", " -f"]);
        options += pick(rng, &["", "", " -n", " -V", " -h"]);
        for _ in 0..rng.usize(..3) {
            options +=
                &format!(" -k{}{}{}", rng.u8(1..4), pick(rng, &["", "", ".2"]), pick(rng, LETTERS));
            if rng.bool() {
                options += &format!(",{}{}", rng.u8(1..4), pick(rng, &["", "", ".0", ".3", ".1b"]));
            }
        }
        format!("sort{options} <<< '{}'", lines.join("\n"))
    });
}

#[test]
fn random_modes_apply_as_in_coreutils() {
    check_random(DIR.as_ref(), PROGRAM.as_ref(), 8, |rng| {
        let action = |rng: &mut Rng| {
            let permissions = if rng.u8(..4) == 0 {
                pick(rng, &["u", "g", "o"]).into()
            } else {
                several(rng, 3, &["r", "w", "x", "X"])
            };
            format!("{}{permissions}", pick(rng, &["+", "-", "="]))
        };
        let who = several(rng, 2, &["u", "g", "o", "a"]);
        format!("chmod -v u+,{who}{}{},{} empty", action(rng), action(rng), action(rng))
    });
}
