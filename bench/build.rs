//! Builds the floor's guest and the tests' probe, with the flags that the bundled plugins get.

#[path = "../host/runtime/build/guests.rs"]
mod guests;

fn main() {
    guests::build("guest", &["floor", "probe"], &["floor", "../tests/guests/probe"], "..");
}
