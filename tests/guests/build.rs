//! Builds the guests.

#[path = "../../host/guests/build/compile.rs"]
mod compile;

fn main() {
    let sources = ["bench/floor", "examples/hello", "tests/guests", "tests/released"];
    let dir = compile::compile("../..".as_ref(), "tests", &sources);
    println!("cargo::rustc-env=TOOLCELL_TEST_GUESTS={}", dir.display());
}
