//! Builds the bundled plugins, which the crate embeds.

mod guests;

fn main() {
    guests::build(&["toolcell-files", "toolcell-store"], &["../../plugins"], "../..");
}
