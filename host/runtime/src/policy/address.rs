//! Classifies IP addresses as public, private or link-local.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AddressScope {
    Public,
    /// This machine, its network, or nowhere that the internet routes to.
    Private,
    /// Where clouds serve a machine's own credentials.
    LinkLocal,
}

pub(crate) fn address_scope(ip: IpAddr) -> AddressScope {
    match ip.to_canonical() {
        IpAddr::V4(ip) => of_v4(ip),
        IpAddr::V6(ip) => of_v6(ip),
    }
}

fn of_v4(ip: Ipv4Addr) -> AddressScope {
    match ip.octets() {
        // The second is Alibaba's metadata service.
        [169, 254, ..] | [100, 100, 100, 200] => AddressScope::LinkLocal,
        [0 | 10 | 127 | 224.., ..]
        | [100, 64..=127, ..]
        | [172, 16..=31, ..]
        | [192, 168, ..]
        | [192, 0, 0, _]
        | [198, 18 | 19, ..] => AddressScope::Private,
        _ => AddressScope::Public,
    }
}

fn of_v6(ip: Ipv6Addr) -> AddressScope {
    match ip.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            of_v4((u32::from(high) << 16 | u32::from(low)).into())
        }
        // The second is AWS's metadata service.
        [0xfe80..=0xfebf, ..] | [0xfd00, 0xec2, ..] => AddressScope::LinkLocal,
        // Teredo, whose far end is obscured.
        [0x2001, 0, ..] => AddressScope::Private,
        [0x2000..=0x3fff, ..] => AddressScope::Public,
        _ => AddressScope::Private,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_inside_address_is_known() {
        let cases = [
            (
                AddressScope::Public,
                "203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7107",
            ),
            (
                AddressScope::Private,
                "0.0.0.0 127.8.8.8 10.1.2.3 172.31.0.1 192.168.0.1 100.64.0.1 224.0.0.1 255.255.255.255 \
                 :: ::1 ::7f00:1 ::ffff:10.0.0.1 64:ff9b::7f00:1 2002:c0a8:1:: 2001:0:1:: fc00::1 ff02::1",
            ),
            (
                AddressScope::LinkLocal,
                "169.254.1.1 ::ffff:169.254.1.1 64:ff9b::a9fe:101 fe80::1 fd00:ec2::1",
            ),
        ];
        for (expected, addresses) in cases {
            for address in addresses.split_whitespace() {
                assert_eq!(address_scope(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
