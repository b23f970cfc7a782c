//! Builds the guests.

#[path = "../../host/runtime/build/guests.rs"]
mod guests;

fn main() {
    guests::build(
        "guest",
        &["hello", "probe", "program", "raw"],
        &["../../examples/hello", "probe", "program", "raw"],
        "../..",
    );
}
