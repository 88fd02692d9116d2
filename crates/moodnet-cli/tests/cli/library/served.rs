//! A running `moodnet serve`, and a client that can send any header.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::Scratch;

pub struct Served {
    child: Child,
    pub host: String,
    /// The one that it drew, or nothing.
    pub token: String,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", String::from_utf8_lossy(&self.body));
        serde_json::from_slice(&self.body).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, status: u16, phrase: &str) {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let says = body["error"].as_str().is_some_and(|error| error.contains(phrase));
        assert!(self.status == status && says, "{}{body}", self.head);
    }
}

impl Served {
    pub fn new(scratch: &Scratch, options: &[&str]) -> Self {
        let mut command = scratch.command(&[&["serve", "--port", "0"], options].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) = url.trim_start_matches("http://").split_once('/').unwrap();
        Self { child, host: host.into(), token: token.trim_start_matches("#token=").into() }
    }

    /// `line` is a method and a path. It sends the whole body before it reads.
    pub fn ask(&self, line: &str, headers: &[&str], body: &[u8]) -> Reply {
        let has = |name: &str| headers.iter().any(|header| header.starts_with(name));
        let host = Some(format!("Host: {}", self.host)).filter(|_| !has("Host:"));
        let length = Some(format!("Content-Length: {}", body.len())).filter(|_| !has("Transfer-"));
        let own = [host.as_deref(), length.as_deref(), Some("Connection: close")];
        let headers: Vec<&str> = own.into_iter().flatten().chain(headers.iter().copied()).collect();
        let head = format!("{line} HTTP/1.1\r\n{}\r\n\r\n", headers.join("\r\n"));
        let (mut stream, mut bytes) = (TcpStream::connect(&self.host).unwrap(), Vec::new());
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream.read_to_end(&mut bytes).unwrap();
        let body =
            bytes.split_off(bytes.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
        let head = String::from_utf8(bytes).unwrap();
        Reply { status: head[9..12].parse().unwrap(), head, body }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.ask(&format!("GET /api/{path}"), &[], &[])
    }

    pub fn upload(&self, path: &str, fields: &[(&str, &str, &[u8])]) -> Reply {
        self.ask(&format!("POST /api/{path}"), &[FORM], &form(fields))
    }

    /// The address of the first track that a search finds, whatever its status.
    pub fn track(&self, words: &str) -> String {
        let found = self.get(&format!("tracks?status=all&search={words}")).json();
        format!("tracks/{}", found["tracks"][0]["id"].as_str().unwrap())
    }

    #[track_caller]
    pub fn wait_for_tracks(&self, count: u64) {
        let start = Instant::now();
        while self.get("library").json()["tracks"] != count {
            assert!(start.elapsed() < Duration::from_mins(1), "it never had {count} tracks");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

pub const FORM: &str = "Content-Type: multipart/form-data; boundary=the-boundary";

/// Each field has a name, a file's name and its bytes.
pub fn form(fields: &[(&str, &str, &[u8])]) -> Vec<u8> {
    let part = |(name, file, bytes): &(&str, &str, &[u8])| {
        let head = format!(
            "--the-boundary\r\nContent-Disposition: form-data; name=\"{name}\"; filename=\"{file}\"\r\n\r\n"
        );
        [head.as_bytes(), bytes, b"\r\n"].concat()
    };
    fields.iter().flat_map(part).chain(*b"--the-boundary--\r\n").collect()
}
