//! Runs [`toolcell_fuzz::archives`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    toolcell_fuzz::archives(input);
});
