//! Refuses `oci://` addresses, in a build without the cargo feature `oci`.

use super::{InstalledPlugins, Transfer};
use crate::{Error, ErrorKind, Result, policy::Limits, wasm::ComponentInterface};

pub(crate) struct Pulled {
    pub(crate) repository: String,
    pub(crate) pinned: String,
    pub(crate) wasm: Vec<u8>,
}

fn refuse<T>() -> Result<T> {
    let why = "this build can't reach OCI registries; build toolcell with the cargo feature `oci`";
    Err(Error::new(ErrorKind::NotSupported, why))
}

pub(crate) async fn pull(_: &str, _: &Limits, _: &(dyn Fn(Transfer) + Sync)) -> Result<Pulled> {
    refuse()
}

pub(crate) async fn pull_pinned(
    _: &str,
    _: Option<&InstalledPlugins>,
    _: &Limits,
) -> Result<Vec<u8>> {
    refuse()
}

pub(crate) async fn push(
    _: &str,
    _: Vec<u8>,
    _: &ComponentInterface,
    _: impl Fn(Transfer),
) -> Result<String> {
    refuse()
}
