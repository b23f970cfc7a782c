//! `[network]` and `[connections.NAME]`.

use std::{collections::BTreeMap, net::IpAddr, path::PathBuf};

use serde::Deserialize;

use crate::net::Template;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NetworkConfig {
    pub(crate) ca_file: Option<PathBuf>,
    /// Answered without asking DNS.
    pub(crate) names: BTreeMap<String, Vec<IpAddr>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConnectionConfig {
    pub(crate) url: String,
    #[serde(default)]
    pub(crate) headers: BTreeMap<String, Template>,
    pub(crate) ca_file: Option<PathBuf>,
}
