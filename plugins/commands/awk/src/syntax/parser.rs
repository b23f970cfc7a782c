//! The parser's state, and the top level of a program.

use std::mem;

use toolcell_command::{Error, Result};

use super::{
    ast::{Function, Print, Program, Statement, StatementKind},
    lexer::Lexer,
    token::Token,
};

/// The greatest height of a syntax tree. Parsing, compiling and dropping one all recurse.
const MAX_DEPTH: u32 = 400;

pub(crate) fn parse(source: &[u8]) -> Result<Program> {
    let mut lexer = Lexer::new(source);
    let token = lexer.next()?;
    Parser { lexer, token, depth: 0, deepest: 0, is_in_print: false }.program()
}

pub(super) struct Parser<'a> {
    pub(super) lexer: Lexer<'a>,
    /// The next token.
    pub(super) token: Token,
    depth: u32,
    /// The greatest depth in what the innermost [`Self::nested`] has parsed so far.
    deepest: u32,
    /// Whether `>` and `|` are redirections here.
    pub(super) is_in_print: bool,
}

impl Parser<'_> {
    fn program(mut self) -> Result<Program> {
        let mut program = Program::default();
        loop {
            self.skip_terminators()?;
            let section = match self.token {
                Token::End => return Ok(program),
                Token::Keyword("BEGIN") => &mut program.begin,
                Token::Keyword("BEGINFILE") => &mut program.begin_file,
                Token::Keyword("ENDFILE") => &mut program.end_file,
                Token::Keyword("END") => &mut program.end,
                Token::Keyword("function" | "func") => {
                    program.functions.push(self.function()?);
                    continue;
                }
                _ => {
                    program.rules.push(self.rule()?);
                    continue;
                }
            };
            self.advance()?;
            section.push(self.block()?);
        }
    }

    fn function(&mut self) -> Result<Function> {
        self.advance()?;
        let (Token::Name(name) | Token::FunctionName(name)) = self.token.clone() else {
            return Err(self.expected("a name that is not a keyword or a built-in function"));
        };
        self.advance()?;
        self.expect("(")?;
        let mut parameters = Vec::new();
        while !self.eat(")")? {
            if !parameters.is_empty() {
                self.expect(",")?;
                self.skip_newlines()?;
            }
            parameters.push(self.name()?);
        }
        self.skip_newlines()?;
        Ok(Function { name, parameters, body: self.block()? })
    }

    fn rule(&mut self) -> Result<Statement> {
        if self.is_at("{") {
            return self.block();
        }
        let line = self.lexer.line;
        let pattern = self.expression()?;
        let last = if self.eat(",")? {
            self.skip_newlines()?;
            Some(self.expression()?)
        } else {
            None
        };
        let action = if self.is_at("{") {
            self.block()?
        } else {
            self.end_statement()?;
            Statement { line, kind: StatementKind::Print(Print::default()) }
        };
        let kind = match last {
            Some(last) => StatementKind::Range(Box::new([pattern, last]), Box::new(action)),
            None => StatementKind::If(vec![(pattern, action)], None),
        };
        Ok(Statement { line, kind })
    }

    /// Takes the next token.
    pub(super) fn advance(&mut self) -> Result<Token> {
        Ok(mem::replace(&mut self.token, self.lexer.next()?))
    }

    pub(super) fn is_at(&self, word: &str) -> bool {
        matches!(self.token, Token::Symbol(next) | Token::Keyword(next) if next == word)
    }

    /// Takes the next token if it is this symbol or keyword.
    pub(super) fn eat(&mut self, word: &str) -> Result<bool> {
        let is_next = self.is_at(word);
        if is_next {
            self.advance()?;
        }
        Ok(is_next)
    }

    pub(super) fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word)? { Ok(()) } else { Err(self.expected(&format!("`{word}'"))) }
    }

    pub(super) fn name(&mut self) -> Result<String> {
        let Token::Name(name) = self.token.clone() else {
            return Err(self.expected("the name of a variable"));
        };
        self.advance()?;
        Ok(name)
    }

    pub(super) fn skip_newlines(&mut self) -> Result<()> {
        while self.token == Token::Newline {
            self.advance()?;
        }
        Ok(())
    }

    pub(super) fn skip_terminators(&mut self) -> Result<()> {
        while matches!(self.token, Token::Newline | Token::Symbol(";")) {
            self.advance()?;
        }
        Ok(())
    }

    /// Runs `parse` a level deeper in the tree.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let deepest = mem::replace(&mut self.deepest, depth);
        self.deepen()?;
        let parsed = parse(self);
        self.depth = depth;
        self.deepest = self.deepest.max(deepest);
        parsed
    }

    /// Counts a level of the tree, until the enclosing [`Self::nested`] returns. What that has
    /// parsed so far becomes an operand, and so sinks by a level too.
    pub(super) fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        self.deepest += 1;
        if self.deepest > MAX_DEPTH {
            return Err(super::error(self.lexer.line, "the program is nested too deeply"));
        }
        Ok(())
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        if self.is_at("|&") {
            return self.lexer.error("coprocesses are not supported here");
        }
        self.lexer.error(&format!("syntax error: expected {what}"))
    }
}
