//! The rules that sed's and grep's comparisons with GNU's do not reach.

use toolcell_regex::{Captures, Dialect, Error, LineFinder, Regex, Syntax};

fn find<'t>(dialect: Dialect, pattern: &str, text: &'t str) -> Option<&'t str> {
    let regex = Regex::new(pattern.as_bytes(), Syntax::new(dialect, true)).unwrap();
    regex.find_at(text.as_bytes(), 0).map(|range| &text[range])
}

#[test]
fn the_longest_of_the_first_matches_wins() {
    assert_eq!(find(Dialect::Extended, "a|ab", "xabc"), Some("ab"));
    assert_eq!(find(Dialect::Extended, "a?(ab)?", "abc"), Some("ab"));
    assert_eq!(find(Dialect::Basic, r"\(a*\)b\1", "aabaaa"), Some("aabaa"));
}

#[test]
fn groups_belong_to_the_longest_match() {
    let regex = Regex::new(b"(a|ab)(x)?", Syntax::new(Dialect::Extended, true)).unwrap();
    let mut captures = Captures::default();
    assert_eq!(regex.captures_at(b"a abc", 1, &mut captures), Some(2..4));
    assert_eq!([1, 2].map(|number| regex.group(&captures, number)), [Some(2..4), None]);
}

#[test]
fn awk_has_escapes_also_in_brackets_and_no_back_references() {
    for (pattern, text, found) in [
        (r"[\t\]\/]+", "a\t]/\\", "\t]/"),
        (r"[a\-c]+", "b-ac", "-ac"),
        (r"(a)\1", "aa a\x01", "a\x01"),
        (r"\x41\102\b", "AB\x08", "AB\x08"),
        (r"\303\251", "é", "é"),
        (r"\yb.", "ab1 b2", "b2"),
        ("*a{x})", "*a{x})", "*a{x})"),
        ("{a{2}", "{aaa", "{aa"),
    ] {
        assert_eq!(find(Dialect::Awk, pattern, text), Some(found), "{pattern}");
    }
}

#[test]
fn a_line_is_matched_by_itself() {
    let find_line = |pattern: &str, lines: &[u8]| {
        let finder = LineFinder::new(&[pattern], Syntax::new(Dialect::Egrep, true), b'\n');
        finder.unwrap().find_at(lines, 0)
    };
    assert_eq!(find_line(r"a\sb", b"a\nb\na b\n"), Some(4..7));
    assert_eq!(find_line(r"\bb", b"ab\nb"), Some(3..4));
    assert_eq!(find_line("^$", b"a\n\n"), Some(2..2));
    assert_eq!(find_line("^$", b"a\n"), None);
}

#[test]
fn a_pattern_that_would_exhaust_the_stack_or_the_memory_is_refused() {
    let nested = "(".repeat(10_000) + &")".repeat(10_000);
    let repeated = format!("a{}", "*".repeat(10_000));
    for pattern in [&nested, &repeated, "((a{1000}){1000}){1000}"] {
        let built = Regex::new(pattern.as_bytes(), Syntax::new(Dialect::Extended, true));
        assert_eq!(built.err(), Some(Error::TooBig));
    }
}
