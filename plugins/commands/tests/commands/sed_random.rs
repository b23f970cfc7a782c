//! Seeded random scripts and regular expressions, against GNU sed.
//!
//! `SED_CASES=6000` runs more of them.

use crate::support::{Call, Dir, assert_none_differ, difference};

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    fn repeat(&mut self, most: usize, mut one: impl FnMut(&mut Self) -> String) -> String {
        (0..=self.below(most)).map(|_| one(self)).collect()
    }

    fn text(&mut self, pieces: &[&str], most: usize) -> String {
        self.repeat(most, |random| random.pick(pieces).into())
    }

    /// An extended expression. `«` marks what has a backslash in a basic one.
    fn regex(&mut self, depth: usize) -> String {
        let branch = |random: &mut Self| {
            random.repeat(3, |random| {
                if depth > 0 && random.below(4) == 0 {
                    return format!(
                        "«({}«){}",
                        random.regex(depth - 1),
                        random.pick(&["", "", "«?"])
                    );
                }
                let atom = random.pick(&["a", "a", "b", "b", "c", ".", "[ab]", "[^a]", r"\w", " "]);
                let repetition = random.pick(&["", "", "", "*", "«+", "«?", "«{2«}", "«{1,2«}"]);
                [atom, repetition].concat()
            })
        };
        let first = branch(self);
        if self.below(3) == 0 { format!("{first}«|{}", branch(self)) } else { first }
    }

    fn address(&mut self) -> String {
        let ends = ["1", "2", "3", "5", "$", "/a/", "/b$/", "/^$/", "0~2", "2~3"];
        let address = match self.below(8) {
            0..=2 => String::new(),
            3..=4 => self.pick(&ends).into(),
            5..=6 => format!("{},{}", self.pick(&ends), self.pick(&ends)),
            _ => format!("{},{}", self.pick(&ends), self.pick(&["+1", "+2", "~2", "~3"])),
        };
        address + self.pick(&["", "", "", "", "!"])
    }

    /// Jumps only go forward, so that every script ends.
    fn command(&mut self, depth: usize) -> String {
        let address = self.address();
        let action = match self.below(12) {
            0 if depth > 0 => format!("{{\n{}}}", self.repeat(3, |it| it.command(depth - 1))),
            0..=2 => {
                let pieces =
                    ["x", " ", r"\n", r"\t", r"\\", r"\ ", "\\\n", ";", "}", "&", "é", r"\q"];
                let start = self.pick(&["", " ", "\\", "\\\n", " \\"]);
                format!("{}{start}{}", self.pick(&["a", "i", "c"]), self.text(&pieces, 4))
            }
            3..=4 => {
                let pattern = self.pick(&["a", "b*", "^", "$", r"\n", ".", r"a\|ab"]);
                let pieces = ["x", "&", r"\n", r"\U", r"\u", r"\L", r"\E", r"\&", ""];
                let flags = self.pick(&["", "", "g", "2", "p", "2g", "Mg", "w out"]);
                format!("s/{pattern}/{}/{flags}", self.text(&pieces, 3))
            }
            5 => self.pick(&["b", "bend", "t", "tend", "T", "Tend", "q", "Q", "q3"]).into(),
            6 => self.pick(&["r two", "R two", "w out", "W out", "y/ab/ba/", "l", "=", "F"]).into(),
            _ => self.pick(&["p", "P", "d", "n", "N", "N", "g", "G", "h", "H", "x", "z"]).into(),
        };
        format!("{address}{action}\n")
    }
}

/// `generate` gives the arguments of one run, over the files `one` and `two`. Exactly the
/// `known` seeds differ.
fn compare(pieces: &[&str], known: &[u64], generate: impl Fn(&mut Random) -> Vec<String>) {
    let count = std::env::var("SED_CASES").map_or(1000, |count| count.parse().unwrap());
    let (ours, real) = (Dir::new(), Dir::new());
    let differences = (0..count).filter_map(|seed: u64| {
        let mut random = Random(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let one = random.text(pieces, 40);
        let two = random.text(pieces, 10);
        for dir in [&ours, &real] {
            dir.write("one", &one);
            dir.write("two", &two);
            dir.write("out", "");
        }
        let words = [vec!["sed".into()], generate(&mut random)].concat();
        let call = Call { locale: "C.UTF-8".into(), words, stdin: None };
        let found = difference((&ours, ours.call_ours(&call)), (&real, real.call_real(&call)));
        let found = match (found, known.contains(&seed)) {
            (None, true) => "  it no longer differs".into(),
            (Some(found), false) => found,
            _ => return None,
        };
        Some(format!("seed {seed}: {:?} on {one:?} and {two:?}\n{found}", call.words))
    });
    assert_none_differ(&differences.take(12).collect::<Vec<_>>());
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
        [option, &script, "one", "two"].map(String::from).into()
    });
}

#[test]
fn random_expressions_match_what_they_match_in_gnu_sed() {
    // There glibc lets `\>` match after a space.
    let known = [623, 3854];
    compare(&["a", "a", "b", "b", "c", "ab", "A", " ", "\n"], &known, |random| {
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
        [option, &script.replace('«', backslash), "one"].map(String::from).into()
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
        ["--sandbox", option, &script, "one"].map(String::from).into()
    });
}
