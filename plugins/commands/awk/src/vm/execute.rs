//! The instructions.

use std::{cmp::Ordering, io::Write, mem};

use toolcell_command::{Error, Result, Stdout};

use super::{
    Machine,
    machine::{Frame, Stop},
    place::operand_count,
};
use crate::{
    compile::{Op, Outcome, Place, Special},
    syntax::ast::{Arithmetic, Comparison, Redirection},
    text::append_short,
    value::{self, Value},
};

/// How deep functions may call each other. It turns endless recursion into an error while there
/// is still memory.
const MAX_CALLS: usize = 1_000_000;

/// How deep comparison functions may sort in turn, which takes the machine's own stack.
const MAX_NESTING: u32 = 32;

impl Machine<'_> {
    /// Runs the instructions from `start` to the end of their section or function.
    pub(super) fn execute(&mut self, start: usize) -> Result<(), Stop> {
        let ops = &self.code.ops[..];
        let mut next = start;
        loop {
            let address = next;
            next += 1;
            match self.step(&ops[address], &mut next) {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(Stop::Failed(error)) => {
                    let line = self.code.lines[address];
                    return Err(Error::new(format_args!("line {line}: {error}")).into());
                }
                Err(stop) => return Err(stop),
            }
        }
    }

    /// As [`Self::execute`], in the middle of an instruction.
    pub(super) fn execute_nested(&mut self, start: usize) -> Result<(), Stop> {
        if self.nesting == MAX_NESTING {
            return Err(Error::new("sorts or BEGINFILE rules are nested too deeply").into());
        }
        self.nesting += 1;
        let outcome = self.execute(start);
        self.nesting -= 1;
        outcome
    }

    /// Returns whether to go on, at the address `next`.
    #[inline(always)]
    fn step(&mut self, op: &Op, next: &mut usize) -> Result<bool, Stop> {
        match *op {
            Op::Number(value) => self.stack.push(Value::Number(value)),
            Op::Constant(index) => self.stack.push(self.code.constants[index as usize].clone()),
            Op::Field(number) => {
                let field = self.record.field(number as usize, &self.settings.conversion_format);
                self.stack.push(field);
            }
            Op::Load(Place::Field) => self.load_field().map(|field| self.stack.push(field))?,
            Op::Load(Place::Special(special)) => {
                let value = self.load_special(special);
                self.stack.push(value);
            }
            Op::Load(place) => self.load(place).map(|value| self.stack.push(value))?,
            Op::LoadArray(place) => {
                self.load_array(place).map(|array| self.stack.push(Value::Array(array)))?;
            }
            Op::LoadAny(place) => self.load_argument(place).map(|value| self.stack.push(value))?,
            Op::Pop => self.stack.truncate(self.stack.len() - 1),

            Op::Assign(place, outcome) => {
                let value = self.pop_beneath(place);
                let copy = (outcome == Outcome::New).then(|| value.clone());
                self.assign(place, value)?;
                self.stack.extend(copy);
            }
            Op::Update(place, operator, outcome) => self.update(place, operator, outcome)?,
            Op::AssignConcatenation(place, count) => self.assign_concatenation(place, count)?,
            Op::Substitute(place, is_global) => self.substitute(place, is_global)?,

            Op::Arithmetic(operator) => {
                let right = self.pop_number();
                let left = self.pop_number();
                self.stack.push(Value::Number(calculate(operator, left, right)?));
            }
            Op::Compare(comparison) => {
                let holds = self.compare(comparison);
                self.stack.push(holds.into());
            }
            Op::Match => {
                let pattern = self.pop();
                let subject = self.pop();
                let is_match = self.matcher(&pattern)?.is_match(&self.text(&subject));
                self.stack.push(is_match.into());
            }
            Op::MatchRecord(index) => {
                let matcher = self.matcher(&self.code.constants[index as usize])?;
                let is_match = matcher.is_match(self.record.text(&self.settings.conversion_format));
                self.stack.push(is_match.into());
            }
            Op::Not => {
                let truth = self.pop().is_true();
                self.stack.push((!truth).into());
            }
            Op::Negate | Op::Plus => {
                let value = self.pop_number();
                self.stack.push(Value::Number(if let Op::Plus = op { value } else { -value }));
            }
            Op::Concatenate(count) => self.join(count, b""),
            Op::Join(count) => self.join(count, &self.text(self.get(Special::Subsep))),
            Op::In => {
                let is_present = self.pop_array().get(&self.pop_key()).is_some();
                self.stack.push(is_present.into());
            }
            Op::Delete => self.pop_array().remove(&self.pop_key()),
            Op::Clear => self.pop_array().clear(),

            Op::Jump(target) => *next = target as usize,
            Op::JumpIf(truth, target) => {
                if self.pop().is_true() == truth {
                    *next = target as usize;
                }
            }
            Op::JumpIfCompared(comparison, truth, target) => {
                if self.compare(comparison) == truth {
                    *next = target as usize;
                }
            }
            Op::StartIteration => self.start_iteration()?,
            Op::NextSubscript(target) => {
                match self.iterations.last_mut().and_then(Iterator::next) {
                    Some(subscript) => self.stack.push(subscript),
                    None => *next = target as usize,
                }
            }
            Op::EndIteration => self.iterations.truncate(self.iterations.len() - 1),

            Op::Call { function, arguments } => {
                *next = self.enter(function as usize, arguments as usize, Some(*next))?;
            }
            Op::Builtin(builtin, count) => self.call_builtin(builtin, count as usize)?,
            Op::Return => match self.leave() {
                Some(return_to) => *next = return_to,
                None => return Ok(false),
            },
            Op::Print(count, redirection) => self.print(count as usize, redirection, false)?,
            Op::Printf(count, redirection) => self.print(count as usize, redirection, true)?,
            Op::Getline(source, target) => self.getline(source, target)?,

            Op::Next => return Err(Stop::Next),
            Op::NextFile => return Err(Stop::NextFile),
            Op::Exit(has_code) => {
                if has_code {
                    self.exit_code = self.pop_number() as i64 as u8;
                }
                return Err(Stop::Exit);
            }
            Op::Finish => return Ok(false),
        }
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn pop_number(&mut self) -> f64 {
        match self.pop() {
            number @ Value::Number(value) => {
                // A number owns nothing, but the compiler would still call the destructor.
                mem::forget(number);
                value
            }
            other => other.number(),
        }
    }

    #[inline(always)]
    fn compare(&mut self, comparison: Comparison) -> bool {
        let ordering = if let [.., Value::Number(_), Value::Number(_)] = self.stack[..] {
            let right = self.pop_number();
            self.pop_number().partial_cmp(&right)
        } else {
            let right = self.pop();
            let left = self.pop();
            let settings = &self.settings;
            value::compare(&left, &right, &settings.conversion_format, settings.ignore_case)
        };
        match comparison {
            Comparison::Less => ordering.is_some_and(Ordering::is_lt),
            Comparison::LessOrEqual => ordering.is_some_and(Ordering::is_le),
            Comparison::Equal => ordering.is_some_and(Ordering::is_eq),
            Comparison::NotEqual => ordering.is_none_or(Ordering::is_ne),
            Comparison::GreaterOrEqual => ordering.is_some_and(Ordering::is_ge),
            Comparison::Greater => ordering.is_some_and(Ordering::is_gt),
        }
    }

    #[inline(always)]
    fn update(&mut self, place: Place, operator: Arithmetic, outcome: Outcome) -> Result<()> {
        let operand = match place {
            Place::Variable(_) => self.pop_number(),
            _ => self.pop_beneath(place).number(),
        };
        let mut result = 0.0;
        let mut change = |old: f64| {
            let new = calculate(operator, old, operand)?;
            result = if outcome == Outcome::Old { old } else { new };
            Ok(new)
        };
        if let Place::Variable(variable) = place
            && let Value::Number(value) = self.slot(variable)
        {
            *value = change(*value)?;
        } else {
            self.modify(place, |old| change(old.number()).map(Value::Number))?;
        }
        if outcome != Outcome::Nothing {
            self.stack.push(Value::Number(result));
        }
        Ok(())
    }

    /// Replaces the top `count` values with their concatenation.
    fn join(&mut self, count: u32, separator: &[u8]) {
        let start = self.stack.len() - count as usize;
        self.scratch.clear();
        for part in &self.stack[start..] {
            part.write(&self.settings.conversion_format, &mut self.scratch);
            append_short(&mut self.scratch, separator);
        }
        self.stack.truncate(start);
        self.stack.push(Value::String(self.scratch[..self.scratch.len() - separator.len()].into()));
    }

    fn assign_concatenation(&mut self, place: Place, count: u32) -> Result<()> {
        let end = self.stack.len() - operand_count(place);
        let mut parts = self.stack.drain(end - count as usize..end);
        let format = &self.settings.conversion_format;
        let mut text = parts.next().unwrap_or_default().text(format);
        let mut rest = mem::take(&mut self.scratch);
        rest.clear();
        parts.for_each(|part| part.write(format, &mut rest));
        let assigned = self.modify(place, |old| {
            drop(old);
            text.append(&rest);
            Ok(Value::String(text))
        });
        self.scratch = rest;
        assigned
    }

    /// Starts a call whose arguments are on the stack, and returns the address of the function.
    pub(super) fn enter(
        &mut self,
        function: usize,
        arguments: usize,
        return_to: Option<usize>,
    ) -> Result<usize> {
        if self.frames.len() == MAX_CALLS {
            return Err(Error::new(format_args!("functions are nested over {MAX_CALLS} deep")));
        }
        let base = mem::replace(&mut self.base, self.stack.len() - arguments);
        self.frames.push(Frame { function, return_to, base, iterations: self.iterations.len() });
        let function = &self.code.functions[function];
        self.stack.resize_with(self.base + function.parameters.len(), Value::default);
        Ok(function.start)
    }

    fn leave(&mut self) -> Option<usize> {
        let result = self.pop();
        let frame = self.frames.pop().expect("only functions return");
        self.stack.truncate(self.base);
        self.stack.push(result);
        self.iterations.truncate(frame.iterations);
        self.base = frame.base;
        frame.return_to
    }

    fn print(&mut self, count: usize, how: Option<Redirection>, is_formatted: bool) -> Result<()> {
        let target = how.map(|how| (how, self.pop().text(&self.settings.conversion_format)));
        let start = self.stack.len() - count;
        let first = &self.stack[start];
        let rest = &self.stack[start + 1..];
        let format = &self.settings.conversion_format;
        let out = &mut self.scratch;
        out.clear();
        if is_formatted {
            value::printf(&first.bytes(format), rest, format, out)?;
        } else {
            first.write(&self.settings.output_format, out);
            for value in rest {
                append_short(out, self.record.separator());
                value.write(&self.settings.output_format, out);
            }
            self.stack[Special::Ors as usize].write(format, out);
        }
        self.stack.truncate(start);
        let written = match (target, &mut self.input.replacement) {
            (Some((how, name)), _) => return self.streams.write(how, &name, out),
            (None, Some(replacement)) => replacement.writer.write_all(out),
            (None, None) => Stdout.write_all(out),
        };
        written.map_err(|error| Error::io("write error", &error))
    }
}

#[inline(always)]
fn calculate(operator: Arithmetic, left: f64, right: f64) -> Result<f64> {
    Ok(match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide | Arithmetic::Remainder if right == 0.0 => {
            return Err(Error::new("division by zero attempted"));
        }
        Arithmetic::Divide => left / right,
        Arithmetic::Remainder => remainder(left, right),
        Arithmetic::Power => power(left, right),
    })
}

/// The remainder of integers is several times faster to find than that of floats.
#[inline]
fn remainder(left: f64, right: f64) -> f64 {
    let is_natural = |value: f64| (1.0..1e18).contains(&value) && value.trunc() == value;
    if is_natural(left) && is_natural(right) {
        (left as i64 % right as i64) as f64
    } else {
        left % right
    }
}

/// Whole exponents go by repeated multiplication, which rounds as gawk does.
fn power(base: f64, exponent: f64) -> f64 {
    if f64::from(exponent as i32) == exponent {
        base.powi(exponent as i32)
    } else {
        base.powf(exponent)
    }
}
