//! Compiling expressions.

use toolcell_command::{Error, Result};

use super::{Op, Outcome, Place, compiler::Compiler};
use crate::syntax::{
    Builtin, Parameter,
    ast::{Arithmetic, Expr, Lvalue},
};

impl Compiler {
    pub(super) fn expressions(&mut self, expressions: &[Expr]) -> Result<()> {
        expressions.iter().try_for_each(|expression| self.expression(expression))
    }

    /// Emits code that pushes the value of `expression`.
    pub(super) fn expression(&mut self, expression: &Expr) -> Result<()> {
        let op = match expression {
            Expr::Number(value) => Op::Number(*value),
            Expr::String(text) => {
                self.constant(text.clone().into());
                return Ok(());
            }
            Expr::Regex(source) => Op::MatchRecord(self.regex(source)?),
            Expr::TypedRegex(source) => Op::Constant(self.regex(source)?),
            Expr::Lvalue(Lvalue::Field(index)) if let Expr::Number(index) = **index => {
                Op::Field(index as u32)
            }
            Expr::Lvalue(lvalue) => Op::Load(self.place(lvalue)?),
            Expr::Group(list) if list.len() == 1 => return self.expressions(list),
            Expr::Group(_) => return Err(self.error("a list in parentheses needs `in' after it")),
            Expr::Assign(target, operator, value) => {
                self.assignment(target, *operator, value, Outcome::New)?
            }
            Expr::Increment { target, by, is_postfix } => {
                self.increment(target, *by, if *is_postfix { Outcome::Old } else { Outcome::New })?
            }
            Expr::Arithmetic(operator, operands) => {
                self.expressions(&**operands).map(|()| Op::Arithmetic(*operator))?
            }
            Expr::Compare(comparison, operands) => {
                self.expressions(&**operands).map(|()| Op::Compare(*comparison))?
            }
            Expr::Match(operands) => {
                self.expression(&operands[0])?;
                self.regex_operand(&operands[1])?;
                Op::Match
            }
            Expr::And(_) | Expr::Or(_) => {
                return self.conditional([expression, &Expr::Number(1.0), &Expr::Number(0.0)]);
            }
            Expr::Not(operand) => self.expression(operand).map(|()| Op::Not)?,
            Expr::Negate(operand) => self.expression(operand).map(|()| Op::Negate)?,
            Expr::Plus(operand) => self.expression(operand).map(|()| Op::Plus)?,
            Expr::Concatenate(parts) => {
                self.expressions(parts).map(|()| Op::Concatenate(parts.len() as u32))?
            }
            Expr::Conditional(parts) => return self.conditional(parts.each_ref()),
            Expr::In(subscripts, array) => {
                self.subscript(subscripts)?;
                self.array(array)?;
                Op::In
            }
            Expr::Call(name, arguments) => self.call(name, arguments)?,
            Expr::Builtin(builtin @ (Builtin::Sub | Builtin::Gsub), arguments) => {
                Op::Substitute(self.substitution(arguments)?, *builtin == Builtin::Gsub)
            }
            Expr::Builtin(builtin, arguments) => self.builtin(*builtin, arguments)?,
            Expr::Getline(source, target) => {
                if let Some((_, name)) = source {
                    self.expression(name)?;
                }
                let target = target.as_ref().map(|target| self.place(target)).transpose()?;
                Op::Getline(source.as_ref().map(|(kind, _)| *kind), target)
            }
        };
        self.emit(op);
        Ok(())
    }

    /// Emits an expression whose value is not needed.
    pub(super) fn effect(&mut self, expression: &Expr) -> Result<()> {
        let op = match expression {
            Expr::Assign(target, None, value) if let Expr::Concatenate(parts) = &**value => {
                self.expressions(parts)?;
                Op::AssignConcatenation(self.place(target)?, parts.len() as u32)
            }
            Expr::Assign(target, operator, value) => {
                self.assignment(target, *operator, value, Outcome::Nothing)?
            }
            Expr::Increment { target, by, .. } => self.increment(target, *by, Outcome::Nothing)?,
            _ => self.expression(expression).map(|()| Op::Pop)?,
        };
        self.emit(op);
        Ok(())
    }

    /// Emits jumps that are taken if `condition` is `truth`, and returns their addresses.
    pub(super) fn jump_if(&mut self, condition: &Expr, truth: bool) -> Result<Vec<usize>> {
        let op = match condition {
            Expr::Group(list) if list.len() == 1 => return self.jump_if(&list[0], truth),
            Expr::Not(operand) => return self.jump_if(operand, !truth),
            Expr::And(operands) | Expr::Or(operands) => {
                let deciding = matches!(condition, Expr::Or(_));
                let mut decided = self.jump_if(&operands[0], deciding)?;
                let mut jumps = self.jump_if(&operands[1], truth)?;
                if deciding == truth {
                    jumps.append(&mut decided);
                }
                self.land(&decided);
                return Ok(jumps);
            }
            Expr::Compare(comparison, operands) => {
                self.expressions(&**operands)?;
                Op::JumpIfCompared(*comparison, truth, 0)
            }
            _ => self.expression(condition).map(|()| Op::JumpIf(truth, 0))?,
        };
        Ok(vec![self.emit(op)])
    }

    fn conditional(&mut self, [condition, then, otherwise]: [&Expr; 3]) -> Result<()> {
        let to_otherwise = self.jump_if(condition, false)?;
        self.expression(then)?;
        let to_end = self.emit(Op::Jump(0));
        self.land(&to_otherwise);
        self.expression(otherwise)?;
        self.land(&[to_end]);
        Ok(())
    }

    fn assignment(
        &mut self,
        target: &Lvalue,
        operator: Option<Arithmetic>,
        value: &Expr,
        outcome: Outcome,
    ) -> Result<Op> {
        self.expression(value)?;
        let place = self.place(target)?;
        Ok(match operator {
            Some(operator) => Op::Update(place, operator, outcome),
            None => Op::Assign(place, outcome),
        })
    }

    fn increment(&mut self, target: &Lvalue, by: i8, outcome: Outcome) -> Result<Op> {
        self.assignment(target, Some(Arithmetic::Add), &Expr::Number(by.into()), outcome)
    }

    /// Emits the operands of the place that `lvalue` names.
    pub(super) fn place(&mut self, lvalue: &Lvalue) -> Result<Place> {
        match lvalue {
            Lvalue::Variable(name) => self.variable(name),
            Lvalue::Field(index) => self.expression(index).map(|()| Place::Field),
            Lvalue::Element(array, subscripts) => {
                let place = match self.place(array)? {
                    Place::Variable(variable) => Place::Element(variable),
                    outer => {
                        self.emit(Op::LoadArray(outer));
                        Place::NestedElement
                    }
                };
                self.subscript(subscripts).map(|()| place)
            }
        }
    }

    pub(super) fn array(&mut self, lvalue: &Lvalue) -> Result<()> {
        let place = self.place(lvalue)?;
        self.emit(Op::LoadArray(place));
        Ok(())
    }

    pub(super) fn subscript(&mut self, subscripts: &[Expr]) -> Result<()> {
        self.expressions(subscripts)?;
        if subscripts.len() > 1 {
            self.emit(Op::Join(subscripts.len() as u32));
        }
        Ok(())
    }

    /// Emits an expression in a place where `/…/` stands for itself.
    pub(super) fn regex_operand(&mut self, operand: &Expr) -> Result<()> {
        match operand {
            Expr::Group(list) if list.len() == 1 => self.regex_operand(&list[0]),
            Expr::Regex(source) => self.expression(&Expr::TypedRegex(source.clone())),
            _ => self.expression(operand),
        }
    }

    /// Emits an argument that may be an array.
    fn argument(&mut self, argument: &Expr) -> Result<()> {
        let Expr::Lvalue(lvalue @ (Lvalue::Variable(_) | Lvalue::Element(..))) = argument else {
            return self.expression(argument);
        };
        let place = self.place(lvalue)?;
        self.emit(Op::LoadAny(place));
        Ok(())
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> Result<Op> {
        let undefined = || Error::new(format_args!("the function `{name}' is not defined"));
        let function = self.function(name).ok_or_else(undefined)?;
        if arguments.len() > self.code.functions[function].parameters.len() {
            return Err(self.error(format_args!("`{name}' is called with too many arguments")));
        }
        arguments.iter().try_for_each(|argument| self.argument(argument))?;
        Ok(Op::Call { function: function as u32, arguments: arguments.len() as u32 })
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[Expr]) -> Result<Op> {
        for (index, argument) in arguments.iter().enumerate() {
            match (builtin.parameter(index), argument) {
                (Parameter::Scalar, _) => self.expression(argument)?,
                (Parameter::Regex, _) => self.regex_operand(argument)?,
                (Parameter::Any, _) => self.argument(argument)?,
                (Parameter::Array, Expr::Lvalue(array)) => self.array(array)?,
                (Parameter::Array, _) => {
                    let message = format!("{}: argument {} is no array", builtin.name(), index + 1);
                    return Err(self.error(message).with_code(2));
                }
            }
        }
        Ok(Op::Builtin(builtin, arguments.len() as u32))
    }

    /// Emits the operands of `sub` or `gsub`, and returns the place that it changes.
    fn substitution(&mut self, arguments: &[Expr]) -> Result<Place> {
        self.regex_operand(&arguments[0])?;
        self.expression(&arguments[1])?;
        match arguments.get(2) {
            None => self.place(&Lvalue::Field(Box::new(Expr::Number(0.0)))),
            Some(Expr::Lvalue(target)) => self.place(target),
            Some(constant @ Expr::String(_)) => {
                let copy = self.hidden_variable();
                self.expression(constant)?;
                self.emit(Op::Assign(copy, Outcome::Nothing));
                Ok(copy)
            }
            Some(_) => Err(self.error("the third argument of sub or gsub can't be changed")),
        }
    }
}
