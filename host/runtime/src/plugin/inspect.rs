//! Tells from a component's imports and exports, without compiling it, whether it can run here.

use wasmparser::{Encoding, Parser, Payload};

use super::Role;

/// The version of `toolcell:plugin` in wit/.
const VERSION: (u32, u32, u32) = (0, 1, 0);
const INTERFACES: [&str; 9] =
    ["fs", "spill", "store", "context", "exec", "tools", "types", "handler", "backend"];
const WASI: [&str; 7] = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets"];

pub(super) fn check(wasm: &[u8], role: Role) -> Result<(), String> {
    if !wasm.starts_with(b"\0asm") {
        return Err("it is not WebAssembly; give the .wasm file that the build makes".into());
    }
    let malformed = |error| format!("it is truncated or malformed: {error}");
    let (entry, advice) = match role {
        Role::Tools => {
            ("toolcell:plugin/handler", "build it with toolcell-sdk, or against the `tool` world")
        }
        Role::Command => ("wasi:cli/run", "build it as a program, with a `main`"),
        Role::Backend => (
            "toolcell:plugin/backend",
            "use toolcell-sdk's `export_backend!`, or the `store-backend` world",
        ),
    };
    let (mut depth, mut has_entry) = (0, false);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload.map_err(malformed)? {
            Payload::Version { encoding: Encoding::Module, .. } if depth == 0 => {
                return Err(
                    "it is a core module, not a component; build it for the target wasm32-wasip2"
                        .into(),
                );
            }
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(imports) if depth == 1 => {
                for import in imports {
                    let import = import.map_err(malformed)?;
                    if !matches!(import.ty, wasmparser::ComponentTypeRef::Type(_)) {
                        check_name("imports", import.name.name)?;
                    }
                }
            }
            Payload::ComponentExportSection(exports) if depth == 1 => {
                for export in exports {
                    let name = export.map_err(malformed)?.name.name;
                    if name.starts_with(entry) {
                        check_name("exports", name)?;
                        has_entry = true;
                    }
                }
            }
            _ => {}
        }
    }
    if has_entry { Ok(()) } else { Err(format!("it does not export {entry}; {advice}")) }
}

fn version() -> String {
    format!("{}.{}.{}", VERSION.0, VERSION.1, VERSION.2)
}

fn check_name(verb: &str, name: &str) -> Result<(), String> {
    let (path, wanted) = name.split_once('@').unwrap_or((name, ""));
    let numbers: Option<Vec<u32>> = wanted.split('.').map(|number| number.parse().ok()).collect();
    let (package, interface) = path.split_once('/').unwrap_or((path, ""));
    let advice = match (package.split_once(':'), numbers.as_deref()) {
        (Some(("wasi", package)), Some([0, 2, _])) if WASI.contains(&package) => return Ok(()),
        (Some(("toolcell", "plugin")), Some(&[major, minor, patch])) => match (major, minor, patch)
        {
            newer if newer > VERSION => "; upgrade toolcell",
            _ if (major, minor) == (VERSION.0, VERSION.1) && INTERFACES.contains(&interface) => {
                return Ok(());
            }
            _ => "",
        },
        _ => "",
    };
    Err(format!(
        "it {verb} {name}, and this host has toolcell:plugin@{} and WASI 0.2 ({}){advice}",
        version(),
        WASI.join(", ")
    ))
}
