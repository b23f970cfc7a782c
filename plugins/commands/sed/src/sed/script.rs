//! A parsed script.

use std::{collections::HashMap, path::PathBuf};

use toolcell_regex::Regex;

use super::substitute::Substitution;

#[derive(Default)]
pub(super) struct Script {
    pub(super) commands: Vec<Command>,
    /// Whether it starts with `#n`, which is the same as `-n`.
    pub(super) quiet: bool,
    /// The files of `w` and `W`, which refer to them by index.
    pub(super) written_files: Vec<PathBuf>,
    /// The files of `R`, which refers to them by index.
    pub(super) read_files: Vec<PathBuf>,
}

pub(super) struct Command {
    pub(super) selector: Selector,
    pub(super) negated: bool,
    pub(super) action: Action,
}

/// The lines that a command applies to.
pub(super) enum Selector {
    All,
    One(Address),
    Range(Address, RangeEnd),
}

pub(super) enum Address {
    Line(u64),
    /// `first~step`, with a step above zero.
    Every {
        first: u64,
        step: u64,
    },
    Last,
    /// None is the empty expression, which stands for the last one used.
    Matching(Option<Regex>),
}

pub(super) enum RangeEnd {
    At(Address),
    /// `+N`
    After(u64),
    /// `~N`
    MultipleOf(u64),
}

/// The target of a jump is the index of a command.
pub(super) enum Action {
    /// `{`. If the line is not selected, the script goes on at `end`.
    Block { end: usize },
    /// `b`, `t` and `T`
    Jump { target: usize, if_replaced: Option<bool> },
    /// `a`. Like those of `i` and `c`, its text ends with a newline or is empty.
    Append(Vec<u8>),
    /// `i`
    Insert(Vec<u8>),
    /// `c`
    Change(Vec<u8>),
    /// `s`
    Substitute(Box<Substitution>),
    /// `y`
    Translate(HashMap<Vec<u8>, Vec<u8>>),
    /// `q` and `Q`
    Quit { code: u8, print: bool },
    /// `l`
    List { width: Option<usize> },
    /// `r`
    AppendFile(PathBuf),
    /// `0r`
    InsertFile(PathBuf),
    /// `R`
    AppendLine(usize),
    /// `w` and `W`
    Write { file: usize, first_line: bool },
    /// `e`. An empty command stands for the pattern space.
    Execute(Vec<u8>),
    /// `=`
    PrintLineNumber,
    /// `F`
    PrintFileName,
    /// `p`
    Print,
    /// `P`
    PrintFirstLine,
    /// `d`
    Delete,
    /// `D`
    DeleteFirstLine,
    /// `n`
    Next,
    /// `N`
    AppendNext,
    /// `g`
    Get,
    /// `G`
    AppendFromHold,
    /// `h`
    Hold,
    /// `H`
    AppendToHold,
    /// `x`
    Exchange,
    /// `z`
    Clear,
}
