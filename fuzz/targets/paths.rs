//! Runs [`toolcell_fuzz::paths`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    toolcell_fuzz::paths(input);
});
