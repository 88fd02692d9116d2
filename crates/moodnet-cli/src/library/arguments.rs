//! The commands that use the library index.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum, value_parser};
use moodnet_library::{Field, MAX_PLAYLIST_TRACKS, Sort};

use super::filter::FilterArguments;

#[derive(Subcommand)]
pub enum LibraryCommand {
    /// Analyse a music library into an index, or bring the index up to date
    #[command(after_help = "Examples:
  moodnet scan ~/Music
  moodnet scan ~/Music --exclude 'Podcasts/' --exclude '*.m4b'
  moodnet scan                    the same folders and model again; only changes take time
  moodnet scan /volume1/music --moved-from /home/me/Music")]
    Scan(Scan),

    /// List the library's tracks, or sum it up
    #[command(after_help = "Examples:
  moodnet list --summary
  moodnet list --mood happy --sort score --limit 20
  moodnet list --energy 0.5.. --bpm 120..128 --key 8A,9A --not-genre metal
  moodnet list --status error")]
    List(List),

    /// Find songs that feel like a song
    #[command(after_help = "Examples:
  moodnet similar song.mp3
  moodnet similar song.mp3 --not-artist Queen --limit 25 --format m3u8")]
    Similar(Similar),

    /// Make a playlist by mood, by example songs, or from one mood to another
    #[command(after_help = "Examples:
  moodnet playlist --mood relaxed --duration 90m --out evening.m3u8
  moodnet playlist --like one.mp3 --like two.flac --count 40
  moodnet playlist --from sad --to happy --relative --out ~/Music/lift.m3u8
  moodnet playlist --mood happy --shuffle --reroot ~/Music=/music --out happy.m3u8
  moodnet playlist --mood happy --year 1980..1989 --out happy-80s.nsp")]
    Playlist(Playlist),

    /// Show what writing moods into the files' tags would change, or write them
    #[command(after_help = "Examples:
  moodnet tag                     changes nothing
  moodnet tag --write
  moodnet tag ~/Music/Techno --field comment --numbers energy --out-of-ten --write
  moodnet tag --undo")]
    Tag(Tag),

    /// Set a track's mood by hand, or export or import such corrections
    #[command(after_help = "Examples:
  moodnet correct song.mp3 sad
  moodnet correct song.mp3 --clear
  moodnet correct --export corrections.csv
  moodnet correct --import corrections.csv --index other.db")]
    Correct(Correct),

    /// See and hear the library's moods in a browser
    #[command(after_help = "Examples:
  moodnet serve
  moodnet serve --host 0.0.0.0                 for other machines too, with a token
  moodnet serve --allow-host music.home.arpa   behind a proxy of that name")]
    Serve(Serve),
}

#[derive(Args)]
pub struct IndexFile {
    /// The library's index [default: moodnet/library.db in your data folder]
    #[arg(long, value_name = "FILE", env = "MOODNET_INDEX", display_order = 99)]
    pub index: Option<PathBuf>,
}

#[derive(Args)]
pub struct Scan {
    /// Folders of music [default: those of earlier scans]
    #[arg(value_name = "FOLDER")]
    pub folders: Vec<PathBuf>,

    /// `builtin`, `large`, or a file that `moodnet train` wrote [default: the index's, or builtin]
    #[arg(long)]
    pub model: Option<PathBuf>,

    /// Leave out what matches, as in .gitignore. It is remembered until the next --exclude; '' clears it
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Option<Vec<String>>,

    /// Try the files that failed again, even if they have not changed
    #[arg(long)]
    pub retry: bool,

    /// Drop the tracks whose files are gone, except from folders that are empty or out of reach, as an unplugged drive is
    #[arg(long)]
    pub prune: bool,

    /// Where the one FOLDER was when it was scanned, here or on another machine
    #[arg(long, value_name = "OLD", requires = "folders")]
    pub moved_from: Option<PathBuf>,

    /// Drop the FOLDERs from the index, and scan nothing. No music file is touched
    #[arg(long, requires = "folders", conflicts_with_all = ["model", "exclude", "retry", "prune", "moved_from"])]
    pub forget: bool,

    #[command(flatten)]
    pub file: IndexFile,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum TrackFormat {
    /// For reading
    Text,
    /// One object a line
    Json,
    /// A header, then a row for each track
    Csv,
    /// A playlist
    #[value(alias = "m3u")]
    M3u8,
}

#[derive(Args)]
pub struct TrackOutput {
    /// How to print the tracks
    #[arg(long, default_value = "text", ignore_case = true)]
    pub format: TrackFormat,

    /// In JSON and CSV, also give the scores of independent labels, such as the adjectives
    #[arg(long)]
    pub all_labels: bool,
}

#[derive(Args)]
pub struct List {
    /// Count the tracks' moods, and say what failed and why
    #[arg(long, conflicts_with_all = ["sort", "reverse", "limit", "all_labels"])]
    pub summary: bool,

    /// The order: from low to high, but the highest score first
    #[arg(long, default_value = "path", value_name = "FIELD", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Sort::names()).try_map(|name| name.parse::<Sort>()))]
    pub sort: Sort,

    /// Turn the order round
    #[arg(long)]
    pub reverse: bool,

    /// The most tracks
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,

    #[command(flatten)]
    pub output: TrackOutput,
    #[command(flatten)]
    pub file: IndexFile,
    #[command(flatten)]
    pub filter: FilterArguments,
}

#[derive(Args)]
pub struct Similar {
    /// A song, which need not be in the library
    #[arg(value_name = "FILE")]
    pub song: PathBuf,

    /// Which of its cue sheet's tracks
    #[arg(long, value_name = "N")]
    pub track: Option<u32>,

    /// How many songs
    #[arg(long, alias = "count", value_name = "N", default_value_t = 10, value_parser = value_parser!(u16).range(1..=5000))]
    pub limit: u16,

    #[command(flatten)]
    pub output: TrackOutput,
    #[command(flatten)]
    pub file: IndexFile,
    #[command(flatten)]
    pub filter: FilterArguments,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum PlaylistFormat {
    /// A list of files
    #[value(alias = "m3u")]
    M3u8,
    /// A Navidrome smart playlist, which goes by the files' tags
    Nsp,
}

#[derive(Args)]
pub struct Playlist {
    /// Take songs that feel like this one. It may be given several times
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from", "shuffle"])]
    pub like: Vec<PathBuf>,

    /// Which of that file's cue sheet's tracks
    #[arg(long, value_name = "N", requires = "like")]
    pub track: Option<u32>,

    /// Start a journey at this label
    #[arg(long, value_name = "LABEL", requires = "to", conflicts_with = "shuffle")]
    pub from: Option<String>,

    /// End it at this one
    #[arg(long, value_name = "LABEL", requires = "from")]
    pub to: Option<String>,

    /// Draw from all matching tracks, and not the surest first. A SEED draws the same again
    #[arg(long, value_name = "SEED")]
    #[expect(
        clippy::option_option,
        reason = "this is how clap takes a value that may be left out"
    )]
    pub shuffle: Option<Option<u64>>,

    /// How many tracks
    #[arg(long, alias = "limit", value_name = "N", default_value_t = 25)]
    #[arg(value_parser = value_parser!(u16).range(1..=MAX_PLAYLIST_TRACKS as i64))]
    pub count: u16,

    /// How long instead: 45m, 1h30m, or a number of minutes
    #[arg(long, value_name = "TIME", conflicts_with = "count", value_parser = seconds)]
    pub duration: Option<f64>,

    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub out: Option<PathBuf>,

    /// Its format [default: nsp if FILE ends in .nsp, and else m3u8]
    #[arg(long, ignore_case = true)]
    pub format: Option<PlaylistFormat>,

    /// The name that players show [default: FILE's]
    #[arg(long)]
    pub name: Option<String>,

    /// Give paths from FILE's folder, or without --out from the current one
    #[arg(long, conflicts_with = "reroot")]
    pub relative: bool,

    /// Give paths as a server has them, with NEW for the folder OLD. It may be given several times
    #[arg(long, value_name = "OLD=NEW", value_parser = reroot)]
    pub reroot: Vec<(PathBuf, String)>,

    #[command(flatten)]
    pub file: IndexFile,
    #[command(flatten)]
    pub filter: FilterArguments,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Number {
    Valence,
    Energy,
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Tag {
    /// Files or folders of the library [default: all of it]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Change the files
    #[arg(long)]
    pub write: bool,

    /// Give every field that moodnet wrote the value that it had before. This changes the files
    #[arg(long, conflicts_with_all = ["field", "sets", "numbers", "out_of_ten", "min_score", "overwrite"])]
    pub undo: bool,

    /// mood or custom:NAME; or comment, grouping or genre, where moodnet adds a marked part to yours
    #[arg(long, default_value = "mood")]
    pub field: Field,

    /// The label sets to write, such as mood,cluster,adjectives [default: the main one]
    #[arg(long, value_name = "SET", value_delimiter = ',')]
    pub sets: Vec<String>,

    /// Also write these, from -1 to 1: into VALENCE and ENERGY, or with the labels into a comment or grouping
    #[arg(long, value_name = "NUMBER", value_delimiter = ',', ignore_case = true)]
    pub numbers: Vec<Number>,

    /// Write those numbers as 1 to 10
    #[arg(long, requires = "numbers")]
    pub out_of_ten: bool,

    /// Write no label with a lower score
    #[arg(long, value_name = "SCORE", default_value_t = 0.5, value_parser = share)]
    pub min_score: f32,

    /// Also replace values that moodnet did not write. --undo brings them back
    #[arg(long)]
    pub overwrite: bool,

    #[command(flatten)]
    pub file: IndexFile,
    #[command(flatten)]
    pub filter: FilterArguments,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("job").required(true).args(["labels", "clear", "export", "import"]))]
pub struct Correct {
    /// A file of the library
    #[arg(value_name = "FILE", conflicts_with_all = ["export", "import"])]
    pub song: Option<PathBuf>,

    /// Its mood, and its label in any other set of one label a track
    #[arg(value_name = "LABEL")]
    pub labels: Vec<String>,

    /// Which of its cue sheet's tracks
    #[arg(long, value_name = "N", requires = "song")]
    pub track: Option<u32>,

    /// Take the track's corrections back
    #[arg(long, requires = "song")]
    pub clear: bool,

    /// Write all corrections as CSV, for `moodnet train` or another index. `-` prints them
    #[arg(long, value_name = "CSV")]
    pub export: Option<PathBuf>,

    /// Read such a file, or one of your own with the columns `audio` and `mood`
    #[arg(long, value_name = "CSV")]
    pub import: Option<PathBuf>,

    #[command(flatten)]
    pub file: IndexFile,
}

#[derive(Args)]
pub struct Serve {
    /// The port, or 0 for any that is free
    #[arg(long, value_name = "N", default_value_t = moodnet_web::DEFAULT_PORT)]
    pub port: u16,

    /// The address to listen on. With any but this machine's own, requests need the token
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    pub host: IpAddr,

    /// A name that browsers may use for this server, besides its addresses. Requests then need the token
    #[arg(long, value_name = "NAME", value_parser = host_name)]
    pub allow_host: Vec<String>,

    /// The token, of 16 characters or more [default: a new one, if one is needed]
    #[arg(long, env = "MOODNET_TOKEN", hide_env_values = true)]
    pub token: Option<String>,

    /// The largest upload, in MiB
    #[arg(long, value_name = "MIB", default_value_t = moodnet_web::DEFAULT_UPLOAD_MIB, value_parser = value_parser!(u32).range(1..))]
    pub max_upload: u32,

    #[command(flatten)]
    pub file: IndexFile,
}

fn address(text: &str) -> Result<IpAddr, String> {
    let text = if text.eq_ignore_ascii_case("localhost") { "127.0.0.1" } else { text };
    text.parse().map_err(|_| "give an address such as 0.0.0.0; a name goes in --allow-host".into())
}

fn host_name(text: &str) -> Result<String, String> {
    let is_name =
        text.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-_".contains(letter));
    (is_name && !text.is_empty())
        .then(|| text.into())
        .ok_or("give a name such as nas.local, without http:// or a port".into())
}

fn seconds(text: &str) -> Result<f64, String> {
    let text = text.to_lowercase().replace(' ', "").replace("min", "m");
    let part = |part: &str| {
        let unit = [('h', 3600.0), ('m', 60.0), ('s', 1.0)]
            .into_iter()
            .find_map(|(unit, seconds)| Some((part.strip_suffix(unit)?, seconds)));
        let (number, seconds) = unit.unwrap_or((part, 60.0));
        number.parse().ok().filter(|number: &f64| *number >= 0.0).map(|number| number * seconds)
    };
    text.split_inclusive(['h', 'm', 's'])
        .map(part)
        .sum::<Option<f64>>()
        .ok_or("give a time such as 45m or 1h30m".into())
}

fn share(text: &str) -> Result<f32, String> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a number from 0 to 1".into())
}

fn reroot(text: &str) -> Result<(PathBuf, String), String> {
    let (old, new) = text
        .rsplit_once('=')
        .filter(|(old, _)| !old.is_empty())
        .ok_or("give OLD=NEW, as in /home/me/Music=/music")?;
    Ok((old.into(), new.into()))
}
