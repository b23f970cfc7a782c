//! Running a simple command: its words, its assignments, its redirections, and then itself.

use std::{mem, rc::Rc};

use super::Launch;
use crate::{
    builtins::{self, Builtin},
    expansion::{Element, Reference},
    state::{Flag, Function, ScopeKind, Shell, Variable, attribute},
    syntax::{AssignedValue, Assignment, Command, Context, Simple, Word, split_reference},
    text::{Bytes, Text, join, leading_name, quote},
    unwind::{Result, Unwind, error},
};

/// The builtins whose arguments are expanded as assignments, if they look like assignments.
const DECLARATIONS: [&[u8]; 6] =
    [b"alias", b"declare", b"export", b"local", b"readonly", b"typeset"];

const NOT_FOUND_HANDLER: &[u8] = b"command_not_found_handle";

pub(super) enum Callee {
    Function(Function),
    Builtin(&'static Builtin),
    Program,
}

impl Shell {
    pub(super) fn run_simple(
        &mut self,
        command: &Rc<Command>,
        simple: &Simple,
        launch: Launch,
    ) -> Result<u8> {
        if !self.announce(command)? {
            return Ok(0);
        }
        self.substitution_status = None;
        let arguments = self.expand_arguments(&simple.words)?;
        let last_argument = Text::new(match arguments.last() {
            Some(array) if self.array_arguments.contains(array) => leading_name(array).into(),
            other => other.cloned().unwrap_or_default(),
        });
        let result = if arguments.is_empty() {
            self.run_assignments(command, simple)
        } else {
            self.run_expanded(command, simple, arguments, launch)
        };
        self.last_argument = last_argument;
        result
    }

    /// With `set -k`, any word may be an assignment.
    fn is_keyword_assignment(&self, word: &Word) -> bool {
        self.is(Flag::Keyword) && word.assignment().is_some()
    }

    #[inline(never)]
    pub(super) fn expand_arguments(&mut self, words: &[Word]) -> Result<Vec<Bytes>> {
        let is_wrapper = |word: &&Word| word.text == b"command" && self.is(Flag::Posix);
        let is_declaration = words
            .iter()
            .find(|word| !is_wrapper(word))
            .is_some_and(|word| DECLARATIONS.contains(&&word.text[..]));
        let mut arguments = Vec::with_capacity(words.len());
        let mut arrays = Vec::new();
        for word in words {
            if self.is_keyword_assignment(word) {
                continue;
            }
            // `unset` expands a key itself, and it must be expanded only once.
            if words[0].text == b"unset"
                && let Some((name, Some(_))) = split_reference(&word.text)
                && self.is_associative(name)
            {
                arguments.push(word.text.clone());
                continue;
            }
            let Some(assignment) = is_declaration.then(|| word.assignment()).flatten() else {
                self.expand_word(word, &mut arguments)?;
                continue;
            };
            let target = &word.text[..assignment.value_offset];
            match &assignment.value {
                AssignedValue::Array(words) => {
                    let has_option =
                        |argument: &Bytes| argument.starts_with(b"-") && argument.contains(&b'A');
                    let elements = self.expand_elements(words, arguments.iter().any(has_option))?;
                    arrays.push(join!(target, Element::quote_all(&elements)));
                    arguments.extend(arrays.last().cloned());
                }
                AssignedValue::Scalar(_)
                    if self.expand_braces(word, Context::Argument)?.is_some() =>
                {
                    self.expand_word(word, &mut arguments)?;
                }
                AssignedValue::Scalar(value) => {
                    arguments
                        .push(join!(target, self.expand_string(value.parts(Context::Assignment))?));
                }
            }
        }
        self.array_arguments = arrays;
        Ok(arguments)
    }

    /// Runs a command that has no name.
    #[inline(never)]
    fn run_assignments(&mut self, command: &Command, simple: &Simple) -> Result<u8> {
        for word in &simple.assignments {
            let Some(assignment) = word.assignment() else { continue };
            let Assignment { name, subscript, appends, value, value_offset } = assignment;
            let reference = Reference::new(name, subscript.as_deref());
            match value {
                AssignedValue::Scalar(value) => {
                    let value = self.expand_string(value.parts(Context::Assignment))?;
                    self.trace(|| join!(word.text[..*value_offset], traced_value(&value)));
                    if subscript.as_deref() == Some(b"") {
                        return Err(reference.bad_subscript());
                    }
                    self.assign(reference, value, *appends)?;
                }
                AssignedValue::Array(words) => {
                    self.trace(|| word.text.clone());
                    let elements = self.expand_elements(words, self.is_associative(name))?;
                    self.assign_array(reference, elements, *appends)?;
                }
            }
        }
        let Some(saved) = self.redirect(&command.redirects, Launch::Return)? else { return Ok(1) };
        self.restore(saved);
        Ok(self.substitution_status.unwrap_or(0))
    }

    pub(super) fn run_expanded(
        &mut self,
        command: &Command,
        simple: &Simple,
        arguments: Vec<Bytes>,
        launch: Launch,
    ) -> Result<u8> {
        self.with_surroundings(command, simple, arguments, launch, &mut |shell, arguments| {
            match shell.callee(&arguments[0]) {
                Callee::Function(function) => shell.call(&function, arguments),
                Callee::Builtin(builtin) => {
                    let result = (builtin.run)(shell, &arguments[1..]);
                    let is_fatal = shell.is_posix_special(&arguments[0])
                        && !shell.is_in_condition
                        && matches!(result, Err(Unwind::Error(..)));
                    let status = shell.recover(builtin.name, result)?;
                    if is_fatal { Err(Unwind::Exit(status)) } else { Ok(status) }
                }
                Callee::Program => match shell.locate_program(&arguments[0]) {
                    None => shell.run_not_found(arguments),
                    path => shell.run_program(path, arguments, launch),
                },
            }
        })
    }

    /// Calls `run` with the command's assignments and redirections in force.
    pub(super) fn with_surroundings(
        &mut self,
        command: &Command,
        simple: &Simple,
        arguments: Vec<Bytes>,
        launch: Launch,
        run: &mut dyn FnMut(&mut Self, Vec<Bytes>) -> Result<u8>,
    ) -> Result<u8> {
        let is_special = self.is_posix_special(&arguments[0]);
        let has_scope = !simple.assignments.is_empty() || self.is(Flag::Keyword);
        let mut scope = None;
        if has_scope {
            self.variables.push(match self.callee(&arguments[0]) {
                Callee::Function(_) => ScopeKind::Call,
                Callee::Builtin(Builtin { name: "eval" | "source" | ".", .. }) => ScopeKind::Eval,
                _ => ScopeKind::Temporary,
            });
            let assigned = self.assign_temporarily(simple);
            scope = Some(self.variables.pop());
            match assigned {
                Err(Unwind::Abort(_)) if is_special => return Err(self.fatal()),
                other => other?,
            }
        }
        self.trace_command(&arguments);
        let saved = match self.redirect(&command.redirects, launch) {
            Ok(Some(saved)) => saved,
            Ok(None) if is_special => return Err(Unwind::Exit(1)),
            Ok(None) => return Ok(1),
            // In bash, a program's redirections are expanded by its own process.
            Err(Unwind::Exit(status) | Unwind::Abort(status))
                if matches!(self.callee(&arguments[0]), Callee::Program) =>
            {
                return Ok(status);
            }
            Err(unwind) => return Err(unwind),
        };
        if let Some(scope) = scope {
            self.variables.push_again(scope);
        }
        let result = run(self, arguments);
        if has_scope && is_special {
            self.variables.pop_and_keep();
        } else if has_scope && self.variables.pop().has("PATH") {
            self.variable_changed("PATH");
        }
        if !mem::take(&mut self.keeps_redirections) {
            self.restore(saved);
        }
        result
    }

    /// Fills the innermost scope.
    #[inline(never)]
    fn assign_temporarily(&mut self, simple: &Simple) -> Result<()> {
        let keywords = if self.is(Flag::Keyword) { &simple.words[..] } else { &[] };
        for word in simple.assignments.iter().chain(keywords) {
            let Some(assignment) = word.assignment() else { continue };
            let (target, value) = word.text.split_at(assignment.value_offset);
            let mut value = match &assignment.value {
                AssignedValue::Scalar(value) => {
                    self.expand_string(value.parts(Context::Assignment))?
                }
                AssignedValue::Array(_) => self.expand_text(value, Context::Assignment)?,
            };
            self.trace(|| join!(target, traced_value(&value)));
            let reference =
                self.resolve(Reference::new(&assignment.name, assignment.subscript.as_deref()))?;
            let refusal = match reference.subscript {
                Some(_) => Err(error!("`{}': not a valid identifier", reference.text())),
                None => self.check_writable(None, &reference.name).map(|_| 0),
            };
            if self.recover("", refusal)? != 0 {
                if self.is(Flag::Posix) {
                    return Err(Unwind::Abort(1));
                }
                continue;
            }
            if assignment.appends {
                value.splice(..0, self.value_of(&reference)?.unwrap_or_default().iter().copied());
            }
            let variable = Variable::scalar(value, attribute::EXPORTED);
            self.variables.insert(self.variables.innermost(), &reference.name, variable);
            if reference.name == "PATH" {
                self.variable_changed("PATH");
            }
        }
        Ok(())
    }

    fn is_posix_special(&self, name: &[u8]) -> bool {
        self.is(Flag::Posix) && self.builtin(name).is_some_and(|builtin| builtin.is_special)
    }

    /// The builtin of that name, unless `enable -n` has turned it off.
    pub(crate) fn builtin(&self, name: &[u8]) -> Option<&'static Builtin> {
        let is_disabled = self.disabled_builtins.iter().any(|other| other == name);
        if is_disabled { None } else { builtins::find(name) }
    }

    pub(super) fn callee(&self, name: &[u8]) -> Callee {
        match self.functions.get(name) {
            Some(function) if !self.is_posix_special(name) => Callee::Function(function.clone()),
            _ => self.builtin(name).map_or(Callee::Program, Callee::Builtin),
        }
    }

    #[cold]
    pub(crate) fn run_not_found(&mut self, mut arguments: Vec<Bytes>) -> Result<u8> {
        let Some(handler) = self.functions.get(NOT_FOUND_HANDLER).cloned() else {
            return self.run_program(None, arguments, Launch::Return);
        };
        arguments.insert(0, NOT_FOUND_HANDLER.to_vec());
        let mut subshell = self.subshell();
        Rc::make_mut(&mut subshell.functions).remove(NOT_FOUND_HANDLER);
        let result = subshell.call(&handler, arguments);
        Ok(self.join(subshell, result).code())
    }
}

fn traced_value(value: &[u8]) -> Bytes {
    if value.is_empty() { Bytes::new() } else { quote::if_needed(value) }
}
