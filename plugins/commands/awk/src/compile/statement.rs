//! Compiling statements.

use toolcell_command::Result;

use super::{
    Op, Outcome,
    compiler::{Compiler, Exits, Scope},
};
use crate::{
    syntax::ast::{Case, Comparison, Expr, ForIn, Loop, Lvalue, Print, Statement, StatementKind},
    value::Value,
};

impl Compiler {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> Result<()> {
        self.line = statement.line;
        let op = match &statement.kind {
            StatementKind::Block(statements) => return self.statements(statements),
            StatementKind::Expression(expression) => return self.effect(expression),
            StatementKind::If(branches, otherwise) => {
                return self.if_chain(branches, otherwise.as_deref());
            }
            StatementKind::Range(patterns, action) => return self.range(patterns, action),
            StatementKind::Loop(parts) => return self.plain_loop(parts),
            StatementKind::ForIn(parts) => return self.for_in_loop(parts),
            StatementKind::Switch(subject, cases) => return self.switch(subject, cases),
            StatementKind::Print(print) => self.print(print)?,
            StatementKind::Delete(Lvalue::Element(array, subscripts)) => {
                self.subscript(subscripts)?;
                self.array(array)?;
                Op::Delete
            }
            StatementKind::Delete(array) => {
                self.array(array)?;
                Op::Clear
            }
            StatementKind::Break => self.leave("break", |exits| Some(&mut exits.breaks))?,
            StatementKind::Continue => self.leave("continue", |exits| exits.continues.as_mut())?,
            StatementKind::Next if matches!(self.scope, Scope::BeginOrEnd | Scope::BeginFile) => {
                return Err(self.error("`next' is only for rules that have a record"));
            }
            StatementKind::NextFile if self.scope == Scope::BeginOrEnd => {
                return Err(self.error("`nextfile' is only for rules that have a file"));
            }
            StatementKind::Next => Op::Next,
            StatementKind::NextFile => Op::NextFile,
            StatementKind::Exit(code) => {
                self.expressions(code.as_slice())?;
                Op::Exit(code.is_some())
            }
            StatementKind::Return(_) if !matches!(self.scope, Scope::Function(_)) => {
                return Err(self.error("`return' is only for functions"));
            }
            StatementKind::Return(value) => {
                match value {
                    Some(value) => self.expression(value)?,
                    None => self.constant(Value::Unset),
                }
                Op::Return
            }
        };
        self.emit(op);
        Ok(())
    }

    fn print(&mut self, print: &Print) -> Result<Op> {
        self.expressions(&print.arguments)?;
        if print.arguments.is_empty() {
            if print.is_formatted {
                return Err(self.error("`printf' needs a format"));
            }
            self.emit(Op::Field(0));
        }
        if let Some((_, target)) = &print.redirection {
            self.expression(target)?;
        }
        let count = print.arguments.len().max(1) as u32;
        let redirection = print.redirection.as_ref().map(|(kind, _)| *kind);
        Ok(if print.is_formatted { Op::Printf } else { Op::Print }(count, redirection))
    }

    /// Notes that the next instruction leaves the innermost statement for which `list` has a list.
    fn leave(&mut self, word: &str, list: fn(&mut Exits) -> Option<&mut Vec<usize>>) -> Result<Op> {
        let Some(jumps) = self.exits.iter_mut().rev().find_map(list) else {
            return Err(self.error(format_args!("`{word}' is not allowed outside a loop")));
        };
        jumps.push(self.code.ops.len());
        Ok(Op::Jump(0))
    }

    fn if_chain(
        &mut self,
        branches: &[(Expr, Statement)],
        otherwise: Option<&Statement>,
    ) -> Result<()> {
        let mut to_end = Vec::new();
        for (index, (condition, body)) in branches.iter().enumerate() {
            let to_next = self.jump_if(condition, false)?;
            self.statement(body)?;
            if index + 1 < branches.len() || otherwise.is_some() {
                to_end.push(self.emit(Op::Jump(0)));
            }
            self.land(&to_next);
        }
        if let Some(otherwise) = otherwise {
            self.statement(otherwise)?;
        }
        self.land(&to_end);
        Ok(())
    }

    fn range(&mut self, [first, last]: &[Expr; 2], action: &Statement) -> Result<()> {
        let is_inside = self.hidden_variable();
        self.emit(Op::Load(is_inside));
        let to_inside = self.emit(Op::JumpIf(true, 0));
        let to_end = self.jump_if(first, false)?;
        self.land(&[to_inside]);
        self.expression(last)?;
        self.emit(Op::Not);
        self.emit(Op::Assign(is_inside, Outcome::Nothing));
        self.statement(action)?;
        self.land(&to_end);
        Ok(())
    }

    /// The test comes after the body, so that a round takes one jump.
    fn plain_loop(&mut self, parts: &Loop) -> Result<()> {
        let line = self.line;
        self.statements(parts.start.as_slice())?;
        let to_test = parts.tests_first.then(|| self.emit(Op::Jump(0)));
        let top = self.here();
        let breaks = self.loop_body(&parts.body)?;
        self.statements(parts.step.as_slice())?;
        self.land(to_test.as_slice());
        self.line = line;
        let to_top = match &parts.condition {
            Some(condition) => self.jump_if(condition, true)?,
            None => vec![self.emit(Op::Jump(0))],
        };
        self.patch(&to_top, top);
        self.land(&breaks);
        Ok(())
    }

    fn for_in_loop(&mut self, parts: &ForIn) -> Result<()> {
        self.array(&parts.array)?;
        self.emit(Op::StartIteration);
        let top = self.emit(Op::NextSubscript(0));
        let variable = self.place(&parts.variable)?;
        self.emit(Op::Assign(variable, Outcome::Nothing));
        let breaks = self.loop_body(&parts.body)?;
        self.emit(Op::Jump(top as u32));
        self.land(&breaks);
        self.land(&[top]);
        self.emit(Op::EndIteration);
        Ok(())
    }

    /// Returns the jumps of its `break`s. A `continue` leads to the next instruction.
    fn loop_body(&mut self, body: &Statement) -> Result<Vec<usize>> {
        self.exits.push(Exits { breaks: Vec::new(), continues: Some(Vec::new()) });
        self.statement(body)?;
        Ok(self.pop_exits())
    }

    fn pop_exits(&mut self) -> Vec<usize> {
        let exits = self.exits.pop().expect("the caller has pushed them");
        self.land(&exits.continues.unwrap_or_default());
        exits.breaks
    }

    fn switch(&mut self, subject: &Expr, cases: &[Case]) -> Result<()> {
        let kept = self.hidden_variable();
        self.expression(subject)?;
        self.emit(Op::Assign(kept, Outcome::Nothing));
        let mut tests = Vec::new();
        for label in cases.iter().filter_map(|case| case.label.as_ref()) {
            self.emit(Op::Load(kept));
            self.regex_operand(label)?;
            self.emit(match label {
                Expr::Regex(_) | Expr::TypedRegex(_) => Op::Match,
                Expr::Number(_) | Expr::String(_) | Expr::Negate(_) | Expr::Plus(_) => {
                    Op::Compare(Comparison::Equal)
                }
                _ => return Err(self.error("a `case' needs a constant")),
            });
            tests.push(self.emit(Op::JumpIf(true, 0)));
        }
        let mut tests = tests.into_iter();
        let mut to_default = Some(self.emit(Op::Jump(0)));
        self.exits.push(Exits { breaks: Vec::new(), continues: None });
        for case in cases {
            let jump = if case.label.is_some() { tests.next() } else { to_default.take() };
            self.land(&[jump.ok_or_else(|| self.error("a switch has one `default' at most"))?]);
            self.statements(&case.body)?;
        }
        let breaks = self.pop_exits();
        self.land(&breaks);
        self.land(to_default.as_slice());
        Ok(())
    }
}
