//! Seeded random calculations, against GNU bc. `SEED=N` tries others.

use std::{env, path::Path};

use fastrand::Rng;
use toolcell_compare::{check_scripts, native_group};

fn number(rng: &mut Rng) -> String {
    let mut digits = |most| (0..rng.usize(1..=most)).map(|_| rng.digit(10)).collect::<String>();
    let forms =
        [digits(2), digits(25), format!("{}.{}", digits(3), digits(6)), format!(".{}", digits(3))];
    forms[rng.usize(..forms.len())].clone()
}

fn expression(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return number(rng);
    }
    let left = expression(rng, depth - 1);
    let right = expression(rng, depth - 1);
    match rng.u8(..14) {
        0 => format!("({left}) ^ {}", rng.i8(-3..6)),
        1 => format!("sqrt(({left}) ^ 2)"),
        2 => format!("length({left}) + scale({right})"),
        3 => format!("-({left})"),
        4 => format!("({left} < {right})"),
        5 | 6 => format!("({left}) / ({right})"),
        _ => format!("{left} {} {right}", ["+", "-", "*", "/", "%"][rng.usize(..5)]),
    }
}

fn line(rng: &mut Rng) -> String {
    let scale = [0, 2, 5, 20][rng.usize(..4)];
    let base = [10, 10, 10, 2, 7, 16, 60][rng.usize(..7)];
    let calculation = match rng.u8(..4) {
        0 => {
            // GNU's last digit may be wrong, so that is not compared.
            let function = ["s", "c", "a", "l", "e"][rng.usize(..5)];
            let x = rng.i16(-2000..2000);
            format!("scale += 10; x = {function}({x} / 100); scale -= 10; x / 1")
        }
        depth => expression(rng, depth.into()),
    };
    format!("scale = {scale}; obase = {base}; {calculation}\n")
}

#[test]
fn random_calculations_agree_with_gnu_bc() {
    let mut rng = Rng::with_seed(env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut script =
        || format!("bc -l <<< '{}'", (0..5).map(|_| line(&mut rng)).collect::<String>());
    let scripts: Vec<_> = (0..80).map(|_| script()).collect();
    let dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    let ours = native_group(dir, Path::new(env!("CARGO_BIN_EXE_toolcell-bc")));
    check_scripts(&dir.join("cases"), &scripts, ours);
}
