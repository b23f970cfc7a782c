//! Runs [`toolcell_shell_fuzz::awk`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    toolcell_shell_fuzz::awk(input);
});
