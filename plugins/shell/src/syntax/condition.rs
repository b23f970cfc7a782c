//! Parsing `[[ ]]`.

use super::{Condition, Parser, Word, parser::Result, scan::Mode};

pub(crate) fn is_unary_test(operator: &[u8]) -> bool {
    matches!(operator, [b'-', letter] if b"abcdefghknoprstuvwxzGLNORS".contains(letter))
}

pub(crate) fn is_binary_test(operator: &[u8]) -> bool {
    matches!(operator, b"=" | b"==" | b"!=" | b"<" | b">" | b"-nt" | b"-ot" | b"-ef")
        || matches!(operator, b"-eq" | b"-ne" | b"-lt" | b"-le" | b"-gt" | b"-ge")
}

impl Parser<'_> {
    pub(super) fn conditional(&mut self) -> Result<Condition> {
        self.eat("[[");
        let condition = self.disjunction()?;
        if !self.eat("]]") {
            return Err(self.error("syntax error in conditional expression".into()));
        }
        Ok(condition)
    }

    fn disjunction(&mut self) -> Result<Condition> {
        let mut choices = Vec::new();
        while choices.is_empty() || self.eat("||") {
            let mut terms = Vec::new();
            while terms.is_empty() || self.eat("&&") {
                terms.push(self.term()?);
                self.skip_newlines();
            }
            choices.push(Condition::All(terms));
        }
        Ok(Condition::Any(choices))
    }

    fn term(&mut self) -> Result<Condition> {
        let _level = self.nest()?;
        self.skip_newlines();
        if self.eat("(") {
            let inner = self.disjunction()?;
            self.expect(")")?;
            return Ok(Condition::Parenthesized(Box::new(inner)));
        }
        if self.eat("!") {
            return Ok(Condition::Not(Box::new(self.term()?)));
        }
        let left = self.operand(Mode::Plain, "command")?;
        if is_unary_test(&left.text) {
            return Ok(Condition::Unary(
                left.text[1],
                self.operand(Mode::Plain, "unary operator")?,
            ));
        }
        if self.sees_word("]]") || matches!(self.operator(), Some("&&" | "||" | ")")) {
            return Ok(Condition::Unary(b'n', left));
        }
        let operator = match ["<", ">"].into_iter().find(|operator| self.eat(operator)) {
            Some(operator) => operator.into(),
            None => self.word(Mode::Plain)?.unwrap_or_default().text,
        };
        let mode = match &operator[..] {
            b"=~" => Mode::Regex,
            b"=" | b"==" | b"!=" => Mode::Pattern,
            other if is_binary_test(other) => Mode::Plain,
            _ => return Err(self.error("conditional binary operator expected".into())),
        };
        let right = self.operand(mode, "binary operator")?;
        Ok(Condition::Binary(Box::new((left, operator, right))))
    }

    fn operand(&mut self, mode: Mode, of: &str) -> Result<Word> {
        let closer = self.sees_word("]]").then_some("]]");
        let word = if closer.is_some() { None } else { self.word(mode)? };
        word.ok_or_else(|| {
            let token = closer.or(self.operator()).unwrap_or("EOF").replace('\n', "newline");
            self.error(format!("unexpected argument `{token}' to conditional {of}"))
        })
    }
}
