//! Seeded random programs, against gawk. `SEED=N` tries others.

use std::{env, path::Path};

use fastrand::Rng;
use toolcell_compare::{check_scripts, native_group};

/// A grammar. In its rules, `<E>` stands for any of the rules of `E`. The first rule of each
/// symbol is taken when the program has become too deep. `gensub` gets only strings, because gawk 5.2.1
/// returns freed memory for a number in which it replaces nothing.
#[rustfmt::skip]
const GRAMMAR: [(&str, &[&str]); 8] = [
    ("<L>", &["x", "y", "$1", "$2", "$(NF+1)", "$0", "a[1]", "a[<A>]", "a[<A>,<A>]"]),
    (
        "<A>",
        &[
            "1", "0", "2", "7", "(-3)", "2.5", "1e3", "0.1", "\"\"", "\"a\"", "\"10\"", "\"é b\"",
            "\" 3x\"", "x", "y", "u", "$1", "$2", "$3", "$NF", "$0", "NF", "NR",
        ],
    ),
    (
        "<R>",
        &[
            "/a/", "/[0-9]+/", "/^./", "/.$/", "/(a|ap)(p*)/", "/[^a-z]/", "/[^ -~]*/", "\" \"", "\",\"",
            "\"[ :]+\"",
        ],
    ),
    ("<T>", &["\"-\"", "\"\"", "\"[&]\"", r#""\\&""#, r#""\\\\&""#, r#""\\1""#, "\"1 2\""]),
    (
        "<F>",
        &[
            "%s", "%d", "%5s", "%-6.2s", "%+05d", "%.3d", "%x", "%#o", "%.2f", "%08.1f", "%e", "%g",
            "%#.3g", "% .10g", "%-8.1E",
        ],
    ),
    ("<O>", &["+", "-", "*", " ", "<", "<=", "==", "!=", ">", "&&", "||"]),
    (
        "<E>",
        &[
            "<A>", "<A>", "(<E> <O> <E>)", "(<E> <O> <E>)", "(<A> + <A> * <A> <O> <A> % 3 - 2 ^ 2)",
            "(<E> / 4)", "(!<E>)", "(-<E> + 0)", "(<E> ? <E> : <E>)", "(<E> ~ <R>)", "(<A> in a)",
            "length(<E>)", "int(<E>)", "toupper(<E>)", "substr(<E>, <A>)", "substr(<E>, <A>, <A>)",
            "index(<E>, \"a\")", "match(<E>, <R>)", "gensub(<R>, <T>, \"g\", <E> \"\")",
            "gensub(<R>, <T>, 2, <E> \"\")", "sprintf(\"<F>\", <E>)", "twice(<E>)",
        ],
    ),
    (
        "<S>",
        &[
            "print <E>", "print <E>, <E>", "printf \"<F>|<F>\\n\", <E>, <E>", "<L> = <E>",
            "<L> += <E>", "print <L>++", "print --<L>", "x = x <E>", "print sub(<R>, <T>, <L>)",
            "print gsub(<R>, <T>, <L>)", "print split(<E>, p, <R>), p[1], p[2]", "delete a[<A>]",
            "if (<E>) { <S> } else { <S> }", "for (i in pair) { <S>; if (<E>) break }",
            "NF = 2", "OFS = \":\"", "FS = \",\"", "CONVFMT = \"%.2f\"", "getline", "getline <L>",
        ],
    ),
];

/// The variables are cut short after each record, or they could grow exponentially.
const PROGRAM: &str = "awk 'function twice(v) { return v v } BEGIN { delete a; pair[1]; pair[2] } \
    { <S>; <S>; <S>; <S>; print NF, $0, x, y, length(a), RSTART, RLENGTH } \
    length(x y a[1]) > 30 { x = y = u; delete a }' \
    app.log numbers.txt data.csv utf8.txt notes.md";

fn expand(mut template: &str, depth: u32, rng: &mut Rng, out: &mut String) {
    while let Some(first) = template.chars().next() {
        if let Some((symbol, rules)) = GRAMMAR.iter().find(|(it, _)| template.starts_with(it)) {
            let is_too_deep = depth > 3 && matches!(*symbol, "<E>" | "<S>");
            expand(
                rules[if is_too_deep { 0 } else { rng.usize(..rules.len()) }],
                depth + 1,
                rng,
                out,
            );
            template = &template[symbol.len()..];
        } else {
            out.push(first);
            template = &template[first.len_utf8()..];
        }
    }
}

#[test]
fn random_programs_agree_with_gawk() {
    let mut rng = Rng::with_seed(env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut scripts = vec![String::new(); 120];
    for script in &mut scripts {
        expand(PROGRAM, 0, &mut rng, script);
    }
    let dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    let ours = native_group(dir, Path::new(env!("CARGO_BIN_EXE_toolcell-awk")));
    check_scripts(&dir.join("cases"), &scripts, ours);
}
