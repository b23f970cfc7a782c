//! WIT types as JSON Schema.

use serde_json::{Map, Value, json};
use wasmtime::component::{Type, types::ComponentFunc};

/// The error says what kind of type has no JSON form.
type Schema = Result<Value, &'static str>;

/// The schema of its arguments.
pub(super) fn of_function(function: &ComponentFunc) -> Schema {
    function.results().try_for_each(|ty| of(&ty).map(drop))?;
    object(function.params())
}

fn object<'a>(fields: impl Iterator<Item = (&'a str, Type)>) -> Schema {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for (name, ty) in fields {
        properties.insert(name.into(), of(&ty)?);
        required.extend((!matches!(ty, Type::Option(_))).then_some(name));
    }
    Ok(
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
    )
}

fn integer(min: impl Into<Value>, max: impl Into<Value>) -> Value {
    json!({ "type": "integer", "minimum": min.into(), "maximum": max.into() })
}

fn of(ty: &Type) -> Schema {
    Ok(match ty {
        Type::Bool => json!({ "type": "boolean" }),
        Type::S8 => integer(i8::MIN, i8::MAX),
        Type::U8 => integer(0, u8::MAX),
        Type::S16 => integer(i16::MIN, i16::MAX),
        Type::U16 => integer(0, u16::MAX),
        Type::S32 => integer(i32::MIN, i32::MAX),
        Type::U32 => integer(0, u32::MAX),
        // Many clients can't hold these types' bounds. They are checked with the values.
        Type::S64 => json!({ "type": "integer" }),
        Type::U64 => json!({ "type": "integer", "minimum": 0 }),
        Type::Float32 | Type::Float64 => json!({ "type": "number" }),
        Type::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
        Type::String => json!({ "type": "string" }),
        Type::List(list) => json!({ "type": "array", "items": of(&list.ty())? }),
        Type::Record(record) => object(record.fields().map(|field| (field.name, field.ty)))?,
        Type::Tuple(tuple) => {
            let items = tuple.types().map(|ty| of(&ty)).collect::<Result<Vec<_>, _>>()?;
            json!({ "type": "array", "minItems": items.len(), "maxItems": items.len(), "prefixItems": items })
        }
        Type::Enum(names) => json!({ "type": "string", "enum": names.names().collect::<Vec<_>>() }),
        Type::Flags(names) => {
            json!({ "type": "array", "items": { "type": "string", "enum": names.names().collect::<Vec<_>>() } })
        }
        Type::Option(option) => json!({ "anyOf": [of(&option.ty())?, { "type": "null" }] }),
        Type::Variant(variant) => {
            let cases = variant.cases().map(|case| {
                let mut schema = object(
                    [("tag", Type::String)].into_iter().chain(case.ty.map(|ty| ("val", ty))),
                )?;
                schema["properties"]["tag"]["enum"] = json!([case.name]);
                Ok(schema)
            });
            json!({ "anyOf": cases.collect::<Result<Vec<_>, &str>>()? })
        }
        Type::Result(result) => {
            let case = |name: &str, ty: Option<Type>| -> Schema {
                let payload = ty.as_ref().map_or(Ok(json!({ "type": "null" })), of)?;
                Ok(
                    json!({ "type": "object", "properties": { name: payload }, "required": [name], "additionalProperties": false }),
                )
            };
            json!({ "anyOf": [case("ok", result.ok())?, case("err", result.err())?] })
        }
        Type::Own(_) | Type::Borrow(_) => return Err("a resource"),
        _ => return Err("a type that WASI 0.2 does not have"),
    })
}
