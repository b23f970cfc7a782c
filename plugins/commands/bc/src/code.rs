//! A compiled program: instructions for a machine with a stack of numbers.

use std::{cmp::Ordering, rc::Rc};

pub(crate) type Name = Rc<str>;

/// What a line of input comes to.
pub(crate) enum Item {
    Statements(Vec<Op>),
    Definition(Name, Function),
    /// `quit` has been read.
    Quit,
    End,
}

#[derive(Default)]
pub(crate) struct Function {
    pub(crate) is_void: bool,
    pub(crate) parameters: Vec<Local>,
    pub(crate) autos: Vec<Local>,
    pub(crate) body: Vec<Op>,
}

pub(crate) struct Local {
    pub(crate) name: Name,
    pub(crate) kind: LocalKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LocalKind {
    Number,
    Array,
    /// `*name[]`: the caller's array itself, and not a copy.
    Reference,
}

#[derive(Clone)]
pub(crate) enum Place {
    Variable(Name),
    /// Takes the index from the stack.
    Element(Name),
    Scale,
    InputBase,
    OutputBase,
    Last,
}

/// An instruction. It pops its operands, the last of which is on top, and pushes its result.
pub(crate) enum Op {
    /// A number as it is written. Its value depends on `ibase`.
    Constant(String),
    Load(Place),
    /// Takes the value from above the index, and pushes it again.
    Store(Place),
    Duplicate,
    Pop,

    /// One of `+-*/%^`.
    Arithmetic(u8),
    Compare(fn(Ordering) -> bool),
    Negate,
    Not,
    Length,
    ScaleOf,
    SquareRoot,
    Read,

    Jump(usize),
    JumpIfZero(usize),
    Call(Call),
    Return,
    Halt,

    /// Prints a number, and with `true` a line break.
    Print(bool),
    PrintText(Vec<u8>),
}

pub(crate) struct Call {
    pub(crate) function: Name,
    /// The name of each argument that is an array. The others are on the stack.
    pub(crate) arguments: Vec<Option<Name>>,
    /// Whether the call is a whole statement, which prints the result if there is one.
    pub(crate) is_statement: bool,
}
