//! Random text, expressions and commands of sed.

pub(crate) struct Random(u64);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15))
    }

    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    pub(crate) fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    pub(crate) fn repeat(
        &mut self,
        most: usize,
        mut one: impl FnMut(&mut Self) -> String,
    ) -> String {
        (0..=self.below(most)).map(|_| one(self)).collect()
    }

    pub(crate) fn text(&mut self, pieces: &[&str], most: usize) -> String {
        self.repeat(most, |random| random.pick(pieces).into())
    }

    /// An extended expression. `«` marks what has a backslash in a basic one.
    pub(crate) fn regex(&mut self, depth: usize) -> String {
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
    pub(crate) fn command(&mut self, depth: usize) -> String {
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
