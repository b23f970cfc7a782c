//! Conversions between Rust and Python. Results cross as tuples, from which the Python half makes
//! its classes.

use std::{cell::Cell, fmt::Display, time::Duration};

use pyo3::{
    exceptions::PyValueError,
    prelude::*,
    pybacked::PyBackedBytes,
    types::{PyBool, PyDict, PyInt, PyList, PyString},
};
use serde_json::Value;
use toolcell::{Change, ChangeKind, Content, Grants, HostPattern, Member, Output, Skills, Tool};

/// The exception of `toolcell._errors` for a kind of error.
pub(crate) fn exception(kind: &str, message: &str) -> PyErr {
    Python::attach(|py| {
        let made = py
            .import("toolcell._errors")
            .and_then(|errors| errors.call_method1("of_kind", (kind, message)));
        made.map_or_else(|error| error, PyErr::from_value)
    })
}

pub(crate) fn raise(error: toolcell::Error) -> PyErr {
    let raised = exception(error.kind().as_str(), &error.to_string());
    let add_output = |py: Python<'_>| {
        raised.value(py).setattr("stdout", error.stdout())?;
        raised.value(py).setattr("stderr", error.stderr())
    };
    match Python::attach(add_output) {
        Ok(()) => raised,
        Err(failure) => failure,
    }
}

pub(crate) fn seconds(seconds: f64) -> PyResult<Duration> {
    let time = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
    time.ok_or_else(|| PyValueError::new_err("a timeout is a number of seconds above zero"))
}

/// The largest arguments that [`to_value`] converts. Larger ones take less memory as JSON text.
const MAX_VALUES: u32 = 1000;
const MAX_DEPTH: u8 = 16;

/// Converts small arguments of the built-in types directly, which is faster than [`to_json`].
/// Returns `None` for anything else.
pub(crate) fn to_value(object: &Bound<'_, PyAny>) -> Option<Value> {
    to_value_within(object, 0, &Cell::new(MAX_VALUES))
}

fn to_value_within(object: &Bound<'_, PyAny>, depth: u8, values_left: &Cell<u32>) -> Option<Value> {
    values_left.set(values_left.get().checked_sub(1)?);
    let inner = |item: Bound<'_, PyAny>| to_value_within(&item, depth + 1, values_left);
    if depth > MAX_DEPTH {
        None
    } else if let Ok(text) = object.cast_exact::<PyString>() {
        Some(text.to_str().ok()?.into())
    } else if let Ok(truth) = object.cast_exact::<PyBool>() {
        Some(truth.is_true().into())
    } else if object.is_exact_instance_of::<PyInt>() {
        Some(object.extract::<i64>().ok()?.into())
    } else if let Ok(list) = object.cast_exact::<PyList>() {
        list.iter().map(inner).collect()
    } else if let Ok(dict) = object.cast_exact::<PyDict>() {
        dict.iter()
            .map(|(key, value)| Some((key.extract::<String>().ok()?, inner(value)?)))
            .collect()
    } else {
        object.is_none().then_some(Value::Null)
    }
}

/// Returns `object` as JSON text. A string is taken to be JSON text already.
pub(crate) fn to_json(object: &Bound<'_, PyAny>) -> PyResult<String> {
    if object.is_instance_of::<PyString>() {
        return object.extract();
    }
    object.py().import("toolcell._types")?.call_method1("to_json", (object,))?.extract()
}

/// A `Member` of the Python half.
#[derive(FromPyObject)]
pub(crate) struct PyMember {
    name: String,
    files: String,
    tools: Vec<String>,
    stores: Vec<String>,
    hosts: Vec<String>,
    connections: Vec<String>,
}

impl PyMember {
    pub(crate) fn into_member(self) -> PyResult<Member> {
        let Self { name, files, tools, stores, hosts, connections } = self;
        let hosts: Result<Vec<HostPattern>, _> = hosts.iter().map(|host| host.parse()).collect();
        Ok(Member::new(name).grants(Grants {
            files: Some(serde_json::from_value(files.into()).map_err(invalid)?),
            tools: Some(tools),
            stores: Some(stores),
            hosts: Some(hosts.map_err(invalid)?),
            connections: Some(connections),
        }))
    }
}

fn invalid(why: impl Display) -> PyErr {
    PyValueError::new_err(why.to_string())
}

/// What a Python tool returns.
#[derive(FromPyObject)]
pub(crate) enum Block {
    Text(String),
    Json { json: String },
    File { name: String, media_type: String, data: PyBackedBytes },
}

impl From<Block> for Content {
    fn from(block: Block) -> Self {
        match block {
            Block::Text(text) => Self::Text(text),
            Block::Json { json } => Self::Json(json),
            Block::File { name, media_type, data } => {
                Self::File { name, media_type, bytes: data.to_vec() }
            }
        }
    }
}

type FileRow = (String, String, Vec<u8>);

pub(crate) fn output(output: Output) -> (String, Vec<String>, Vec<FileRow>, Option<String>) {
    let text = output.text();
    let notes = output.notes().map(String::from).collect();
    let files = output.content.into_iter().filter_map(|content| match content {
        Content::File { name, media_type, bytes } => Some((name, media_type, bytes)),
        _ => None,
    });
    (text, notes, files.collect(), output.spill)
}

pub(crate) type ToolRow = (String, String, String, bool);

pub(crate) fn tool(tool: Tool) -> ToolRow {
    (
        tool.name().into(),
        tool.description().into(),
        serde_json::json!(tool.input_schema()).to_string(),
        tool.is_read_only(),
    )
}

pub(crate) type SkillRow = (String, String, String, String);

pub(crate) fn skills(skills: Skills) -> Vec<SkillRow> {
    skills
        .iter()
        .map(|skill| {
            let front_matter = serde_json::json!(skill.front_matter()).to_string();
            (
                skill.name().into(),
                skill.description().into(),
                skill.instructions().into(),
                front_matter,
            )
        })
        .collect()
}

pub(crate) fn change(change: Change) -> (String, &'static str, bool, bool) {
    let kind = match change.kind {
        ChangeKind::Added => "added",
        ChangeKind::Deleted => "deleted",
        _ => "modified",
    };
    (change.path, kind, change.merged, change.conflicts)
}
