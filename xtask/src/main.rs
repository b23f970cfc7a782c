//! Checks the layout of the host's crates. Run it from the repository's root.
//!
//! - No top-level modules of a crate use each other in a circle.
//! - Where docs/architecture.md lists a crate's modules, each uses only those listed above it.
//! - A type's methods are in the file that defines the type.
//! - SQLite is used in one directory.
//! - Nothing is hidden from the API's docs.

mod order;
mod source;

use std::{fs, path::Path, process::ExitCode};

use source::Crate;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SQLITE_DIR: &str = "host/sandbox/src/sqlite";

fn main() -> Result<ExitCode> {
    let architecture = fs::read_to_string("docs/architecture.md")?;
    let mut dirs = Vec::new();
    for entry in fs::read_dir("host")? {
        dirs.push(entry?.path());
    }
    dirs.sort();

    let mut faults = Vec::new();
    for dir in dirs {
        faults.extend(check(&dir, &Crate::read(&dir)?, &architecture));
    }
    for fault in &faults {
        eprintln!("{fault}");
    }
    Ok(if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check(dir: &Path, source: &Crate, architecture: &str) -> Vec<String> {
    let uses = source.module_uses();
    let mut faults = order::circles(&uses);
    if let Some(documented) = order::documented(architecture, dir) {
        faults.extend(order::departures(&uses, &documented));
    }
    let mut faults: Vec<String> =
        faults.iter().map(|fault| format!("{}: {fault}", dir.display())).collect();

    for file in &source.files {
        let path = file.path.display();
        for name in file.implemented.difference(&file.defined) {
            faults
                .push(format!("{path}: move the methods of `{name}` to the file that defines it"));
        }
        if file.uses_sqlite && !file.path.starts_with(SQLITE_DIR) {
            faults.push(format!("{path}: move what uses SQLite to {SQLITE_DIR}"));
        }
        if file.hides_items {
            faults.push(format!("{path}: make what is `#[doc(hidden)]` either private or public"));
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults(files: &[(&str, &str)], architecture: &str) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join("src").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let faults = check(Path::new("host/x"), &Crate::read(root.path()).unwrap(), architecture);
        let prefix = format!("{}/src/", root.path().display());
        faults.iter().map(|fault| fault.replace(&prefix, "")).collect()
    }

    const ROOT: (&str, &str) = ("lib.rs", "mod a; mod b; pub use a::{A, Other as Renamed};");
    const A: (&str, &str) = ("a.rs", "use crate::b::B; pub struct A; impl A {}");

    #[test]
    fn a_circle_is_found_however_the_path_is_written() {
        for (file, text) in [
            ("b.rs", "use crate::a::A;"),
            ("b.rs", "use crate::{A, b::B};"),
            ("b.rs", "use crate::Renamed;"),
            ("b.rs", "fn f() { super::a::f() }"),
            ("b.rs", "fn f() { assert!((crate::a::f())) }"),
            ("b.rs", "mod inner { use super::super::a; }"),
            ("b/mod.rs", "use super::A;"),
            ("b/inner.rs", "use super::super::A;"),
        ] {
            let found = faults(&[ROOT, A, (file, text)], "");
            assert_eq!(found.len(), 1, "{text}");
            assert!(found[0].starts_with("host/x: these modules form a circle"), "{found:?}");
        }
    }

    #[test]
    fn tests_and_paths_inside_a_module_make_no_circle() {
        for (file, text) in [
            ("b.rs", "#[cfg(test)] mod tests { use crate::A; }"),
            ("b/inner.rs", "use super::a;"),
            ("b/tests.rs", "use crate::A;"),
            ("b.rs", "/// [`crate::A`]\npub(crate) struct B;"),
        ] {
            assert_eq!(faults(&[ROOT, A, (file, text)], ""), [""; 0], "{text}");
        }
    }

    #[test]
    fn the_documented_order_is_held_to() {
        let files = [ROOT, A, ("b.rs", "")];
        let table = |rows| format!("## The parts of `host/x`\n\n| Module | Job |\n{rows}## Next");
        assert_eq!(faults(&files, &table("| `b` | |\n| `a` | |\n")), [""; 0]);
        assert_eq!(
            faults(&files, &table("| `a`, `b` | |\n")),
            ["host/x: `a` uses `b` in a.rs, but docs/architecture.md lists `b` later"]
        );
        assert_eq!(
            faults(&files, &table("| `b`, `c` | |\n")),
            [
                "host/x: docs/architecture.md lists `c`, which does not exist",
                "host/x: docs/architecture.md does not list `a`"
            ]
        );
    }

    #[test]
    fn methods_sql_and_hidden_items_out_of_place_are_found() {
        let b = "impl<T> A<T> {} impl Clone for C {} #[doc(hidden)] fn f() { rusqlite::f() }";
        assert_eq!(
            faults(&[ROOT, A, ("b.rs", b)], ""),
            [
                "b.rs: move the methods of `A` to the file that defines it",
                "b.rs: move what uses SQLite to host/sandbox/src/sqlite",
                "b.rs: make what is `#[doc(hidden)]` either private or public",
            ]
        );
    }
}
