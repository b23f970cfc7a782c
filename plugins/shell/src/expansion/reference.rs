//! Finding the variable or the element that a name means, through namerefs and subscripts.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::{
    state::{Flag, GLOBAL, Key, Shell, Variable, attribute},
    syntax::{Context, split_reference},
    text::{self, Bytes, Text, show},
    unwind::{Result, Unwind, error},
};

const MAX_NAMEREFS: usize = 8;

/// `name` or `name[subscript]`.
#[derive(Clone)]
pub(crate) struct Reference {
    pub name: String,
    /// It has not been expanded yet.
    pub subscript: Option<Bytes>,
    /// The only scope to look in.
    pub scope: Option<usize>,
}

/// A reference whose namerefs have been followed, and whose subscript has been evaluated.
pub(crate) struct Place<'a> {
    pub name: Cow<'a, str>,
    pub key: Option<Key>,
    pub scope: Option<usize>,
}

impl Reference {
    pub(crate) fn new(name: &str, subscript: Option<&[u8]>) -> Self {
        Self { name: name.to_owned(), subscript: subscript.map(<[u8]>::to_vec), scope: None }
    }

    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        split_reference(text).map(|(name, subscript)| Self::new(name, subscript))
    }

    /// True for `name[@]` and `name[*]`.
    pub(crate) fn is_whole_array(&self) -> bool {
        matches!(self.subscript.as_deref(), Some(b"@" | b"*"))
    }

    pub(crate) fn text(&self) -> String {
        match &self.subscript {
            Some(subscript) => format!("{}[{}]", self.name, show(subscript)),
            None => self.name.clone(),
        }
    }

    pub(crate) fn bad_subscript(&self) -> Unwind {
        error!("{}: bad array subscript", self.text())
    }
}

impl Shell {
    /// Reads a builtin's operand. The key of an associative array in it has been expanded once
    /// already, so it is taken as it is if it can't be, or must not be, expanded again.
    pub(crate) fn operand_reference(&self, operand: &[u8]) -> Result<Reference> {
        let name = text::leading_name(operand);
        let parsed = Reference::parse(operand);
        if let [b'[', key @ .., b']'] = &operand[name.len()..]
            && (parsed.is_none() || self.is(Flag::AssocExpandOnce))
            && self.variables.get(name).is_some_and(Variable::is_associative)
        {
            return Ok(Reference::new(name, Some(&text::quote::single(key))));
        }
        parsed.ok_or_else(|| error!("`{}': not a valid identifier", show(operand)))
    }

    pub(crate) fn stored(&self, scope: Option<usize>, name: &str) -> Option<&Variable> {
        match scope {
            Some(scope) => self.variables.get_in(scope, name),
            None => self.variables.get(name),
        }
    }

    /// As [`Self::stored`], with the value of a dynamic variable computed.
    pub(crate) fn find(&self, scope: Option<usize>, name: &str) -> Option<Variable> {
        match self.stored(scope, name)? {
            variable if variable.has(attribute::DYNAMIC) => self.variable(name),
            variable => Some(variable.clone()),
        }
    }

    /// Follows namerefs.
    pub(crate) fn resolve(&self, mut reference: Reference) -> Result<Reference> {
        for _ in 0..=MAX_NAMEREFS {
            let variable = self.stored(reference.scope, &reference.name);
            let nameref = variable.filter(|variable| variable.has(attribute::NAMEREF));
            let Some(mut target) = nameref.and_then(|own| Reference::parse(own.get(None)?)) else {
                return Ok(reference);
            };
            if target.subscript.is_some() && reference.subscript.is_some() {
                return Err(error!("`{}': not a valid identifier", target.text()));
            }
            // A function's nameref to its own name means the global variable.
            if target.name == reference.name && reference.scope != Some(GLOBAL) {
                self.warn(&format_args!("warning: {}: circular name reference", target.name));
                target.scope = Some(GLOBAL);
            }
            target.subscript = target.subscript.or(reference.subscript);
            reference = target;
        }
        Err(error!("warning: {}: circular name reference", reference.name))
    }

    /// Evaluates the subscript of a resolved reference. Returns `None` if it is out of range.
    pub(crate) fn locate<'a>(&mut self, reference: &'a Reference) -> Result<Option<Place<'a>>> {
        let Reference { name, subscript, scope } = reference;
        let is_associative = |shell: &Self| {
            shell.find(*scope, name).is_some_and(|variable| variable.is_associative())
        };
        let key = match subscript {
            None => None,
            Some(subscript) if is_associative(self) => {
                let key = self.expand_text(subscript, Context::Word)?;
                if key.is_empty() {
                    return Ok(None);
                }
                Some(Key::Name(key))
            }
            Some(_) if reference.is_whole_array() => return Ok(None),
            Some(subscript) => {
                let mut index = self.evaluate_subscript(subscript)?;
                if index < 0 {
                    let array = self.find(*scope, name).filter(Variable::is_array);
                    index += array.map_or(0, |array| array.end());
                }
                if index < 0 {
                    return Ok(None);
                }
                Some(Key::Index(index))
            }
        };
        Ok(Some(Place { name: name.into(), key, scope: *scope }))
    }

    fn evaluate_subscript(&mut self, subscript: &[u8]) -> Result<i64> {
        let index = if subscript.find_byteset("$`\"\\").is_some() {
            let expression = self.expand_text(subscript, Context::Arithmetic)?;
            self.evaluate(&expression)
        } else {
            self.evaluate(subscript)
        };
        index.map_err(|unwind| self.abort_input(unwind))
    }

    pub(crate) fn value_at(&self, place: &Place) -> Option<Text> {
        let key = place.key.as_ref();
        match self.stored(place.scope, &place.name)? {
            variable if variable.has(attribute::DYNAMIC) => {
                self.variable(&place.name)?.get(key).cloned()
            }
            variable => variable.get(key).cloned(),
        }
    }

    /// The value that a resolved reference has.
    pub(crate) fn value_of(&mut self, reference: &Reference) -> Result<Option<Text>> {
        let place = self.locate(reference)?;
        if place.is_none() {
            self.warn(&format_args!("{}: bad array subscript", reference.name));
        }
        Ok(place.and_then(|place| self.value_at(&place)))
    }

    /// As `[[ -v operand ]]`.
    pub(crate) fn is_set(&mut self, operand: &[u8]) -> Result<bool> {
        if let Some(number) = text::digits(operand) {
            return Ok(number as usize <= self.positional.len());
        }
        let Ok(reference) = self.operand_reference(operand).and_then(|own| self.resolve(own))
        else {
            return Ok(false);
        };
        match self.find(reference.scope, &reference.name) {
            Some(array) if reference.is_whole_array() && !array.is_associative() => {
                Ok(array.len() > 0)
            }
            Some(_) => Ok(self.value_of(&reference)?.is_some()),
            None => Ok(false),
        }
    }

    /// Ends the shell because of `set -u`.
    pub(crate) fn unbound(&self, name: &str) -> Unwind {
        self.warn(&format_args!("{name}: unbound variable"));
        self.fatal()
    }
}
