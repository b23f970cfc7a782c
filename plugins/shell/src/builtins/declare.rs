//! `declare`, `typeset`, `local`, `export` and `readonly`.

use std::rc::Rc;

use super::arguments::{Given, for_each, sorted};
use crate::{
    expansion::Reference,
    state::{
        Flag, GLOBAL, ScopeKind, Shell, Variable,
        attribute::{
            CAPITALIZED, EXPORTED, LETTERS, LOCAL, LOWERCASE, NAMEREF, READONLY, UNSET, UPPERCASE,
        },
    },
    syntax::{Assignment, array_words, function_text},
    text::{self, Bytes, join, quote, show},
    unwind::{Result, Unwind, error},
};

const CASES: u16 = CAPITALIZED | LOWERCASE | UPPERCASE;

/// What a command asks for each of its operands.
struct Declaration {
    builtin: &'static str,
    added: u16,
    removed: u16,
    /// `a` or `A`.
    array: Option<u8>,
    removes_array: bool,
    /// Where a new variable goes. `export` and `readonly` have no scope of their own.
    scope: Option<usize>,
    inherits: bool,
}

pub(crate) fn declare(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    run(shell, "declare", arguments)
}

pub(crate) fn local(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    if !shell.is_in_function() {
        return Err(error!("can only be used in a function"));
    }
    run(shell, "local", arguments)
}

pub(crate) fn export(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    mark(shell, "export", EXPORTED, arguments)
}

pub(crate) fn readonly(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    mark(shell, "readonly", READONLY, arguments)
}

fn run(shell: &mut Shell, builtin: &'static str, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "+aAcfFgiIlnprtux")?;
    let bits = |has: &dyn Fn(u8) -> bool| -> u16 {
        LETTERS.iter().enumerate().map(|(bit, letter)| u16::from(has(*letter)) << bit).sum()
    };
    let is_local = shell.is_in_function() && !given.has(b'g');
    let declaration = Declaration {
        builtin,
        added: bits(&|letter| given.has(letter)),
        removed: bits(&|letter| given.has_plus(letter)),
        array: [b'A', b'a'].into_iter().find(|letter| given.has(*letter)),
        removes_array: given.has_plus(b'a') || given.has_plus(b'A'),
        scope: if is_local {
            Some(shell.variables.local_scope())
        } else {
            given.has(b'g').then_some(GLOBAL)
        },
        inherits: given.has(b'I') || shell.is(Flag::LocalvarInherit),
    };
    if given.has(b'f') || given.has(b'F') {
        return declaration.functions(shell, &given, operands);
    }
    if operands.is_empty() {
        if given.is_empty() && builtin != "local" {
            return print_everything(shell);
        }
        return declaration.list(shell);
    }
    for_each(shell, builtin, operands, &mut |shell, operand| {
        if given.has(b'p') {
            let name = text::name(operand).unwrap_or_default();
            let scope = if builtin == "local" { declaration.scope } else { None };
            let variable = shell.find(scope, name);
            let variable = variable.ok_or_else(|| error!("{}: not found", show(operand)))?;
            shell.print_line(&variable.declaration(name))?;
        } else if operand == b"-" && is_local {
            shell.variables.save_options(shell.options);
        } else {
            declaration.apply(shell, operand)?;
        }
        Ok(0)
    })
}

fn mark(
    shell: &mut Shell,
    builtin: &'static str,
    attribute: u16,
    arguments: &[Bytes],
) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "aAfnp")?;
    let declaration = Declaration {
        builtin,
        added: if given.has(b'n') { 0 } else { attribute },
        removed: if given.has(b'n') { attribute & EXPORTED } else { 0 },
        array: given.last_of("aA"),
        removes_array: false,
        scope: None,
        inherits: false,
    };
    if given.has(b'f') {
        return declaration.functions(shell, &given, operands);
    }
    if operands.is_empty() {
        return declaration.list(shell);
    }
    for_each(shell, builtin, operands, &mut |shell, operand| {
        declaration.apply(shell, operand).map(|()| 0)
    })
}

/// What `set` prints without arguments.
pub(crate) fn print_everything(shell: &Shell) -> Result<u8> {
    let quote = |text: &[u8]| match text {
        [] => Bytes::new(),
        _ => quote::ansi_c(text).unwrap_or_else(|| quote::if_needed(text)),
    };
    for name in shell.variables.names(None) {
        if let Some(variable) = shell.variable(&name).filter(|variable| !variable.has(UNSET)) {
            shell.print_line(&variable.assignment(&name, quote))?;
        }
    }
    if !shell.is(Flag::Posix) {
        for name in sorted(shell.functions.keys()) {
            shell.print_line(&function_text(&name, &shell.functions[&name].body, false))?;
        }
    }
    Ok(0)
}

impl Declaration {
    /// True for `export` and `readonly`.
    fn only_marks(&self) -> bool {
        matches!(self.builtin, "export" | "readonly")
    }

    fn list(&self, shell: &Shell) -> Result<u8> {
        let scope = if self.builtin == "local" { self.scope } else { None };
        for name in shell.variables.names(scope) {
            let variable = shell.find(scope, &name).unwrap_or_default();
            let has_kind = self.array.is_none_or(|letter| variable.letters().contains(&letter));
            if !has_kind || (self.added != 0 && !variable.has(self.added)) {
                continue;
            }
            if self.only_marks() && shell.is(Flag::Posix) {
                shell.print_line(&join!(
                    self.builtin,
                    match (variable.is_array(), variable.is_associative()) {
                        (_, true) => " -A ",
                        (true, _) => " -a ",
                        _ => " ",
                    },
                    variable.assignment(&name, quote::double)
                ))?;
            } else {
                shell.print_line(&variable.declaration(&name))?;
            }
        }
        Ok(0)
    }

    fn functions(&self, shell: &mut Shell, given: &Given<'_>, names: &[Bytes]) -> Result<u8> {
        let is_listing = names.is_empty();
        let all = if is_listing { sorted(shell.functions.keys()) } else { Vec::new() };
        for_each(shell, self.builtin, if is_listing { &all } else { names }, &mut |shell, name| {
            let Some(mut function) = shell.functions.get(name).cloned() else {
                let is_silent = !self.only_marks() && !given.has(b'p');
                let why = if self.only_marks() { "not a function" } else { "not found" };
                return if is_silent { Ok(1) } else { Err(error!("{}: {why}", show(name))) };
            };
            let letters = Variable::scalar(Bytes::new(), function.attributes).letters();
            let declaration = join!("declare -f", letters, " ", name);
            if !is_listing && self.added | self.removed != 0 {
                function.attributes =
                    (function.attributes | self.added) & !(self.removed & !READONLY);
                Rc::make_mut(&mut shell.functions).insert(name.to_vec(), function);
            } else if self.added != 0 && function.attributes & self.added == 0 {
                return Ok(0);
            } else if !given.has(b'F') {
                shell.print_line(&function_text(name, &function.body, shell.is(Flag::Posix)))?;
                if !letters.is_empty() && (is_listing || given.has(b'p')) {
                    shell.print_line(&declaration)?;
                }
            } else if is_listing || given.has(b'p') {
                shell.print_line(&declaration)?;
            } else if shell.is(Flag::Extdebug) {
                shell.print_line(&join!(name, format!(" {} ", function.line), *function.source))?;
            } else {
                shell.print_line(name)?;
            }
            Ok(0)
        })
    }

    fn apply(&self, shell: &mut Shell, operand: &[u8]) -> Result<()> {
        let assignment = Assignment::split(operand);
        let appends = assignment.as_ref().is_some_and(|assignment| assignment.appends);
        let value = assignment.as_ref().map(|assignment| &operand[assignment.value_offset..]);
        let reference = match &assignment {
            Some(assignment) => {
                Some(Reference::new(&assignment.name, assignment.subscript.as_deref()))
            }
            None => Reference::parse(operand),
        };
        let takes_subscript = !self.only_marks() && self.added & NAMEREF == 0;
        let reference =
            reference.filter(|reference| reference.subscript.is_none() || takes_subscript);
        let mut reference =
            reference.ok_or_else(|| error!("`{}': not a valid identifier", show(operand)))?;
        if self.added & NAMEREF != 0 {
            self.check_nameref(shell, &reference, value)?;
        }
        reference.scope = self.prepare_scope(shell, &reference.name)?;
        if (self.added | self.removed) & NAMEREF == 0 {
            reference = shell.resolve(reference)?;
        }
        let is_missing = shell.stored(reference.scope, &reference.name).is_none();
        if self.only_marks() && value.is_none() && self.added == 0 && is_missing {
            return Ok(());
        }
        if value.is_some() || self.removed & READONLY != 0 {
            let is_fatal = self.only_marks() && shell.is(Flag::Posix);
            shell.check_writable(reference.scope, &reference.name).map_err(|error| {
                if is_fatal { shell.report(error, Unwind::Fatal(1)) } else { error }
            })?;
        }

        let variable = shell.variables.entry(reference.scope, &reference.name);
        self.set_kind(variable, &reference, value.is_some())?;
        let cases = self.added & CASES;
        let replaced = if cases == 0 { 0 } else { CASES };
        let conflicting = if cases.count_ones() > 1 { CASES } else { 0 };
        variable.attributes &= !(self.removed | replaced);
        variable.attributes |= self.added & !(self.removed | conflicting | READONLY);
        let takes_list = variable.is_array() && (!self.only_marks() || self.array.is_some());
        let is_associative = variable.is_associative();

        if let Some(value) = value {
            let is_literal = shell.array_arguments.iter().any(|argument| argument == operand);
            let is_list = is_literal || (takes_list && reference.subscript.is_none());
            if is_list && value.starts_with(b"(") && value.ends_with(b")") {
                let words =
                    array_words(value).ok_or_else(|| error!("{}: syntax error", show(value)))?;
                let elements = shell.expand_elements(&words, is_associative)?;
                shell.assign_array(reference.clone(), elements, appends)?;
            } else if self.added & NAMEREF != 0 {
                let variable = shell.variables.entry(reference.scope, &reference.name);
                let old = if appends { variable.get(None).cloned() } else { None };
                *variable.entry(None) = join!(*old.unwrap_or_default(), value).into();
            } else {
                shell.assign(reference.clone(), value.to_vec(), appends)?;
            }
            if self.only_marks() && !is_list {
                shell.trace(|| join!(reference.name, "=", quote::if_needed(value)));
            }
        }
        shell.variables.entry(reference.scope, &reference.name).attributes |= self.added & READONLY;
        Ok(())
    }

    fn check_nameref(
        &self,
        shell: &Shell,
        reference: &Reference,
        value: Option<&[u8]>,
    ) -> Result<()> {
        let name = &reference.name;
        let variable = shell.stored(self.scope, name);
        if variable.is_some_and(Variable::is_array) || self.array.is_some() {
            return Err(error!("{name}: reference variable cannot be an array"));
        }
        let Some(target) = value.or_else(|| Some(&variable?.get(None)?[..])) else { return Ok(()) };
        match Reference::parse(target) {
            None => Err(error!("`{}': invalid variable name for name reference", show(target))),
            Some(target) if target.name == *name && shell.is_in_function() => {
                shell.warn(&format_args!(
                    "{}: warning: {name}: circular name reference",
                    self.builtin
                ));
                Ok(())
            }
            Some(target) if target.name == *name => {
                Err(error!("{name}: nameref variable self references not allowed"))
            }
            Some(_) => Ok(()),
        }
    }

    /// Creates a local variable, or makes an assignment before the builtin's name outlast it.
    /// Returns the scope in which the variable is to be declared.
    fn prepare_scope(&self, shell: &mut Shell, name: &str) -> Result<Option<usize>> {
        let variables = &mut shell.variables;
        let Some(found) = variables.scope_of(name) else { return Ok(self.scope) };
        let kind = variables.kind(found);
        let is_temporary = !matches!(kind, ScopeKind::Global | ScopeKind::Function);
        match self.scope {
            Some(local) if local != GLOBAL && local < found && kind == ScopeKind::Eval => {
                variables.entry(Some(found), name).attributes |= LOCAL;
                return Ok(Some(found));
            }
            Some(local) if local != GLOBAL && variables.get_in(local, name).is_none() => {
                let outer = variables.get(name).cloned().unwrap_or_default();
                if outer.has(READONLY) && found == GLOBAL {
                    return Err(error!("{name}: readonly variable"));
                }
                let fresh = Variable {
                    attributes: UNSET | outer.attributes & EXPORTED,
                    ..Variable::default()
                };
                let inherited =
                    Variable { attributes: outer.attributes & !(NAMEREF | READONLY), ..outer };
                variables.insert(
                    local,
                    name,
                    if self.inherits || is_temporary { inherited } else { fresh },
                );
                if kind == ScopeKind::Call && found + 1 == local {
                    variables.remove(found, name);
                }
            }
            None if is_temporary
                && found == variables.innermost()
                && self.added & (EXPORTED | READONLY) != 0 =>
            {
                let variable = variables.remove(found, name).unwrap_or_default();
                *variables.entry(None, name) = variable;
            }
            _ => {}
        }
        Ok(self.scope)
    }

    fn set_kind(
        &self,
        variable: &mut Variable,
        reference: &Reference,
        has_value: bool,
    ) -> Result<()> {
        let refuse = |why: &str| -> Unwind { error!("{}: {why}", reference.name) };
        let array = if has_value || !self.only_marks() { self.array } else { None };
        match array {
            _ if self.removes_array && variable.is_array() => {
                return Err(refuse("cannot destroy array variables in this way"));
            }
            Some(b'a') if variable.is_associative() => {
                return Err(refuse("cannot convert associative to indexed array"));
            }
            Some(b'A') if variable.is_array() && !variable.is_associative() => {
                return Err(refuse("cannot convert indexed to associative array"));
            }
            Some(letter) => variable.make_array(letter == b'A'),
            None if reference.subscript.is_some() => variable.make_array(false),
            None => {}
        }
        Ok(())
    }
}
