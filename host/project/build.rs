//! `include_dir!` does not tell cargo what it has read.

fn main() {
    for path in ["templates", "../../guest-sdk", "../../wit"] {
        println!("cargo::rerun-if-changed={path}");
    }
}
