//! Compares the shell with the machine's bash.

mod random;

use std::{
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use toolcell_compare::{Outcome, check, check_scripts, names, run_shell};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

fn cases() -> PathBuf {
    Path::new(CRATE).join("cases")
}

/// Our shell under each of its names, and otherwise the machine's programs.
fn ours() -> impl Fn(&str, &Path) -> Outcome + Sync {
    let links = tempfile::tempdir().unwrap();
    for name in names(Path::new(CRATE)) {
        symlink(env!("CARGO_BIN_EXE_toolcell-shell"), links.path().join(name)).unwrap();
    }
    move |script, dir| run_shell(Path::new("bash"), Some(links.path()), script, dir)
}

#[test]
fn cases_do_what_they_do_in_bash() {
    check(&cases(), ours());
}

/// `SEEDS=100..2000` tries more of them.
#[test]
fn random_scripts_do_what_they_do_in_bash() {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..100".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let scripts: Vec<_> =
        (first.parse().unwrap()..end.parse().unwrap()).map(random::script).collect();
    check_scripts(&cases(), &scripts, ours());
}

#[test]
fn printed_commands_parse_to_themselves() {
    for script in (0..200).map(random::script) {
        let printed = toolcell_shell::parse(script.as_bytes()).unwrap();
        assert_eq!(toolcell_shell::parse(&printed).as_ref(), Ok(&printed), "{script}");
    }
}

#[test]
fn damaged_scripts_do_not_make_the_parser_panic() {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut rejected = 0;
    for seed in 0..1000 {
        let mut script = random::script(seed).into_bytes();
        for _ in 0..4 {
            let at = rng.usize(..script.len());
            script[at] = *rng.choice(b"\\'\"`$(){}[]<>|&;#\n\xff").unwrap();
        }
        script.truncate(rng.usize(script.len() / 2..=script.len()));
        rejected += usize::from(toolcell_shell::parse(&script).is_err());
    }
    assert!(rejected > 500, "only {rejected} have been rejected");
}

#[test]
fn what_a_sandbox_lacks_is_not_made_up() {
    let dir = tempfile::tempdir().unwrap();
    let run = ours();
    let timed = run("TIMEFORMAT='%U %S %P'; time :", dir.path());
    assert_eq!(timed.stderr, "unknown unknown unknown\n");
    for (script, message) in
        [("times", "does not count processor time"), ("BASH_COMPAT=4.2", "only the level 5.2")]
    {
        let outcome = run(script, dir.path());
        assert!(outcome.stderr.to_string().contains(message), "{script}: {outcome}");
    }
}

#[test]
fn the_only_user_has_a_home() {
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(ours()("echo ~sandbox/a; unset HOME; echo ~", dir.path()).stdout, "/tmp/a\n/tmp\n");
}

#[test]
fn endless_nesting_is_an_error() {
    let dir = tempfile::tempdir().unwrap();
    let run = ours();
    for script in [
        "f() { f; }; f".to_owned(),
        "x='eval $x'; eval $x".to_owned(),
        "echo '. ./s' > s; . ./s".to_owned(),
        "a='a[a]'; echo $((a))".to_owned(),
        format!("{}:{}", "{ ".repeat(10_000), "; }".repeat(10_000)),
        format!("echo {}{}", "${a:-".repeat(10_000), "}".repeat(10_000)),
        format!("echo $(({}1{}))", "(".repeat(10_000), ")".repeat(10_000)),
    ] {
        let outcome = run(&script, dir.path());
        assert!(matches!(outcome.code, 1 | 2), "{script:.40}: {outcome}");
        assert!(outcome.stderr.to_string().contains("level exceeded"), "{script:.40}: {outcome}");
    }
}
