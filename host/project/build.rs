//! `include_dir!` does not tell cargo what it has read.

fn main() {
    for path in ["templates", "sdk"] {
        println!("cargo::rerun-if-changed={path}");
    }
}
