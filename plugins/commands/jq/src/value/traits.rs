//! What jaq needs of a value.

use std::{rc::Rc, slice};

use jaq_core::{
    Exn, ValX,
    box_iter::{BoxIter, box_once},
    path::Opt,
    val::Range,
};

use super::{Error, Object, Result, Value};

impl jaq_core::ValT for Value {
    fn from_num(text: &str) -> Result {
        Self::parse_number(text).ok_or_else(|| Error::str(format_args!("{text} is not a number")))
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(entries: I) -> Result {
        let entries = entries.into_iter().map(|(key, value)| match key {
            Self::String(key) => Ok((key, value)),
            _ => Err(Error::str(format_args!("Cannot use {} as object key", key.describe()))),
        });
        entries.collect::<Result<Object>>().map(Self::from)
    }

    fn key_values(self) -> BoxIter<'static, Result<(Self, Self)>> {
        match self {
            Self::Array(items) => {
                Box::new((0..items.len()).map(move |at| Ok((at.into(), items[at].clone()))))
            }
            Self::Object(object) => Box::new((0..object.len()).filter_map(move |at| {
                let (key, value) = object.get_index(at)?;
                Some(Ok((Self::String(key.clone()), value.clone())))
            })),
            _ => box_once(Err(self.cannot_iterate())),
        }
    }

    fn values(self) -> BoxIter<'static, Result> {
        match self {
            Self::Array(items) => Box::new((0..items.len()).map(move |at| Ok(items[at].clone()))),
            Self::Object(object) => {
                Box::new((0..object.len()).map(move |at| Ok(object[at].clone())))
            }
            _ => box_once(Err(self.cannot_iterate())),
        }
    }

    fn index(self, step: &Self) -> Result {
        self.get(step)
    }

    fn range(self, range: Range<&Self>) -> Result {
        self.get(&(range.start.cloned()..range.end.cloned()).into())
    }

    fn map_values<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        opt: Opt,
        change: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        let first = |value| change(value).next();
        match self {
            Self::Array(items) => {
                Rc::unwrap_or_clone(items).into_iter().filter_map(first).collect()
            }
            Self::Object(object) => {
                let entries = Rc::unwrap_or_clone(object).into_iter();
                let entries =
                    entries.filter_map(|(key, old)| Some(first(old)?.map(|new| (key, new))));
                entries.collect::<Result<Object, _>>().map(Self::from)
            }
            _ => opt.fail(self, |value| value.cannot_iterate().into()),
        }
    }

    fn map_index<'a, I: Iterator<Item = ValX<'a, Self>>>(
        mut self,
        step: &Self,
        opt: Opt,
        change: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        if let Err(error) = self.get(step) {
            return opt.fail(self, |_| Exn::from(error));
        }
        let path = slice::from_ref(step);
        if !self.update(path, &mut |old| change(old).next().transpose())? {
            self.delete(&[path])?;
        }
        Ok(self)
    }

    fn map_range<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        range: Range<&Self>,
        opt: Opt,
        change: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        self.map_index(&(range.start.cloned()..range.end.cloned()).into(), opt, change)
    }

    fn as_bool(&self) -> bool {
        self.is_true()
    }

    fn into_string(self) -> Self {
        if let Self::String(_) = self { self } else { self.to_string().into() }
    }
}

impl jaq_std::ValT for Value {
    fn into_seq<S: FromIterator<Self>>(self) -> Result<S, Self> {
        match self {
            Self::Array(items) => Ok(Rc::unwrap_or_clone(items).into_iter().collect()),
            _ => Err(self),
        }
    }

    fn is_int(&self) -> bool {
        self.as_number().is_some_and(|value| value.fract() == 0.0)
    }

    fn as_isize(&self) -> Option<isize> {
        self.as_number()
            .and_then(|value| (value as isize as f64 == value).then_some(value as isize))
    }

    fn as_f64(&self) -> Option<f64> {
        self.as_number()
    }

    fn is_utf8_str(&self) -> bool {
        self.as_str().is_some()
    }

    fn as_bytes(&self) -> Option<&[u8]> {
        self.as_str().map(str::as_bytes)
    }

    fn as_sub_str(&self, part: &[u8]) -> Self {
        part.into()
    }

    fn from_utf8_bytes(bytes: impl AsRef<[u8]>) -> Self {
        bytes.as_ref().into()
    }
}

macro_rules! conversions {
    ($($source:ty => |$value:ident| $result:expr,)*) => {$(
        impl From<$source> for Value {
            fn from($value: $source) -> Self {
                $result
            }
        }
    )*};
}

conversions! {
    bool => |truth| Self::Bool(truth),
    f64 => |number| Self::Number(number),
    isize => |number| match i32::try_from(number) {
        Ok(small) => Self::Number(small.into()),
        Err(_) => Self::parse_number(&number.to_string()).unwrap_or_default(),
    },
    usize => |number| Self::Number(number as f64),
    &str => |text| Self::String(text.into()),
    String => |text| Self::String(text.into()),
    &[u8] => |bytes| Self::String(String::from_utf8_lossy(bytes).into()),
    Object => |object| Self::Object(Rc::new(object)),
    Range<Value> => |range| {
        Self::object([("start", range.start.unwrap_or_default()), ("end", range.end.unwrap_or_default())])
    },
}

impl FromIterator<Self> for Value {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self::Array(Rc::new(items.into_iter().collect()))
    }
}
