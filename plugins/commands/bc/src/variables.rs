//! Variables and arrays. Scope is dynamic: a function's locals hide others of the same name, also
//! from the functions that it calls.

use std::{cell::RefCell, collections::BTreeMap, ops::RangeInclusive, rc::Rc};

use toolcell_command::{Error, Result, warn};

use crate::{
    code::{Name, Place},
    number::Number,
};

const MAX_INDEX: i64 = (1 << 24) - 1;
const MAX_SCALE: i64 = 1 << 26;

pub(crate) type Array = Rc<RefCell<BTreeMap<i64, Number>>>;

/// What a name stands for.
pub(crate) enum Binding {
    Number(Number),
    Array(Array),
}

pub(crate) struct Variables {
    numbers: BTreeMap<Name, Number>,
    arrays: BTreeMap<Name, Array>,
    pub(crate) scale: u32,
    pub(crate) input_base: u32,
    pub(crate) output_base: u32,
    pub(crate) last: Number,
}

impl Variables {
    pub(crate) fn new() -> Self {
        Self {
            numbers: BTreeMap::new(),
            arrays: BTreeMap::new(),
            scale: 0,
            input_base: 10,
            output_base: 10,
            last: Number::default(),
        }
    }

    /// The index of an element is taken from `stack`.
    pub(crate) fn load(&mut self, place: &Place, stack: &mut Vec<Number>) -> Result<Number> {
        Ok(match place {
            Place::Variable(name) => self.numbers.get(name).cloned().unwrap_or_default(),
            Place::Element(name) => {
                self.array(name).borrow().get(&index(name, stack)?).cloned().unwrap_or_default()
            }
            Place::Scale => Number::integer(self.scale),
            Place::InputBase => Number::integer(self.input_base),
            Place::OutputBase => Number::integer(self.output_base),
            Place::Last => self.last.clone(),
        })
    }

    pub(crate) fn store(
        &mut self,
        place: &Place,
        value: Number,
        stack: &mut Vec<Number>,
    ) -> Result<()> {
        match place {
            Place::Variable(name) => {
                self.numbers.insert(name.clone(), value);
            }
            Place::Element(name) => {
                self.array(name).borrow_mut().insert(index(name, stack)?, value);
            }
            Place::Scale => self.scale = clamp("scale", &value, 0..=MAX_SCALE),
            Place::InputBase => self.input_base = clamp("ibase", &value, 2..=36),
            Place::OutputBase => self.output_base = clamp("obase", &value, 2..=i32::MAX.into()),
            Place::Last => self.last = value,
        }
        Ok(())
    }

    pub(crate) fn array(&mut self, name: &Name) -> &Array {
        self.arrays.entry(name.clone()).or_default()
    }

    /// Returns what the name has stood for until now.
    pub(crate) fn bind(&mut self, name: Name, binding: Binding) -> Binding {
        match binding {
            Binding::Number(new) => {
                Binding::Number(self.numbers.insert(name, new).unwrap_or_default())
            }
            Binding::Array(new) => {
                Binding::Array(self.arrays.insert(name, new).unwrap_or_default())
            }
        }
    }
}

fn index(array: &str, stack: &mut Vec<Number>) -> Result<i64> {
    match stack.pop().map(|index| index.saturated()) {
        Some(index @ 0..=MAX_INDEX) => Ok(index),
        _ => Err(Error::new(format_args!("the subscript of {array} is out of bounds"))),
    }
}

fn clamp(name: &str, value: &Number, range: RangeInclusive<i64>) -> u32 {
    let clamped = value.saturated().clamp(*range.start(), *range.end());
    if !range.contains(&value.saturated()) {
        warn(format_args!("warning: {name} is out of range, and is set to {clamped}"));
    }
    clamped as u32
}
