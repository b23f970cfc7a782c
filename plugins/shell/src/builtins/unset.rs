//! `unset`.

use std::rc::Rc;

use super::arguments::{Given, for_each};
use crate::{
    expansion::Reference,
    state::{
        Flag, Key, ScopeKind, Shell, Variable,
        attribute::{LOCAL, NAMEREF, READONLY},
    },
    text::{Bytes, show},
    unwind::{Result, error},
};

pub(crate) fn unset(shell: &mut Shell, arguments: &[Bytes]) -> Result<u8> {
    let (given, operands) = Given::parse(arguments, "fnv")?;
    if given.has(b'f') && given.has(b'v') {
        return Err(error!("cannot simultaneously unset a function and a variable"));
    }
    for_each(shell, "unset", operands, &mut |shell, operand| {
        let mut reference = match shell.operand_reference(operand) {
            _ if given.has(b'f') => return unset_function(shell, operand),
            Ok(reference) => reference,
            Err(invalid) if given.has(b'v') => return Err(invalid),
            Err(_) => return unset_function(shell, operand),
        };
        if !given.has(b'n') {
            reference = shell.resolve(reference)?;
        }
        match shell.stored(reference.scope, &reference.name) {
            None if given.is_empty() => unset_function(shell, operand),
            Some(variable) if variable.has(READONLY) => {
                Err(error!("{}: cannot unset: readonly variable", reference.name))
            }
            Some(_) if reference.subscript.is_some() => unset_element(shell, &reference),
            Some(variable) if variable.has(NAMEREF) || !given.has(b'n') => {
                unset_variable(shell, &reference);
                Ok(0)
            }
            _ => Ok(0),
        }
    })
}

fn unset_function(shell: &mut Shell, name: &[u8]) -> Result<u8> {
    match shell.functions.get(name) {
        Some(function) if function.attributes & READONLY != 0 => {
            return Err(error!("{}: cannot unset: readonly function", show(name)));
        }
        Some(_) => {
            Rc::make_mut(&mut shell.functions).remove(name);
        }
        None => {}
    }
    Ok(0)
}

/// A variable of the running function stays local. One of a caller goes, and shows the next.
fn unset_variable(shell: &mut Shell, Reference { name, scope, .. }: &Reference) {
    let Some(scope) = scope.or_else(|| shell.variables.scope_of(name)) else { return };
    let is_own = scope >= shell.variables.local_scope() || shell.is(Flag::LocalvarUnset);
    let is_marked = shell.variables.remove(scope, name).is_some_and(|variable| variable.has(LOCAL));
    if is_own && (is_marked || shell.variables.kind(scope) == ScopeKind::Function) {
        shell.variables.insert(scope, name, Variable::default());
    }
    shell.variable_changed(name);
}

fn unset_element(shell: &mut Shell, reference: &Reference) -> Result<u8> {
    let place = shell.locate(reference)?;
    let variable = shell.variables.entry(reference.scope, &reference.name);
    match (variable.is_array(), place.and_then(|place| place.key)) {
        (true, Some(key)) => variable.remove(&key),
        (true, None) if reference.is_whole_array() => variable.clear(false),
        (true, None) => return Err(reference.bad_subscript()),
        (false, Some(Key::Index(0))) => unset_variable(shell, reference),
        (false, _) => return Err(error!("{}: not an array variable", reference.name)),
    }
    Ok(0)
}
