//! The fuzz targets' seeds, among which is every input that has found a fault.

use std::fs;

use crate::support::*;

#[test]
fn every_seed_passes_its_check() {
    type Check = fn(&[u8]) -> bool;
    let targets: [(_, Check); 7] = [
        ("archives", toolcell_fuzz::archives),
        ("arguments", toolcell_fuzz::arguments),
        ("front_matter", toolcell_fuzz::front_matter),
        ("paths", toolcell_fuzz::paths),
        ("policies", toolcell_fuzz::policies),
        ("spill_refs", toolcell_fuzz::spill_refs),
        ("streams", toolcell_fuzz::streams),
    ];
    for (target, check) in targets {
        for seed in fs::read_dir(repository().join("fuzz/seeds").join(target)).unwrap() {
            let seed = seed.unwrap().path();
            println!("{}", seed.display());
            let is_accepted = check(&fs::read(&seed).unwrap());
            let is_finding = seed.file_name().unwrap().to_string_lossy().starts_with("found-");
            assert!(is_accepted || is_finding, "a search can't start from what is refused");
        }
    }
}
