use std::assert_matches;
use std::cell::Cell;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crosspose_nn::{DownloadError, Error, Hub, Published};
use tempfile::TempDir;

use crate::{CHECKSUM, unwatched};

const WEIGHTS: Published =
    Published { repository: "a/b", revision: "r", file: "w.bin", sha256: CHECKSUM, bytes: 7, option: "face_network" };
const WHOLE: &str = "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nweights";
const CUT: &str = "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nwei";
const REST: &str = "HTTP/1.1 206 Partial Content\r\nContent-Range: bytes 3-6/7\r\nContent-Length: 4\r\n\r\nghts";
const BUSY: &str = "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n";
/// Ends an answer after which the connection stays open and silent.
const STALL: char = '…';

/// Answers each request with the next of some answers.
struct Server {
    port: u16,
    /// Each request's head, in lower case.
    requests: Arc<Mutex<Vec<String>>>,
    cache: TempDir,
}

impl Server {
    fn new(answers: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = Self { port, requests: Arc::default(), cache: tempfile::tempdir().unwrap() };
        let answers: Vec<String> = answers.iter().map(|&answer| answer.into()).collect();
        let requests = Arc::clone(&server.requests);
        std::thread::spawn(move || {
            for (answer, stream) in answers.iter().zip(listener.incoming()) {
                let mut stream = stream.unwrap();
                let lines = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
                requests.lock().unwrap().push(lines.collect::<Vec<_>>().join("\n").to_lowercase());
                stream.write_all(answer.trim_end_matches(STALL).as_bytes()).unwrap();
                if answer.ends_with(STALL) {
                    std::mem::forget(stream);
                }
            }
        });
        server
    }

    fn hub(&self, variables: &[(&str, &str)]) -> Hub {
        Hub::from_variables(|name| match (name, variables.iter().find(|(own, _)| *own == name)) {
            (_, Some((_, value))) => Some(value.to_string()),
            ("HF_ENDPOINT", _) => Some(format!("http://127.0.0.1:{}/", self.port)),
            ("HF_HOME", _) => Some(self.cache.path().display().to_string()),
            _ => None,
        })
    }

    fn fetch(&self, variables: &[(&str, &str)]) -> Result<Vec<u8>, Error> {
        self.hub(variables).fetch(&WEIGHTS, &unwatched).map(|file| file.bytes().into())
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    fn blob(&self) -> PathBuf {
        self.cache.path().join("hub/models--a--b/blobs").join(CHECKSUM)
    }
}

#[test]
fn weights_are_downloaded_once_and_again_if_damaged() {
    let server = Server::new(&[WHOLE, WHOLE]);
    let received = Cell::new((0, 0));
    let watch = |done, total| {
        received.set((done, total));
        ControlFlow::Continue(())
    };
    assert_eq!(server.hub(&[]).fetch(&WEIGHTS, &watch).unwrap().bytes(), b"weights");
    assert_eq!(received.get(), (7, 7));
    assert!(server.requests()[0].starts_with("get /a/b/resolve/r/w.bin "));
    assert_eq!(server.fetch(&[("HF_HUB_OFFLINE", "1")]).unwrap(), b"weights");

    std::fs::write(server.blob(), "weigh").unwrap();
    let offline = server.fetch(&[("HF_HUB_OFFLINE", "1")]);
    assert_matches!(offline, Err(Error::Download { source: DownloadError::Offline, .. }));
    assert_eq!(server.fetch(&[]).unwrap(), b"weights");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn the_cached_file_is_as_readable_as_any_new_file() {
    let server = Server::new(&[WHOLE]);
    server.fetch(&[]).unwrap();
    let plain = std::fs::File::create(server.cache.path().join("plain")).unwrap();
    assert_eq!(server.blob().metadata().unwrap().permissions(), plain.metadata().unwrap().permissions());
}

#[test]
fn a_busy_server_is_asked_again_and_a_cut_body_is_resumed() {
    for answers in [[BUSY, WHOLE], ["", WHOLE], [CUT, WHOLE], [CUT, REST]] {
        let server = Server::new(&answers);
        assert_eq!(server.fetch(&[]).unwrap(), b"weights");
        assert_eq!(server.requests()[1].contains("range: bytes=3-"), answers[0] == CUT);
    }
}

#[test]
fn a_stalled_transfer_is_resumed() {
    let server = Server::new(&[&format!("{CUT}{STALL}"), REST]);
    assert_eq!(server.fetch(&[("HF_HUB_DOWNLOAD_TIMEOUT", "1")]).unwrap(), b"weights");
}

#[test]
fn a_stalled_transfer_can_be_cancelled() {
    let server = Server::new(&[&format!("{CUT}{STALL}")]);
    let calls_in_the_stall = Cell::new(0);
    let cancel = |done, _| {
        calls_in_the_stall.update(|calls| calls + u8::from(done == 3));
        if calls_in_the_stall.get() == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    assert_matches!(server.hub(&[]).fetch(&WEIGHTS, &cancel), Err(Error::Cancelled));
    assert_eq!(server.requests().len(), 1);
    assert!(!server.blob().exists());
}

#[test]
fn the_token_goes_to_the_hub_and_not_to_another_host() {
    let storage = Server::new(&[WHOLE]);
    let location = format!("http://localhost:{}/w", storage.port);
    let server = Server::new(&[&format!("HTTP/1.1 302 Found\r\nLocation: {location}\r\nContent-Length: 0\r\n\r\n")]);
    assert_eq!(server.fetch(&[("HF_TOKEN", "made-up\n")]).unwrap(), b"weights");
    assert!(server.requests()[0].contains("authorization: bearer made-up"));
    assert!(!storage.requests()[0].contains("made-up"));
}

#[cfg(unix)]
#[test]
fn a_tilde_is_the_home_folder() {
    let server = Server::new(&[WHOLE]);
    let home = std::env::home_dir().unwrap().canonicalize().unwrap();
    let to_root = "/..".repeat(home.components().count() - 1);
    server.fetch(&[("HF_HOME", &format!("~{to_root}{}", server.cache.path().display()))]).unwrap();
    assert!(server.blob().exists());
}

#[test]
fn a_failed_download_names_the_option_and_leaves_nothing() {
    for (answers, cause) in [
        (&["HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nWEIGHTS"][..], DownloadError::WrongChecksum),
        (&["HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nweights!"], DownloadError::TooLarge(7)),
        (&["HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"], DownloadError::Status(404)),
        (&[BUSY; 4], DownloadError::Status(503)),
    ] {
        let server = Server::new(answers);
        let error = server.fetch(&[]).unwrap_err();
        assert!(error.to_string().ends_with("name a copy of w.bin from a/b with `face_network`"), "{error}");
        assert_matches!(error, Error::Download { source, .. } if source == cause);
        assert_eq!(std::fs::read_dir(server.cache.path()).unwrap().count(), 0);
    }
}
