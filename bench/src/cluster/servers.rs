//! Temporal, S3 and Redis on loopback, and a meter in front of S3.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    thread,
};

use anyhow::{Result, ensure};

use crate::{setup::Setup, stores::Server};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/cluster-server");

/// With the requests' headers.
#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub(super) sent: u64,
    pub(super) received: u64,
    pub(super) reads: u64,
    pub(super) writes: u64,
}

pub(super) struct Servers {
    pub(super) temporal: u16,
    s3: u16,
    redis: u16,
    meter: u16,
    traffic: Arc<Mutex<Traffic>>,
    _running: Vec<Server>,
}

impl Servers {
    /// `temporal` is one of the script's two kinds.
    pub(super) fn start(setup: &Setup, temporal: &str) -> Result<Self> {
        let mut _running = Vec::new();
        let mut start = |kind: &str| {
            let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
            let mut server = Command::new(SCRIPT);
            server
                .args([kind, &port.to_string()])
                .arg(setup.dir()?)
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            _running.push(Server(server.spawn()?));
            ensure!(
                Command::new(SCRIPT)
                    .args([format!("await-{kind}"), port.to_string()])
                    .status()?
                    .success()
            );
            Ok(port)
        };
        let (temporal, s3, redis) = (start(temporal)?, start("s3")?, start("redis")?);
        let (listener, traffic) =
            (TcpListener::bind("127.0.0.1:0")?, Arc::<Mutex<Traffic>>::default());
        let (meter, counted) = (listener.local_addr()?.port(), Arc::clone(&traffic));
        thread::spawn(move || {
            listener.incoming().try_for_each(|client| relay(client?, s3, &counted))
        });
        Ok(Self { temporal, s3, redis, meter, traffic, _running })
    }

    pub(super) fn config(&self, is_metered: bool) -> String {
        let Self { temporal, redis, .. } = self;
        format!(
            "stores.'*' = {{ backend = 'redis', url = 'redis://127.0.0.1:{redis}' }}\n\
             [cluster]\ntemporal = '127.0.0.1:{temporal}'\nqueue = '{is_metered}'\nbucket = 's3://toolcell'\n\
             endpoint = 'http://127.0.0.1:{}'\naccess_key = 'toolcell'\nsecret_key = 'toolcell-secret'",
            if is_metered { self.meter } else { self.s3 }
        )
    }

    /// What passes the meter during `work`.
    pub(super) fn meter<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<Traffic> {
        let take = || {
            self.traffic.lock().map(|mut traffic| std::mem::take(&mut *traffic)).unwrap_or_default()
        };
        take();
        work().map(|_| take())
    }
}

fn relay(client: TcpStream, port: u16, traffic: &Arc<Mutex<Traffic>>) -> io::Result<()> {
    let server = TcpStream::connect(("127.0.0.1", port))?;
    // A request waits for the reply before it, so each begins a read of its own.
    let request: fn(&mut Traffic, &[u8]) = |traffic, bytes| {
        traffic.sent += bytes.len() as u64;
        traffic.reads += u64::from(bytes.starts_with(b"GET /"));
        traffic.writes += u64::from(bytes.starts_with(b"PUT /") || bytes.starts_with(b"DELETE /"));
    };
    let reply: fn(&mut Traffic, &[u8]) = |traffic, bytes| traffic.received += bytes.len() as u64;
    for (mut from, mut to, count) in
        [(client.try_clone()?, server.try_clone()?, request), (server, client, reply)]
    {
        let (traffic, mut buffer) = (Arc::clone(traffic), vec![0; 64 << 10]);
        to.set_nodelay(true)?;
        thread::spawn(move || {
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                traffic.lock().iter_mut().for_each(|traffic| count(traffic, &buffer[..length]));
                to.write_all(&buffer[..length])?;
            }
            to.shutdown(Shutdown::Write)
        });
    }
    Ok(())
}
