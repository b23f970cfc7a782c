//! Compares the commands with the machine's, on the tables of cases and on random inputs.

use std::{env, path::Path};

use fastrand::Rng;
use toolcell_compare::{Outcome, check, check_scripts, native_group, pick};

fn dir() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn ours() -> impl Fn(&str, &Path) -> Outcome {
    native_group(dir(), Path::new(env!("CARGO_BIN_EXE_toolcell-diff")))
}

/// `ROUNDS=N` asks for a longer run.
fn check_random(script: fn(&mut Rng) -> String) {
    let rounds = env::var("ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let scripts: Vec<_> = (0..rounds).map(|seed| script(&mut Rng::with_seed(seed))).collect();
    check_scripts(&dir().join("cases"), &scripts, ours());
}

/// As in source code, most lines are rare and a few are common.
fn line(random: &mut Rng) -> String {
    match random.u8(..10) {
        0 => String::new(),
        1 => "}".into(),
        _ => format!("w{}", random.u8(..60)),
    }
}

fn text(random: &mut Rng) -> Vec<String> {
    (0..random.usize(..40)).map(|_| line(random)).collect()
}

/// Replaces up to `most` short runs of lines.
fn edit(random: &mut Rng, lines: &[String], most: usize) -> Vec<String> {
    let mut lines = lines.to_vec();
    for _ in 0..random.usize(..=most) {
        let start = random.usize(..=lines.len());
        let end = lines.len().min(start + random.usize(..3));
        let added: Vec<_> = (0..random.usize(..3)).map(|_| line(random)).collect();
        lines.splice(start..end, added);
    }
    lines
}

/// A command that writes `lines` to the file `name`.
fn write(name: &str, lines: &[String]) -> String {
    let text: String = lines.iter().flat_map(|line| [line, "\\n"]).collect();
    format!("printf -- '{text}' > {name}; ")
}

/// A unified diff with the faults of one that is typed by hand: wrong numbers, and context that
/// is uneven or wrong.
fn careless_diff(random: &mut Rng, old: &[String]) -> Vec<String> {
    let mut diff = vec!["--- a/x".to_owned(), "+++ b/x".to_owned()];
    let mut start = random.usize(..8);
    while start < old.len() {
        let before = random.usize(..4);
        let removed = random.usize(..3);
        let after = if random.bool() { before } else { random.usize(..4) };
        let lines = &old[start..old.len().min(start + before + removed + after)];
        let changed = before.min(lines.len())..(before + removed).min(lines.len());
        let mut body: Vec<_> = lines.iter().map(|line| format!(" {line}")).collect();
        for line in &mut body[changed.clone()] {
            line.replace_range(..1, "-");
        }
        let added = random.usize(usize::from(changed.is_empty())..3);
        body.splice(changed.end..changed.end, (0..added).map(|_| format!("+{}", line(random))));
        if random.u8(..4) == 0 {
            let wrong = random.usize(..body.len());
            body[wrong].push('?');
        }
        let number = if random.bool() { start + 1 } else { random.usize(1..start + 8) };
        let old_count = lines.len() + usize::from(random.u8(..20) == 0);
        let new_count = lines.len() - changed.len() + added + usize::from(random.u8(..20) == 0);
        diff.push(format!("@@ -{number},{old_count} +{number},{new_count} @@"));
        diff.extend(body);
        start += lines.len() + random.usize(..12);
    }
    diff
}

#[test]
fn cases_agree() {
    check(&dir().join("cases"), ours());
}

#[test]
fn random_edits_give_the_same_diffs() {
    check_random(|random| {
        let old = text(random);
        let new = edit(random, &old, 4);
        let format = pick(random, &["", "-u", "-u", "-U1", "-U0", "-c", "-y -W 30", "-uB"]);
        format!("{}{}diff -L x -L y {format} x y", write("x", &old), write("y", &new))
    });
}

#[test]
fn random_diffs_apply_alike_to_files_that_have_changed() {
    check_random(|random| {
        let old = text(random);
        let new = edit(random, &old, 4);
        let base = if random.u8(..6) == 0 { &new } else { &old };
        let target = edit(random, base, 3);
        let format = pick(random, &["", "-u", "-u", "-u", "-U1", "-U0", "-c", "-C1"]);
        let options = pick(random, &["", "", "", "-N", "-t", "-f", "-R", "-F3", "-F0"]);
        let files = [write("x", &old), write("y", &new), write("z", &target)].concat();
        format!("{files}diff -L x -L y {format} x y | patch {options} z")
    });
}

#[test]
fn careless_diffs_apply_alike() {
    check_random(|random| {
        let old = text(random);
        let diff = careless_diff(random, &old);
        let options = pick(random, &["", "", "-N", "-f", "-F3", "-l"]);
        format!("{}{}patch -p1 {options} < p", write("x", &old), write("p", &diff))
    });
}

/// The real program never ends on this input, so it can't be a case.
#[test]
fn a_command_that_is_indented_unlike_its_lines_is_garbage() {
    let outcome = ours()(r"printf '  1c1\n< 1\n---\n> x\n' | patch --dry-run names.txt", dir());
    assert_eq!((outcome.code, outcome.stdout.is_empty()), (2, true), "{outcome}");
}
