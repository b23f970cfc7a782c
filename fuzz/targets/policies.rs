//! Runs [`toolcell_fuzz::policies`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    toolcell_fuzz::policies(input);
});
