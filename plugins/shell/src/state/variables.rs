//! The stack of scopes in which variables live.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Options, Variable, attribute};
use crate::text::{Bytes, Text};

/// The number of the outermost scope.
pub(crate) const GLOBAL: usize = 0;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ScopeKind {
    #[default]
    Global,
    Function,
    /// The assignments before the name of a builtin or a program.
    Temporary,
    /// The assignments before the name of a function. Its `local` takes them over.
    Call,
    /// The assignments before `eval` or `source`. A `local` in the text leaves them here.
    Eval,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scope {
    kind: ScopeKind,
    variables: Rc<FxHashMap<Rc<str>, Variable>>,
    /// What `local -` has saved.
    pub saved_options: Option<Options>,
}

impl Scope {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Variables {
    scopes: Vec<Scope>,
    /// The inherited environment variables whose names are no identifiers. They are passed on.
    pub foreign: Rc<Vec<(Bytes, Bytes)>>,
}

impl Default for Variables {
    fn default() -> Self {
        Self { scopes: vec![Scope::default()], foreign: Rc::default() }
    }
}

impl Variables {
    pub(crate) fn push(&mut self, kind: ScopeKind) {
        self.scopes.push(Scope { kind, ..Scope::default() });
    }

    pub(crate) fn pop(&mut self) -> Scope {
        self.scopes.pop().unwrap_or_default()
    }

    /// Moves the variables of the innermost scope to the scopes around it.
    pub(crate) fn pop_and_keep(&mut self) {
        for (name, variable) in self.pop().variables.iter() {
            *self.entry(None, name) = variable.clone();
        }
    }

    pub(crate) fn push_again(&mut self, scope: Scope) {
        self.scopes.push(scope);
    }

    pub(crate) fn innermost(&self) -> usize {
        self.scopes.len() - 1
    }

    /// The scope of the running function, or else the global one.
    pub(crate) fn local_scope(&self) -> usize {
        self.scopes.iter().rposition(|scope| scope.kind == ScopeKind::Function).unwrap_or(GLOBAL)
    }

    pub(crate) fn kind(&self, scope: usize) -> ScopeKind {
        self.scopes[scope].kind
    }

    pub(crate) fn save_options(&mut self, options: Options) {
        let scope = self.local_scope();
        self.scopes[scope].saved_options.get_or_insert(options);
    }

    /// The scope of the variable that `name` means here.
    pub(crate) fn scope_of(&self, name: &str) -> Option<usize> {
        self.scopes.iter().rposition(|scope| scope.has(name))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Variable> {
        self.scopes.iter().rev().find_map(|scope| scope.variables.get(name))
    }

    pub(crate) fn get_in(&self, scope: usize, name: &str) -> Option<&Variable> {
        self.scopes[scope].variables.get(name)
    }

    /// Declares the variable if it is missing. Without a scope, a new variable is global.
    pub(crate) fn entry(&mut self, scope: Option<usize>, name: &str) -> &mut Variable {
        let scope = scope.or_else(|| self.scope_of(name)).unwrap_or(GLOBAL);
        let variables = Rc::make_mut(&mut self.scopes[scope].variables);
        if !variables.contains_key(name) {
            return variables.entry(name.into()).or_default();
        }
        variables.get_mut(name).expect("the variable has just been found")
    }

    pub(crate) fn insert(&mut self, scope: usize, name: &str, variable: Variable) {
        Rc::make_mut(&mut self.scopes[scope].variables).insert(name.into(), variable);
    }

    pub(crate) fn remove(&mut self, scope: usize, name: &str) -> Option<Variable> {
        Rc::make_mut(&mut self.scopes[scope].variables).remove(name)
    }

    /// The sorted names in one scope, or in all.
    pub(crate) fn names(&self, scope: Option<usize>) -> Vec<Rc<str>> {
        let scopes = scope.map_or(&self.scopes[..], |scope| &self.scopes[scope..=scope]);
        let mut names: Vec<_> =
            scopes.iter().flat_map(|scope| scope.variables.keys().cloned()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Each name with its innermost value that is exported.
    pub(crate) fn exported(&self) -> Vec<(Rc<str>, Text)> {
        let value = |name: Rc<str>| {
            let all = self.scopes.iter().rev().filter_map(|scope| scope.variables.get(&name));
            let mut exported = all.filter(|variable| variable.has(attribute::EXPORTED));
            let variable = exported.find(|variable| !variable.has(attribute::UNSET))?;
            if variable.is_array() { None } else { Some((name, variable.get(None)?.clone())) }
        };
        self.names(None).into_iter().filter_map(value).collect()
    }
}
