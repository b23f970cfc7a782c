//! The entries of a `hosts` list, and the destinations that they cover.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use ipnet::IpNet;
use serde::{Deserialize, Serialize, Serializer};
use url::Host;

use super::address::{AddressScope, address_scope};

pub(crate) const LOCALHOST: &str = "localhost";
pub(crate) const LOOPBACK: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// As much as is known of where a guest wants to go. A name is checked before it is looked up,
/// since a query can carry data out, and again with each address that it has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Destination<'a> {
    /// In lower case, without a final dot.
    pub(crate) name: Option<&'a str>,
    pub(crate) ip: Option<IpAddr>,
    /// `None` when a name is only looked up.
    pub(crate) port: Option<u16>,
}

impl fmt::Display for Destination<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name, self.ip) {
            (None, Some(IpAddr::V6(ip))) => write!(f, "[{ip}]")?,
            (None, Some(ip)) => write!(f, "{ip}")?,
            (name, _) => write!(f, "{:.253}", name.unwrap_or_default())?,
        }
        match self.port {
            Some(port) => write!(f, ":{port}"),
            None => f.write_str(":PORT"),
        }
    }
}

/// An entry of a `hosts` list: `api.example.com:443`, `*.example.com:443`, `10.0.0.0/8:*` or `*`.
///
/// ```
/// let api: toolcell::HostPattern = "api.example.com:443".parse()?;
/// # Ok::<_, toolcell::InvalidHostPattern>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    hosts: Hosts,
    /// `None` stands for any port.
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    Any,
    Name(String),
    /// What follows the `*`, with its dot.
    Beneath(String),
    Range(IpNet),
    Localhost,
    /// The server of a connection or a store, which may well be private.
    Server(Host),
}

impl HostPattern {
    pub(crate) const ANY: Self = Self { hosts: Hosts::Any, port: None };

    pub(crate) fn server(host: Host, port: u16) -> Self {
        Self { hosts: Hosts::Server(without_final_dot(host)), port: Some(port) }
    }

    /// Whether it matches the destination, without regard to whether the address is public.
    pub(crate) fn covers(&self, to: Destination<'_>) -> bool {
        let ip = to.ip.map(|ip| ip.to_canonical());
        let host = match &self.hosts {
            Hosts::Any => true,
            Hosts::Name(name) | Hosts::Server(Host::Domain(name)) => to.name == Some(name),
            Hosts::Beneath(end) => to.name.is_some_and(|name| name.ends_with(end)),
            Hosts::Range(range) => ip.is_some_and(|ip| range.contains(&ip)),
            Hosts::Localhost => ip.is_some_and(|ip| LOOPBACK.contains(&ip)),
            Hosts::Server(Host::Ipv4(own)) => ip == Some((*own).into()),
            Hosts::Server(Host::Ipv6(own)) => ip == Some(own.to_canonical()),
        };
        host && self.port.zip(to.port).is_none_or(|(own, port)| own == port)
    }

    /// As [`Self::covers`], but a name or a wildcard admits only public addresses.
    pub(crate) fn admits(&self, to: Destination<'_>) -> bool {
        let is_named = match to.ip.map(address_scope) {
            None | Some(AddressScope::Public) => true,
            Some(AddressScope::Private) => {
                matches!(self.hosts, Hosts::Range(_) | Hosts::Localhost | Hosts::Server(_))
            }
            Some(AddressScope::LinkLocal) => matches!(self.hosts, Hosts::Range(_)),
        };
        is_named && self.covers(to)
    }
}

/// Parses a host as a URL parser does: `Bücher.example` as punycode, `0x7f.1` as an address.
pub(crate) fn parse_host(text: &str) -> Option<Host> {
    text.parse().map(Host::Ipv6).ok().or_else(|| Host::parse(text).ok()).map(without_final_dot)
}

pub(crate) fn without_final_dot(host: Host) -> Host {
    match host {
        Host::Domain(name) => Host::Domain(name.trim_end_matches('.').into()),
        address => address,
    }
}

/// Text that is not a [`HostPattern`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    r#"`{0}` is not a host and a port, such as "api.example.com:443", "*.example.com:443", "127.0.0.1:6379" or "10.0.0.0/8:*""#
)]
pub struct InvalidHostPattern(String);

impl FromStr for HostPattern {
    type Err = InvalidHostPattern;

    fn from_str(text: &str) -> Result<Self, InvalidHostPattern> {
        let invalid = || InvalidHostPattern(text.into());
        let (host, port) = match text.trim() {
            all if all == "*" || all.parse::<IpNet>().is_ok() => (all, "*"),
            both => both.rsplit_once(':').ok_or_else(invalid)?,
        };
        let port = if port == "*" { None } else { Some(port.parse().map_err(|_| invalid())?) };
        let name = |text: &str| if text.contains('*') { None } else { parse_host(text) };
        let hosts = match (host, host.strip_prefix("*.").map(name), name(host)) {
            ("*", ..) => Hosts::Any,
            _ if let Ok(range) = host.replace(['[', ']'], "").parse() => Hosts::Range(range),
            (_, Some(Some(Host::Domain(end))), _) => Hosts::Beneath(format!(".{end}")),
            (.., Some(Host::Domain(name))) if name == LOCALHOST => Hosts::Localhost,
            (.., Some(Host::Domain(name))) => Hosts::Name(name),
            (.., Some(Host::Ipv4(ip))) => Hosts::Range(IpAddr::from(ip).into()),
            (.., Some(Host::Ipv6(ip))) if host.starts_with('[') => {
                Hosts::Range(ip.to_canonical().into())
            }
            _ => return Err(invalid()),
        };
        Ok(Self { hosts, port })
    }
}

impl Serialize for HostPattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl TryFrom<String> for HostPattern {
    type Error = InvalidHostPattern;

    fn try_from(text: String) -> Result<Self, InvalidHostPattern> {
        text.parse()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Any if self.port.is_none() => return f.write_str("*"),
            Hosts::Any => f.write_str("*"),
            Hosts::Name(name) => f.write_str(name),
            Hosts::Beneath(end) => write!(f, "*{end}"),
            Hosts::Range(IpNet::V4(one)) if one.prefix_len() == 32 => write!(f, "{}", one.addr()),
            Hosts::Range(IpNet::V6(one)) if one.prefix_len() == 128 => {
                write!(f, "[{}]", one.addr())
            }
            Hosts::Range(range) => write!(f, "{range}"),
            Hosts::Localhost => f.write_str(LOCALHOST),
            Hosts::Server(host) => write!(f, "{host}"),
        }?;
        match self.port {
            Some(port) => write!(f, ":{port}"),
            None => f.write_str(":*"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PUBLIC: &str = "203.0.113.7";

    fn admits(pattern: &HostPattern, name: &str, ip: &str, port: u16) -> bool {
        let name = Some(name).filter(|name| !name.is_empty());
        pattern.admits(Destination { name, ip: ip.parse().ok(), port: Some(port) })
    }

    #[test]
    fn a_name_is_good_for_public_addresses_only() {
        let cases = [
            ("API.Example.com.:443", "api.example.com", PUBLIC, 443, true),
            ("api.example.com:443", "api.example.com", PUBLIC, 80, false),
            ("api.example.com:*", "api.example.com", PUBLIC, 80, true),
            ("api.example.com:443", "", PUBLIC, 443, false),
            ("api.example.com:443", "api.example.com", "10.0.0.1", 443, false),
            ("api.example.com:443", "api.example.com", "::ffff:127.0.0.1", 443, false),
            ("api.example.com:443", "api.example.com", "169.254.1.1", 443, false),
            ("*.example.com:443", "a.b.example.com", PUBLIC, 443, true),
            ("*.example.com:443", "example.com", PUBLIC, 443, false),
            ("*.example.com:443", "badexample.com", PUBLIC, 443, false),
            ("bücher.example:443", "xn--bcher-kva.example", PUBLIC, 443, true),
            ("*", "", PUBLIC, 22, true),
            ("*", "", "127.0.0.1", 22, false),
            ("*:443", "localhost", "::1", 443, false),
            ("10.0.0.0/8", "db.example.com", "10.9.9.9", 5432, true),
            ("10.0.0.0/8", "db.example.com", "", 5432, false),
            ("10.0.0.0/8:443", "", "10.9.9.9", 80, false),
            ("[fd00::]/16:443", "", "fd00::5", 443, true),
            ("127.0.0.1:80", "", "::ffff:127.0.0.1", 80, true),
            ("localhost:80", "", "::1", 80, true),
            ("localhost:80", "", "127.0.0.2", 80, false),
        ];
        for (text, name, ip, port, expected) in cases {
            let pattern: HostPattern = text.parse().unwrap();
            assert_eq!(admits(&pattern, name, ip, port), expected, "{text} {name} {ip} {port}");
            assert_eq!(pattern.to_string().parse(), Ok(pattern));
        }
    }

    #[test]
    fn a_server_may_be_private_but_not_link_local() {
        let server = |host| HostPattern::server(parse_host(host).unwrap(), 443);
        assert!(admits(&server("api.corp"), "api.corp", "10.0.0.1", 443));
        assert!(!admits(&server("api.corp"), "other.corp", "10.0.0.1", 443));
        assert!(!admits(&server("api.corp"), "api.corp", "169.254.1.1", 443));
        assert!(!admits(&server("169.254.1.1"), "", "169.254.1.1", 443));
    }

    #[test]
    fn what_is_not_a_pattern_is_refused() {
        for text in
            ["", "example.com", "https://example.com", "a*.com:1", "::1:80", "a:99999", ":1"]
        {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }
}
