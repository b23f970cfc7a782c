//! Compiling expressions, by precedence climbing.

use std::cmp::Ordering;

use super::{
    lexer::Token,
    parser::{Parser, Result},
};
use crate::code::{Call, Name, Op, Place};

/// What an expression is at its top, which decides what it prints as a statement.
pub(super) enum Shape {
    Assignment,
    Call,
    /// `name[]`, which only an argument can be.
    Array(Name),
    Other,
}

/// How tightly an operator binds. Unlike in C, `!` binds less tightly than a comparison, and a
/// comparison less than an assignment.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Lowest,
    Or,
    And,
    Compare,
    Sum,
    Product,
    Power,
}

impl Parser {
    pub(super) fn expression(&mut self) -> Result<Shape> {
        self.value_above(Precedence::Lowest)
    }

    pub(super) fn parenthesized(&mut self) -> Result {
        self.expect("(")?;
        self.expression()?;
        self.expect(")")
    }

    fn value_above(&mut self, floor: Precedence) -> Result<Shape> {
        match self.above(floor)? {
            Shape::Array(_) => Err(self.unexpected()),
            shape => Ok(shape),
        }
    }

    /// Compiles an expression whose operators all bind more tightly than `floor`.
    fn above(&mut self, floor: Precedence) -> Result<Shape> {
        self.nested(|parser| {
            let mut shape = parser.operand()?;
            while !matches!(shape, Shape::Array(_))
                && let Token::Symbol(symbol) = *parser.peek()?
                && let Some(precedence) = precedence(symbol)
                && precedence > floor
            {
                parser.advance()?;
                parser.infix(symbol, precedence)?;
                shape = Shape::Other;
            }
            Ok(shape)
        })
    }

    fn infix(&mut self, symbol: &str, precedence: Precedence) -> Result {
        if let Precedence::And | Precedence::Or = precedence {
            return self.logical(precedence);
        }
        // A power groups from the right.
        self.value_above(if precedence == Precedence::Power {
            Precedence::Product
        } else {
            precedence
        })?;
        self.ops.push(match symbol {
            "<" => Op::Compare(Ordering::is_lt),
            "<=" => Op::Compare(Ordering::is_le),
            "==" => Op::Compare(Ordering::is_eq),
            "!=" => Op::Compare(Ordering::is_ne),
            ">=" => Op::Compare(Ordering::is_ge),
            ">" => Op::Compare(Ordering::is_gt),
            _ => Op::Arithmetic(symbol.as_bytes()[0]),
        });
        Ok(())
    }

    fn logical(&mut self, operator: Precedence) -> Result {
        self.ops.push(Op::Duplicate);
        if operator == Precedence::Or {
            self.ops.push(Op::Not);
        }
        let decided = self.jump(Op::JumpIfZero);
        self.ops.push(Op::Pop);
        self.value_above(operator)?;
        self.land(decided);
        self.ops.extend([Op::Not, Op::Not]);
        Ok(())
    }

    fn operand(&mut self) -> Result<Shape> {
        let op = match self.peek()?.clone() {
            Token::Number(text) => self.advance().map(|_| Op::Constant(text))?,
            Token::Symbol("(") => return self.parenthesized().map(|()| Shape::Other),
            Token::Symbol("-") => self.prefix(Precedence::Power, Op::Negate)?,
            Token::Symbol("!") => self.prefix(Precedence::And, Op::Not)?,
            Token::Symbol("length") => {
                self.advance().and_then(|_| self.parenthesized()).map(|()| Op::Length)?
            }
            Token::Symbol("sqrt") => {
                self.advance().and_then(|_| self.parenthesized()).map(|()| Op::SquareRoot)?
            }
            Token::Symbol("read") => {
                self.advance()?;
                self.expect("(")?;
                self.expect(")")?;
                Op::Read
            }
            Token::Symbol(symbol @ ("++" | "--")) => {
                self.advance()?;
                let Named::Place(place) = self.named()? else { return Err(self.unexpected()) };
                self.increment(place, symbol);
                return Ok(Shape::Other);
            }
            _ => {
                return match self.named()? {
                    Named::Place(place) => self.after_place(place),
                    Named::Other(shape) => Ok(shape),
                };
            }
        };
        self.ops.push(op);
        Ok(Shape::Other)
    }

    fn prefix(&mut self, floor: Precedence, op: Op) -> Result<Op> {
        self.advance()?;
        self.value_above(floor).map(|_| op)
    }

    /// Compiles what starts with a name.
    fn named(&mut self) -> Result<Named> {
        let place = if self.eat("scale")? {
            if self.is_at("(")? {
                self.parenthesized()?;
                self.ops.push(Op::ScaleOf);
                return Ok(Named::Other(Shape::Other));
            }
            Place::Scale
        } else if self.eat("ibase")? {
            Place::InputBase
        } else if self.eat("obase")? {
            Place::OutputBase
        } else if self.eat("last")? || self.eat(".")? {
            Place::Last
        } else {
            let name = self.name()?;
            if self.eat("(")? {
                return self.call(name).map(|()| Named::Other(Shape::Call));
            } else if !self.eat("[")? {
                Place::Variable(name)
            } else if self.eat("]")? {
                return Ok(Named::Other(Shape::Array(name)));
            } else {
                self.expression()?;
                self.expect("]")?;
                Place::Element(name)
            }
        };
        Ok(Named::Place(place))
    }

    fn after_place(&mut self, place: Place) -> Result<Shape> {
        match *self.peek()? {
            Token::Symbol(symbol @ ("++" | "--")) => {
                self.advance()?;
                self.increment(place, symbol);
                let undo = if symbol == "++" { b'-' } else { b'+' };
                self.ops.extend([Op::Constant("1".into()), Op::Arithmetic(undo)]);
            }
            Token::Symbol(symbol @ ("=" | "+=" | "-=" | "*=" | "/=" | "%=" | "^=")) => {
                self.advance()?;
                let operator = (symbol != "=").then(|| Op::Arithmetic(symbol.as_bytes()[0]));
                if operator.is_some() {
                    self.load_for_update(&place);
                }
                self.value_above(Precedence::Compare)?;
                self.ops.extend(operator);
                self.ops.push(Op::Store(place));
                return Ok(Shape::Assignment);
            }
            _ => self.ops.push(Op::Load(place)),
        }
        Ok(Shape::Other)
    }

    fn increment(&mut self, place: Place, symbol: &str) {
        self.load_for_update(&place);
        let operator = Op::Arithmetic(symbol.as_bytes()[0]);
        self.ops.extend([Op::Constant("1".into()), operator, Op::Store(place)]);
    }

    /// Loads a value, and keeps its index for a store.
    fn load_for_update(&mut self, place: &Place) {
        if let Place::Element(_) = place {
            self.ops.push(Op::Duplicate);
        }
        self.ops.push(Op::Load(place.clone()));
    }

    fn call(&mut self, function: Name) -> Result {
        let mut arguments = Vec::new();
        while !self.eat(")")? {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(match self.above(Precedence::Lowest)? {
                Shape::Array(name) => Some(name),
                _ => None,
            });
        }
        self.ops.push(Op::Call(Call { function, arguments, is_statement: false }));
        Ok(())
    }
}

enum Named {
    /// Its index is compiled, but it is neither loaded nor stored yet.
    Place(Place),
    Other(Shape),
}

fn precedence(symbol: &str) -> Option<Precedence> {
    Some(match symbol {
        "||" => Precedence::Or,
        "&&" => Precedence::And,
        "<" | "<=" | "==" | "!=" | ">=" | ">" => Precedence::Compare,
        "+" | "-" => Precedence::Sum,
        "*" | "/" | "%" => Precedence::Product,
        "^" => Precedence::Power,
        _ => return None,
    })
}
