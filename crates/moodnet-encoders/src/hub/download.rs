//! Downloads that go on where they stopped, and take their name only once they are whole and checked.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use ureq::http::StatusCode;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, RequestBuilder};

use super::checksum::sha256;
use super::{Download, Hub, OnDownload};
use crate::catalog::{WEIGHTS, is_hex};
use crate::{EncoderError, Pin};

const MAX_FILE_BYTES: u64 = 8 << 30;
const PATIENCE: Duration = Duration::from_secs(30);
/// A download is given up after this many tries in a row that get no further.
const TRIES: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);

/// Why one try ended early.
enum Failure {
    /// Another try may do better.
    Passing(String),
    Lasting(String),
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::StatusCode(code @ 401..=404) => Self::Lasting(format!(
                "the hub has no such file, or needs HF_TOKEN for it (status {code})"
            )),
            error => Self::Passing(error.to_string()),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Lasting(format!("cannot write to the cache: {error}"))
    }
}

impl Hub {
    /// The commit of a repository's main branch, and its weights' SHA-256 if the server gives that.
    pub(super) fn latest(
        &self,
        repository: &str,
    ) -> Result<(String, Option<String>), EncoderError> {
        let address = self.address(repository, "main", WEIGHTS);
        let ask = || {
            // These headers are on the answer that redirects to the file.
            let response =
                self.prepare(agent().head(&address))?.config().max_redirects(0).build().call()?;
            let header = |name: &str, digits: usize| {
                let value = response.headers().get(name)?.to_str().ok()?.trim_matches('"');
                is_hex(value, digits).then(|| value.to_owned())
            };
            let unnamed =
                || Failure::Lasting("the hub names no commit for it; has it been renamed?".into());
            Ok((
                header("x-repo-commit", 40).ok_or_else(unnamed)?,
                header("x-linked-etag", 64).or(header("etag", 64)),
            ))
        };
        ask().map_err(|failure| explain(&address, failure))
    }

    /// Puts one of the pin's files in the cache, and gives its SHA-256.
    pub(super) fn download(
        &self,
        pin: &Pin,
        name: &str,
        expected: Option<&str>,
        progress: &OnDownload<'_>,
    ) -> Result<String, EncoderError> {
        let revision = pin.revision.as_deref().unwrap_or_default();
        let (address, home) =
            (self.address(&pin.source, revision, name), self.repository_folder(&pin.source));
        let target = home.join("snapshots").join(revision).join(name);
        let partial = home.join("blobs").join(format!("{revision}.{name}.incomplete"));
        let report =
            |done, total| progress(Download { repository: &pin.source, done, total }).is_continue();
        let complete = || {
            let _lock = self.lock(&home)?;
            // Another process may have fetched it meanwhile.
            if let Some(hash) =
                self.checksums().of(&target).ok().filter(|hash| Some(&hash[..]) == expected)
            {
                return Ok(hash);
            }
            let hash = self.receive_checked(&address, &partial, expected, &report)?;
            fs::create_dir_all(target.with_file_name(""))?;
            // Hugging Face's libraries link to their files, and a damaged one is mended for them too.
            fs::rename(&partial, target.canonicalize().unwrap_or(target.clone()))?;
            Ok(hash)
        };
        complete().map_err(|failure| {
            let state = if target.exists() { "is damaged" } else { "is not there yet" };
            EncoderError(format!(
                "{} {state}, and moodnet {}",
                target.display(),
                explain(&address, failure)
            ))
        })
    }

    fn lock(&self, home: &Path) -> Result<File, Failure> {
        self.check_online()?;
        let locks = self.cache.join(".locks").join(home.file_name().unwrap_or_default());
        fs::create_dir_all(&locks)?;
        let lock = File::create(locks.join("moodnet.lock"))?;
        // Some network drives have no locks. The hash still guards the file there.
        lock.lock().ok();
        Ok(lock)
    }

    fn receive_checked(
        &self,
        address: &str,
        partial: &Path,
        expected: Option<&str>,
        report: &dyn Fn(u64, Option<u64>) -> bool,
    ) -> Result<String, Failure> {
        fs::create_dir_all(partial.with_file_name(""))?;
        // What an earlier run left may be damaged, so that gets a second download.
        for _ in 0..=u8::from(partial.exists()) {
            let file = File::options().append(true).create(true).open(partial)?;
            if expected.is_none() {
                file.set_len(0)?;
            }
            self.receive_patiently(address, &file, report)?;
            file.sync_all()?;
            let hash = sha256(partial)?;
            if expected.is_none_or(|expected| hash == expected) {
                return Ok(hash);
            }
            fs::remove_file(partial)?;
        }
        Err(Failure::Lasting("what arrived has the wrong hash, and was deleted".into()))
    }

    fn receive_patiently(
        &self,
        address: &str,
        file: &File,
        report: &dyn Fn(u64, Option<u64>) -> bool,
    ) -> Result<(), Failure> {
        let (mut furthest, mut tries) = (file.metadata()?.len(), 0);
        loop {
            let outcome = self.receive(address, file, report);
            let length = file.metadata()?.len();
            (furthest, tries) = if length > furthest { (length, 0) } else { (furthest, tries + 1) };
            match outcome {
                Err(Failure::Passing(_)) if tries < TRIES => std::thread::sleep(PAUSE * tries),
                outcome => return outcome,
            }
        }
    }

    /// Adds the rest of the file to what is there.
    fn receive(
        &self,
        address: &str,
        mut file: &File,
        report: &dyn Fn(u64, Option<u64>) -> bool,
    ) -> Result<(), Failure> {
        let mut request = self.prepare(agent().get(address))?;
        if let here @ 1.. = file.metadata()?.len() {
            request = request.header("Range", format!("bytes={here}-"));
        }
        let response = match request.call() {
            // There is no rest.
            Err(ureq::Error::StatusCode(416)) => return Ok(()),
            response => response?,
        };
        if response.status() != StatusCode::PARTIAL_CONTENT {
            file.set_len(0)?;
        }
        let mut done = file.metadata()?.len();
        let total = response.body().content_length().map(|rest| done.saturating_add(rest));
        let (mut body, mut buffer) = (response.into_body().into_reader(), vec![0; 1 << 18]);
        while report(done, total) {
            if total.unwrap_or(done) > MAX_FILE_BYTES {
                return Err(Failure::Lasting("it has over 8 GiB".into()));
            }
            match body.read(&mut buffer).map_err(|error| Failure::Passing(error.to_string()))? {
                0 => return Ok(()),
                length => {
                    file.write_all(&buffer[..length])?;
                    done += length as u64;
                }
            }
        }
        Err(Failure::Lasting("it was cancelled".into()))
    }

    fn address(&self, repository: &str, revision: &str, name: &str) -> String {
        format!("{}/{repository}/resolve/{revision}/{name}", self.endpoint.trim_end_matches('/'))
    }

    fn check_online(&self) -> Result<(), Failure> {
        if self.is_offline { Err(Failure::Lasting("HF_HUB_OFFLINE is set".into())) } else { Ok(()) }
    }

    /// ureq does not pass the token on when it is redirected.
    fn prepare(
        &self,
        request: RequestBuilder<WithoutBody>,
    ) -> Result<RequestBuilder<WithoutBody>, Failure> {
        self.check_online()?;
        Ok(match &self.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        })
    }
}

/// It trusts the system's certificates, and uses the proxy that the environment names.
fn agent() -> Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("moodnet/", env!("CARGO_PKG_VERSION")))
        .timeout_resolve(Some(PATIENCE))
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE));
    config.build().into()
}

fn explain(address: &str, failure: Failure) -> EncoderError {
    EncoderError(match failure {
        Failure::Passing(cause) => format!(
            "cannot download {address}: {cause}; check the network and run the command again, which goes on where this stopped"
        ),
        Failure::Lasting(cause) => format!("cannot download {address}: {cause}"),
    })
}
