//! A connection whose TLS the host speaks. That takes WASI's own streams, which `std::net` hides.

use std::{
    io::{self, Read, Write},
    net::{SocketAddr, ToSocketAddrs},
};

use wasip2::{
    io::streams::{InputStream, OutputStream},
    sockets::{
        instance_network::instance_network,
        network::{
            ErrorCode, IpAddressFamily, IpSocketAddress, Ipv4SocketAddress, Ipv6SocketAddress,
        },
        tcp::TcpSocket,
        tcp_create_socket::create_tcp_socket,
    },
};

use self::bindings::wasi::tls::types::{ClientConnection, ClientHandshake};

#[allow(unsafe_code, unreachable_pub, clippy::all, reason = "generated")]
mod bindings {
    wit_bindgen::generate!({
        path: "tls.wit",
        world: "tls",
        with: {
            "wasi:io/error@0.2.1": wasip2::io::error,
            "wasi:io/poll@0.2.1": wasip2::io::poll,
            "wasi:io/streams@0.2.1": wasip2::io::streams,
            "wasi:tls/types@0.2.0-draft": generate,
        },
    });
}

/// The fields are dropped in this order, since a stream must not outlive its connection.
pub(crate) struct TlsStream {
    input: InputStream,
    output: OutputStream,
    _connection: ClientConnection,
    _socket: TcpSocket,
}

impl TlsStream {
    /// Fails unless the server has a trusted certificate for `host`.
    pub(crate) fn connect(host: &str, port: u16) -> io::Result<Self> {
        let (socket, input, output) = connect_to_any(host, port)?;
        let handshake = ClientHandshake::finish(ClientHandshake::new(host, input, output));
        handshake.subscribe().block();
        match handshake.get() {
            Some(Ok(Ok((connection, input, output)))) => {
                Ok(Self { input, output, _connection: connection, _socket: socket })
            }
            Some(Ok(Err(error))) => {
                Err(io::Error::other(format!("TLS failed: {}", error.to_debug_string())))
            }
            Some(Err(())) | None => Err(io::Error::other("the TLS handshake has no result")),
        }
    }
}

type Connected = (TcpSocket, InputStream, OutputStream);

fn connect_to_any(host: &str, port: u16) -> io::Result<Connected> {
    let mut failure = ErrorCode::NameUnresolvable;
    for address in (host, port).to_socket_addrs()? {
        match connect_to(address) {
            Ok(connected) => return Ok(connected),
            Err(code) => failure = code,
        }
    }
    Err(io::Error::other(failure.name().replace('-', " ")))
}

fn connect_to(address: SocketAddr) -> Result<Connected, ErrorCode> {
    let (family, address) = match address {
        SocketAddr::V4(v4) => {
            let address = Ipv4SocketAddress { port: v4.port(), address: v4.ip().octets().into() };
            (IpAddressFamily::Ipv4, IpSocketAddress::Ipv4(address))
        }
        SocketAddr::V6(v6) => {
            let address = Ipv6SocketAddress {
                port: v6.port(),
                flow_info: v6.flowinfo(),
                address: v6.ip().segments().into(),
                scope_id: v6.scope_id(),
            };
            (IpAddressFamily::Ipv6, IpSocketAddress::Ipv6(address))
        }
    };
    let socket = create_tcp_socket(family)?;
    socket.start_connect(&instance_network(), address)?;
    socket.subscribe().block();
    let (input, output) = socket.finish_connect()?;
    Ok((socket, input, output))
}

impl Read for TlsStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Read::read(&mut self.input, buffer)
    }
}

impl Write for TlsStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Write::write(&mut self.output, bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Write::flush(&mut self.output)
    }
}
