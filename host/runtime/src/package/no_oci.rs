//! Refuses `oci://` addresses, in a build without the cargo feature `oci`.

use super::{Shelf, Transfer};
use crate::{Error, ErrorKind, Result, config::Limits, plugin::Outline};

pub(super) struct Pulled {
    pub(super) repository: String,
    pub(super) pinned: String,
    pub(super) wasm: Vec<u8>,
}

fn refuse<T>() -> Result<T> {
    let why = "this build can't reach OCI registries; build toolcell with the cargo feature `oci`";
    Err(Error::new(ErrorKind::NotSupported, why))
}

pub(super) async fn pull(_: &str, _: &Limits, _: &(dyn Fn(Transfer) + Sync)) -> Result<Pulled> {
    refuse()
}

pub(crate) async fn pull_pinned(_: &str, _: Option<&Shelf>, _: &Limits) -> Result<Vec<u8>> {
    refuse()
}

pub(super) async fn push(_: &str, _: Vec<u8>, _: &Outline, _: impl Fn(Transfer)) -> Result<String> {
    refuse()
}
