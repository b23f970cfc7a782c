//! The state of a call while it is recorded or replayed.
//!
//! Such a call gets a fixed clock and a seeded random generator. Its HTTP exchanges, and every path
//! and store key that it touches, are logged.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use parking_lot::Mutex;
use toolcell_sandbox::{Trace, Transaction};
use wasmtime_wasi::{HostWallClock, WasiCtxBuilder};

use super::{Body, CaseFile, Exchange, MAX_RECORDED};
use crate::{
    Result,
    call::CallOptions,
    net::{ExchangeRecorder, HttpRecorder, RecordedAnswer},
    tool::Output,
};

/// The clock of a case that names none: 2026-01-01.
const DEFAULT_CLOCK: u64 = 1_767_225_600_000;

/// Headers that would be wrong for a body that someone has edited, or that say nothing of the answer.
const UNRECORDED: [&str; 6] =
    ["connection", "content-length", "date", "keep-alive", "set-cookie", "transfer-encoding"];

pub(crate) struct Recording {
    /// The case being replayed, or the start of the one being recorded.
    pub(super) case_file: CaseFile,
    pub(crate) is_replay: bool,
    readings: AtomicU64,
    random: Mutex<blake3::OutputReader>,
    pub(super) log: Mutex<Log>,
}

#[derive(Default)]
pub(super) struct Log {
    /// While recording, those made so far. In a replay, those not yet asked for.
    pub(super) exchanges: Vec<Exchange>,
    pub(super) body_bytes: u64,
    /// The requests that a replay had no answer to.
    pub(super) unexpected: Vec<String>,
    pub(super) secrets: Vec<String>,
    /// The call's arguments, and what it found and did, once it has run.
    pub(super) arguments: Option<String>,
    pub(super) notes: Vec<String>,
    pub(super) trace: Option<Result<Trace>>,
}

impl Recording {
    pub(super) fn new(case_file: CaseFile, is_replay: bool) -> Arc<Self> {
        let random =
            blake3::Hasher::new().update(&case_file.seed.to_le_bytes()).finalize_xof().into();
        let log = Log { exchanges: case_file.http.clone(), ..Log::default() }.into();
        Arc::new(Self { case_file, is_replay, readings: AtomicU64::new(0), random, log })
    }

    pub(super) fn start_time(&self) -> u64 {
        self.case_file.clock.map_or(DEFAULT_CLOCK, |time| time.0)
    }

    pub(crate) fn call_id(&self) -> Arc<str> {
        format!(
            "{:.32}",
            blake3::keyed_hash(&[0; 32], &self.case_file.seed.to_le_bytes()).to_hex().as_str()
        )
        .into()
    }

    /// In a replay, the plugin's config and environment are the case's.
    pub(crate) fn config(&self) -> Option<&str> {
        self.is_replay.then(|| self.case_file.config.as_deref().unwrap_or("{}"))
    }

    pub(crate) fn env(&self) -> Option<Vec<(String, String)>> {
        self.is_replay.then(|| self.case_file.env.clone().into_iter().collect())
    }

    pub(crate) fn begin(&self, transaction: &mut Transaction, arguments: &str) {
        self.log.lock().arguments = Some(arguments.into());
        transaction.start_trace(self.start_time(), u64::from(self.case_file.seed) << 32);
    }

    /// `output` is the tool's own, before the host adds its notes.
    pub(crate) async fn end(&self, transaction: &mut Transaction, output: Option<&Output>) {
        self.log.lock().notes =
            output.into_iter().flat_map(Output::notes).map(Into::into).collect();
        let trace =
            transaction.end_trace(if self.is_replay { u64::MAX } else { MAX_RECORDED }).await;
        self.log.lock().trace = Some(trace.map_err(Into::into));
    }

    /// Gives an instance the case's clock and randomness.
    pub(crate) fn fake_clock_and_rng(self: &Arc<Self>, wasi: &mut WasiCtxBuilder) {
        let own = || FakeClockAndRng(Arc::clone(self));
        wasi.wall_clock(own())
            .secure_random(own())
            .insecure_random(own())
            .insecure_random_seed(self.case_file.seed.into());
    }

    /// Makes a call use this recording, and the task and session of its case.
    pub(super) fn attach(self: &Arc<Self>, options: &mut CallOptions) {
        options.task = self.case_file.task.as_deref().map(Into::into);
        options.session.clone_from(&self.case_file.session);
        options.recording = Some(Arc::clone(self));
    }
}

impl HttpRecorder for Recording {
    fn answer(&self, request: &Request<Bytes>) -> Result<RecordedAnswer, String> {
        let mut log = self.log.lock();
        let url = url_of(request);
        let is_for_url = |exchange: &Exchange| {
            exchange
                .method
                .as_deref()
                .unwrap_or("GET")
                .eq_ignore_ascii_case(request.method().as_str())
                && exchange.url.trim_end_matches('/') == url.trim_end_matches('/')
        };
        let has_body = |exchange: &Exchange| {
            exchange
                .request
                .as_ref()
                .is_none_or(|body| super::compare::same(&body.0, request.body()))
        };
        let Some(at) =
            log.exchanges.iter().position(|exchange| is_for_url(exchange) && has_body(exchange))
        else {
            let body = String::from_utf8_lossy(request.body());
            let asked = format!(
                "{} {url}{}{body:.500}",
                request.method(),
                if body.is_empty() { "" } else { " " }
            );
            log.unexpected.push(asked.clone());
            return Err(format!("the case has no answer to {asked}"));
        };
        match log.exchanges.remove(at) {
            Exchange { status: None, response: None, error: Some(why), .. } => Err(why),
            Exchange { status, headers, response, error, .. } => {
                let mut builder = Response::builder().status(status.unwrap_or(200));
                for (name, value) in &headers {
                    builder = builder.header(name, value);
                }
                let response = builder.body(response.unwrap_or_default().0.into());
                Ok((
                    response.map_err(|error| {
                        format!("the case's answer to {url} is malformed: {error}")
                    })?,
                    error,
                ))
            }
        }
    }

    /// A request's headers are never kept, and their secrets are
    /// masked wherever else they turn up.
    fn record(self: Arc<Self>, request: &Request<Bytes>) -> Box<dyn ExchangeRecorder> {
        let mut log = self.log.lock();
        let headers = request
            .headers()
            .iter()
            .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        log.secrets.extend(super::redact::among(headers));
        log.body_bytes += request.body().len() as u64;
        log.exchanges.push(Exchange {
            method: Some(request.method().to_string()),
            url: url_of(request),
            request: Some(Body(request.body().to_vec())).filter(|body| !body.0.is_empty()),
            ..Exchange::default()
        });
        Box::new(OpenExchange { recording: Arc::clone(&self), at: log.exchanges.len() - 1 })
    }
}

fn url_of(request: &Request<Bytes>) -> String {
    request.uri().to_string()
}

/// One exchange being recorded.
struct OpenExchange {
    recording: Arc<Recording>,
    at: usize,
}

impl ExchangeRecorder for OpenExchange {
    fn head(&self, status: u16, headers: &HeaderMap) {
        let exchange = &mut self.recording.log.lock().exchanges[self.at];
        exchange.status = Some(status);
        for name in headers.keys().filter(|name| !UNRECORDED.contains(&name.as_str())) {
            let values =
                headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
            exchange.headers.insert(name.to_string(), values.collect::<Vec<_>>().join(", "));
        }
    }

    fn body(&self, bytes: &[u8]) {
        let mut log = self.recording.log.lock();
        log.body_bytes += bytes.len() as u64;
        if log.body_bytes <= MAX_RECORDED {
            log.exchanges[self.at].response.get_or_insert_default().0.extend_from_slice(bytes);
        }
    }

    fn failure(&self, why: &str) {
        self.recording.log.lock().exchanges[self.at].error = Some(why.into());
    }
}

struct FakeClockAndRng(Arc<Recording>);

/// Each reading moves the clock on by a microsecond. That is too little to show in a result, and
/// enough to end a loop that waits.
impl HostWallClock for FakeClockAndRng {
    fn resolution(&self) -> Duration {
        Duration::from_micros(1)
    }

    fn now(&self) -> Duration {
        Duration::from_millis(self.0.start_time())
            + Duration::from_micros(self.0.readings.fetch_add(1, Relaxed))
    }
}

impl rand::TryRng for FakeClockAndRng {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.try_next_u64().map(|bits| bits as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let mut bytes = [0; 8];
        self.try_fill_bytes(&mut bytes).map(|()| u64::from_le_bytes(bytes))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.random.lock().fill(bytes);
        Ok(())
    }
}
