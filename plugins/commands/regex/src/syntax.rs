//! How a pattern is read.

/// A family of regular expressions. Those of one kind differ only in what POSIX leaves undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// POSIX's basic expressions, as in `sed`.
    Basic,
    /// POSIX's extended expressions, as in `sed -E`.
    Extended,
    /// Basic expressions that also allow `a**`, and take a leading `\{` literally.
    Grep,
    /// Extended expressions that take a stray `{` or `)` literally, and ignore a leading `*`.
    Egrep,
    /// Extended expressions with the escapes of awk's strings, also within brackets. `\y` is a word
    /// boundary, a stray `*`, `{` or `)` is literal, and there are no back-references.
    Awk,
    /// The default of `find -regex`: `+` and `?` have no backslash, `\(` and `\|` have one, and
    /// there are neither intervals nor named classes.
    Emacs,
    /// Every character stands for itself.
    Literal,
    /// The wildcards `*`, `?` and `[…]`, as in `fnmatch(3)` without flags.
    Wildcard,
}

impl Dialect {
    pub(crate) fn is_extended(self) -> bool {
        matches!(self, Self::Extended | Self::Egrep | Self::Awk)
    }

    /// Whether `symbol` has to follow a backslash to be an operator.
    pub(crate) fn escapes_operator(self, symbol: u8) -> bool {
        match symbol {
            b'*' => false,
            b'+' | b'?' if self == Self::Emacs => false,
            _ => !self.is_extended(),
        }
    }
}

/// How much of the text a match must cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Any part.
    Any,
    /// A part with no letter, digit or underscore on either side.
    Word,
    /// All of it.
    Whole,
}

/// A dialect and its options.
#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    /// Which characters are operators.
    pub dialect: Dialect,
    /// Whether characters are UTF-8, and not single bytes as in the C locale.
    pub utf8: bool,
    /// Whether a letter also matches its other case.
    pub ignore_case: bool,
    /// The byte that ends a line, if `^` and `$` are to match at every line of the text. Neither
    /// `.` nor `[^a]` then matches that byte.
    pub multiline: Option<u8>,
    /// How much of the text a match must cover.
    pub extent: Extent,
}

impl Syntax {
    /// Wildcards that must match all of a name.
    pub fn wildcard(ignore_case: bool) -> Self {
        let plain = Self::new(Dialect::Wildcard, crate::locale_is_utf8());
        Self { ignore_case, extent: Extent::Whole, ..plain }
    }

    /// A dialect with no options.
    pub fn new(dialect: Dialect, utf8: bool) -> Self {
        Self { dialect, utf8, ignore_case: false, multiline: None, extent: Extent::Any }
    }
}
