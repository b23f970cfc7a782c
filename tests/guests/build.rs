//! Builds the guests.

#[path = "../../host/runtime/build/guests.rs"]
mod guests;

fn main() {
    guests::build(
        "guest",
        &["conformance", "faulty", "hello", "probe", "program", "raw", "released-0-1", "stock"],
        &[
            "../../examples/hello",
            "../released/0.1/plugin",
            "conformance",
            "faulty",
            "probe",
            "program",
            "raw",
            "stock",
        ],
        "../..",
    );
}
