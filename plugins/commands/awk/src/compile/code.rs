//! A compiled program: instructions for a machine with a stack of values.

use indexmap::IndexSet;

use super::Special;
use crate::{
    syntax::{
        Builtin,
        ast::{Arithmetic, Comparison, Redirection, Source},
    },
    value::Value,
};

#[derive(Default)]
pub(crate) struct Code {
    pub(crate) ops: Vec<Op>,
    /// For each of `ops`, the line of its statement.
    pub(crate) lines: Vec<u32>,
    pub(crate) constants: Vec<Value>,
    /// The names of the global variables, in the order of their slots.
    pub(crate) globals: IndexSet<String>,
    pub(crate) functions: Vec<Function>,
    pub(crate) sections: Sections,
    /// Whether the program mentions `RT`, which otherwise need not be set for every record.
    pub(crate) uses_terminator: bool,
}

/// Where each kind of rules starts, if the program has any.
#[derive(Default)]
pub(crate) struct Sections {
    pub(crate) begin: Option<usize>,
    pub(crate) begin_file: Option<usize>,
    pub(crate) rules: Option<usize>,
    pub(crate) end_file: Option<usize>,
    pub(crate) end: Option<usize>,
}

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) parameters: Vec<String>,
    pub(crate) start: usize,
}

/// Where a value is kept. What it takes to find the place is on top of an instruction's other
/// operands.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Variable(Variable),
    /// A variable that has an effect when it is assigned.
    Special(Special),
    /// Takes the field's number.
    Field,
    /// Takes a subscript.
    Element(Variable),
    /// Takes an array that is an element of another, and a subscript.
    NestedElement,
}

#[derive(Clone, Copy)]
pub(crate) enum Variable {
    Global(u32),
    Local(u32),
}

/// What an assignment pushes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Nothing,
    Old,
    New,
}

/// An instruction. It pops its operands, the last of which is on top, and pushes its result.
#[derive(Clone, Copy)]
pub(crate) enum Op {
    Number(f64),
    Constant(u32),
    /// Pushes the field with this number.
    Field(u32),
    Load(Place),
    LoadArray(Place),
    /// Pushes a scalar or an array, as an argument of a function.
    LoadAny(Place),
    Pop,

    Assign(Place, Outcome),
    Update(Place, Arithmetic, Outcome),
    /// Concatenates this many values and assigns them. The old value is dropped first, so that
    /// `s = s t` can append in place.
    AssignConcatenation(Place, u32),
    /// `sub`, or with `true` `gsub`.
    Substitute(Place, bool),

    Arithmetic(Arithmetic),
    Compare(Comparison),
    Match,
    /// Matches `$0` against a constant.
    MatchRecord(u32),
    Not,
    Negate,
    Plus,
    Concatenate(u32),
    /// Joins this many subscripts with `SUBSEP`.
    Join(u32),
    /// Takes a subscript and an array.
    In,
    /// Takes a subscript and an array.
    Delete,
    Clear,

    Jump(u32),
    JumpIf(bool, u32),
    /// A comparison and [`Self::JumpIf`] in one.
    JumpIfCompared(Comparison, bool, u32),
    /// Takes an array, and starts a loop over its subscripts.
    StartIteration,
    /// Pushes the next subscript, or jumps if there is none.
    NextSubscript(u32),
    EndIteration,

    Call {
        function: u32,
        arguments: u32,
    },
    Builtin(Builtin, u32),
    Return,
    /// `print` with this many arguments. The target of a redirection is on top of them.
    Print(u32, Option<Redirection>),
    Printf(u32, Option<Redirection>),
    Getline(Option<Source>, Option<Place>),

    Next,
    NextFile,
    /// With `true`, it takes the exit code.
    Exit(bool),
    /// The end of a section.
    Finish,
}

impl Code {
    /// The place of the global variable in `slot`.
    pub(crate) fn global_place(slot: usize) -> Place {
        match Special::ALL.get(slot) {
            Some(&(_, special)) if special.has_effect() => Place::Special(special),
            _ => Place::Variable(Variable::Global(slot as u32)),
        }
    }
}
