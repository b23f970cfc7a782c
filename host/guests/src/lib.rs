//! The plugins that come with toolcell, compiled to WebAssembly.
//!
//! The crate `toolcell` uses them through its feature `bundled`. A program can instead turn that
//! feature off and pass [`file()`] to `HostBuilder::bundle`. A change to a plugin then rebuilds
//! only this crate and the program.

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// Returns one file of a plugin: `NAME.wasm` is the component, `NAME.blake3` is its digest, and
/// `NAME.json` describes its tools. A store's backend is named `backend-NAME`, and has no tools.
/// Nor has a group of commands, which is named `command-NAME`. `commands.txt` lists the groups.
///
/// ```
/// let component = toolcell_guests::file("files.wasm").unwrap();
/// assert!(component.starts_with(b"\0asm"));
/// ```
pub fn file(name: &str) -> Option<&'static [u8]> {
    FILES.iter().find(|(own, _)| *own == name).map(|(_, content)| *content)
}
