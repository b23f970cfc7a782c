//! The commands against GNU's.

use std::path::Path;

use toolcell_compare::{check, check_random, native_group, pick, several};

const DIR: &str = env!("CARGO_MANIFEST_DIR");
const PROGRAM: &str = env!("CARGO_BIN_EXE_toolcell-filters");

#[test]
fn cases_agree_with_coreutils() {
    check(&Path::new(DIR).join("cases"), native_group(DIR.as_ref(), PROGRAM.as_ref()));
}

/// Compares a command with up to two of the `options`, on text that is made of `parts`.
fn check_on_random_text(command: &str, options: &[&str], parts: &[&str]) {
    check_random(DIR.as_ref(), PROGRAM.as_ref(), 6, |rng| {
        format!("{command} {} <<< '{}'", several(rng, 2, options), several(rng, 50, parts))
    });
}

#[test]
fn random_paragraphs_break_as_in_coreutils() {
    const WORDS: &[&str] = &[
        "a ",
        "the ",
        "quick ",
        "elephants ",
        "of ",
        "in ",
        "end. ",
        "end.  ",
        "so, ",
        "(see ",
        "it) ",
        "why?\n",
        "word\n",
        "\n  ",
        "\t",
    ];
    check_on_random_text("fmt -w 30", &[" -w 12", " -w 50", " -s", " -u", " -c", " -t"], WORDS);
}

#[test]
fn random_blanks_convert_as_in_coreutils() {
    const PARTS: &[&str] = &[" ", " ", "  ", "\t", "a", "é", "\n", "\x08"];
    check_on_random_text("expand -t 3", &[" -i", " -t +4"], PARTS);
    check_on_random_text("unexpand", &[" -a", " -t 3,6"], PARTS);
    check_on_random_text("fold -w 9", &[" -s", " -b"], PARTS);
}

#[test]
fn random_sets_translate_as_in_coreutils() {
    const PARTS: &[&str] = &[
        "a",
        "b-d",
        "A-C",
        "[:upper:]",
        "[:lower:]",
        "[:digit:]",
        "[x*]",
        "[y*2]",
        r"\n",
        "-",
        "[",
    ];
    check_random(DIR.as_ref(), PROGRAM.as_ref(), 10, |rng| {
        let options = pick(rng, &["", "", "-c", "-s", "-t", "-ds"]);
        let sets = [several(rng, 3, PARTS), several(rng, 3, PARTS)].join("' '");
        format!("tr {options} -- '{sets}' <<< 'aabcdAABC12 -[]xx'; echo $?")
    });
}
