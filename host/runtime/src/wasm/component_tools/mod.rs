//! Any component as a plugin: each function that it exports is a tool.
//!
//! Names and JSON forms are Wassette's, so that prompts and clients written for it carry over.

mod docs;
mod schema;
mod values;

use wasmtime::{
    Store,
    component::{
        Component, Instance, Val,
        types::{ComponentFunc, ComponentItem},
    },
};

use self::{docs::Docs, values::Json};
use crate::{
    Result,
    policy::{Access, HostPattern, Rights},
    tool::{Content, Export, ToolFailure, ToolSpec},
};

/// Returns a component's tools, and a reason for each function that can't be one.
pub(crate) fn describe(
    component: &Component,
    wasm: &[u8],
    imports: &[String],
) -> (Vec<ToolSpec>, Vec<String>) {
    let docs = Docs::read(wasm);
    let requests = requests(imports);
    let read_only = requests.files == Access::None
        && !requests.has_network()
        && requests.stores.is_empty()
        && requests.tools.is_empty()
        && requests.commands.is_empty();
    let mut tools = Vec::new();
    let mut skipped = Vec::new();
    for (export, function) in functions(component) {
        let name = export.name(export.interface.as_deref());
        match schema::of_function(&function) {
            Ok(input_schema) => tools.push(ToolSpec {
                description: docs
                    .of(&export)
                    .unwrap_or_else(|| format!("Call the function `{}`.", export.function)),
                name,
                input_schema,
                read_only,
                requests: requests.clone(),
                export: Some(export),
            }),
            Err(what) => skipped
                .push(format!("its function `{}` uses {what}, and is no tool", export.function)),
        }
    }
    (tools, skipped)
}

/// A component asks for what it imports.
fn requests(imports: &[String]) -> Rights {
    let has = |prefixes: &[&str]| {
        imports.iter().any(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
    };
    let all_if = |prefixes| if has(prefixes) { vec!["*".to_owned()] } else { Vec::new() };
    const HTTP: &[&str] = &["wasi:http/outgoing-handler", "toolcell:plugin/http"];
    Rights {
        files: if has(&["wasi:filesystem/", "toolcell:plugin/fs"]) {
            Access::Write
        } else {
            Access::None
        },
        hosts: if has(HTTP) || has(&["wasi:sockets/tcp"]) {
            vec![HostPattern::ANY]
        } else {
            Vec::new()
        },
        connections: all_if(HTTP),
        stores: all_if(&["toolcell:plugin/store"]),
        tools: all_if(&["toolcell:plugin/tools"]),
        commands: all_if(&["toolcell:plugin/exec"]),
        ..Rights::default()
    }
}

fn functions(component: &Component) -> Vec<(Export, ComponentFunc)> {
    let engine = component.engine();
    let mut found = Vec::new();
    let mut add = |interface: Option<&str>, name: &str, item| {
        if let ComponentItem::ComponentFunc(function) = item {
            found.push((
                Export { interface: interface.map(Into::into), function: name.into() },
                function,
            ));
        }
    };
    for (name, export) in component.component_type().exports(engine) {
        match export.ty {
            // Entry points for other hosts, and what componentize-py adds for itself.
            _ if name.starts_with("wasi:")
                || name.starts_with("toolcell:")
                || name == "exports" => {}
            ComponentItem::ComponentInstance(interface) => {
                for (function, export) in interface.exports(engine) {
                    add(Some(name), function, export.ty);
                }
            }
            item => add(None, name, item),
        }
    }
    found
}

/// Calls the function, and answers as `handler.call` would.
pub(crate) async fn call<T: Send>(
    export: &Export,
    store: &mut Store<T>,
    instance: Instance,
    arguments: &str,
) -> wasmtime::Result<Result<Vec<Content>, ToolFailure>> {
    let interface = export
        .interface
        .as_ref()
        .and_then(|name| instance.get_export_index(&mut *store, None, name));
    let index = instance.get_export_index(&mut *store, interface.as_ref(), &export.function);
    let function = index.and_then(|index| instance.get_func(&mut *store, index));
    let function = function
        .ok_or_else(|| wasmtime::format_err!("it does not export `{}`", export.function))?;
    let signature = function.ty(&*store);
    let parameters = match values::fields(serde_json::from_str(arguments)?, signature.params()) {
        Ok(fields) => fields.into_iter().map(|(_, value)| value).collect::<Vec<_>>(),
        Err(why) => return Ok(Err(ToolFailure::InvalidArguments(why))),
    };
    let mut results = vec![Val::Bool(false); signature.results().len()];
    function.call_async(store, &parameters, &mut results).await?;

    let json = |value: &Val| serde_json::to_string(&Json(value));
    let value = match results.pop() {
        Some(Val::Result(Err(why))) => {
            return Ok(Err(ToolFailure::Other(match why.map(|why| *why) {
                Some(Val::String(why)) => why,
                Some(other) => json(&other)?,
                None => format!("`{}` failed, and does not say why", export.function),
            })));
        }
        Some(Val::Result(Ok(value))) => value.map(|value| *value),
        value => value,
    };
    Ok(Ok(match value {
        Some(Val::String(text)) => vec![Content::Text(text)],
        Some(other) => vec![Content::Json(json(&other)?)],
        None => Vec::new(),
    }))
}
