//! Serves a music library's moods: a page, and the JSON API under it.
//!
//! ```no_run
//! use moodnet_web::{Server, Settings};
//!
//! let server = Server::bind(Settings::new("library.db".into()))?;
//! println!("{}", server.url());
//! server.run(&|warning| eprintln!("{warning}"))?;
//! # Ok::<(), moodnet_web::ServeError>(())
//! ```

mod api;
mod connections;
mod guard;
mod lane;
mod page;
mod refusal;
mod shared;

use std::borrow::Cow;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use moodnet::Model;
use moodnet_library::{LibraryError, LiveIndex};

use guard::Guard;
pub use guard::Token;
use shared::Shared;

/// The port, unless another is asked for.
pub const DEFAULT_PORT: u16 = 7663;
/// The largest upload in MiB, unless another limit is asked for.
pub const DEFAULT_UPLOAD_MIB: u32 = 512;
/// How often it looks for changes to the index.
const WATCH_INTERVAL: Duration = Duration::from_millis(500);
/// While a scan writes, it rests this many times as long as loading the tracks took, within a limit.
const REST_PER_LOAD: u32 = 10;
const LONGEST_REST: Duration = Duration::from_secs(4);
/// For running work to end and to delete its uploads.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(3);

/// Gives the model of a name that an index has stored.
pub type LoadModel = dyn Fn(&Path) -> Result<Cow<'static, Model>, moodnet::Error> + Send + Sync;

/// What a server serves, and to whom.
pub struct Settings {
    /// The library's index, which need not exist yet.
    pub index: PathBuf,
    /// Where it listens. With port 0, the system picks one.
    pub address: SocketAddr,
    /// The names that requests may use for it, besides `localhost` and addresses.
    pub host_names: Vec<String>,
    /// What every request needs. Without one, a server that other machines may reach draws its own.
    pub token: Option<Token>,
    /// The largest upload, in MiB.
    pub upload_mib: u32,
    /// How many songs it analyses at once.
    pub jobs: usize,
    /// It is called when a song is first analysed, and after a scan with another model.
    pub load_model: Box<LoadModel>,
}

impl Settings {
    /// For this machine alone.
    pub fn new(index: PathBuf) -> Self {
        Self {
            index,
            address: (Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(),
            host_names: Vec::new(),
            token: None,
            upload_mib: DEFAULT_UPLOAD_MIB,
            jobs: rayon::current_num_threads(),
            load_model: Box::new(Model::named),
        }
    }
}

/// Why a server did not start, or stopped.
#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {0}: {1}; choose another --port or --host")]
    Listen(SocketAddr, io::Error),
    /// The index cannot be read.
    #[error(transparent)]
    Library(#[from] LibraryError),
    /// The system refused threads or random numbers.
    #[error("the server cannot start: {0}")]
    System(#[from] io::Error),
}

/// It listens already, and answers once it runs.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    guard: Guard,
    drawn_token: Option<Token>,
    shared: Arc<Shared>,
}

impl Server {
    /// Takes the address, and loads the index's tracks.
    pub fn bind(settings: Settings) -> Result<Self, ServeError> {
        let listener = TcpListener::bind(settings.address)
            .map_err(|error| ServeError::Listen(settings.address, error))?;
        let address = listener.local_addr()?;
        let is_local = address.ip().is_loopback() && settings.host_names.is_empty();
        let drawn_token = (!is_local && settings.token.is_none()).then(Token::draw).transpose()?;
        let token = settings.token.as_ref().or(drawn_token.as_ref());
        let guard = Guard::new(address, &settings.host_names, token);
        Ok(Self { listener, address, guard, drawn_token, shared: Shared::new(settings)?.into() })
    }

    /// Where a browser on this machine finds the page. It has the token if the server drew that itself.
    pub fn url(&self) -> String {
        let ip = Some(self.address.ip()).filter(|ip| !ip.is_unspecified());
        let address =
            SocketAddr::new(ip.unwrap_or(IpAddr::V4(Ipv4Addr::LOCALHOST)), self.address.port());
        let token = self.drawn_token.as_ref().map(|token| format!("#token={}", token.as_str()));
        format!("http://{address}/{}", token.unwrap_or_default())
    }

    /// Answers until Ctrl-C or `SIGTERM`. It calls `warn` if the index becomes unreadable, and goes on.
    pub fn run(self, warn: &(dyn Fn(&str) + Sync)) -> Result<(), ServeError> {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let (running, stopped) = mpsc::channel::<()>();
        let router = page::router()
            .nest("/api", api::router(self.shared.clone()))
            .fallback(refusal::no_such_route)
            .layer(axum::middleware::from_fn_with_state(Arc::new(self.guard), guard::check));
        std::thread::scope(|scope| {
            let library = &self.shared.library;
            scope.spawn(move || watch(library, &stopped, warn));
            let outcome = runtime.block_on(connections::accept(self.listener, router));
            drop(running);
            runtime.shutdown_timeout(SHUTDOWN_PATIENCE);
            Ok(outcome?)
        })
    }
}

fn watch(library: &LiveIndex, stopped: &mpsc::Receiver<()>, warn: &dyn Fn(&str)) {
    let (mut rest, mut last_problem) = (WATCH_INTERVAL, None);
    while stopped.recv_timeout(rest) == Err(mpsc::RecvTimeoutError::Timeout) {
        let start = Instant::now();
        let problem = library.refresh().err().map(|error| error.to_string());
        let took = start.elapsed();
        rest = (REST_PER_LOAD * took).clamp(WATCH_INTERVAL, LONGEST_REST.max(took));
        if let Some(problem) = problem.as_ref().filter(|_| problem != last_problem) {
            warn(&format!("the page shows the library as it was, because: {problem}"));
        }
        last_problem = problem;
    }
}
