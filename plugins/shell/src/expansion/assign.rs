//! Assigning to variables.

use std::rc::Rc;

use super::reference::{Place, Reference};
use crate::{
    state::{Flag, Key, Shell, Variable, attribute},
    syntax::{Context, Word, split_keyed},
    text::{self, Bytes, Case, Text, decimal, join, quote, show},
    unwind::{Result, error},
};

/// An expanded word of `name=(…)`.
pub(crate) struct Element {
    pub key: Option<Bytes>,
    pub appends: bool,
    pub value: Bytes,
}

impl Element {
    pub(crate) fn new(value: Bytes) -> Self {
        Self { key: None, appends: false, value }
    }

    /// The `(…)` that expands to these elements.
    pub(crate) fn quote_all(elements: &[Self]) -> Bytes {
        let quoted = elements.iter().map(|Self { key, appends, value }| {
            let operator = if *appends { "]+=" } else { "]=" };
            let key = key.as_ref().map(|key| join!("[", quote::single(key), operator));
            join!(key.unwrap_or_default(), quote::single(value))
        });
        join!("(", bstr::join(" ", quoted), ")")
    }
}

impl Shell {
    pub(crate) fn set(&mut self, name: &str, value: Bytes) -> Result<()> {
        self.assign(Reference::new(name, None), value, false)
    }

    /// As [`Self::set`], but a nameref is pointed at `value`.
    pub(crate) fn set_loop_variable(&mut self, name: &str, value: Bytes) -> Result<()> {
        self.store(&Place { name: name.into(), key: None, scope: None }, value, false)
    }

    pub(crate) fn set_array(&mut self, name: &str, values: Vec<Bytes>) -> Result<()> {
        let elements = values.into_iter().map(Element::new).collect();
        self.assign_array(Reference::new(name, None), elements, false)
    }

    pub(crate) fn assign(
        &mut self,
        reference: Reference,
        value: Bytes,
        appends: bool,
    ) -> Result<()> {
        let reference = self.resolve(reference)?;
        let place = self.locate(&reference)?.ok_or_else(|| reference.bad_subscript())?;
        self.store(&place, value, appends)
    }

    /// The attributes of a variable, unless it is read-only.
    pub(crate) fn check_writable(&self, scope: Option<usize>, name: &str) -> Result<u16> {
        let attributes = self.stored(scope, name).map_or(0, |variable| variable.attributes);
        if attributes & attribute::READONLY != 0 {
            return Err(error!("{name}: readonly variable"));
        }
        Ok(attributes)
    }

    pub(super) fn store(
        &mut self,
        place: &Place,
        mut value: Bytes,
        mut appends: bool,
    ) -> Result<()> {
        let attributes = self.check_writable(place.scope, &place.name)?;
        let has = |attribute: u16| attributes & attribute != 0;
        if has(attribute::NAMEREF) && Reference::parse(&value).is_none() {
            return Err(error!("`{}': not a valid identifier", show(&value)));
        } else if has(attribute::INTEGER) {
            let old = if appends { self.value_at(place) } else { None }.unwrap_or_default();
            let sum =
                self.evaluate(&old).and_then(|old| Ok(old.wrapping_add(self.evaluate(&value)?)));
            value = decimal(sum.map_err(|unwind| self.abort_input(unwind))?);
            appends = false;
        } else if has(attribute::UPPERCASE) {
            value = self.encoding().change_case(&value, Case::Upper);
        } else if has(attribute::LOWERCASE | attribute::CAPITALIZED) {
            let encoding = self.encoding();
            let capitals = usize::from(has(attribute::CAPITALIZED) && !appends);
            let (first, rest) = value.split_at(encoding.offset(&value, capitals));
            let first = encoding.change_case(first, Case::Upper);
            value = join!(first, encoding.change_case(rest, Case::Lower));
        }
        if has(attribute::DYNAMIC) {
            self.assign_dynamic(&place.name, place.key.as_ref(), value);
            return Ok(());
        }

        let exports = self.is(Flag::Allexport) && place.key.is_none();
        let variable = self.variables.entry(place.scope, &place.name);
        if exports {
            variable.attributes |= attribute::EXPORTED;
        }
        let text = variable.entry(place.key.as_ref());
        if appends {
            Rc::make_mut(text).extend(value);
        } else if let Some(unshared) = Rc::get_mut(text) {
            *unshared = value;
        } else {
            *text = Text::new(value);
        }
        self.variable_changed(&place.name);
        Ok(())
    }

    /// The words of an associative array are not split.
    pub(crate) fn expand_elements(
        &mut self,
        words: &[Word],
        is_associative: bool,
    ) -> Result<Vec<Element>> {
        let mut elements = Vec::new();
        for word in words {
            let keyed = split_keyed(&word.text);
            let has_braces = |shell: &Self| shell.expand_braces(word, Context::Argument);
            if let Some((key, appends, value)) = keyed
                && (is_associative || has_braces(self)?.is_none())
            {
                let key = Some(self.expand_text(key, Context::Word)?);
                let value = self.expand_text(value, Context::Assignment)?;
                elements.push(Element { key, appends, value });
            } else if is_associative {
                elements.push(Element::new(self.expand_text(&word.text, Context::Word)?));
            } else {
                let mut fields = Vec::new();
                self.expand_word(word, &mut fields)?;
                elements.extend(fields.into_iter().map(Element::new));
            }
        }
        Ok(elements)
    }

    pub(crate) fn is_associative(&self, name: &str) -> bool {
        let reference = self.resolve(Reference::new(name, None)).ok();
        reference
            .and_then(|own| self.find(own.scope, &own.name))
            .is_some_and(|v| v.is_associative())
    }

    pub(crate) fn assign_array(
        &mut self,
        reference: Reference,
        elements: Vec<Element>,
        appends: bool,
    ) -> Result<()> {
        let reference = self.resolve(reference)?;
        if reference.subscript.is_some() {
            return Err(error!("{}: cannot assign list to array member", reference.text()));
        }
        let Reference { name, scope, .. } = reference;
        if self.check_writable(scope, &name)? & attribute::DYNAMIC != 0 {
            return Ok(());
        }
        let variable = self.variables.entry(scope, &name);
        variable.make_array(false);
        variable.attributes &= !(attribute::UNSET | attribute::NAMEREF);
        let is_associative = variable.is_associative();
        if !appends {
            variable.clear(is_associative);
        }
        let place = Place { name: name.into(), key: None, scope };
        if is_associative {
            self.store_entries(place, elements)
        } else {
            self.store_elements(place, elements)
        }
    }

    fn store_elements(&mut self, mut place: Place, elements: Vec<Element>) -> Result<()> {
        let end = |shell: &Self, place: &Place| {
            shell.stored(place.scope, &place.name).map_or(0, Variable::end)
        };
        let mut index = end(self, &place);
        for Element { key, appends, value } in elements {
            if let Some(key) = key {
                index = self.evaluate(&key).map_err(|unwind| self.abort_input(unwind))?;
                if index < 0 {
                    index += end(self, &place);
                }
                if index < 0 || key.is_empty() {
                    return Err(error!("[{}]={}: bad array subscript", show(&key), show(&value)));
                }
            }
            place.key = Some(Key::Index(index));
            self.store(&place, value, appends)?;
            index = index.saturating_add(1);
        }
        Ok(())
    }

    /// If the first element has no key, the elements are keys and values in turn.
    fn store_entries(&mut self, mut place: Place, elements: Vec<Element>) -> Result<()> {
        let has_pairs = elements.first().is_some_and(|first| first.key.is_none());
        let mut elements = elements.into_iter();
        while let Some(Element { mut key, appends, mut value }) = elements.next() {
            if has_pairs {
                key = Some(value);
                value = elements.next().map(|element| element.value).unwrap_or_default();
            }
            let name = &place.name;
            match key {
                Some(key) if key.is_empty() => {
                    return Err(error!("{name}[]: bad array subscript"));
                }
                Some(key) => {
                    place.key = Some(Key::Name(key));
                    self.store(&place, value, appends)?;
                }
                None => self.warn(&format_args!(
                    "{name}: {}: must use subscript when assigning associative array",
                    text::show(&value)
                )),
            }
        }
        Ok(())
    }

    /// Sets one element of the array that a resolved reference names.
    pub(crate) fn set_element(
        &mut self,
        reference: &Reference,
        index: i64,
        value: Bytes,
    ) -> Result<()> {
        let Reference { name, scope, .. } = reference;
        self.store(
            &Place { name: name.into(), key: Some(Key::Index(index)), scope: *scope },
            value,
            false,
        )
    }
}
