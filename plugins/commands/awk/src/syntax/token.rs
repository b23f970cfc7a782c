//! The words and symbols of the language.

use super::{
    Builtin,
    ast::{Arithmetic, Comparison},
};

#[derive(Clone, PartialEq)]
pub(super) enum Token {
    Number(f64),
    String(Vec<u8>),
    Name(String),
    /// A name that is directly followed by `(`.
    FunctionName(String),
    Builtin(Builtin),
    Keyword(&'static str),
    Arithmetic(Arithmetic),
    Assign(Option<Arithmetic>),
    Compare(Comparison),
    /// Any other operator or punctuation.
    Symbol(&'static str),
    Newline,
    End,
}

const KEYWORDS: [&str; 25] = [
    "BEGIN",
    "BEGINFILE",
    "END",
    "ENDFILE",
    "break",
    "case",
    "continue",
    "default",
    "delete",
    "do",
    "else",
    "exit",
    "for",
    "func",
    "function",
    "getline",
    "if",
    "in",
    "next",
    "nextfile",
    "print",
    "printf",
    "return",
    "switch",
    "while",
];

/// A symbol comes before those that it starts with.
const SYMBOLS: [&str; 22] = [
    "++", "--", "&&", "||", "|&", "!~", ">>", "{", "}", "(", ")", "[", "]", ",", ";", "?", ":",
    "|", "!", "~", "$", "@",
];

const COMPARISONS: [(&str, Comparison); 6] = [
    ("<=", Comparison::LessOrEqual),
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    (">=", Comparison::GreaterOrEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

const ARITHMETIC: [(&str, Arithmetic); 7] = [
    ("**", Arithmetic::Power),
    ("^", Arithmetic::Power),
    ("+", Arithmetic::Add),
    ("-", Arithmetic::Subtract),
    ("*", Arithmetic::Multiply),
    ("/", Arithmetic::Divide),
    ("%", Arithmetic::Remainder),
];

impl Token {
    pub(super) fn word(word: &str, is_before_parenthesis: bool) -> Self {
        if let Some(keyword) = KEYWORDS.into_iter().find(|keyword| *keyword == word) {
            Self::Keyword(keyword)
        } else if let Some(builtin) = Builtin::named(word) {
            Self::Builtin(builtin)
        } else if is_before_parenthesis {
            Self::FunctionName(word.to_owned())
        } else {
            Self::Name(word.to_owned())
        }
    }

    /// The operator or punctuation that `text` starts with, and its length.
    pub(super) fn symbol(text: &[u8]) -> Option<(Self, usize)> {
        let is_next = |symbol: &str| text.starts_with(symbol.as_bytes());
        if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| is_next(symbol))
            && !is_next("!=")
        {
            return Some((Self::Symbol(symbol), symbol.len()));
        }
        if let Some((symbol, comparison)) = COMPARISONS.into_iter().find(|(it, _)| is_next(it)) {
            return Some((Self::Compare(comparison), symbol.len()));
        }
        if let Some((symbol, operator)) = ARITHMETIC.into_iter().find(|(it, _)| is_next(it)) {
            return Some(if text.get(symbol.len()) == Some(&b'=') {
                (Self::Assign(Some(operator)), symbol.len() + 1)
            } else {
                (Self::Arithmetic(operator), symbol.len())
            });
        }
        is_next("=").then_some((Self::Assign(None), 1))
    }

    /// Whether it starts the right side of a concatenation.
    pub(super) fn starts_operand(&self) -> bool {
        matches!(
            self,
            Self::Number(_)
                | Self::String(_)
                | Self::Name(_)
                | Self::FunctionName(_)
                | Self::Builtin(_)
                | Self::Keyword("getline")
                | Self::Symbol("$" | "(" | "!" | "++" | "--")
        )
    }
}
