//! The syntax tree of commands.

use std::{cell::RefCell, rc::Rc};

use serde::{Deserialize, Serialize};

use super::Word;
use crate::text::Bytes;

pub(crate) type List = Vec<Rc<AndOr>>;

/// Pipelines that are joined by `&&` and `||`.
#[derive(Serialize, Deserialize)]
pub(crate) struct AndOr {
    pub pipelines: Vec<Pipeline>,
    pub is_background: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Pipeline {
    /// It comes after `||`, and not after `&&` or first.
    pub follows_or: bool,
    pub is_negated: bool,
    pub time: Option<TimeFormat>,
    /// It is empty after a lone `!` or `time`.
    pub commands: Vec<Rc<Command>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum TimeFormat {
    Default,
    Posix,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Command {
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
    pub line: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Kind {
    Simple(Simple),
    Group(List),
    Subshell(List),
    /// Each condition with its body, and the body of `else`.
    If(Vec<(List, List)>, Option<List>),
    While {
        is_until: bool,
        condition: List,
        body: List,
    },
    For(Iteration),
    Select(Iteration),
    /// The start, the condition and the step.
    ArithmeticFor(Box<[Word; 3]>, List),
    Case(Word, Vec<CaseItem>),
    Arithmetic(Word),
    Conditional(Condition),
    Function {
        name: Bytes,
        body: Rc<Command>,
    },
    Coprocess {
        name: Bytes,
        body: Rc<Command>,
    },
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Simple {
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Iteration {
    pub name: Bytes,
    pub words: Vec<Word>,
    pub body: List,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct CaseItem {
    pub patterns: Vec<Word>,
    pub body: List,
    pub end: CaseEnd,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum CaseEnd {
    /// `;;`
    Stop,
    /// `;&`
    FallThrough,
    /// `;;&`
    KeepTesting,
}

/// What stands in `[[ ]]`.
#[derive(Serialize, Deserialize)]
pub(crate) enum Condition {
    /// The letter of the operator, and the operand.
    Unary(u8, Word),
    Binary(Box<(Word, Bytes, Word)>),
    Not(Box<Condition>),
    Parenthesized(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Redirect {
    pub source: Source,
    pub operator: RedirectOperator,
    pub target: Word,
}

/// What stands before the operator of a redirection.
#[derive(Serialize, Deserialize)]
pub(crate) enum Source {
    Default,
    Number(u32),
    /// `{name}`
    Variable(Bytes),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum RedirectOperator {
    Read,
    Write,
    Append,
    Clobber,
    ReadWrite,
    DuplicateInput,
    DuplicateOutput,
    WriteBoth,
    AppendBoth,
    HereString,
    HereDocument(Rc<HereDocument>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HereDocument {
    pub delimiter: Bytes,
    pub is_quoted: bool,
    pub strips_tabs: bool,
    /// It is filled in when the parser reaches the end of the line.
    pub body: RefCell<Word>,
}

impl RedirectOperator {
    /// The descriptor that is redirected if no number is given.
    pub(crate) fn default_number(&self) -> u32 {
        match self {
            Self::Read
            | Self::ReadWrite
            | Self::DuplicateInput
            | Self::HereString
            | Self::HereDocument(_) => 0,
            _ => 1,
        }
    }
}
