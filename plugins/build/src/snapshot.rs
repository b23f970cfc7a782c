//! Pre-initialises a component: runs its set-up here, and makes the memory that results its data.
//!
//! The guest exports `seed`, which has the standard library draw its hash keys, and `prepare`.
//! What `seed` changed is put back, so that each instance draws keys of its own. Only clocks and
//! that draw may be called, so nothing of this machine gets into the component.

use wasm_encoder::{ComponentSectionId, ConstExpr, DataSection, Encode, SectionId};
use wasmi::{Caller, Engine, Extern, ExternType, Linker, Module, Store, Val};
use wasmparser::BinaryReader;

use crate::Result;

/// The linker puts the stack first, and the data after it.
const STACK: usize = 1 << 20;

pub(crate) fn prepare(component: &[u8]) -> Result<Vec<u8>> {
    replace_section(component, ComponentSectionId::CoreModule as u8, |module| {
        let mut data = DataSection::new();
        let mut encoded = Vec::new();
        data.active(0, &ConstExpr::i32_const(STACK as i32), prepared_memory(module)?);
        data.encode(&mut encoded);
        replace_section(module, SectionId::Data as u8, |_| Ok(content(&encoded)?.0.to_vec()))
    })
}

/// From the end of the stack to the last byte that is not zero.
fn prepared_memory(module: &[u8]) -> Result<Vec<u8>> {
    let engine = Engine::default();
    let module = Module::new(&engine, module)?;
    let mut store = Store::new(&engine, ());
    let mut linker = Linker::new(&engine);
    for import in module.imports() {
        let ExternType::Func(signature) = import.ty() else { continue };
        let name = format!("{}#{}", import.module(), import.name());
        let answer = move |caller: Caller<'_, ()>, given: &[Val], results: &mut [Val]| {
            answer(&name, caller, given, results)
        };
        linker.func_new(import.module(), import.name(), signature.clone(), answer)?;
    }
    let instance = linker.instantiate_and_start(&mut store, &module)?;
    let memory = instance.get_memory(&store, "memory").ok_or("it exports no memory")?;
    let blank = memory.data(&store)[STACK..].to_vec();
    let mut after = |export| {
        instance.get_typed_func::<(), ()>(&store, export)?.call(&mut store, ())?;
        Result::Ok(memory.data(&store)[STACK..].to_vec())
    };
    let seeded = after("seed")?;
    let mut prepared = after("prepare")?;
    if prepared.len() != blank.len() {
        return Err("its set-up needs more than the initial heap".into());
    }
    for at in (0..blank.len()).filter(|&at| seeded[at] != blank[at]) {
        prepared[at] = blank[at];
    }
    prepared.truncate(prepared.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
    Ok(prepared)
}

/// The clocks stand at zero. No byte of the keys is, so that each shows as changed.
fn answer(
    import: &str,
    mut caller: Caller<'_, ()>,
    given: &[Val],
    results: &mut [Val],
) -> std::result::Result<(), wasmi::Error> {
    let (bytes, at) = match (import.split(['@', '#']).next(), given, results) {
        (Some("wasi:clocks/monotonic-clock"), [], [now]) => {
            *now = Val::I64(0);
            return Ok(());
        }
        (Some("wasi:clocks/wall-clock"), [Val::I32(at)], []) => ([0; 16], *at),
        (Some("wasi:random/insecure-seed"), [Val::I32(at)], []) => ([0x55; 16], *at),
        _ => return Err(wasmi::Error::new(format!("its set-up calls {import}"))),
    };
    let memory = caller.get_export("memory").and_then(Extern::into_memory).expect("it was found");
    Ok(memory.write(&mut caller, at as usize, &bytes)?)
}

/// A module or component, with the content of its first section of one kind replaced.
fn replace_section(
    wasm: &[u8],
    wanted: u8,
    replace: impl FnOnce(&[u8]) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    const HEADER: usize = 8;
    let mut rest = &wasm[HEADER..];
    while let [id, section @ ..] = rest {
        let (old, after) = content(section)?;
        if *id == wanted {
            let mut replaced = wasm[..wasm.len() - section.len()].to_vec();
            replace(old)?.as_slice().encode(&mut replaced);
            return Ok([&replaced, after].concat());
        }
        rest = after;
    }
    Err(format!("it has no section of kind {wanted}").into())
}

/// What follows a length at the start of `bytes`, up to that length and after it.
fn content(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    let mut reader = BinaryReader::new(bytes, 0);
    let length = reader.read_var_u32()? as usize;
    Ok(bytes[reader.current_position()..].split_at(length))
}
