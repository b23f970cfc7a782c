//! The syntax tree.

use super::Builtin;

#[derive(Default)]
pub(crate) struct Program {
    pub(crate) begin: Vec<Statement>,
    pub(crate) begin_file: Vec<Statement>,
    pub(crate) rules: Vec<Statement>,
    pub(crate) end_file: Vec<Statement>,
    pub(crate) end: Vec<Statement>,
    pub(crate) functions: Vec<Function>,
}

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) parameters: Vec<String>,
    pub(crate) body: Statement,
}

pub(crate) struct Statement {
    pub(crate) line: u32,
    pub(crate) kind: StatementKind,
}

pub(crate) enum StatementKind {
    Block(Vec<Statement>),
    Expression(Expr),
    Print(Print),
    /// A chain of `if` and `else if`, and the last `else`. A rule with a pattern is one too.
    If(Vec<(Expr, Statement)>, Option<Box<Statement>>),
    /// A rule with two patterns.
    Range(Box<[Expr; 2]>, Box<Statement>),
    Loop(Box<Loop>),
    ForIn(Box<ForIn>),
    Switch(Expr, Vec<Case>),
    Delete(Lvalue),
    Break,
    Continue,
    Next,
    NextFile,
    Exit(Option<Expr>),
    Return(Option<Expr>),
}

/// `print` or `printf`.
#[derive(Default)]
pub(crate) struct Print {
    pub(crate) is_formatted: bool,
    pub(crate) arguments: Vec<Expr>,
    pub(crate) redirection: Option<(Redirection, Box<Expr>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Redirection {
    Write,
    Append,
    Pipe,
}

/// `while`, `do` or `for`.
pub(crate) struct Loop {
    pub(crate) start: Option<Statement>,
    pub(crate) condition: Option<Expr>,
    pub(crate) step: Option<Statement>,
    pub(crate) body: Statement,
    pub(crate) tests_first: bool,
}

pub(crate) struct ForIn {
    pub(crate) variable: Lvalue,
    pub(crate) array: Lvalue,
    pub(crate) body: Statement,
}

pub(crate) struct Case {
    /// `None` for `default`.
    pub(crate) label: Option<Expr>,
    pub(crate) body: Vec<Statement>,
}

pub(crate) enum Expr {
    Number(f64),
    String(Vec<u8>),
    /// `/…/`, which matches `$0` unless a regular expression is expected in its place.
    Regex(Vec<u8>),
    /// `@/…/`, which is a value.
    TypedRegex(Vec<u8>),
    Lvalue(Lvalue),
    /// Expressions in parentheses. There can be several only before `in` and after `print`.
    Group(Vec<Expr>),
    Assign(Lvalue, Option<Arithmetic>, Box<Expr>),
    Increment {
        target: Lvalue,
        by: i8,
        is_postfix: bool,
    },
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    Match(Box<[Expr; 2]>),
    And(Box<[Expr; 2]>),
    Or(Box<[Expr; 2]>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Plus(Box<Expr>),
    Concatenate(Vec<Expr>),
    Conditional(Box<[Expr; 3]>),
    In(Vec<Expr>, Lvalue),
    Call(String, Vec<Expr>),
    Builtin(Builtin, Vec<Expr>),
    Getline(Option<(Source, Box<Expr>)>, Option<Lvalue>),
}

pub(crate) enum Lvalue {
    Variable(String),
    Field(Box<Expr>),
    Element(Box<Lvalue>, Vec<Expr>),
}

/// What `getline` reads, if not the main input.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    File,
    Command,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}
