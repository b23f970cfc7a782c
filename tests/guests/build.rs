//! Builds the guests.

#[path = "../../host/runtime/build/guests.rs"]
mod guests;

fn main() {
    guests::build(
        "guest",
        &["faulty", "hello", "probe", "program", "raw", "stock"],
        &["../../examples/hello", "faulty", "probe", "program", "raw", "stock"],
        "../..",
    );
}
