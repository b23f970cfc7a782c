//! WIT values from and to JSON.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use wasmtime::component::{Type, Val};

/// A record's fields, or a function's parameters. An error names the field.
pub(super) fn fields<'a>(
    mut object: Map<String, Value>,
    types: impl Iterator<Item = (&'a str, Type)>,
) -> Result<Vec<(String, Val)>, String> {
    let field = |(name, ty): (&str, Type)| {
        let value = from_json(object.swap_remove(name).unwrap_or_default(), &ty);
        Ok((name.into(), value.map_err(|why| format!("`{name}`: {why}"))?))
    };
    types.map(field).collect()
}

/// The value has passed the type's schema, which leaves the wider numbers to be checked.
fn from_json(value: Value, ty: &Type) -> Result<Val, String> {
    fn whole<T: TryFrom<i128>>(value: &Value, name: &str) -> Result<T, String> {
        let exact = |float: &f64| float.fract() == 0.0 && float.abs() < 9e15;
        let number = value.as_number().and_then(|number| {
            number.as_i128().or(number.as_f64().filter(exact).map(|float| float as i128))
        });
        number
            .and_then(|number| number.try_into().ok())
            .ok_or_else(|| format!("{value} is out of range for {name}"))
    }
    let payload = |value: Option<Value>, ty: Option<Type>| {
        ty.map(|ty| from_json(value.unwrap_or_default(), &ty).map(Box::new)).transpose()
    };
    let misfit = || "the value does not fit its type".to_owned();
    Ok(match (ty, value) {
        (Type::Bool, Value::Bool(flag)) => Val::Bool(flag),
        (Type::S8, value) => Val::S8(whole(&value, "s8")?),
        (Type::U8, value) => Val::U8(whole(&value, "u8")?),
        (Type::S16, value) => Val::S16(whole(&value, "s16")?),
        (Type::U16, value) => Val::U16(whole(&value, "u16")?),
        (Type::S32, value) => Val::S32(whole(&value, "s32")?),
        (Type::U32, value) => Val::U32(whole(&value, "u32")?),
        (Type::S64, value) => Val::S64(whole(&value, "s64")?),
        (Type::U64, value) => Val::U64(whole(&value, "u64")?),
        (Type::Float32, value) => {
            let float = value.as_f64().map(|float| float as f32).filter(|float| float.is_finite());
            Val::Float32(float.ok_or_else(|| format!("{value} is out of range for f32"))?)
        }
        (Type::Float64, value) => Val::Float64(value.as_f64().ok_or_else(misfit)?),
        (Type::Char, Value::String(text)) => Val::Char(text.parse().map_err(|_| misfit())?),
        (Type::String, Value::String(text)) => Val::String(text),
        (Type::Enum(_), Value::String(name)) => Val::Enum(name),
        (Type::List(list), Value::Array(items)) => {
            let ty = list.ty();
            Val::List(items.into_iter().map(|item| from_json(item, &ty)).collect::<Result<_, _>>()?)
        }
        (Type::Tuple(tuple), Value::Array(items)) => Val::Tuple(
            items
                .into_iter()
                .zip(tuple.types())
                .map(|(item, ty)| from_json(item, &ty))
                .collect::<Result<_, _>>()?,
        ),
        (Type::Flags(flags), Value::Array(names)) => Val::Flags(
            flags
                .names()
                .filter(|flag| names.iter().any(|name| name == flag))
                .map(Into::into)
                .collect(),
        ),
        (Type::Record(record), Value::Object(object)) => {
            Val::Record(fields(object, record.fields().map(|field| (field.name, field.ty)))?)
        }
        (Type::Option(_), Value::Null) => Val::Option(None),
        (Type::Option(option), value) => Val::Option(payload(Some(value), Some(option.ty()))?),
        (Type::Variant(variant), Value::Object(mut object)) => {
            let case = variant
                .cases()
                .find(|case| object.get("tag").is_some_and(|tag| tag == case.name))
                .ok_or_else(misfit)?;
            Val::Variant(case.name.into(), payload(object.swap_remove("val"), case.ty)?)
        }
        (Type::Result(result), Value::Object(mut object)) => {
            Val::Result(match object.swap_remove("ok") {
                None => Err(payload(object.swap_remove("err"), result.err())?),
                value => Ok(payload(value, result.ok())?),
            })
        }
        _ => return Err(misfit()),
    })
}

pub(super) struct Json<'a>(pub(super) &'a Val);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        fn inner(value: &Option<Box<Val>>) -> Option<Json<'_>> {
            value.as_deref().map(Json)
        }
        match self.0 {
            Val::Bool(flag) => flag.serialize(out),
            Val::S8(number) => number.serialize(out),
            Val::U8(number) => number.serialize(out),
            Val::S16(number) => number.serialize(out),
            Val::U16(number) => number.serialize(out),
            Val::S32(number) => number.serialize(out),
            Val::U32(number) => number.serialize(out),
            Val::S64(number) => number.serialize(out),
            Val::U64(number) => number.serialize(out),
            Val::Float32(number) if number.is_finite() => number.serialize(out),
            Val::Float64(number) if number.is_finite() => number.serialize(out),
            Val::Float32(number) => out.collect_str(number),
            Val::Float64(number) => out.collect_str(number),
            Val::Char(one) => one.serialize(out),
            Val::String(text) | Val::Enum(text) => text.serialize(out),
            Val::Flags(names) => names.serialize(out),
            Val::List(items) | Val::Tuple(items) => out.collect_seq(items.iter().map(Json)),
            Val::Record(fields) => {
                out.collect_map(fields.iter().map(|(name, value)| (name, Json(value))))
            }
            Val::Option(value) => inner(value).serialize(out),
            Val::Variant(tag, value) => {
                let tag = Val::String(tag.clone());
                out.collect_map(
                    [("tag", Json(&tag))]
                        .into_iter()
                        .chain(inner(value).map(|value| ("val", value))),
                )
            }
            Val::Result(Ok(value)) => out.collect_map([("ok", inner(value))]),
            Val::Result(Err(value)) => out.collect_map([("err", inner(value))]),
            _ => Err(serde::ser::Error::custom("it returned a value that has no JSON form")),
        }
    }
}
