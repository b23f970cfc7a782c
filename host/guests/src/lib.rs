//! The plugins that come with toolcell, compiled to WebAssembly.
//!
//! The crate `toolcell` uses them through its feature `bundled`. A program can instead turn that
//! feature off and pass [`file()`] to `HostBuilder::bundle`. A change to a plugin then rebuilds
//! only this crate and the program.

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_bytes!(concat!(env!("TOOLCELL_GUESTS"), "/", $name)))),*]
    };
}

static FILES: [(&str, &[u8]); 21] = embed![
    "attachments.blake3",
    "attachments.json",
    "attachments.wasm",
    "backend-command.blake3",
    "backend-command.wasm",
    "backend-files.blake3",
    "backend-files.wasm",
    "backend-redis.blake3",
    "backend-redis.wasm",
    "bash.blake3",
    "bash.json",
    "bash.wasm",
    "fetch.blake3",
    "fetch.json",
    "fetch.wasm",
    "files.blake3",
    "files.json",
    "files.wasm",
    "store.blake3",
    "store.json",
    "store.wasm",
];

/// Returns one file of a plugin: `NAME.wasm` is the component, `NAME.blake3` is its digest, and
/// `NAME.json` describes its tools. A store's backend is named `backend-NAME`, and has no tools.
///
/// ```
/// let component = toolcell_guests::file("files.wasm").unwrap();
/// assert!(component.starts_with(b"\0asm"));
/// ```
pub fn file(name: &str) -> Option<&'static [u8]> {
    FILES.iter().find(|(own, _)| *own == name).map(|(_, content)| *content)
}
