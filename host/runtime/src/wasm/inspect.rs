//! A component's imports and exports, and whether this host has what they ask for.

use wasmparser::{Encoding, Parser, Payload};
use wasmtime::component::{Component, types::ComponentItem};

/// The version of `toolcell:plugin` in wit/.
const VERSION: (u32, u32, u32) = (0, 1, 0);
const INTERFACES: [&str; 10] =
    ["fs", "spill", "store", "context", "exec", "tools", "http", "types", "handler", "backend"];
const WASI: [&str; 7] = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets"];

/// The drafts of `wasi:config` are not compatible with each other by version, but these three have the same functions.
pub(crate) const CONFIG_INTERFACES: [&str; 3] = [
    "wasi:config/store@0.2.0-rc.1",
    "wasi:config/store@0.2.0-draft",
    "wasi:config/runtime@0.2.0-draft",
];

const TLS_INTERFACE: &str = "wasi:tls/types@0.2.0-draft";

/// What a plugin is loaded as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PluginKind {
    /// A component with tools.
    Tools,
    /// A component with tools that comes with a skill.
    Skill,
    /// A WASI program. It runs under its caller's grant and limits, and uses none of its own.
    Command,
    /// A component that keeps a store.
    Backend,
    /// A function of the embedder, which has no component.
    Native,
}

impl PluginKind {
    /// The table of the config that configures the plugin of this kind named `name`, such as
    /// `plugins.report`.
    pub fn table(self, name: &str) -> String {
        match self {
            Self::Tools | Self::Native => format!("plugins.{name}"),
            Self::Skill => format!("skills.{name}"),
            Self::Command => format!("commands.{name}"),
            Self::Backend => format!("stores.{name}"),
        }
    }

    /// What messages and grants call the plugin of this kind named `name`. A skill's components and
    /// a store's backend go by their table, so that they can't clash with a plugin.
    pub fn qualified_name(self, name: &str) -> String {
        match self {
            Self::Skill | Self::Backend => self.table(name),
            Self::Tools | Self::Command | Self::Native => name.into(),
        }
    }
}

/// The names of what it imports and exports.
#[derive(Default)]
pub(crate) struct ComponentInterface {
    pub(crate) imports: Vec<String>,
    pub(crate) exports: Vec<String>,
}

impl ComponentInterface {
    /// Reads the names, and refuses the faults that show without compiling the component.
    pub(crate) fn read(wasm: &[u8]) -> Result<Self, String> {
        if !wasm.starts_with(b"\0asm") {
            return Err("it is not WebAssembly; give the .wasm file that the build makes".into());
        }
        let malformed = |error| format!("it is truncated or malformed: {error}");
        let mut depth = 0;
        let mut interface = Self::default();
        for payload in Parser::new(0).parse_all(wasm) {
            match payload.map_err(malformed)? {
                Payload::Version { encoding: Encoding::Module, .. } if depth == 0 => {
                    return Err("it is a core module, not a component; build it for the target wasm32-wasip2".into());
                }
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    for import in imports {
                        let import = import.map_err(malformed)?;
                        if !matches!(import.ty, wasmparser::ComponentTypeRef::Type(_)) {
                            interface.imports.push(import.name.name.into());
                        }
                    }
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    for export in exports {
                        interface.exports.push(export.map_err(malformed)?.name.name.into());
                    }
                }
                _ => {}
            }
        }
        for (verb, names) in [("imports", &interface.imports), ("exports", &interface.exports)] {
            names
                .iter()
                .filter(|name| name.starts_with("toolcell:"))
                .try_for_each(|name| check_name(verb, name))?;
        }
        Ok(interface)
    }

    /// Whether it exports what a host calls in that role. Without `handler`, its own functions are its tools.
    pub(crate) fn has_entry(&self, kind: PluginKind) -> bool {
        self.exports.iter().any(|name| name.starts_with(entry(kind).0))
    }

    pub(crate) fn require(&self, kind: PluginKind) -> Result<(), String> {
        let (entry, advice) = entry(kind);
        if self.has_entry(kind) {
            Ok(())
        } else {
            Err(format!("it does not export {entry}; {advice}"))
        }
    }
}

fn entry(kind: PluginKind) -> (&'static str, &'static str) {
    match kind {
        PluginKind::Tools | PluginKind::Skill | PluginKind::Native => (
            "toolcell:plugin/handler",
            "build it with toolcell-sdk, or export functions of your own",
        ),
        PluginKind::Command => ("wasi:cli/run", "build it as a program, with a `main`"),
        PluginKind::Backend => (
            "toolcell:plugin/backend",
            "use toolcell-sdk's `export_backend!`, or the `store-backend` world",
        ),
    }
}

/// Names the import that this host lacks. An interface of nothing but types needs no host.
pub(crate) fn check_imports(component: &Component, kind: PluginKind) -> Result<(), String> {
    let engine = component.engine();
    let is_type = |item: &ComponentItem| matches!(item, ComponentItem::Type(_));
    component.component_type().imports(engine).try_for_each(|(name, import)| match &import.ty {
        ComponentItem::ComponentInstance(all)
            if all.exports(engine).all(|(_, export)| is_type(&export.ty)) =>
        {
            Ok(())
        }
        item if is_type(item) => Ok(()),
        _ if name == TLS_INTERFACE && kind == PluginKind::Backend => Ok(()),
        _ if name == TLS_INTERFACE => {
            Err(format!("it imports {name}, which only store backends get; use wasi:http"))
        }
        _ => check_name("imports", name),
    })
}

fn version() -> String {
    format!("{}.{}.{}", VERSION.0, VERSION.1, VERSION.2)
}

fn check_name(verb: &str, name: &str) -> Result<(), String> {
    let (path, wanted) = name.split_once('@').unwrap_or((name, ""));
    let numbers: Option<Vec<u32>> = wanted.split('.').map(|number| number.parse().ok()).collect();
    let (package, interface) = path.split_once('/').unwrap_or((path, ""));
    let advice = match (package.split_once(':'), numbers.as_deref()) {
        _ if CONFIG_INTERFACES.contains(&name) => return Ok(()),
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
        "it {verb} {name}, and this host has toolcell:plugin@{} and WASI 0.2 ({}, config){advice}",
        version(),
        WASI.join(", ")
    ))
}
