//! The network, against servers on loopback. Names come from `[network.names]`, never from DNS.

mod connections;
mod fetch;
mod hosts;

use crate::support::*;

/// A host with `[plugins.fetch]` open in its config, and `api.test` on loopback.
fn fetching(config: &str) -> Cell {
    World::new().configured(&with_names(config), ReadWrite)
}

fn with_names(config: &str) -> String {
    format!(
        "network.names = {{ 'api.test' = ['127.0.0.1'], 'a.cdn.test' = ['127.0.0.1'] }}\n[plugins.fetch]\n{config}"
    )
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzip, bytes).and_then(|()| gzip.finish()).unwrap()
}

impl Cell {
    fn get(&self, url: &str) -> Result<String, String> {
        let fetched = self.send(Call::new("fetch", json!({ "url": url })));
        fetched.map(|output| output.text()).map_err(|error| error.to_string())
    }
}
