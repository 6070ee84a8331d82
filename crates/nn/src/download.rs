//! HTTP downloads that retry, resume, notice a stall and can be cancelled.

use std::io::{ErrorKind, Read};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use ureq::RequestBuilder;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;

use crate::Progress;
use crate::error::DownloadError;

/// How long a server may send nothing.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// The longest that one connection lives. A slow transfer resumes on the next.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(3600);
/// The waits before each further attempt, while none gets further than those before it.
const BACKOFF: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(3)];
/// How often the progress callback is asked whether to go on.
const POLL: Duration = Duration::from_millis(50);

type Result<T> = std::result::Result<T, DownloadError>;

/// Fetches at most `limit` bytes, trusting the system's certificates and using its proxy settings.
pub fn download(url: &str, limit: u64, progress: Progress<'_>) -> Result<Vec<u8>> {
    Download { url, limit, token: None, timeout: None, progress }.run()
}

pub(crate) struct Download<'a> {
    pub url: &'a str,
    pub limit: u64,
    /// A bearer token, which follows a redirect only on the same host.
    pub token: Option<&'a str>,
    pub timeout: Option<Duration>,
    pub progress: Progress<'a>,
}

/// What has arrived so far.
#[derive(Default)]
struct Received {
    bytes: Vec<u8>,
    /// The whole length, or 0 if it is not known.
    expected: u64,
}

/// What a connection's thread reports.
enum Event {
    /// The headers came. A resumed body continues what has arrived, and any other starts again.
    Started {
        resumed: bool,
        length: Option<u64>,
    },
    Chunk(Vec<u8>),
    Ended(Result<()>),
}

impl Download<'_> {
    pub fn run(&self) -> Result<Vec<u8>> {
        let mut received = Received::default();
        let mut furthest = 0;
        let mut waits = BACKOFF.iter();
        loop {
            let error = match self.attempt(&mut received) {
                Ok(()) => return Ok(received.bytes),
                Err(error) => error,
            };
            if received.bytes.len() > furthest {
                furthest = received.bytes.len();
                waits = BACKOFF.iter();
            }
            match waits.next() {
                Some(&wait) if is_transient(&error) => self.pause(wait, &received)?,
                _ => return Err(error),
            }
        }
    }

    fn attempt(&self, received: &mut Received) -> Result<()> {
        let events = self.connect(received.bytes.len())?;
        let mut last_heard = Instant::now();
        loop {
            match events.recv_timeout(POLL) {
                Ok(Event::Started { resumed, length }) => {
                    if !resumed {
                        received.bytes.clear();
                    }
                    received.expected = length.map_or(0, |length| length.saturating_add(received.bytes.len() as u64));
                    last_heard = Instant::now();
                }
                Ok(Event::Chunk(chunk)) => {
                    received.bytes.extend(chunk);
                    last_heard = Instant::now();
                }
                Ok(Event::Ended(outcome)) => return outcome,
                Err(RecvTimeoutError::Timeout) if last_heard.elapsed() < self.timeout() => {}
                Err(_) => return Err(DownloadError::Stalled),
            }
            if received.bytes.len() as u64 > self.limit {
                return Err(DownloadError::TooLarge(self.limit));
            }
            self.report(received)?;
        }
    }

    /// Asks for the bytes from `offset` on. A read cannot be interrupted, so it runs on a thread that can be left
    /// behind; the thread ends when it next has something to report.
    fn connect(&self, offset: usize) -> Result<Receiver<Event>> {
        #[allow(deprecated, reason = "the other provider is a long C build")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(self.timeout().min(DEFAULT_TIMEOUT) / 2))
            .timeout_global(Some(CONNECTION_LIFETIME));
        let mut request = config.build().new_agent().get(self.url);
        if let Some(token) = self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        if offset > 0 {
            request = request.header("Range", format!("bytes={offset}-"));
        }
        let (sender, events) = mpsc::sync_channel(16);
        let work = move || {
            let outcome = transfer(request, &sender);
            let _ = sender.send(Event::Ended(outcome));
        };
        std::thread::Builder::new().spawn(work).map_err(|error| DownloadError::Unreachable(error.to_string()))?;
        Ok(events)
    }

    fn timeout(&self) -> Duration {
        self.timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(DEFAULT_TIMEOUT)
    }

    fn pause(&self, wait: Duration, received: &Received) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < wait {
            self.report(received)?;
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    fn report(&self, received: &Received) -> Result<()> {
        let answer = (self.progress)(received.bytes.len() as u64, received.expected);
        if answer.is_break() { Err(DownloadError::Cancelled) } else { Ok(()) }
    }
}

fn transfer(request: RequestBuilder<WithoutBody>, events: &SyncSender<Event>) -> Result<()> {
    const PARTIAL_CONTENT: u16 = 206;
    let send = |event| events.send(event).map_err(|_| DownloadError::Cancelled);
    let response = request.call().map_err(classify)?;
    send(Event::Started { resumed: response.status() == PARTIAL_CONTENT, length: response.body().content_length() })?;
    let mut body = response.into_body().into_reader();
    let mut buffer = vec![0; 1 << 18];
    loop {
        match body.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => send(Event::Chunk(buffer[..count].to_vec()))?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(DownloadError::Interrupted(error.to_string())),
        }
    }
}

fn classify(error: ureq::Error) -> DownloadError {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        ureq::Error::StatusCode(status) => DownloadError::Status(status),
        ureq::Error::Io(error)
            if matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof) =>
        {
            DownloadError::Interrupted(error.to_string())
        }
        error => DownloadError::Unreachable(error.to_string()),
    }
}

/// Whether another attempt may fare better. A machine with no network is told so at once.
fn is_transient(error: &DownloadError) -> bool {
    matches!(error, DownloadError::Status(408 | 429 | 500..) | DownloadError::Interrupted(_) | DownloadError::Stalled)
}
