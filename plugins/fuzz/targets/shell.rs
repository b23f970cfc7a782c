//! Runs [`toolcell_shell_fuzz::shell`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    toolcell_shell_fuzz::shell(input);
});
