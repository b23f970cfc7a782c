//! Builds the guests.

#[path = "../../host/runtime/build/guests.rs"]
mod guests;

fn main() {
    guests::build(
        "guest",
        &["hello", "probe", "raw"],
        &["../../examples/hello", "probe", "raw"],
        "../..",
    );
}
