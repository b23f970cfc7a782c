//! Arithmetic, on integers of 64 bits that wrap around.
//!
//! An expression is known only after its expansion, so it is evaluated while it is parsed.

use super::reference::{Place, Reference};
use crate::{
    stack::Level,
    state::{Flag, Shell, attribute},
    syntax::{Part, matching_end},
    text::{decimal, leading_name, show},
    unwind::{Result, Unwind, error},
};

impl Shell {
    pub(crate) fn evaluate_parts(&mut self, expression: &[Part]) -> Result<i64> {
        let text = self.expand_string(expression)?;
        self.evaluate(&text).map_err(|unwind| self.abort_arithmetic(unwind))
    }

    pub(crate) fn evaluate(&mut self, text: &[u8]) -> Result<i64> {
        let text = text.trim_ascii_start();
        // Most variables hold a plain decimal number, or nothing.
        if text.iter().all(u8::is_ascii_digit) && !text.starts_with(b"0") {
            let append =
                |value: i64, digit: &u8| value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            return Ok(text.iter().fold(0, append));
        }
        let mut evaluator = Evaluator { shell: self, text, at: 0, token: 0, is_skipping: false };
        let _level = evaluator.nest()?;
        let value = evaluator.sequence()?;
        if evaluator.rest().is_empty() {
            Ok(value)
        } else {
            Err(evaluator.error("syntax error in expression"))
        }
    }
}

/// A variable's name, and its subscript.
type Target<'a> = (&'a str, Option<&'a [u8]>);

struct Evaluator<'a> {
    shell: &'a mut Shell,
    text: &'a [u8],
    at: usize,
    /// Where the token that was last looked at starts.
    token: usize,
    /// True in the branch of `&&`, `||` or `?:` that is not taken, which is only parsed.
    is_skipping: bool,
}

/// The binary operator with which `text` starts, and its precedence.
fn binary_operator(text: &[u8]) -> Option<(&[u8], u8)> {
    let (length, precedence) = match text {
        [b'|', b'|', ..] => (2, 1),
        [b'&', b'&', ..] => (2, 2),
        [b'|', ..] => (1, 3),
        [b'^', ..] => (1, 4),
        [b'&', ..] => (1, 5),
        [b'=' | b'!', b'=', ..] => (2, 6),
        [b'<', b'<', ..] | [b'>', b'>', ..] => (2, 8),
        [b'<' | b'>', b'=', ..] => (2, 7),
        [b'<' | b'>', ..] => (1, 7),
        [b'+' | b'-', ..] => (1, 9),
        [b'*', b'*', ..] => (2, 11),
        [b'*' | b'/' | b'%', ..] => (1, 10),
        _ => return None,
    };
    Some((&text[..length], precedence))
}

/// What stands before the `=` of the assignment operator with which `text` starts.
fn assignment_operator(text: &[u8]) -> Option<&[u8]> {
    match binary_operator(text) {
        Some((operator, 3..=5 | 8..=10)) if text.get(operator.len()) == Some(&b'=') => {
            Some(operator)
        }
        None if text.starts_with(b"=") => Some(b""),
        _ => None,
    }
}

impl<'a> Evaluator<'a> {
    /// Skips white space.
    fn rest(&mut self) -> &'a [u8] {
        let rest = self.text[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        if !rest.is_empty() {
            self.token = self.at;
        }
        rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token.as_bytes());
        self.at += if is_next { token.len() } else { 0 };
        is_next
    }

    fn error(&self, message: &str) -> Unwind {
        let token = show(&self.text[self.token..]);
        error!("{}: {message} (error token is \"{token}\")", show(self.text))
    }

    fn nest(&self) -> Result<Level> {
        Level::enter().ok_or_else(|| self.error("expression recursion level exceeded"))
    }

    fn branch(&mut self, is_taken: bool, parse: impl Fn(&mut Self) -> Result<i64>) -> Result<i64> {
        let was_skipping = self.is_skipping;
        self.is_skipping |= !is_taken;
        let value = parse(self);
        self.is_skipping = was_skipping;
        value
    }

    fn sequence(&mut self) -> Result<i64> {
        let mut value = self.assignment()?;
        while self.eat(",") {
            value = self.assignment()?;
        }
        Ok(value)
    }

    fn assignment(&mut self) -> Result<i64> {
        let _level = self.nest()?;
        let start = self.at;
        if let Some(variable) = self.variable()?
            && let Some(operator) = assignment_operator(self.rest())
        {
            self.at += operator.len() + 1;
            if operator.is_empty() {
                let value = self.assignment()?;
                let place = self.place(variable)?;
                return self.write(place, value);
            }
            let place = self.place(variable)?;
            let old = self.read(place.as_ref())?;
            let operand = self.assignment()?;
            let value = self.apply(operator, old, operand)?;
            return self.write(place, value);
        }
        self.at = start;
        let value = self.conditional()?;
        if assignment_operator(self.rest()).is_some() {
            return Err(self.error("attempted assignment to non-variable"));
        }
        Ok(value)
    }

    fn conditional(&mut self) -> Result<i64> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let _level = self.nest()?;
        let then = self.branch(condition != 0, Self::sequence)?;
        if !self.eat(":") {
            return Err(self.error("`:' expected for conditional expression"));
        }
        let otherwise = self.branch(condition == 0, Self::conditional)?;
        Ok(if condition != 0 { then } else { otherwise })
    }

    /// Evaluates the operators whose precedence is above `floor`.
    fn binary(&mut self, floor: u8) -> Result<i64> {
        let mut left = self.unary()?;
        if self
            .rest()
            .first()
            .is_some_and(|next| matches!(next, b'"' | b'#' | b'$' | b'\'' | b'.' | b';' | b'@' | b'['..=b']' | b'`' | b'{' | b'}' | 128..))
        {
            return Err(self.error("syntax error: invalid arithmetic operator"));
        }
        while let Some((operator, precedence)) = binary_operator(self.rest())
            && precedence > floor
            && assignment_operator(self.rest()).is_none()
        {
            let _level = self.nest()?;
            self.at += operator.len();
            let is_decided = (operator == b"&&" && left == 0) || (operator == b"||" && left != 0);
            let floor = precedence - u8::from(operator == b"**");
            let right = self.branch(!is_decided, |evaluator| evaluator.binary(floor))?;
            left = self.apply(operator, left, right)?;
        }
        Ok(left)
    }

    fn apply(&self, operator: &[u8], left: i64, right: i64) -> Result<i64> {
        Ok(match operator {
            b"/" | b"%" if right == 0 && self.is_skipping => 0,
            b"/" | b"%" if right == 0 => return Err(self.error("division by 0")),
            b"**" if right < 0 => return Err(self.error("exponent less than 0")),
            b"**" => power(left, right),
            b"*" => left.wrapping_mul(right),
            b"/" => left.wrapping_div(right),
            b"%" => left.wrapping_rem(right),
            b"+" => left.wrapping_add(right),
            b"-" => left.wrapping_sub(right),
            b"<<" => left.wrapping_shl(right as u32),
            b">>" => left.wrapping_shr(right as u32),
            b"<" => (left < right).into(),
            b">" => (left > right).into(),
            b"<=" => (left <= right).into(),
            b">=" => (left >= right).into(),
            b"==" => (left == right).into(),
            b"!=" => (left != right).into(),
            b"&" => left & right,
            b"^" => left ^ right,
            b"|" => left | right,
            b"&&" => (left != 0 && right != 0).into(),
            _ => (left != 0 || right != 0).into(),
        })
    }

    fn unary(&mut self) -> Result<i64> {
        match *self.rest() {
            [b'+', b'+', ref rest @ ..] | [b'-', b'-', ref rest @ ..]
                if !leading_name(rest.trim_ascii_start()).is_empty() =>
            {
                let step = self.step();
                let variable = self.variable()?.unwrap_or_default();
                let place = self.place(variable)?;
                let value = self.read(place.as_ref())?.wrapping_add(step);
                self.write(place, value)
            }
            [operator @ (b'+' | b'-' | b'!' | b'~'), ..] => {
                let _level = self.nest()?;
                self.at += 1;
                let value = self.unary()?;
                Ok(match operator {
                    b'-' => value.wrapping_neg(),
                    b'!' => (value == 0).into(),
                    b'~' => !value,
                    _ => value,
                })
            }
            [b'(', ..] => {
                self.at += 1;
                let value = self.sequence()?;
                if self.eat(")") { Ok(value) } else { Err(self.error("missing `)'")) }
            }
            [b'0'..=b'9', ..] => self.number(),
            _ => {
                let variable = self.variable()?;
                let variable =
                    variable.ok_or_else(|| self.error("syntax error: operand expected"))?;
                let place = self.place(variable)?;
                let value = self.read(place.as_ref())?;
                match self.step() {
                    0 => Ok(value),
                    step => self.write(place, value.wrapping_add(step)).map(|_| value),
                }
            }
        }
    }

    /// Reads `++` or `--`.
    fn step(&mut self) -> i64 {
        if self.eat("++") { 1 } else { -i64::from(self.eat("--")) }
    }

    fn number(&mut self) -> Result<i64> {
        let rest = self.rest();
        let is_digit = |byte: &&u8| byte.is_ascii_alphanumeric() || b"#@_".contains(byte);
        let token = &rest[..rest.iter().take_while(is_digit).count()];
        self.at += token.len();
        let (base, digits) = match (token, token.iter().position(|byte| *byte == b'#')) {
            ([b'0', ..], Some(_)) => return Err(self.error("invalid number")),
            ([b'0', b'x' | b'X', digits @ ..], _) => (16, digits),
            ([b'0', ..], _) => (8, token),
            (_, Some(at)) => match crate::text::digits(&token[..at]) {
                Some(2..=64) if at + 1 == token.len() => {
                    return Err(self.error("invalid integer constant"));
                }
                Some(base @ 2..=64) => (base as u8, &token[at + 1..]),
                _ => return Err(self.error("invalid arithmetic base")),
            },
            _ => (10, token),
        };
        digits.iter().try_fold(0_i64, |value, byte| {
            let digit = match byte {
                b'0'..=b'9' => byte - b'0',
                b'a'..=b'z' => byte - b'a' + 10,
                b'A'..=b'Z' => byte - b'A' + if base <= 36 { 10 } else { 36 },
                b'@' => 62,
                b'_' => 63,
                _ => return Err(self.error("invalid number")),
            };
            if digit >= base {
                return Err(self.error("value too great for base"));
            }
            Ok(value.wrapping_mul(base.into()).wrapping_add(digit.into()))
        })
    }

    /// Reads a name and its subscript, if a name comes next.
    fn variable(&mut self) -> Result<Option<Target<'a>>> {
        let rest = self.rest();
        let name = leading_name(rest);
        if name.is_empty() {
            return Ok(None);
        }
        if rest.get(name.len()) != Some(&b'[') {
            self.at += name.len();
            return Ok(Some((name, None)));
        }
        let end =
            matching_end(rest, name.len()).ok_or_else(|| self.error("bad array subscript"))?;
        self.at += end;
        Ok(Some((name, Some(&rest[name.len() + 1..end - 1]))))
    }

    /// There is no place while skipping, or for a subscript that is out of range.
    fn place(&mut self, (name, subscript): Target<'a>) -> Result<Option<Place<'a>>> {
        if self.is_skipping {
            return Ok(None);
        }
        let is_nameref =
            self.shell.variables.get(name).is_some_and(|own| own.has(attribute::NAMEREF));
        if subscript.is_none() && !is_nameref {
            return Ok(Some(Place { name: name.into(), key: None, scope: None }));
        }
        let reference = self.shell.resolve(Reference::new(name, subscript))?;
        let place = self.shell.locate(&reference)?;
        if place.is_none() {
            self.shell.warn(&format_args!("{}: bad array subscript", reference.text()));
        }
        Ok(place.map(|Place { name, key, scope }| Place {
            name: name.into_owned().into(),
            key,
            scope,
        }))
    }

    fn read(&mut self, place: Option<&Place>) -> Result<i64> {
        let Some(place) = place else { return Ok(0) };
        match self.shell.value_at(place) {
            Some(text) => self.shell.evaluate(&text),
            None if self.shell.is(Flag::Nounset)
                && !self.shell.stored(place.scope, &place.name).is_some_and(|v| v.is_array()) =>
            {
                Err(self.shell.unbound(&place.name))
            }
            None => Ok(0),
        }
    }

    fn write(&mut self, place: Option<Place>, value: i64) -> Result<i64> {
        if let Some(place) = place {
            self.shell.store(&place, decimal(value), false)?;
        }
        Ok(value)
    }
}

fn power(mut base: i64, mut exponent: i64) -> i64 {
    let mut product: i64 = 1;
    while exponent > 0 {
        if exponent % 2 == 1 {
            product = product.wrapping_mul(base);
        }
        base = base.wrapping_mul(base);
        exponent /= 2;
    }
    product
}
