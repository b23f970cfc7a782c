//! Runs [`toolcell_fuzz::front_matter`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    toolcell_fuzz::front_matter(input);
});
