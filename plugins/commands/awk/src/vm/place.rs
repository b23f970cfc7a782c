//! Reading and changing variables, fields and elements.

use std::mem;

use toolcell_command::{Error, Result};

use super::Machine;
use crate::{
    compile::{Code, Place, Variable},
    syntax::unescape,
    value::{Array, Key, Value},
};

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn load(&mut self, place: Place) -> Result<Value> {
        let value = match place {
            Place::Variable(variable) => match self.slot(variable) {
                Value::Number(value) => return Ok(Value::Number(*value)),
                other => other.clone(),
            },
            _ => self.load_any(place)?,
        };
        match value {
            Value::Array(_) | Value::Undecided(_) if value.as_array().is_some() => {
                Err(self.misuse(place, "an array", "a scalar"))
            }
            Value::Undecided(_) => Ok(Value::Unset),
            _ => Ok(value),
        }
    }

    fn load_any(&mut self, place: Place) -> Result<Value> {
        match place {
            Place::Special(special) => Ok(self.load_special(special)),
            Place::Field => self.load_field(),
            _ => self.with_stored(place, |value| value.clone()),
        }
    }

    #[inline(always)]
    pub(super) fn load_field(&mut self) -> Result<Value> {
        let number = self.pop_field_number()?;
        Ok(self.record.field(number, &self.settings.conversion_format))
    }

    pub(super) fn load_argument(&mut self, place: Place) -> Result<Value> {
        if let Place::Special(_) | Place::Field = place {
            return self.load_any(place);
        }
        self.with_stored(place, |value| {
            if let Value::Unset = value {
                *value = Value::Undecided(Array::default());
            }
            value.clone()
        })
    }

    #[inline]
    pub(super) fn load_array(&mut self, place: Place) -> Result<Array> {
        let array = match place {
            Place::Variable(variable) => self.slot(variable).make_array(),
            Place::Special(_) | Place::Field => None,
            _ => self.with_stored(place, Value::make_array)?,
        };
        array.ok_or_else(|| self.misuse(place, "a scalar", "an array"))
    }

    #[inline]
    pub(super) fn assign(&mut self, place: Place, value: Value) -> Result<()> {
        match place {
            Place::Special(_) | Place::Field => self.assign_computed(place, value),
            Place::Variable(_) => self.modify(place, |_| Ok(value)),
            _ => self.modify(place, |_| Ok(value.compact())),
        }
    }

    /// Assigns to a special variable or a field, whose values are not just stored.
    fn assign_computed(&mut self, place: Place, value: Value) -> Result<()> {
        if let Place::Special(special) = place {
            return self.assign_special(special, value);
        }
        let number = self.pop_field_number()?;
        self.record.set_field(number, value, &self.settings.conversion_format)
    }

    /// Replaces a scalar with what `change` makes of it.
    #[inline]
    pub(super) fn modify(
        &mut self,
        place: Place,
        change: impl FnOnce(Value) -> Result<Value>,
    ) -> Result<()> {
        if let Place::Special(_) | Place::Field = place {
            self.duplicate_operands(place);
            let changed = change(self.load_any(place)?)?;
            return self.assign_computed(place, changed);
        }
        let changed = self.with_stored(place, |value| {
            value.as_array().is_none().then(|| change(mem::take(value)).map(|new| *value = new))
        })?;
        changed.unwrap_or_else(|| Err(self.misuse(place, "an array", "a scalar")))
    }

    /// Copies what it takes to find `place`, so that it can be used twice.
    pub(super) fn duplicate_operands(&mut self, place: Place) {
        self.stack.extend_from_within(self.stack.len() - operand_count(place)..);
    }

    /// Takes the operands of a place that is not assigned after all. As in gawk, it then exists.
    pub(super) fn touch(&mut self, place: Place) -> Result<()> {
        match place {
            Place::Special(_) => Ok(()),
            Place::Field => {
                self.pop_field_number().and_then(|number| self.record.create_field(number))
            }
            _ => self.with_stored(place, |_| ()),
        }
    }

    /// Takes the operand that is beneath those of `place`.
    #[inline]
    pub(super) fn pop_beneath(&mut self, place: Place) -> Value {
        let length = self.stack.len();
        for index in length - operand_count(place)..length {
            self.stack.swap(index - 1, index);
        }
        self.pop()
    }

    /// Assigns as `-v` does.
    pub(super) fn assign_from_command_line(&mut self, name: &str, value: &[u8]) -> Result<()> {
        // A variable that the program does not mention has no slot.
        let Some(slot) = self.code.globals.get_index_of(name) else { return Ok(()) };
        self.assign(Code::global_place(slot), Value::Input(unescape(value).into()))
    }

    #[inline(always)]
    pub(super) fn slot(&mut self, variable: Variable) -> &mut Value {
        match variable {
            Variable::Global(slot) => &mut self.stack[slot as usize],
            Variable::Local(slot) => &mut self.stack[self.base + slot as usize],
        }
    }

    /// Calls `visit` with a variable or an element.
    #[inline]
    fn with_stored<T>(&mut self, place: Place, visit: impl FnOnce(&mut Value) -> T) -> Result<T> {
        if let Place::Variable(variable) = place {
            return Ok(visit(self.slot(variable)));
        }
        let key = self.pop_key();
        let array = match place {
            Place::Element(variable) => self.array_variable(variable)?,
            _ => self.pop_array(),
        };
        Ok(array.with_element(key, visit))
    }

    #[inline]
    fn array_variable(&mut self, variable: Variable) -> Result<Array> {
        let array = self.slot(variable).make_array();
        array.ok_or_else(|| self.misuse(Place::Variable(variable), "a scalar", "an array"))
    }

    #[inline]
    pub(super) fn pop_key(&mut self) -> Key {
        Key::new(self.pop(), &self.settings.conversion_format)
    }

    pub(super) fn pop_array(&mut self) -> Array {
        self.pop().make_array().expect("the compiler has pushed an array")
    }

    #[inline(always)]
    fn pop_field_number(&mut self) -> Result<usize> {
        match self.pop_number() {
            number @ ..=-1.0 => Err(Error::new(format_args!("attempt to access field {number}"))),
            number => Ok(number as usize),
        }
    }

    #[cold]
    fn misuse(&self, place: Place, is: &str, used_as: &str) -> Error {
        let name = match (place, self.frames.last()) {
            (Place::Variable(Variable::Global(slot)), _) => &self.code.globals[slot as usize],
            (Place::Variable(Variable::Local(slot)), Some(frame)) => {
                &self.code.functions[frame.function].parameters[slot as usize]
            }
            _ => return Error::new(format_args!("attempt to use {is} as {used_as}")),
        };
        Error::new(format_args!("attempt to use `{name}', which is {is}, as {used_as}"))
    }
}

pub(super) fn operand_count(place: Place) -> usize {
    match place {
        Place::Variable(_) | Place::Special(_) => 0,
        Place::Field | Place::Element(_) => 1,
        Place::NestedElement => 2,
    }
}
