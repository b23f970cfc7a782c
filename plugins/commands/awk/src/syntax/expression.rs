//! Parsing expressions, by precedence climbing.

use std::mem;

use toolcell_command::Result;

use super::{
    Builtin,
    ast::{Arithmetic, Comparison, Expr, Lvalue, Source},
    parser::Parser,
    token::Token,
};

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Lowest,
    Conditional,
    Or,
    And,
    In,
    Match,
    Compare,
    Pipe,
    Concatenate,
    Sum,
    Product,
    Power,
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.above(Precedence::Lowest)
    }

    pub(super) fn concatenation(&mut self) -> Result<Expr> {
        self.above(Precedence::Pipe)
    }

    pub(super) fn expression_list(&mut self) -> Result<Vec<Expr>> {
        let mut list = vec![self.expression()?];
        while self.eat(",")? {
            self.skip_newlines()?;
            list.push(self.expression()?);
        }
        Ok(list)
    }

    pub(super) fn variable_or_element(&mut self) -> Result<Lvalue> {
        let mut lvalue = Lvalue::Variable(self.name()?);
        while self.eat("[")? {
            self.deepen()?;
            lvalue = Lvalue::Element(Box::new(lvalue), self.list_until("]")?);
        }
        Ok(lvalue)
    }

    /// Parses an expression whose operators all bind more tightly than `floor`.
    fn above(&mut self, floor: Precedence) -> Result<Expr> {
        self.nested(|parser| {
            let mut left = parser.unary()?;
            while let Some(precedence) = parser.infix_precedence()
                && precedence > floor
            {
                parser.deepen()?;
                left = parser.infix(left, precedence)?;
            }
            Ok(left)
        })
    }

    fn infix_precedence(&self) -> Option<Precedence> {
        Some(match self.token {
            Token::Compare(Comparison::Greater) | Token::Symbol("|") if self.is_in_print => {
                return None;
            }
            Token::Symbol("?") => Precedence::Conditional,
            Token::Symbol("||") => Precedence::Or,
            Token::Symbol("&&") => Precedence::And,
            Token::Keyword("in") => Precedence::In,
            Token::Symbol("~" | "!~") => Precedence::Match,
            Token::Compare(_) => Precedence::Compare,
            Token::Symbol("|") => Precedence::Pipe,
            Token::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) => Precedence::Sum,
            Token::Arithmetic(Arithmetic::Power) => Precedence::Power,
            Token::Arithmetic(_) => Precedence::Product,
            _ if self.token.starts_operand() => Precedence::Concatenate,
            _ => return None,
        })
    }

    fn infix(&mut self, left: Expr, precedence: Precedence) -> Result<Expr> {
        if precedence == Precedence::Concatenate {
            let mut parts = vec![left];
            while self.token.starts_operand() {
                parts.push(self.above(precedence)?);
            }
            return Ok(Expr::Concatenate(parts));
        }
        let operator = self.advance()?;
        match operator {
            Token::Symbol("?") => return self.conditional(left),
            Token::Symbol("|") => return self.piped_getline(left),
            Token::Keyword("in") => {
                let subscripts = if let Expr::Group(list) = left { list } else { vec![left] };
                return Ok(Expr::In(subscripts, self.variable_or_element()?));
            }
            Token::Symbol("&&" | "||") => self.skip_newlines()?,
            _ => {}
        }
        // A power groups from the right.
        let floor = if precedence == Precedence::Power { Precedence::Product } else { precedence };
        let operands = Box::new([left, self.above(floor)?]);
        Ok(match operator {
            Token::Arithmetic(operator) => Expr::Arithmetic(operator, operands),
            Token::Compare(_) if self.infix_precedence() == Some(Precedence::Compare) => {
                return Err(self.expected("parentheses around a comparison that is compared"));
            }
            Token::Compare(comparison) => Expr::Compare(comparison, operands),
            Token::Symbol("&&") => Expr::And(operands),
            Token::Symbol("||") => Expr::Or(operands),
            Token::Symbol("~") => Expr::Match(operands),
            _ => Expr::Not(Box::new(Expr::Match(operands))),
        })
    }

    fn conditional(&mut self, condition: Expr) -> Result<Expr> {
        self.skip_newlines()?;
        let then = self.expression()?;
        self.expect(":")?;
        self.skip_newlines()?;
        Ok(Expr::Conditional(Box::new([condition, then, self.expression()?])))
    }

    /// Parses an operand with its unary operators. An assignment binds to the lvalue just before
    /// it, whatever comes before that, as in `found && count = 0`.
    fn unary(&mut self) -> Result<Expr> {
        if let Some(operator) = self.prefix_operator()? {
            return Ok(operator(Box::new(self.above(Precedence::Product)?)));
        }
        Ok(match (self.primary()?, &self.token) {
            (Expr::Lvalue(target), &Token::Assign(operator)) => {
                self.advance()?;
                Expr::Assign(target, operator, Box::new(self.expression()?))
            }
            (Expr::Lvalue(target), Token::Symbol("++" | "--")) => {
                Expr::Increment { target, by: self.increment()?, is_postfix: true }
            }
            (other, _) => other,
        })
    }

    fn prefix_operator(&mut self) -> Result<Option<UnaryOperator>> {
        let operator: UnaryOperator = match self.token {
            Token::Symbol("!") => Expr::Not,
            Token::Arithmetic(Arithmetic::Subtract) => Expr::Negate,
            Token::Arithmetic(Arithmetic::Add) => Expr::Plus,
            _ => return Ok(None),
        };
        self.advance()?;
        Ok(Some(operator))
    }

    fn increment(&mut self) -> Result<i8> {
        Ok(if self.advance()? == Token::Symbol("++") { 1 } else { -1 })
    }

    fn primary(&mut self) -> Result<Expr> {
        match &mut self.token {
            Token::Name(_) | Token::Symbol("$") => self.lvalue().map(Expr::Lvalue),
            &mut Token::Number(value) => self.advance().map(|_| Expr::Number(value)),
            Token::String(text) => {
                let text = mem::take(text);
                self.advance().map(|_| Expr::String(text))
            }
            Token::FunctionName(name) => {
                let name = mem::take(name);
                self.advance()?;
                Ok(Expr::Call(name, self.arguments()?))
            }
            &mut Token::Builtin(builtin) => self.builtin(builtin),
            Token::Keyword("getline") => self.getline(),
            Token::Symbol("(") => {
                self.advance()?;
                self.list_until(")").map(Expr::Group)
            }
            Token::Symbol("++" | "--") => {
                let by = self.increment()?;
                Ok(Expr::Increment { target: self.lvalue()?, by, is_postfix: false })
            }
            Token::Symbol("@") => {
                self.advance()?;
                let refusal = "directives and indirect calls are not supported here";
                self.regex()?.map(Expr::TypedRegex).ok_or_else(|| self.lexer.error(refusal))
            }
            _ => self.regex()?.map(Expr::Regex).ok_or_else(|| self.expected("an expression")),
        }
    }

    fn regex(&mut self) -> Result<Option<Vec<u8>>> {
        let (Token::Arithmetic(Arithmetic::Divide) | Token::Assign(Some(Arithmetic::Divide))) =
            self.token
        else {
            return Ok(None);
        };
        let source = self.lexer.regex()?;
        self.advance()?;
        Ok(Some(source))
    }

    fn lvalue(&mut self) -> Result<Lvalue> {
        if !self.eat("$")? {
            return self.variable_or_element();
        }
        let index = self.nested(|parser| match parser.prefix_operator()? {
            Some(operator) => Ok(operator(Box::new(parser.above(Precedence::Product)?))),
            None => parser.primary(),
        })?;
        Ok(Lvalue::Field(Box::new(index)))
    }

    fn builtin(&mut self, builtin: Builtin) -> Result<Expr> {
        self.advance()?;
        let is_bare = builtin == Builtin::Length && !self.is_at("(");
        let arguments = if is_bare { Vec::new() } else { self.arguments()? };
        if !builtin.accepts(arguments.len()) {
            let message = format!("{} can't take {} arguments", builtin.name(), arguments.len());
            return Err(self.lexer.error(&message));
        }
        Ok(Expr::Builtin(builtin, arguments))
    }

    fn arguments(&mut self) -> Result<Vec<Expr>> {
        self.expect("(")?;
        if self.eat(")")? { Ok(Vec::new()) } else { self.list_until(")") }
    }

    fn list_until(&mut self, bracket: &str) -> Result<Vec<Expr>> {
        let was_in_print = mem::replace(&mut self.is_in_print, false);
        let list = self.expression_list()?;
        self.is_in_print = was_in_print;
        self.expect(bracket)?;
        Ok(list)
    }

    fn getline(&mut self) -> Result<Expr> {
        let target = self.getline_target()?;
        if self.token != Token::Compare(Comparison::Less) {
            return Ok(Expr::Getline(None, target));
        }
        self.advance()?;
        let file = self.above(Precedence::Concatenate)?;
        Ok(Expr::Getline(Some((Source::File, Box::new(file))), target))
    }

    fn piped_getline(&mut self, command: Expr) -> Result<Expr> {
        Ok(Expr::Getline(Some((Source::Command, Box::new(command))), self.getline_target()?))
    }

    fn getline_target(&mut self) -> Result<Option<Lvalue>> {
        self.expect("getline")?;
        match self.token {
            Token::Name(_) | Token::Symbol("$") => self.lvalue().map(Some),
            _ => Ok(None),
        }
    }
}

type UnaryOperator = fn(Box<Expr>) -> Expr;
