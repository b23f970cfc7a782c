//! The operations that need a permission, and which rights give each.

use super::{Access, AddressScope, Destination, Rights, address_scope};
use crate::names::{includes, includes_tool, names_tool};

/// Something that a guest wants to do.
#[derive(Clone, Copy)]
pub(crate) enum Permission<'a> {
    Files(Access),
    ReadStore(&'a str),
    WriteStore(&'a str),
    Connect(Destination<'a>),
    /// The name of a connection, and its server.
    Connection(&'a str, Destination<'a>),
    Call(&'a str),
    Run(&'a str),
}

impl Permission<'_> {
    pub(super) fn is_met_by(self, rights: &Rights) -> bool {
        match self {
            Self::Files(access) => rights.files >= access,
            Self::ReadStore(store) | Self::WriteStore(store) => includes(&rights.stores, store),
            Self::Connect(to) => rights.hosts.iter().any(|pattern| pattern.covers(to)),
            Self::Connection(name, _) => includes(&rights.connections, name),
            Self::Call(tool) => includes_tool(&rights.tools, tool),
            Self::Run(command) => includes(&rights.commands, command),
        }
    }

    /// Whether a tool with these requests has asked for this. Requesting a host also requests the
    /// connections to that host.
    pub(super) fn is_requested_by(self, rights: &Rights) -> bool {
        self.is_met_by(rights)
            || matches!(self, Self::Connection(_, server) if Self::Connect(server).is_met_by(rights))
    }

    pub(super) fn is_denied_by(self, rights: &Rights) -> bool {
        matches!(self, Self::Connect(to) if rights.denied_hosts.iter().any(|pattern| pattern.covers(to)))
    }

    /// Whether the operator's `rights` allow this. It is stricter than [`Self::is_met_by`], because
    /// the operator must name a private address and can deny hosts.
    pub(super) fn is_allowed_by(self, rights: &Rights) -> bool {
        match self {
            Self::Connect(to) => {
                rights.hosts.iter().any(|pattern| pattern.admits(to)) && !self.is_denied_by(rights)
            }
            _ => self.is_met_by(rights),
        }
    }

    /// Whether `rights` don't name this tool or command. A `*` there means "whatever the caller may",
    /// so the caller's grant must be checked too.
    pub(super) fn is_left_to_caller(self, rights: &Rights) -> bool {
        match self {
            Self::Call(tool) => !rights.tools.iter().any(|listed| names_tool(listed, tool)),
            Self::Run(command) => !rights.commands.iter().any(|listed| listed == command),
            _ => false,
        }
    }

    /// The operation in words, and the key and value that allow it.
    pub(crate) fn describe(self) -> (String, &'static str, String) {
        let brief = |store: &str| format!("{:.128}", store.escape_debug().to_string());
        match self {
            Self::Files(Access::Write) => ("write files".into(), "files", "write".into()),
            Self::Files(_) => ("read files".into(), "files", "read".into()),
            Self::ReadStore(store) => {
                (format!("read the store `{}`", brief(store)), "stores", brief(store))
            }
            Self::WriteStore(store) => {
                (format!("write to the store `{}`", brief(store)), "stores", brief(store))
            }
            Self::Connect(to @ Destination { name: Some(_), ip: Some(ip), .. })
                if address_scope(ip) != AddressScope::Public =>
            {
                let address = Destination { name: None, ..to };
                (
                    format!("connect to {to}, whose address {ip} is not public"),
                    "hosts",
                    address.to_string(),
                )
            }
            Self::Connect(to) => (format!("connect to {to}"), "hosts", to.to_string()),
            Self::Connection(name, _) => {
                (format!("use the connection `{name}`"), "connections", name.into())
            }
            Self::Call(tool) => (format!("call `{tool}`"), "tools", tool.into()),
            Self::Run(command) => (format!("run `{command}`"), "commands", command.into()),
        }
    }
}
