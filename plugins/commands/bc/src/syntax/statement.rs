//! Compiling statements.

use super::{
    expression::Shape,
    lexer::Token,
    parser::{Loop, Parser, Result, Stop},
};
use crate::code::Op;

impl Parser {
    /// Compiles what follows a `{`.
    pub(super) fn rest_of_block(&mut self) -> Result {
        while !self.eat("}")? {
            if !self.eat(";")? && !self.eat("\n")? {
                self.statement()?;
                self.expect_one_ahead(&[";", "\n", "}"])?;
            }
        }
        Ok(())
    }

    pub(super) fn statement(&mut self) -> Result {
        self.nested(|parser| {
            let compile = match parser.peek()?.clone() {
                Token::Symbol("{") => Self::rest_of_block,
                Token::Symbol("if") => Self::conditional,
                Token::Symbol("while") => Self::while_loop,
                Token::Symbol("for") => Self::for_loop,
                Token::Symbol("break") => Self::break_loop,
                Token::Symbol("continue") => Self::continue_loop,
                Token::Symbol("return") => Self::return_value,
                Token::Symbol("print") => Self::print,
                Token::Symbol("quit") => return Err(Stop::Quit),
                Token::Symbol("halt") => {
                    return parser.advance().map(|_| parser.ops.push(Op::Halt));
                }
                Token::Text(text) => {
                    return parser.advance().map(|_| parser.ops.push(Op::PrintText(text)));
                }
                _ => return parser.expression_statement(),
            };
            parser.advance()?;
            compile(parser)
        })
    }

    fn expression_statement(&mut self) -> Result {
        match (self.expression()?, self.ops.last_mut()) {
            (Shape::Assignment, _) => self.ops.push(Op::Pop),
            (Shape::Call, Some(Op::Call(call))) => call.is_statement = true,
            _ => self.ops.push(Op::Print(true)),
        }
        Ok(())
    }

    fn body(&mut self) -> Result {
        self.skip_newlines()?;
        self.statement()
    }

    fn conditional(&mut self) -> Result {
        self.parenthesized()?;
        let mut to_end = self.jump(Op::JumpIfZero);
        self.body()?;
        if self.eat("else")? {
            let to_else = std::mem::replace(&mut to_end, self.jump(Op::Jump));
            self.land(to_else);
            self.body()?;
        }
        self.land(to_end);
        Ok(())
    }

    fn while_loop(&mut self) -> Result {
        let test = self.ops.len();
        self.parenthesized()?;
        let to_end = self.jump(Op::JumpIfZero);
        self.loop_body(Loop { continue_at: test, breaks: vec![to_end] })
    }

    fn for_loop(&mut self) -> Result {
        self.expect("(")?;
        self.effect_until(";")?;
        let test = self.ops.len();
        let mut breaks = Vec::new();
        if !self.is_at(";")? {
            self.expression()?;
            breaks.push(self.jump(Op::JumpIfZero));
        }
        self.expect(";")?;
        let to_body = self.jump(Op::Jump);
        let step = self.ops.len();
        self.effect_until(")")?;
        self.ops.push(Op::Jump(test));
        self.land(to_body);
        self.loop_body(Loop { continue_at: step, breaks })
    }

    /// Compiles an expression whose value is not needed, if there is one before `end`.
    fn effect_until(&mut self, end: &'static str) -> Result {
        if !self.is_at(end)? {
            self.expression()?;
            self.ops.push(Op::Pop);
        }
        self.expect(end)
    }

    fn loop_body(&mut self, exits: Loop) -> Result {
        self.loops.push(exits);
        self.body()?;
        self.continue_loop()?;
        for jump in self.loops.pop().into_iter().flat_map(|exits| exits.breaks) {
            self.land(jump);
        }
        Ok(())
    }

    fn innermost_loop(&mut self) -> Result<&mut Loop> {
        self.loops
            .last_mut()
            .ok_or_else(|| Stop::Invalid("break or continue outside a loop".into()))
    }

    fn break_loop(&mut self) -> Result {
        let jump = self.jump(Op::Jump);
        self.innermost_loop()?.breaks.push(jump);
        Ok(())
    }

    fn continue_loop(&mut self) -> Result {
        let target = self.innermost_loop()?.continue_at;
        self.ops.push(Op::Jump(target));
        Ok(())
    }

    fn return_value(&mut self) -> Result {
        if !self.is_in_function {
            return Err(Stop::Invalid("return outside a function".into()));
        }
        if let Token::Symbol(";" | "\n" | "}" | "else") = self.peek()? {
            self.ops.push(Op::Constant("0".into()));
        } else {
            self.expression()?;
        }
        self.ops.push(Op::Return);
        Ok(())
    }

    fn print(&mut self) -> Result {
        loop {
            let op = match self.peek()? {
                Token::Text(text) => {
                    let text = unescape(text);
                    self.advance().map(|_| Op::PrintText(text))?
                }
                _ => self.expression().map(|_| Op::Print(false))?,
            };
            self.ops.push(op);
            if !self.eat(",")? {
                return Ok(());
            }
        }
    }
}

/// An escape that is not known stands for nothing.
fn unescape(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    let mut bytes = text.iter();
    while let Some(&byte) = bytes.next() {
        plain.push(match byte {
            b'\\' => match bytes.next() {
                Some(b'a') => 0x07,
                Some(b'b') => 0x08,
                Some(b'f') => 0x0c,
                Some(b'n') => b'\n',
                Some(b'q') => b'"',
                Some(b'r') => b'\r',
                Some(b't') => b'\t',
                Some(b'\\') => b'\\',
                _ => continue,
            },
            _ => byte,
        });
    }
    plain
}
