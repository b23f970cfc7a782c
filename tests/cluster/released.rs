//! A bucket that 0.1 has written opens. `TOOLCELL_BLESS=VERSION` saves one for a new release.

use std::{collections::BTreeMap, fs::File, io::Read};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use futures_util::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt, aws::AmazonS3Builder, prefix::PrefixStore};

use super::*;

const CONFIG: &str = "limits = { spill_ttl = '100 years', named_call_ttl = '100 years' }";

const FILL: &str =
    "mkdir many; for n in $(seq 1200); do echo $n > many/$n; done; seq 9000; echo once >> count";

fn bucket_of(world: &World) -> impl ObjectStore + use<> {
    let s3 = AmazonS3Builder::new()
        .with_endpoint(format!("http://127.0.0.1:{}", ports().1))
        .with_allow_http(true)
        .with_bucket_name("toolcell")
        .with_access_key_id("toolcell")
        .with_secret_access_key("toolcell-secret");
    PrefixStore::new(s3.build().unwrap(), &*world.cluster.as_ref().unwrap().prefix)
}

fn open(world: World) -> Cell {
    let host = world.builder();
    world.cell(host, |sandbox| sandbox.name("own"))
}

fn fill() -> Call {
    Call::new("bash", json!({ "command": FILL })).named("fill")
}

fn save(to: &std::path::Path) {
    let cell = open(World::new().with_config(CONFIG));
    cell.write("spill", cell.send(fill().for_model()).unwrap().spill.unwrap());
    Cell::wait(cell.sandbox.write("spill", cell.bytes("spill"))).unwrap();
    cell.cli(&["tenant", "add", "acme", "files=read"]).ok();
    Provider::new(Api::OpenAi, [Reply::text("Seen.")])
        .run(&cell, &["look", "--sandbox", "own"])
        .ok();
    let mut tar = tar::Builder::new(GzEncoder::new(File::create(to).unwrap(), Compression::best()));
    let bucket = bucket_of(&cell);
    for found in Cell::wait(bucket.list(None).try_collect::<Vec<_>>()).unwrap() {
        let bytes = Cell::wait(async { bucket.get(&found.location).await?.bytes().await }).unwrap();
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, found.location.as_ref(), &*bytes).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap();
}

#[test]
fn a_bucket_has_its_sandboxes_outcomes_spills_tenants_and_threads() {
    let file = |version: &str| repository().join(format!("tests/released/{version}/bucket.tar.gz"));
    if let Ok(version) = std::env::var("TOOLCELL_BLESS") {
        save(&file(&version));
    }
    let (world, mut objects) = (World::new(), BTreeMap::<String, Vec<u8>>::new());
    for member in
        tar::Archive::new(GzDecoder::new(File::open(file("0.1")).unwrap())).entries().unwrap()
    {
        let mut member = member.unwrap();
        let key = member.path().unwrap().display().to_string();
        member.read_to_end(objects.entry(key).or_default()).unwrap();
    }
    let bucket = bucket_of(&world);
    for (key, bytes) in objects {
        Cell::wait(bucket.put(&object_store::path::Path::parse(key).unwrap(), bytes.into()))
            .unwrap();
    }

    let cell = open(world);
    assert_eq!(cell.send(fill()).unwrap().text().lines().count(), 9000);
    assert_eq!(
        cell.sh("cat count many/777; ls many | wc -l; grep -x 8999 $(cat spill)"),
        "once\n777\n1200\n8999\n"
    );
    assert_has!(cell.cli(&["tenant", "show", "acme"]).ok(), "read");
    let model = Provider::new(Api::OpenAi, [Reply::text("Again.")]);
    model.run(&cell, &["and now", "--session", "s"]).ok();
    assert_has!(model.messages(), "look", "Seen.", "and now");
}
