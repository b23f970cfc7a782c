//! The compiler's state, and the top level of a program.

use std::{fmt::Display, rc::Rc};

use toolcell_command::{Error, Result};

use super::{
    Code, Op, Place, Special, Variable,
    code::{Function, Sections},
};
use crate::{
    pattern::Pattern,
    syntax::{self, ast},
    value::Value,
};

pub(crate) fn compile(program: &ast::Program) -> Result<Code> {
    let mut compiler = Compiler::default();
    compiler.code.globals.extend(Special::ALL.iter().map(|(name, _)| (*name).to_owned()));
    for function in &program.functions {
        compiler.declare(function)?;
    }
    for (index, function) in program.functions.iter().enumerate() {
        compiler.scope = Scope::Function(index);
        compiler.code.functions[index].start = compiler.code.ops.len();
        compiler.statement(&function.body)?;
        compiler.constant(Value::Unset);
        compiler.emit(Op::Return);
    }
    compiler.code.sections = Sections {
        begin: compiler.section(&program.begin, Scope::BeginOrEnd)?,
        begin_file: compiler.section(&program.begin_file, Scope::BeginFile)?,
        rules: compiler.section(&program.rules, Scope::Rules)?,
        end_file: compiler.section(&program.end_file, Scope::BeginOrEnd)?,
        end: compiler.section(&program.end, Scope::BeginOrEnd)?,
    };
    Ok(compiler.code)
}

#[derive(Default)]
pub(super) struct Compiler {
    pub(super) code: Code,
    pub(super) scope: Scope,
    pub(super) line: u32,
    /// The loops and switches around the current statement.
    pub(super) exits: Vec<Exits>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Scope {
    #[default]
    Rules,
    BeginOrEnd,
    BeginFile,
    Function(usize),
}

/// The jumps out of a loop or a switch, whose targets are not known yet.
pub(super) struct Exits {
    pub(super) breaks: Vec<usize>,
    /// `None` for a switch.
    pub(super) continues: Option<Vec<usize>>,
}

impl Compiler {
    fn declare(&mut self, function: &ast::Function) -> Result<()> {
        let ast::Function { name, parameters, body } = function;
        self.line = body.line;
        if self.function(name).is_some() || self.code.globals.contains(name) {
            return Err(self.error(format_args!("`{name}' is already defined")));
        }
        for (index, parameter) in parameters.iter().enumerate() {
            let is_special = self.code.globals.contains(parameter);
            if is_special || parameter == name || parameters[..index].contains(parameter) {
                return Err(self.error(format_args!("`{parameter}' can't be a parameter here")));
            }
        }
        let function = Function { name: name.clone(), parameters: parameters.clone(), start: 0 };
        self.code.functions.push(function);
        Ok(())
    }

    fn section(&mut self, rules: &[ast::Statement], scope: Scope) -> Result<Option<usize>> {
        let start = self.code.ops.len();
        self.scope = scope;
        self.statements(rules)?;
        self.emit(Op::Finish);
        Ok((!rules.is_empty()).then_some(start))
    }

    /// Appends an instruction, and returns its address.
    pub(super) fn emit(&mut self, op: Op) -> usize {
        self.code.ops.push(op);
        self.code.lines.push(self.line);
        self.code.ops.len() - 1
    }

    /// The address of the next instruction.
    pub(super) fn here(&self) -> u32 {
        self.code.ops.len() as u32
    }

    pub(super) fn patch(&mut self, jumps: &[usize], to: u32) {
        for &jump in jumps {
            match &mut self.code.ops[jump] {
                Op::Jump(target)
                | Op::JumpIf(_, target)
                | Op::JumpIfCompared(_, _, target)
                | Op::NextSubscript(target) => *target = to,
                _ => unreachable!("only jumps are patched"),
            }
        }
    }

    /// Makes `jumps` lead to the next instruction.
    pub(super) fn land(&mut self, jumps: &[usize]) {
        self.patch(jumps, self.here());
    }

    pub(super) fn constant(&mut self, value: Value) {
        let index = self.add_constant(value);
        self.emit(Op::Constant(index));
    }

    /// Returns the index of a new constant for a regular expression.
    pub(super) fn regex(&mut self, source: &[u8]) -> Result<u32> {
        let pattern = Pattern::new(source.into()).map_err(|error| self.error(error))?;
        Ok(self.add_constant(Value::Regex(Rc::new(pattern))))
    }

    fn add_constant(&mut self, value: Value) -> u32 {
        self.code.constants.push(value);
        self.code.constants.len() as u32 - 1
    }

    pub(super) fn function(&self, name: &str) -> Option<usize> {
        self.code.functions.iter().position(|function| function.name == name)
    }

    pub(super) fn variable(&mut self, name: &str) -> Result<Place> {
        if let Scope::Function(index) = self.scope
            && let parameters = &self.code.functions[index].parameters
            && let Some(slot) = parameters.iter().position(|parameter| parameter == name)
        {
            return Ok(Place::Variable(Variable::Local(slot as u32)));
        }
        if self.function(name).is_some() {
            return Err(self.error(format_args!(
                "the function `{name}' is used as a variable, or has a space before its `('"
            )));
        }
        if let "SYMTAB" | "FUNCTAB" = name {
            return Err(self.error(format_args!("{name} is not supported here")));
        }
        let (slot, _) = self.code.globals.insert_full(name.to_owned());
        self.code.uses_terminator |= slot == Special::Rt as usize;
        Ok(Code::global_place(slot))
    }

    /// A new global variable, with a name that no program can spell.
    pub(super) fn hidden_variable(&mut self) -> Place {
        let name = self.code.globals.len().to_string();
        Code::global_place(self.code.globals.insert_full(name).0)
    }

    pub(super) fn error(&self, message: impl Display) -> Error {
        syntax::error(self.line, message)
    }
}
