//! HTTP servers on loopback.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) target: String,
    /// As lines, with the names in lower case.
    pub(crate) headers: String,
    pub(crate) body: Vec<u8>,
}

pub(crate) trait Wire: Read + Write {
    fn socket(&self) -> &TcpStream;

    /// `headers` are whole lines.
    fn reply(&mut self, status: u16, headers: &str, body: &[u8]) -> io::Result<()> {
        self.start(status, &format!("{headers}content-length: {}\r\n", body.len()))?;
        self.write_all(body)
    }

    /// A body that follows ends with the connection.
    fn start(&mut self, status: u16, headers: &str) -> io::Result<()> {
        self.write_all(
            format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n").as_bytes(),
        )
    }
}

impl Wire for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }
}

impl Wire for StreamOwned<ServerConnection, TcpStream> {
    fn socket(&self) -> &TcpStream {
        &self.sock
    }
}

pub(crate) struct Web {
    pub(crate) port: u16,
    /// One for each connection, which is empty if that brought no request.
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Web {
    pub(crate) fn new(
        answer: impl Fn(&Request, &mut dyn Wire) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self::start(None, answer)
    }

    /// Also returns its authority's certificate, as PEM.
    pub(crate) fn tls(
        name: &str,
        answer: impl Fn(&Request, &mut dyn Wire) -> io::Result<()> + Send + Sync + 'static,
    ) -> (Self, String) {
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "test authority");
        let authority =
            rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap())
                .unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let own = rcgen::CertificateParams::new([name.into()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        let config = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.into()], key.into());
        (Self::start(Some(config.unwrap().into()), answer), authority.pem())
    }

    fn start(
        tls: Option<Arc<ServerConfig>>,
        answer: impl Fn(&Request, &mut dyn Wire) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let (seen, answer) = (Arc::clone(&web.seen), Arc::new(answer));
        thread::spawn(move || {
            for (number, socket) in listener.incoming().map(Result::unwrap).enumerate() {
                seen.lock().unwrap().push(Request::default());
                let (seen, answer, tls) = (Arc::clone(&seen), Arc::clone(&answer), tls.clone());
                thread::spawn(move || {
                    let mut wire: Box<dyn Wire> = match tls {
                        Some(tls) => {
                            Box::new(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket))
                        }
                        None => Box::new(socket),
                    };
                    let request = read_request(&mut wire)?;
                    seen.lock().unwrap()[number] = request.clone();
                    answer(&request, &mut *wire).and_then(|()| wire.flush())
                });
            }
        });
        web
    }

    pub(crate) fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address())
    }

    pub(crate) fn seen(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }

    pub(crate) fn count(&self) -> usize {
        self.seen.lock().unwrap().len()
    }

    pub(crate) fn count_of(&self, method: &str) -> usize {
        self.seen.lock().unwrap().iter().filter(|request| request.method == method).count()
    }

    pub(crate) fn last(&self) -> Request {
        self.seen().pop().unwrap()
    }
}

fn read_request(wire: impl Read) -> io::Result<Request> {
    let mut reader = BufReader::new(wire);
    let mut lines = reader.by_ref().lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let mut words = first.split(' ').map(String::from);
    let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let (mut request, mut length) = (Request { method, target, ..Request::default() }, 0);
    while let Some((name, value)) = lines.next().transpose()?.unwrap_or_default().split_once(": ") {
        request.headers += &format!("{}: {value}\n", name.to_lowercase());
        if name.eq_ignore_ascii_case("content-length") {
            length = value.parse().unwrap();
        }
    }
    reader.take(length).read_to_end(&mut request.body)?;
    Ok(request)
}

/// Answers with the request's headers.
pub(crate) fn echo(request: &Request, wire: &mut dyn Wire) -> io::Result<()> {
    wire.reply(200, "", request.headers.as_bytes())
}
