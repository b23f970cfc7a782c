//! Runs [`toolcell_fuzz::arguments`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    toolcell_fuzz::arguments(input);
});
