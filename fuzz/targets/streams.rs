//! Runs [`toolcell_fuzz::streams`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    toolcell_fuzz::streams(input);
});
