//! The parser's state, and the top level of a program.

use std::{io, mem};

use toolcell_command::{Input, warn};

use super::lexer::{Lexer, Token};
use crate::code::{Function, Item, Local, LocalKind, Name, Op};

/// How deep statements and expressions may nest, since parsing them recurses.
const MAX_DEPTH: u32 = 500;

/// Why parsing ends early.
pub(super) enum Stop {
    Invalid(String),
    Quit,
    Unreadable(io::Error),
}

pub(super) type Result<T = ()> = std::result::Result<T, Stop>;

pub(crate) struct Parser {
    /// What errors call the input.
    name: String,
    lexer: Lexer,
    next: Option<Token>,
    depth: u32,
    pub(super) ops: Vec<Op>,
    pub(super) loops: Vec<Loop>,
    pub(super) is_in_function: bool,
}

pub(super) struct Loop {
    pub(super) continue_at: usize,
    pub(super) breaks: Vec<usize>,
}

impl Parser {
    pub(crate) fn new(name: String, input: Input) -> Self {
        let lexer = Lexer::new(input);
        Self {
            name,
            lexer,
            next: None,
            depth: 0,
            ops: Vec::new(),
            loops: Vec::new(),
            is_in_function: false,
        }
    }

    /// The next line or definition. An error is reported, and the rest of its line is skipped.
    pub(crate) fn item(&mut self) -> io::Result<Item> {
        loop {
            self.ops.clear();
            self.loops.clear();
            match self.line() {
                Ok(item) => return Ok(item),
                Err(Stop::Quit) => return Ok(Item::Quit),
                Err(Stop::Unreadable(error)) => return Err(error),
                Err(Stop::Invalid(problem)) => {
                    warn(format_args!("{}:{}: {problem}", self.name, self.lexer.line_number));
                }
            }
            while !matches!(self.next.take(), Some(Token::Symbol("\n") | Token::End)) {
                self.next = Some(self.lexer.next()?);
            }
        }
    }

    fn line(&mut self) -> Result<Item> {
        if *self.peek()? == Token::End {
            return Ok(Item::End);
        }
        self.is_in_function = self.eat("define")?;
        if self.is_in_function {
            return self.definition();
        }
        while !self.eat("\n")? {
            if !self.eat(";")? {
                self.statement()?;
                self.expect_one_ahead(&[";", "\n"])?;
            }
        }
        Ok(Item::Statements(mem::take(&mut self.ops)))
    }

    fn definition(&mut self) -> Result<Item> {
        let mut function = Function { is_void: self.eat("void")?, ..Function::default() };
        let name = self.name()?;
        self.expect("(")?;
        if !self.eat(")")? {
            function.parameters = self.locals()?;
            self.expect(")")?;
        }
        self.skip_newlines()?;
        self.expect("{")?;
        self.skip_newlines()?;
        if self.eat("auto")? {
            function.autos = self.locals()?;
        }
        self.rest_of_block()?;
        self.ops.extend([Op::Constant("0".into()), Op::Return]);
        function.body = mem::take(&mut self.ops);
        Ok(Item::Definition(name, function))
    }

    fn locals(&mut self) -> Result<Vec<Local>> {
        let mut locals = Vec::new();
        while locals.is_empty() || self.eat(",")? {
            let mut kind = if self.eat("*")? { LocalKind::Reference } else { LocalKind::Number };
            let name = self.name()?;
            if kind == LocalKind::Number && self.is_at("[")? {
                kind = LocalKind::Array;
            }
            if kind != LocalKind::Number {
                self.expect("[")?;
                self.expect("]")?;
            }
            locals.push(Local { name, kind });
        }
        Ok(locals)
    }

    pub(super) fn peek(&mut self) -> Result<&Token> {
        let token = self.advance()?;
        Ok(self.next.insert(token))
    }

    pub(super) fn advance(&mut self) -> Result<Token> {
        self.next.take().map_or_else(|| self.lexer.next().map_err(Stop::Unreadable), Ok)
    }

    pub(super) fn is_at(&mut self, symbol: &'static str) -> Result<bool> {
        Ok(*self.peek()? == Token::Symbol(symbol))
    }

    pub(super) fn eat(&mut self, symbol: &'static str) -> Result<bool> {
        let is_next = self.is_at(symbol)?;
        if is_next {
            self.next = None;
        }
        Ok(is_next)
    }

    pub(super) fn expect(&mut self, symbol: &'static str) -> Result {
        self.expect_one_ahead(&[symbol])?;
        self.advance().map(drop)
    }

    /// Checks the next token, and leaves it.
    pub(super) fn expect_one_ahead(&mut self, symbols: &[&str]) -> Result {
        match self.peek()? {
            Token::Symbol(next) if symbols.contains(next) => Ok(()),
            _ => Err(self.unexpected()),
        }
    }

    pub(super) fn name(&mut self) -> Result<Name> {
        let Token::Name(name) = self.peek()?.clone() else { return Err(self.unexpected()) };
        self.next = None;
        Ok(name)
    }

    pub(super) fn skip_newlines(&mut self) -> Result {
        while self.eat("\n")? {}
        Ok(())
    }

    pub(super) fn unexpected(&self) -> Stop {
        Stop::Invalid(match self.next {
            Some(Token::Illegal(byte)) => format!("illegal character: {}", byte.escape_ascii()),
            Some(Token::End) => {
                "syntax error: the input ends too early, or lacks its last line break".into()
            }
            _ => "syntax error".into(),
        })
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Stop::Invalid("the program is nested too deeply".into()));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Appends a jump whose target is not known yet, and returns its address.
    pub(super) fn jump(&mut self, jump: fn(usize) -> Op) -> usize {
        self.ops.push(jump(0));
        self.ops.len() - 1
    }

    /// Makes a jump lead to the next instruction.
    pub(super) fn land(&mut self, jump: usize) {
        let here = self.ops.len();
        if let Op::Jump(target) | Op::JumpIfZero(target) = &mut self.ops[jump] {
            *target = here;
        }
    }
}
