//! The tools as one tenant is told of them.

use crate::{
    Host, Result, Tool,
    grant::includes,
    net::{Connection, HostPattern, SCHEME},
    plugin::FETCH,
};

impl Host {
    /// The listed tools that the tenant may call, with `fetch` saying where it can go.
    pub(crate) fn listed(&self) -> Result<Vec<Tool>> {
        let (tenancy, tools) = (self.find_tenancy()?, self.shared.registry.current());
        let (tenancy, network) = (tenancy.as_deref(), &self.shared.network);
        let describe = |tool: &Tool| {
            if tool.plugin() != FETCH {
                return tool.clone();
            }
            let allowed = &tool.0.plugin.allowed;
            let may_use = |any: &&Connection| {
                let mut lists = tenancy.map(|own| &own.rights).into_iter().chain([allowed]);
                lists.all(|rights| includes(&rights.connections, &any.name))
            };
            let connections = network.in_sight_of(tenancy).filter(may_use).map(|Connection { name, url, .. }| {
                format!("\n- {url}, also written {SCHEME}://{name}. Its credentials are added for you.")
            });
            let narrowed = tenancy
                .map(|own| &own.rights.hosts)
                .filter(|hosts| !hosts.contains(&HostPattern::ANY));
            let hosts = allowed.hosts.iter().flat_map(|host| match (host, narrowed) {
                (&HostPattern::ANY, Some(hosts)) => {
                    hosts.iter().map(|host| format!("\n- {host}")).collect()
                }
                (&HostPattern::ANY, None) => vec!["\n- any public host".into()],
                (host, _) => vec![format!("\n- {host}")],
            });
            tool.also_described(&format!(
                "\n\nIt can reach only:{}",
                String::from_iter(connections.chain(hosts))
            ))
        };
        let may_call = |tool: &&Tool| tenancy.is_none_or(|own| own.may_call(tool.name()));
        Ok(tools.listed.iter().filter(may_call).map(describe).collect())
    }
}
