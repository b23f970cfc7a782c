//! The fuzz targets' seeds, among which is every input that has found a fault.

use std::{fs, path::Path};

fn replay(target: &str, check: fn(&[u8]) -> bool) {
    let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(target);
    for seed in fs::read_dir(seeds).unwrap() {
        let seed = seed.unwrap().path();
        println!("{}", seed.display());
        let is_accepted = check(&fs::read(&seed).unwrap());
        let is_finding = seed.file_name().unwrap().to_string_lossy().starts_with("found-");
        assert!(is_accepted || is_finding, "a search can't start from what is refused");
    }
}

#[test]
fn every_seed_of_awk_passes_its_check() {
    replay("awk", toolcell_shell_fuzz::awk);
}

#[test]
fn every_seed_of_sed_passes_its_check() {
    replay("sed", toolcell_shell_fuzz::sed);
}

#[test]
fn every_seed_of_the_shell_passes_its_check() {
    replay("shell", toolcell_shell_fuzz::shell);
}
