//! Rewrites a basic or extended POSIX expression in the syntax of `regex-automata`.

use super::{Syntax, TOO_BIG, bracket};
use crate::sed::first_character;

const NOTHING_TO_REPEAT: &str = "Invalid preceding regular expression";
/// POSIX's `RE_DUP_MAX`, as in glibc.
const MOST_REPEATS: u32 = 32_767;
const DEEPEST_NESTING: usize = 100;

type Result<T> = std::result::Result<T, &'static str>;

pub(super) struct Translation {
    /// A back-reference appears in it as a group that matches any text.
    pub(super) pattern: String,
    /// For each group of the original, its number in `pattern`. The whole match is group 0.
    pub(super) groups: Vec<usize>,
    /// For each group of `pattern` that is a back-reference, the group that it repeats.
    pub(super) references: Vec<Option<usize>>,
    /// Whether it has an alternative or a repetition, so that matches can differ in length.
    pub(super) varies: bool,
}

pub(super) fn translate(pattern: &[u8], syntax: Syntax) -> Result<Translation> {
    let mut translator = Translator {
        rest: pattern,
        syntax,
        closed_groups: Vec::new(),
        result: Translation {
            pattern: String::new(),
            groups: vec![0],
            references: vec![None],
            varies: false,
        },
    };
    translator.alternatives(0)?;
    if !translator.rest.is_empty() {
        return Err("Unmatched ) or \\)");
    }
    Ok(translator.result)
}

struct Translator<'a> {
    rest: &'a [u8],
    syntax: Syntax,
    /// The groups that a back-reference may name here.
    closed_groups: Vec<usize>,
    result: Translation,
}

impl Translator<'_> {
    /// The length of the operator `symbol`, if it is next. In a basic expression, all but `*` have
    /// a backslash.
    fn operator_length(&self, symbol: u8) -> Option<usize> {
        match self.rest {
            [first, ..] if *first == symbol && (self.syntax.extended || symbol == b'*') => Some(1),
            [b'\\', second, ..] if *second == symbol && !self.syntax.extended && symbol != b'*' => {
                Some(2)
            }
            _ => None,
        }
    }

    fn at_operator(&self, symbols: &[u8]) -> bool {
        symbols.iter().any(|&symbol| self.operator_length(symbol).is_some())
    }

    fn eat_operator(&mut self, symbol: u8) -> bool {
        let length = self.operator_length(symbol);
        self.rest = &self.rest[length.unwrap_or(0)..];
        length.is_some()
    }

    fn at_end_of_branch(&self) -> bool {
        self.rest.is_empty() || self.at_operator(b"|)")
    }

    fn alternatives(&mut self, depth: usize) -> Result<()> {
        if depth > DEEPEST_NESTING {
            return Err(TOO_BIG);
        }
        let closed_before = self.closed_groups.len();
        let mut closed_in_branches = Vec::new();
        loop {
            self.branch(depth)?;
            closed_in_branches.extend(self.closed_groups.drain(closed_before..));
            if !self.eat_operator(b'|') {
                break;
            }
            self.result.pattern.push('|');
            self.result.varies = true;
        }
        self.closed_groups.extend(closed_in_branches);
        Ok(())
    }

    fn branch(&mut self, depth: usize) -> Result<()> {
        let mut is_first = true;
        while !self.at_end_of_branch() {
            if !self.anchor(is_first) {
                let start = self.result.pattern.len();
                self.atom(depth)?;
                self.repetitions(start)?;
            }
            is_first = false;
        }
        Ok(())
    }

    /// Translates an anchor if one is next. In a basic expression, `^` and `$` are anchors only at
    /// the ends of a branch.
    fn anchor(&mut self, is_first: bool) -> bool {
        let before = self.rest;
        let (anchor, rest) = match before {
            [b'^', rest @ ..] if is_first || self.syntax.extended => ("^", rest),
            [b'$', rest @ ..] => ("$", rest),
            [b'\\', b'`', rest @ ..] => (r"\A", rest),
            [b'\\', b'\'', rest @ ..] => (r"\z", rest),
            [b'\\', b'<', rest @ ..] => (r"\<", rest),
            [b'\\', b'>', rest @ ..] => (r"\>", rest),
            [b'\\', b'b', rest @ ..] => (r"\b", rest),
            [b'\\', b'B', rest @ ..] => (r"\B", rest),
            _ => return false,
        };
        self.rest = rest;
        if anchor == "$" && !self.syntax.extended && !self.at_end_of_branch() {
            self.rest = before;
            return false;
        }
        self.result.pattern.push_str(anchor);
        true
    }

    fn atom(&mut self, depth: usize) -> Result<()> {
        // With nothing before them, `*`, `\+` and `\?` are ordinary in a basic expression.
        if self.at_operator(if self.syntax.extended { b"*+?{" } else { b"{" }) {
            return Err(NOTHING_TO_REPEAT);
        }
        if self.eat_operator(b'(') {
            return self.group(depth);
        }
        let pattern = &mut self.result.pattern;
        self.rest = match self.rest {
            [b'\\'] => return Err("Trailing backslash"),
            [b'.', rest @ ..] => {
                pattern.push('.');
                rest
            }
            [b'[', rest @ ..] => bracket::translate(rest, self.syntax, pattern)?,
            [b'\\', class @ (b'w' | b'W' | b's' | b'S'), rest @ ..] => {
                pattern.extend(['\\', char::from(*class)]);
                rest
            }
            [b'\\', digit @ b'1'..=b'9', rest @ ..] => {
                let number = usize::from(digit - b'0');
                if !self.closed_groups.contains(&number) {
                    return Err("Invalid back reference");
                }
                pattern.push_str("((?s-u:.)*)");
                self.result.references.push(Some(self.result.groups[number]));
                rest
            }
            [b'\\', rest @ ..] | rest => {
                let character = first_character(rest, self.syntax.utf8);
                match (character, bracket::code(character, self.syntax)) {
                    (_, Some(code)) => pattern.push_str(&bracket::escape(code)),
                    (bytes, None) => pattern.push_str(&format!(r"(?-u:\x{:02X})", bytes[0])),
                }
                &rest[character.len()..]
            }
        };
        Ok(())
    }

    fn group(&mut self, depth: usize) -> Result<()> {
        let number = self.result.groups.len();
        self.result.groups.push(self.result.references.len());
        self.result.references.push(None);
        self.result.pattern.push('(');
        self.alternatives(depth + 1)?;
        if !self.eat_operator(b')') {
            return Err("Unmatched ( or \\(");
        }
        self.result.pattern.push(')');
        self.closed_groups.push(number);
        Ok(())
    }

    /// Applies any `*`, `+`, `?` and intervals to the atom that starts at `start` of the result.
    fn repetitions(&mut self, start: usize) -> Result<()> {
        let mut is_repeated = false;
        while self.at_operator(b"*+?{") {
            if is_repeated {
                if !self.syntax.extended && self.at_operator(b"*{") {
                    return Err(NOTHING_TO_REPEAT);
                }
                // POSIX has no lazy repetition: `a*?` is `(a*)?`.
                self.result.pattern.insert_str(start, "(?:");
                self.result.pattern.push(')');
            }
            match b"*+?".iter().find(|&&symbol| self.eat_operator(symbol)) {
                Some(&symbol) => self.result.pattern.push(symbol.into()),
                None => self.interval()?,
            }
            is_repeated = true;
            self.result.varies = true;
        }
        Ok(())
    }

    fn interval(&mut self) -> Result<()> {
        const INVALID: &str = "Invalid content of \\{\\}";
        self.eat_operator(b'{');
        let least = self.number();
        let (least, most) = match self.rest {
            [b',', rest @ ..] => {
                self.rest = rest;
                (Some(least.unwrap_or(0)), self.number())
            }
            _ => (least, least),
        };
        if !self.eat_operator(b'}') {
            return Err(if self.rest.contains(&b'}') { INVALID } else { "Unmatched \\{" });
        }
        let least = least.filter(|&least| most.is_none_or(|most| least <= most)).ok_or(INVALID)?;
        if most.unwrap_or(least) > MOST_REPEATS {
            return Err(TOO_BIG);
        }
        let most = most.map(|most| most.to_string()).unwrap_or_default();
        self.result.pattern.push_str(&format!("{{{least},{most}}}"));
        Ok(())
    }

    fn number(&mut self) -> Option<u32> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        let values = digits.iter().map(|digit| u32::from(digit - b'0'));
        values.reduce(|number, digit| number.saturating_mul(10).saturating_add(digit))
    }
}
