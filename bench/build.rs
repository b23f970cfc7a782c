//! Builds the floor's guest, with the flags that the bundled plugins get.

#[path = "../host/runtime/build/guests.rs"]
mod guests;

fn main() {
    guests::build(&["floor"], &["floor"], "..");
}
