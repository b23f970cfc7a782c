//! Finding the value of `$name` and `${name…}`.

use std::rc::Rc;

use super::{
    Reference,
    word::{Expander, Purpose, Quoting},
};
use crate::{
    state::{Flag, Shell, Variable, attribute},
    syntax::{Name, Operator, Parameter, Part},
    text::{Bytes, Text, decimal, show},
    unwind::{Result, error},
};

/// What a parameter stands for, once indirection and namerefs have been followed.
pub(crate) enum Subject {
    /// A variable or one element.
    Scalar(Reference),
    Array {
        reference: Reference,
        is_star: bool,
    },
    Arguments {
        is_star: bool,
    },
    /// A positional or special parameter.
    Other(Option<Text>),
}

pub(crate) enum Contents {
    Unset,
    One(Text),
    Many { items: Vec<Text>, is_star: bool },
}

impl Contents {
    pub(crate) fn one(text: Bytes) -> Self {
        Self::One(Text::new(text))
    }

    pub(crate) fn map(self, mut change: impl FnMut(&[u8]) -> Bytes) -> Self {
        match self {
            Self::Unset => Self::Unset,
            Self::One(text) => Self::one(change(&text)),
            Self::Many { items, is_star } => Self::Many {
                items: items.iter().map(|item| change(item).into()).collect(),
                is_star,
            },
        }
    }
}

impl Expander<'_> {
    pub(super) fn parameter(&mut self, parameter: &Parameter, quoting: Quoting) -> Result<()> {
        if let Operator::Test { kind, has_colon, word } = &parameter.operator {
            return self.test(parameter, *kind, *has_colon, word, quoting);
        }
        let contents = self.shell.evaluate_parameter(parameter)?;
        self.push_contents(parameter, contents, quoting);
        Ok(())
    }

    fn push_contents(&mut self, parameter: &Parameter, contents: Contents, quoting: Quoting) {
        let is_plain = matches!(parameter.operator, Operator::None | Operator::Test { .. });
        match contents {
            Contents::Unset => {}
            Contents::One(text) => self.push(&text, quoting),
            Contents::Many { items, is_star: true }
                if !is_plain && quoting == Quoting::Double && self.purpose == Purpose::Fields =>
            {
                self.push_jointed(&items);
            }
            Contents::Many { items, is_star } => {
                self.push_list(&items, self.acts_as_star(parameter, is_star, quoting), quoting);
            }
        }
    }

    /// Where one string is wanted, `*` joins with `$IFS` and `@` with a space. These are bash's
    /// exceptions.
    fn acts_as_star(&self, parameter: &Parameter, is_star: bool, quoting: Quoting) -> bool {
        use Operator::{ChangeCase, Names, Remove, Replace, Test, Transform};

        match (self.purpose, &parameter.operator) {
            (Purpose::Fields | Purpose::Comparison, _)
            | (Purpose::Value, Operator::None | Test { .. })
            | (Purpose::HereDocument, Replace { .. } | ChangeCase { .. } | Names { .. }) => is_star,
            (Purpose::Value, Remove { .. } | Transform(_) | Names { .. }) => true,
            (Purpose::Value, _) => is_star || quoting == Quoting::Double,
            (Purpose::HereDocument, Operator::None | Test { .. }) => {
                is_star && parameter.subscript.is_some()
            }
            (Purpose::HereDocument, _) => false,
        }
    }

    /// `${name-word}`, `${name=word}`, `${name?word}` and `${name+word}`.
    fn test(
        &mut self,
        parameter: &Parameter,
        kind: u8,
        has_colon: bool,
        word: &[Part],
        quoting: Quoting,
    ) -> Result<()> {
        let subject = self.shell.subject(parameter)?;
        let mut contents = self.shell.contents(&subject)?;
        let is_missing = match &contents {
            Contents::Unset => true,
            Contents::One(text) => has_colon && text.is_empty(),
            Contents::Many { items, is_star } => {
                let is_joined_tightly =
                    *is_star && quoting == Quoting::Double && self.shell.separators().is_empty();
                let is_null = (items.len() == 1 || is_joined_tightly)
                    && items.iter().all(|item| item.is_empty());
                items.is_empty() || (has_colon && is_null && !parameter.is_indirect)
            }
        };
        match (kind, is_missing) {
            (b'-', true) | (b'+', false) => {
                let is_quoted = quoting == Quoting::Double;
                return self.parts(word, if is_quoted { quoting } else { Quoting::Operand });
            }
            (b'=', true) => {
                let (Subject::Scalar(reference) | Subject::Array { reference, .. }) = subject
                else {
                    return Err(error!("${}: cannot assign in this way", parameter.name));
                };
                let value = self.shell.expand_string(word)?;
                self.shell.assign(reference.clone(), value, false)?;
                contents = self.shell.contents(&Subject::Scalar(reference))?;
            }
            (b'?', true) => {
                let message = match word {
                    [] if has_colon => b"parameter null or not set".to_vec(),
                    [] => b"parameter not set".to_vec(),
                    _ => self.shell.expand_string(word)?,
                };
                self.shell.warn(&format_args!("{}: {}", label(parameter), show(&message)));
                return Err(self.shell.fatal());
            }
            _ => {}
        }
        self.push_contents(parameter, contents, quoting);
        Ok(())
    }
}

/// How a message names a parameter.
fn label(parameter: &Parameter) -> String {
    let bang = if parameter.is_indirect { "!" } else { "" };
    match &parameter.subscript {
        Some(subscript) => format!("{bang}{}[{}]", parameter.name, show(subscript)),
        None => format!("{bang}{}", parameter.name),
    }
}

impl Shell {
    fn evaluate_parameter(&mut self, parameter: &Parameter) -> Result<Contents> {
        if let (Operator::Names { is_star }, Name::Variable(prefix)) =
            (&parameter.operator, &parameter.name)
        {
            let mut names = self.variables.names(None);
            let is_set = |variable: &Variable| !variable.has(attribute::UNSET);
            names.retain(|name| {
                name.starts_with(prefix) && self.variables.get(name).is_some_and(is_set)
            });
            let items = names.iter().map(|name| Text::new(name.as_bytes().to_vec())).collect();
            return Ok(Contents::Many { items, is_star: *is_star });
        }

        let subject = self.subject(parameter)?;
        let array = |shell: &Self, own: &Reference| shell.find(own.scope, &own.name);
        match (&parameter.operator, &subject) {
            (Operator::Keys, Subject::Array { reference, is_star }) => {
                let items = array(self, reference).map(|array| array.keys()).unwrap_or_default();
                return Ok(Contents::Many { items, is_star: *is_star });
            }
            (Operator::Length, Subject::Array { reference, .. }) => {
                let array = array(self, reference).filter(|array| !array.has(attribute::UNSET));
                if array.is_none() && self.is(Flag::Nounset) {
                    return Err(error!("{}: unbound variable", reference.name));
                }
                return Ok(Contents::one(decimal(array.map_or(0, |array| array.len()) as i64)));
            }
            (Operator::Length, Subject::Arguments { .. }) => {
                return Ok(Contents::one(decimal(self.positional.len() as i64)));
            }
            (
                Operator::Slice { offset, length },
                Subject::Array { .. } | Subject::Arguments { .. },
            ) => {
                return self.slice_list(&subject, offset, length.as_deref());
            }
            _ => {}
        }

        let contents = self.contents(&subject)?;
        let is_element_length =
            matches!(parameter.operator, Operator::Length) && parameter.subscript.is_some();
        if matches!(contents, Contents::Unset) && self.is(Flag::Nounset) && !is_element_length {
            let is_variable = matches!(parameter.name, Name::Variable(_));
            let dollar = if is_variable { "" } else { "$" };
            return Err(self.unbound(&format!("{dollar}{}", label(parameter))));
        }
        self.apply_operator(&parameter.operator, &subject, contents)
    }

    fn subject(&mut self, parameter: &Parameter) -> Result<Subject> {
        if !parameter.is_indirect {
            return Ok(self.direct_subject(parameter));
        }
        if let (Name::Variable(name), None) = (&parameter.name, &parameter.subscript)
            && let Some(nameref) = self.variables.get(name).filter(|v| v.has(attribute::NAMEREF))
            && nameref.len() > 0
        {
            return Ok(Subject::Other(Some(Rc::new(
                self.resolve(Reference::new(name, None))?.text().into_bytes(),
            ))));
        }
        let pointer = self.direct_subject(parameter);
        let text = match (self.contents(&pointer)?, &pointer) {
            (Contents::One(text), _) => text.to_vec(),
            (Contents::Many { items, .. }, _) if !items.is_empty() => {
                bstr::join(" ", items.iter().map(|item| &**item))
            }
            (_, Subject::Scalar(reference) | Subject::Array { reference, .. })
                if self.stored(reference.scope, &reference.name).is_none() =>
            {
                return Err(error!("{}: invalid indirect expansion", reference.text()));
            }
            _ => return Ok(Subject::Other(None)),
        };
        match Parameter::leading(&text) {
            Some((target, [])) => Ok(self.direct_subject(&target)),
            _ => Err(error!("{}: invalid variable name", show(&text))),
        }
    }

    fn direct_subject(&self, parameter: &Parameter) -> Subject {
        let text = match &parameter.name {
            Name::Variable(name) => {
                return match self.resolve(Reference::new(name, parameter.subscript.as_deref())) {
                    Ok(reference) if reference.is_whole_array() => {
                        let is_star = reference.subscript.as_deref() == Some(b"*");
                        Subject::Array { reference, is_star }
                    }
                    Ok(reference) => Subject::Scalar(reference),
                    Err(unwind) => {
                        // A nameref that leads nowhere is reported, and then counts as unset.
                        let _ = self.recover("", Err(unwind));
                        Subject::Other(None)
                    }
                };
            }
            Name::Positional(0) => return Subject::Other(Some(self.name.clone())),
            Name::Positional(at) => return Subject::Other(self.positional.get(at - 1).cloned()),
            Name::Special(b'#') => Some(decimal(self.positional.len() as i64)),
            Name::Special(b'?') => Some(decimal(self.status)),
            Name::Special(b'-') => Some(self.option_letters()),
            Name::Special(b'$') => Some(decimal(self.pid)),
            Name::Special(b'!') => self.last_background.map(decimal),
            Name::Special(symbol) => return Subject::Arguments { is_star: *symbol == b'*' },
        };
        Subject::Other(text.map(Text::new))
    }

    pub(super) fn contents(&mut self, subject: &Subject) -> Result<Contents> {
        Ok(match subject {
            Subject::Scalar(reference) => {
                self.value_of(reference)?.map_or(Contents::Unset, Contents::One)
            }
            Subject::Array { reference, is_star } => {
                let array = self.find(reference.scope, &reference.name);
                let items = array.map(|array| array.values()).unwrap_or_default();
                Contents::Many { items, is_star: *is_star }
            }
            Subject::Arguments { is_star } => Contents::Many {
                items: self.positional.iter().cloned().collect(),
                is_star: *is_star,
            },
            Subject::Other(text) => text.clone().map_or(Contents::Unset, Contents::One),
        })
    }
}
