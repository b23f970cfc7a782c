//! Runs [`toolcell_fuzz::spill_refs`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    toolcell_fuzz::spill_refs(input);
});
