//! Making a component of a module for WASI preview 1.

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
};
use wasm_encoder::{Module, RawSection, SectionId};
use wasmparser::Parser;
use wit_component::ComponentEncoder;

/// The adapter turns every exit code but 0 into 1. So that one import, whose signature is the same,
/// is pointed past it. Each name has its length in front.
const PROC_EXIT: &[u8] = b"\x16wasi_snapshot_preview1\x09proc_exit";
const EXIT_WITH_CODE: &[u8] = b"\x14wasi:cli/exit@0.2.12\x0eexit-with-code";

pub(super) fn adapt(wasm: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut module = Module::new();
    for payload in Parser::new(0).parse_all(wasm) {
        let Some((id, range)) = payload?.as_section() else { continue };
        let data = wasm.get(range).ok_or("it is truncated")?;
        let import = (id == SectionId::Import as u8)
            .then(|| data.windows(PROC_EXIT.len()).position(|name| name == PROC_EXIT));
        match import.flatten() {
            Some(at) => module.section(&RawSection {
                id,
                data: &[&data[..at], EXIT_WITH_CODE, &data[at + PROC_EXIT.len()..]].concat(),
            }),
            None => module.section(&RawSection { id, data }),
        };
    }
    let encoder = ComponentEncoder::default().module(module.as_slice())?;
    Ok(encoder
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER)?
        .encode()?)
}
