//! What can be wrong with a pattern.

use std::fmt::{self, Display};

/// Why a pattern is refused. It is shown in the words that scripts know from `regerror`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// `\1` comes before the end of the first group.
    BackReference,
    /// `[:space:]` lacks its outer brackets.
    BareClass,
    /// `[[:name:]]` is no class.
    ClassName,
    /// `[[.name.]]` is not one character.
    Collation,
    /// The bounds in `{}` are no numbers, or are the wrong way round.
    Interval,
    /// A repetition has nothing before it.
    NothingToRepeat,
    /// A range in brackets runs backwards.
    Range,
    /// The pattern is nested too deeply, or its automaton is too large.
    TooBig,
    /// The pattern ends in half an escape.
    TrailingBackslash,
    /// A `{` is not closed.
    UnclosedBrace,
    /// A `[` is not closed.
    UnclosedBracket,
    /// A `(` is not closed.
    UnclosedGroup,
    /// A `)` closes nothing.
    UnopenedGroup,
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BackReference => "Invalid back reference",
            Self::BareClass => "character class syntax is [[:space:]], not [:space:]",
            Self::ClassName => "Invalid character class name",
            Self::Collation => "Invalid collation character",
            Self::Interval => "Invalid content of \\{\\}",
            Self::NothingToRepeat => "Invalid preceding regular expression",
            Self::Range => "Invalid range end",
            Self::TooBig => "Regular expression too big",
            Self::TrailingBackslash => "Trailing backslash",
            Self::UnclosedBrace => "Unmatched \\{",
            Self::UnclosedBracket => "Unmatched [, [^, [:, [., or [=",
            Self::UnclosedGroup => "Unmatched ( or \\(",
            Self::UnopenedGroup => "Unmatched ) or \\)",
        })
    }
}

impl std::error::Error for Error {}
