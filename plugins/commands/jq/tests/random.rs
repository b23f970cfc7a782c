//! Seeded random filters, against jq. `SEED=N` tries others.

use std::{env, path::Path};

use fastrand::Rng;
use toolcell_compare::{check_scripts, native_group};

const INPUTS: &str = r#"null 3 -1.50 "a b" "12" true [] [3,1,2,1] ["b",null,"a"] [[1,2],[3]] {}
    {"b":1,"a":{"b":[1,2]},"c":"x"} [{"a":2,"b":"x"},{"a":1},{"a":2,"b":null}]"#;

#[rustfmt::skip]
const PATHS: &[&str] = &[
    ".", ".a", ".b", ".a.b", ".[0]", ".[-1]", ".[4]", ".[]", ".[]?", ".a?", ".[1:]", ".[:-1]",
    "(.a, .b)", "(.[0], .[1])", ".[].a", "(.[] | select(. == 1))", "(.. | numbers)", "(.a // .b)",
];

#[rustfmt::skip]
const LEAVES: &[&str] = &[
    "1", "2.5", "null", "false", r#""a""#, "[1]", "{a: 1}", "empty", "length", "keys", "type", "add",
    "sort", "unique", "reverse", "flatten", "min", "max", "first", "last", "not", "tostring",
    "tojson", "tonumber", "to_entries", "[paths]", "floor", "any", "all", "values", "@csv", "@sh",
    r#"join("-")"#, r#"split(" ")"#, r#"has("a")"#, "has(0)", "index(1)", r#"gsub("\\w"; "_")"#,
];

/// `P` stands for a path, and `F` for a filter.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "P", "P", "F | F", "F | F", "F, F", "F + F", "F - F", "F * F", "F / F % 3", "F < F", "F == F",
    "F // F", "F and F", "[F]", "{a: F, b: F}", "P = F", "P |= F", "P += F", "P //= F", "del(P)",
    "[path(P)]", "map(F)", "map_values(F)", "select(F)", "sort_by(F)", "group_by(F)", "max_by(F)",
    "unique_by(F)", "contains(F)", "if F then F else F end", "[F?]", r#""\(F)-\(F)""#,
    "reduce .[] as $x ([F][0]; . + $x)", "with_entries(.value |= F)",
];

fn pick(choices: &[&'static str], rng: &mut Rng) -> &'static str {
    choices[rng.usize(..choices.len())]
}

fn filter(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return pick(if rng.bool() { PATHS } else { LEAVES }, rng).to_owned();
    }
    let parts = pick(FORMS, rng).chars().map(|symbol| match symbol {
        'P' => pick(PATHS, rng).to_owned(),
        'F' => {
            let depth = rng.u32(..depth);
            format!("({})", filter(rng, depth))
        }
        other => other.to_string(),
    });
    parts.collect()
}

#[test]
fn random_filters_agree_with_jq() {
    let mut rng = Rng::with_seed(env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    // The wording of errors is not compared, only for which inputs they occur.
    let mut script = || format!("jq -c 'try [{}] catch 0' <<< '{INPUTS}'", filter(&mut rng, 3));
    let scripts: Vec<_> = (0..150).map(|_| script()).collect();
    let dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    let ours = native_group(dir, Path::new(env!("CARGO_BIN_EXE_toolcell-jq")));
    check_scripts(&dir.join("cases"), &scripts, ours);
}
