//! Builds the guests.

#[path = "../../host/runtime/build/guests.rs"]
mod guests;

fn main() {
    guests::build(
        "guest",
        &["conformance", "faulty", "hello", "probe", "program", "raw", "stock"],
        &["../../examples/hello", "conformance", "faulty", "probe", "program", "raw", "stock"],
        "../..",
    );
}
