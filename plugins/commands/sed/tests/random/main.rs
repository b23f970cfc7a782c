//! Seeded random scripts and expressions, against GNU sed and grep.
//!
//! `RANDOM_CASES=1200` runs more of them.

mod generate;

use std::{env, path::Path};

use generate::Random;
use toolcell_compare::{check_scripts, native_group};

/// `generate` gives the words of one command, over the files `one` and `two` that are made of
/// `pieces`. For the seeds in `skipped`, it is the real program that is wrong.
fn compare(pieces: &[&str], skipped: &[u64], generate: impl Fn(&mut Random) -> Vec<String>) {
    let count = env::var("RANDOM_CASES").map_or(100, |count| count.parse().unwrap());
    let quote = |word: &String| format!("'{}'", word.replace('\'', r"'\''"));
    let script = |seed: u64| {
        let mut random = Random::new(seed);
        let one = quote(&random.text(pieces, 40));
        let two = quote(&random.text(pieces, 10));
        let words: Vec<String> = generate(&mut random).iter().map(quote).collect();
        format!("printf %s {one} > one; printf %s {two} > two; {} # seed {seed}", words.join(" "))
    };
    let scripts: Vec<String> =
        (0..count).filter(|seed| !skipped.contains(seed)).map(script).collect();
    let dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    let ours = native_group(dir, Path::new(env!("CARGO_BIN_EXE_toolcell-sed")));
    check_scripts(&dir.join("tests/random"), &scripts, ours);
}

#[test]
fn random_scripts_do_what_they_do_in_gnu_sed() {
    compare(&["a", "b", "ab", " ", "\r", "\n", "\n", "\n"], &[], |random| {
        let script = random.repeat(4, |random| random.command(2));
        // `D` would restart for ever a script that can add a line to the pattern space.
        let may_grow = ["g\n", "G\n", "x\n", "s/"].iter().any(|command| script.contains(command));
        let last = if may_grow { "" } else { random.pick(&["", "P;D", "$!N;D"]) };
        let script = format!("{script}:end\n{last}");
        let option = random.pick(&["-e", "-e", "-ne", "-se", "-i"]);
        ["sed", option, &script, "one", "two"].map(String::from).into()
    });
}

#[test]
fn random_expressions_match_what_they_match_in_gnu_sed() {
    // There glibc lets `\>` match after a space.
    let skipped = [623, 3854];
    compare(&["a", "a", "b", "b", "c", "ab", "A", " ", "\n"], &skipped, |random| {
        let start = random.pick(&["", "", "", "^", r"\<"]);
        let end = random.pick(&["", "", "", "$", r"\>"]);
        let body = random.regex(2);
        let (pattern, replacement) = match random.below(5) {
            0 => {
                (format!(r"«({}«){}\1", random.regex(0), random.pick(&["", ".", "b*"])), r"<&|\1>")
            }
            _ if body.contains('(') => (body, r"<&|\1>"),
            _ => (body, "<&>"),
        };
        let flags = random.pick(&["", "g", "g", "2", "Ig"]);
        let script = format!("s/{start}{pattern}{end}/{replacement}/{flags}");
        let (option, backslash) = if random.below(2) == 0 { ("-e", "\\") } else { ("-E", "") };
        ["sed", option, &script.replace('«', backslash), "one"].map(String::from).into()
    });
}

#[test]
fn garbled_scripts_are_accepted_or_refused_as_in_gnu_sed() {
    compare(&["a", "b", "/", "[", "*", "\\", "\n"], &[], |random| {
        let noise = [
            "a", "b", "/", "/", "\\", "\\", "[", "]", "^", "$", "*", "(", ")", "{", "}", "|", "+",
            "?", "1", "2", ",", "-", ".", "&", ";", " ", "\n", "!", "p", "s", "y", "n", "g", "#",
            "~",
        ];
        let script = match random.below(3) {
            0 => random.text(&noise, 8),
            1 => format!("s/{}/x/g", random.text(&noise, 6)),
            _ => format!("s/a/{}/{}", random.text(&noise, 4), random.text(&noise, 2)),
        };
        let option = random.pick(&["-e", "-Ee"]);
        ["sed", "--sandbox", option, &script, "one"].map(String::from).into()
    });
}

#[test]
fn random_searches_print_what_gnu_grep_prints() {
    // There GNU grep, given both `-w` and `-x`, takes the line end for a part of the match.
    let skipped = [158, 1032, 1185];
    compare(&["a", "a", "b", "c", "ab", "A", "é", " ", "\n", "\n", "\n"], &skipped, |random| {
        let (dialect, backslash) = [("-G", "\\"), ("-E", "")][random.below(2)];
        let mut words = vec!["grep".to_owned(), dialect.into()];
        for _ in 0..=random.below(2) {
            let start = random.pick(&["", "", "", "^"]);
            let end = random.pick(&["", "", "", "$"]);
            words.push(format!("-e{start}{}{end}", random.regex(1).replace('«', backslash)));
        }
        let options = [
            "-v",
            "-i",
            "-w",
            "-x",
            "-o",
            "-o",
            "-n",
            "-b",
            "-c",
            "-l",
            "-L",
            "-h",
            "-m1",
            "-m2",
            "-A1",
            "-B2",
            "-C1",
            "-z",
            "--color=always",
        ];
        words.extend((0..random.below(5)).map(|_| random.pick(&options).into()));
        words.extend(["one".into(), "two".into()]);
        words
    });
}
