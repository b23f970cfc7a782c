//! Indexing, and changing what a path leads to.
//!
//! A step of a path is a key, an index, or a slice, which is written `{"start": 1, "end": null}`.

use std::{collections::BTreeMap, mem, ops::Range, rc::Rc};

use super::{Error, Object, Result, Value};

/// How far an assignment may extend an array.
const MAX_INDEX: usize = 1 << 24;

impl Value {
    pub(crate) fn get(&self, step: &Self) -> Result {
        Ok(match (self, step) {
            (Self::Object(object), Self::String(key)) => {
                object.get(key).cloned().unwrap_or_default()
            }
            (Self::Array(items), _) if let Some(index) = step.as_number() => {
                let item = position(index, items.len()).and_then(|index| items.get(index));
                item.cloned().unwrap_or_default()
            }
            (Self::Array(items), Self::Object(slice)) => {
                items[bounds(slice, items.len())?].iter().cloned().collect()
            }
            (Self::String(text), Self::Object(slice)) => {
                let range = bounds(slice, text.chars().count())?;
                text.chars().skip(range.start).take(range.len()).collect::<String>().into()
            }
            (Self::Array(items), Self::Array(wanted)) => {
                let windows = items.windows(wanted.len().max(1)).enumerate();
                windows.filter(|(_, it)| *it == &wanted[..]).map(|(at, _)| at.into()).collect()
            }
            (
                Self::Null,
                Self::String(_) | Self::Number(_) | Self::Literal(_) | Self::Object(_),
            ) => Self::Null,
            _ => return Err(self.cannot_index(step)),
        })
    }

    /// Replaces what `path` leads to with what `change` makes of it, and creates what is missing on
    /// the way. If `change` returns nothing, this creates nothing either, and returns false.
    pub(crate) fn update<E: From<Error>>(
        &mut self,
        path: &[Self],
        change: &mut dyn FnMut(Self) -> Result<Option<Self>, E>,
    ) -> Result<bool, E> {
        let Some((step, rest)) = path.split_first() else {
            return Ok(change(mem::take(self))?.map(|new| *self = new).is_some());
        };
        // A child is changed where it is, since a second reference would make that copy it.
        if let Some(child) = self.get_mut(step) {
            return child.update(rest, change);
        }
        let mut child = self.get(step)?;
        let is_changed = child.update(rest, change)?;
        if is_changed {
            self.set(step, child)?;
        }
        Ok(is_changed)
    }

    fn get_mut(&mut self, step: &Self) -> Option<&mut Self> {
        match self {
            Self::Object(object) => Rc::make_mut(object).get_mut(step.as_str()?),
            Self::Array(items) => {
                let index = position(step.as_number()?, items.len())?;
                Rc::make_mut(items).get_mut(index)
            }
            _ => None,
        }
    }

    fn set(&mut self, step: &Self, child: Self) -> Result<()> {
        if let Self::Null = self {
            let is_key = step.as_str().is_some();
            *self = if is_key { Self::Object(Rc::default()) } else { Self::Array(Rc::default()) };
        }
        match (&mut *self, step) {
            (Self::Object(object), Self::String(key)) => {
                Rc::make_mut(object).insert(key.clone(), child);
            }
            (Self::Array(items), Self::Object(slice)) => {
                let Self::Array(new) = child else {
                    return Err(Error::str(
                        "A slice of an array can only be assigned another array",
                    ));
                };
                let range = bounds(slice, items.len())?;
                Rc::make_mut(items).splice(range, Rc::unwrap_or_clone(new));
            }
            (Self::Array(items), _) if let Some(index) = step.as_number() => {
                let index = match position(index, items.len()) {
                    None => return Err(Error::str("Out of bounds negative array index")),
                    Some(MAX_INDEX..) => return Err(Error::str("Array index too large")),
                    Some(index) => index,
                };
                let items = Rc::make_mut(items);
                items.resize(items.len().max(index + 1), Self::Null);
                items[index] = child;
            }
            _ => return Err(self.error(format_args!("cannot be updated at {}", step.describe()))),
        }
        Ok(())
    }

    /// Deletes all of `paths` at once, so that no deletion moves what another means.
    pub(crate) fn delete(&mut self, paths: &[&[Self]]) -> Result<()> {
        let mut steps = Vec::new();
        let mut deeper = BTreeMap::<&Self, Vec<&[Self]>>::new();
        for path in paths {
            match path {
                [] => {
                    *self = Self::Null;
                    return Ok(());
                }
                [step] => steps.push(step),
                [step, rest @ ..] => deeper.entry(step).or_default().push(rest),
            }
        }
        for (step, paths) in deeper {
            self.update(std::slice::from_ref(step), &mut |mut child| -> Result<_> {
                let exists = child != Self::Null;
                child.delete(&paths)?;
                Ok(exists.then_some(child))
            })?;
        }
        self.delete_children(&steps)
    }

    fn delete_children(&mut self, steps: &[&Self]) -> Result<()> {
        let mut is_deleted = vec![false; self.children().map_or(0, Iterator::count)];
        for step in steps {
            let single = |index: Option<usize>| index.map_or(0..0, |at| at..at.saturating_add(1));
            let range = match (&*self, step) {
                (Self::Null, _) => 0..0,
                (Self::Object(object), Self::String(key)) => single(object.get_index_of(key)),
                (Self::Array(items), Self::Object(slice)) => bounds(slice, items.len())?,
                (Self::Array(items), _) if let Some(index) = step.as_number() => {
                    single(position(index, items.len()))
                }
                _ => return Err(self.cannot_index(step)),
            };
            is_deleted.get_mut(range).unwrap_or_default().fill(true);
        }
        let mut is_deleted = is_deleted.into_iter();
        let mut keeps_next = || is_deleted.next() == Some(false);
        match self {
            Self::Object(object) => Rc::make_mut(object).retain(|_, _| keeps_next()),
            Self::Array(items) => Rc::make_mut(items).retain(|_| keeps_next()),
            _ => {}
        }
        Ok(())
    }

    /// What `.[]` yields.
    pub(crate) fn children(&self) -> Result<Box<dyn Iterator<Item = &Self> + '_>> {
        match self {
            Self::Array(items) => Ok(Box::new(items.iter())),
            Self::Object(object) => Ok(Box::new(object.values())),
            _ => Err(self.cannot_iterate()),
        }
    }

    pub(super) fn cannot_iterate(&self) -> Error {
        Error::str(format_args!("Cannot iterate over {}", self.describe()))
    }

    fn cannot_index(&self, step: &Self) -> Error {
        Error::str(format_args!("Cannot index {} with {}", self.type_name(), step.describe()))
    }
}

/// A negative index counts from the end.
fn position(index: f64, length: usize) -> Option<usize> {
    let index = if index.trunc() < 0.0 { index.trunc() + length as f64 } else { index.trunc() };
    (index >= 0.0).then_some(index as usize)
}

fn bounds(slice: &Object, length: usize) -> Result<Range<usize>> {
    let length = length as f64;
    let bound = |name: &str, default: f64| match slice.get(name) {
        Some(Value::Null) => Ok(default),
        Some(bound) if let Some(at) = bound.as_number() => {
            Ok(if at < 0.0 { at + length } else { at }.clamp(0.0, length))
        }
        _ => Err(Error::str("Array/string slice indices must be integers")),
    };
    let start = bound("start", 0.0)? as usize;
    Ok(start..start.max(bound("end", length)?.ceil() as usize))
}
