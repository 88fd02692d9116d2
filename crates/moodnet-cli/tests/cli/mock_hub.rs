//! A stand-in for the Hugging Face hub on loopback, which serves the small test encoders as `test/NAME`.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::support::repository;

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Clone, Copy, Default)]
pub enum Fault {
    #[default]
    None,
    /// Every connection is closed unanswered.
    Down,
    /// Every answer breaks off after this many bytes.
    Breaks(usize),
    /// No file gets past this byte.
    StopsAt(usize),
    IgnoresRanges,
    WrongBytes,
}

#[derive(Default)]
pub struct State {
    pub fault: Fault,
    /// Each request's line and headers, in lower case.
    pub requests: Vec<String>,
}

pub struct MockHub {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl MockHub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                answer(&stream, &mut shared.lock().unwrap());
            }
        });
        Self { address, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Forgets the requests so far.
    pub fn set(&self, fault: Fault) {
        *self.state() = State { fault, requests: Vec::new() };
    }
}

/// As on the real hub, a file's address redirects to its bytes.
fn answer(mut stream: &TcpStream, state: &mut State) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let request =
        lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n").to_lowercase();
    state.requests.push(request.clone());
    let path: Vec<&str> = request.split(' ').nth(1).unwrap_or_default().split('/').collect();
    let mut send = |status: &str, headers: String, body: &[u8]| {
        let head = format!("HTTP/1.1 {status}\r\nconnection: close\r\n{headers}\r\n\r\n");
        stream.write_all(&[head.as_bytes(), body].concat()).ok();
    };
    let fixtures = repository("crates/moodnet-encoders/tests/fixtures");
    match (state.fault, &path[..]) {
        (Fault::Down, _) => {}
        (_, ["", "test", name, "resolve", _, file]) if fixtures.join(name).exists() => {
            let headers = format!(
                "location: /bytes/{name}/{file}\r\nx-repo-commit: {COMMIT}\r\ncontent-length: 0"
            );
            send("302 Found", headers, &[]);
        }
        (fault, ["", "bytes", name, file]) => {
            let mut bytes = std::fs::read(fixtures.join(name).join(file)).unwrap();
            let range = request
                .split_once("range: bytes=")
                .filter(|_| !matches!(fault, Fault::IgnoresRanges));
            let first =
                range.map_or(0, |(_, rest)| rest.split('-').next().unwrap().parse().unwrap());
            let end = match fault {
                Fault::Breaks(length) => first + length,
                Fault::StopsAt(end) => end.max(first),
                _ => usize::MAX,
            };
            bytes[9] ^= u8::from(matches!(fault, Fault::WrongBytes));
            match bytes.get(first..end.min(bytes.len())).filter(|_| first < bytes.len()) {
                None => send("416 Range Not Satisfiable", "content-length: 0".into(), &[]),
                Some(body) => {
                    let status = if first == 0 { "200 OK" } else { "206 Partial Content" };
                    send(status, format!("content-length: {}", bytes.len() - first), body);
                }
            }
        }
        _ => send("404 Not Found", "content-length: 0".into(), &[]),
    }
}
