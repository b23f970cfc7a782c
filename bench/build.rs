//! Builds the floor's guest, the example and the tests' probe, with the flags that the bundled plugins get.

#[path = "../host/runtime/build/guests.rs"]
mod guests;

fn main() {
    guests::build(
        "guest",
        &["floor", "hello", "probe"],
        &["floor", "../examples/hello", "../tests/guests/probe"],
        "..",
    );
}
