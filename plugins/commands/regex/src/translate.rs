//! Rewrites a POSIX expression in the syntax of `regex-syntax`, and parses that.

use regex_syntax::ParserBuilder;

use crate::{
    Dialect, Error, Extent, Syntax, bracket,
    text::{Literal, escape},
    translation::Translation,
};

/// POSIX's `RE_DUP_MAX`, as in glibc.
const MOST_REPEATS: u32 = 32_767;
const DEEPEST_NESTING: usize = 100;

type Result<T> = std::result::Result<T, Error>;

pub(crate) fn translate(patterns: &[impl AsRef<[u8]>], syntax: Syntax) -> Result<Translation> {
    let mut translator = Translator {
        rest: &[],
        syntax,
        pattern: String::new(),
        groups: vec![0],
        references: vec![None],
        earlier_groups: 0,
        closed_groups: Vec::new(),
        has_alternatives: patterns.len() > 1,
        repetitions: 0,
        idle_operator: None,
    };
    for (index, pattern) in patterns.iter().enumerate() {
        if index > 0 {
            translator.pattern.push('|');
        }
        translator.whole(pattern.as_ref())?;
    }
    let Translator { pattern, groups, references, idle_operator, .. } = translator;
    let pattern = match syntax.extent {
        _ if patterns.is_empty() => "[a&&b]".into(),
        Extent::Any => pattern,
        // A half boundary alone does not match beside a stray byte.
        Extent::Word => format!(r"(?:\b{{start-half}}|\<)(?:{pattern})(?:\b{{end-half}}|\>)"),
        Extent::Whole => format!(r"\A(?:{pattern})\z"),
    };
    let hir = ParserBuilder::new()
        .utf8(false)
        .unicode(syntax.utf8)
        .case_insensitive(syntax.ignore_case)
        .multi_line(syntax.multiline.is_some())
        .line_terminator(syntax.multiline.unwrap_or(b'\n'))
        .dot_matches_new_line(syntax.multiline.is_none())
        .build()
        .parse(&pattern)
        .map_err(|_| Error::TooBig)?;
    let greedy_is_longest = !translator.has_alternatives && translator.repetitions <= 1;
    Ok(Translation { hir, syntax, groups, references, greedy_is_longest, idle_operator })
}

struct Translator<'a> {
    rest: &'a [u8],
    syntax: Syntax,
    pattern: String,
    groups: Vec<usize>,
    references: Vec<Option<usize>>,
    /// The number of groups in the patterns before this one.
    earlier_groups: usize,
    /// The groups that a back-reference may name here.
    closed_groups: Vec<usize>,
    has_alternatives: bool,
    repetitions: usize,
    idle_operator: Option<u8>,
}

impl<'a> Translator<'a> {
    fn whole(&mut self, pattern: &'a [u8]) -> Result<()> {
        self.rest = pattern;
        self.earlier_groups = self.groups.len() - 1;
        match self.syntax.dialect {
            Dialect::Literal => {
                while !self.rest.is_empty() {
                    self.literal(Literal::take)?;
                }
            }
            Dialect::Wildcard => self.wildcards()?,
            _ => self.alternatives(0)?,
        }
        if self.rest.is_empty() { Ok(()) } else { Err(Error::UnopenedGroup) }
    }

    fn wildcards(&mut self) -> Result<()> {
        while let [first, rest @ ..] = self.rest {
            self.rest = match first {
                b'*' => {
                    self.pattern.push_str("(?s-u:.)*");
                    self.repetitions += 1;
                    rest
                }
                b'?' => {
                    self.pattern.push_str(r"(?:.|(?-u:[\x80-\xFF]))");
                    self.has_alternatives = true;
                    rest
                }
                // A bracket that opens no valid expression is an ordinary character.
                b'[' if let Ok(after) =
                    bracket::translate(rest, self.syntax, &mut self.pattern) =>
                {
                    after
                }
                _ => {
                    if *first == b'\\' && !rest.is_empty() {
                        self.rest = rest;
                    }
                    self.literal(Literal::take)?;
                    self.rest
                }
            };
        }
        Ok(())
    }

    /// The length of the operator `symbol`, if it is next.
    fn operator_length(&self, symbol: u8) -> Option<usize> {
        let dialect = self.syntax.dialect;
        let operator: &[u8] =
            if dialect.escapes_operator(symbol) { &[b'\\', symbol] } else { &[symbol] };
        let after = self.rest.strip_prefix(operator)?;
        let is_operator = match (symbol, dialect) {
            (b'{', Dialect::Emacs) => false,
            (b'{', Dialect::Egrep | Dialect::Awk) => {
                after.iter().find(|byte| !matches!(byte, b'0'..=b'9' | b',')) == Some(&b'}')
            }
            _ => true,
        };
        is_operator.then_some(operator.len())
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
            return Err(Error::TooBig);
        }
        let closed_before = self.closed_groups.len();
        let mut closed_in_branches = Vec::new();
        loop {
            self.branch(depth)?;
            closed_in_branches.extend(self.closed_groups.drain(closed_before..));
            if !self.eat_operator(b'|') {
                break;
            }
            self.pattern.push('|');
            self.has_alternatives = true;
        }
        self.closed_groups.extend(closed_in_branches);
        Ok(())
    }

    fn branch(&mut self, depth: usize) -> Result<()> {
        let dialect = self.syntax.dialect;
        let unopened_is_literal = depth == 0 && matches!(dialect, Dialect::Egrep | Dialect::Awk);
        let mut is_first = true;
        while !self.at_end_of_branch() || (unopened_is_literal && self.at_operator(b")")) {
            let start = self.pattern.len();
            let is_anchor = self.anchor(is_first);
            if dialect == Dialect::Egrep && is_first && self.at_operator(b"*+?{") {
                self.idle_operator = self.rest.first().copied();
                if !is_anchor {
                    self.pattern.push_str("(?:)");
                }
            } else if !is_anchor {
                self.atom(depth)?;
            }
            if !is_anchor || dialect == Dialect::Egrep {
                self.repetitions(start)?;
            }
            is_first = false;
        }
        Ok(())
    }

    /// Translates an anchor if one is next. In a basic expression, `^` and `$` are anchors only at
    /// the ends of a branch.
    fn anchor(&mut self, is_first: bool) -> bool {
        let dialect = self.syntax.dialect;
        let before = self.rest;
        let (anchor, rest) = match before {
            [b'^', rest @ ..] if is_first || dialect.is_extended() => ("^", rest),
            [b'$', rest @ ..] => ("$", rest),
            [b'\\', b'`', rest @ ..] => (r"\A", rest),
            [b'\\', b'\'', rest @ ..] => (r"\z", rest),
            [b'\\', b'<', rest @ ..] => (r"\<", rest),
            [b'\\', b'>', rest @ ..] => (r"\>", rest),
            [b'\\', b'b', rest @ ..] if dialect != Dialect::Awk => (r"\b", rest),
            [b'\\', b'y', rest @ ..] if dialect == Dialect::Awk => (r"\b", rest),
            [b'\\', b'B', rest @ ..] => (r"\B", rest),
            _ => return false,
        };
        self.rest = rest;
        if anchor == "$" && !dialect.is_extended() && !self.at_end_of_branch() {
            self.rest = before;
            return false;
        }
        // The group keeps a `{` that follows `\b` from being read as a part of it.
        self.pattern.extend(["(?:", anchor, ")"]);
        true
    }

    fn atom(&mut self, depth: usize) -> Result<()> {
        let dialect = self.syntax.dialect;
        // With nothing before it, any other operator of repetition is an ordinary character.
        let refused: &[u8] = match dialect {
            Dialect::Extended => b"*+?{",
            Dialect::Basic => b"{",
            _ => b"",
        };
        if self.at_operator(refused) {
            return Err(Error::NothingToRepeat);
        }
        if self.eat_operator(b'(') {
            return self.group(depth);
        }
        self.rest = match self.rest {
            [b'.', rest @ ..] => {
                self.pattern.push('.');
                rest
            }
            [b'[', rest @ ..] => bracket::translate(rest, self.syntax, &mut self.pattern)?,
            [b'\\', class @ (b'w' | b'W' | b's' | b'S'), rest @ ..] => {
                self.pattern.extend(['\\', char::from(*class)]);
                rest
            }
            [b'\\', rest @ ..] if dialect == Dialect::Awk => {
                self.rest = rest;
                return self.literal(Literal::take_awk_escape);
            }
            [b'\\', digit @ b'1'..=b'9', rest @ ..] => {
                let number = self.earlier_groups + usize::from(digit - b'0');
                if !self.closed_groups.contains(&number) {
                    return Err(Error::BackReference);
                }
                self.pattern.push_str("((?s-u:.)*)");
                self.references.push(Some(self.groups[number]));
                rest
            }
            [b'\\', rest @ ..] | rest => {
                self.rest = rest;
                return self.literal(Literal::take);
            }
        };
        Ok(())
    }

    fn literal(&mut self, take: fn(&mut &[u8], bool) -> Option<Literal>) -> Result<()> {
        match take(&mut self.rest, self.syntax.utf8).ok_or(Error::TrailingBackslash)? {
            Literal::Character(code) => self.pattern.push_str(&escape(code)),
            Literal::Stray(byte) => self.pattern.push_str(&format!(r"(?-u:\x{byte:02X})")),
        }
        Ok(())
    }

    fn group(&mut self, depth: usize) -> Result<()> {
        let number = self.groups.len();
        self.groups.push(self.references.len());
        self.references.push(None);
        self.pattern.push('(');
        self.alternatives(depth + 1)?;
        if !self.eat_operator(b')') {
            return Err(Error::UnclosedGroup);
        }
        self.pattern.push(')');
        self.closed_groups.push(number);
        Ok(())
    }

    /// Applies any `*`, `+`, `?` and intervals to the atom that starts at `start` of the result.
    fn repetitions(&mut self, start: usize) -> Result<()> {
        let mut is_repeated = false;
        while self.at_operator(b"*+?{") {
            if is_repeated {
                if self.syntax.dialect == Dialect::Basic && self.at_operator(b"*{") {
                    return Err(Error::NothingToRepeat);
                }
                // POSIX has no lazy repetition: `a*?` is `(a*)?`.
                self.pattern.insert_str(start, "(?:");
                self.pattern.push(')');
            }
            match b"*+?".iter().find(|&&symbol| self.eat_operator(symbol)) {
                Some(&symbol) => self.pattern.push(symbol.into()),
                None => self.interval()?,
            }
            is_repeated = true;
            self.repetitions += 1;
        }
        Ok(())
    }

    fn interval(&mut self) -> Result<()> {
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
            return Err(if self.rest.contains(&b'}') {
                Error::Interval
            } else {
                Error::UnclosedBrace
            });
        }
        let least =
            least.filter(|&least| most.is_none_or(|most| least <= most)).ok_or(Error::Interval)?;
        if most.unwrap_or(least) > MOST_REPEATS {
            return Err(Error::TooBig);
        }
        let most = most.map(|most| most.to_string()).unwrap_or_default();
        self.pattern.push_str(&format!("{{{least},{most}}}"));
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
