use std::path::PathBuf;

use clap::builder::ArgPredicate;
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use moodnet::{DeviceChoice, LabelKind};
use moodnet_train::{Split, Study};

use crate::library::LibraryCommand;

const DATASET_HELP: &str = "A CSV file (columns: audio, lyrics, artist and one or more labels), a \
    folder that holds a folder for each label, or a copy of MIREX, 4Q, MERGE, DEAM, \
    MoodyLyrics4Q, NJU, Emotify or the Million Song Dataset's Last.fm tags";
const RECIPES: &str = "`builtin`; `large`, with pretrained encoders; MoodNet's `moodnet-3`, `moodnet-4` or `moodnet-5`; Chen and Li's \
    `stacking`, `decision`, `combined`, `cnn`, `lstm`, `cnn-lstm`, `svm` or `forest`; any that is not \
    a fusion with `-audio` or `-lyrics`; or a TOML file";

/// Tells the mood of a song from its audio and its lyrics
#[derive(Parser)]
#[command(name = "moodnet", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 all done, 1 some input failed, 2 wrong usage.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// How many threads to use [default: one a core]
    #[arg(long, short, global = true, value_name = "N", display_order = 100)]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,

    /// Where networks run
    #[arg(long, global = true, default_value = "auto", display_order = 101)]
    pub device: DeviceChoice,
}

#[derive(Subcommand)]
pub enum Command {
    /// Tell the mood of songs
    #[command(
        visible_alias = "analyse",
        after_help = "Examples:
  moodnet analyze song.mp3
  moodnet analyze song.flac --lyrics words.txt --timeline
  moodnet analyze song.mp3 --model large
  moodnet analyze ~/Music --format csv > moods.csv
  moodnet analyze ~/Music --out moods.parquet"
    )]
    Analyze(Analyze),

    #[command(flatten)]
    Library(LibraryCommand),

    /// Train a model on labelled songs, and say how good it is
    #[command(after_help = "Examples:
  moodnet train my-folders --out mine.safetensors
  moodnet train my-folders --recipe large --out mine.safetensors
  moodnet train songs.csv --word-vectors glove.6B.100d.txt --out mine.safetensors
  moodnet train mirex --recipe moodnet-4 --word-vectors glove.6B.100d.txt --out net.safetensors
  moodnet analyze song.mp3 --model mine.safetensors")]
    Train(Train),

    /// Score recipes by artist-grouped cross-validation, or a trained model on new songs
    #[command(after_help = "Examples:
  moodnet evaluate songs.csv --recipe builtin --recipe audio-only
  moodnet evaluate songs.csv --model builtin
  moodnet evaluate mirex --recipe moodnet-4-audio --set network.width=0.25 --report report.html
  moodnet evaluate 4q --recipe chen-li-table-2 --split holdout
  moodnet evaluate songs.csv --export-folds folds.csv
  moodnet evaluate songs.csv --import-folds folds.csv --predictions mine.csv")]
    Evaluate(Evaluate),

    /// List, describe and download models and their encoders
    #[command(after_help = "Examples:
  moodnet models
  moodnet models show large
  moodnet models fetch large")]
    Models(Models),

    /// Save songs' spectrograms and descriptors, and draw the spectrograms
    #[command(after_help = "Examples:
  moodnet features song.mp3
  moodnet features ~/Music --only descriptors --format csv --out features")]
    Features(Features),

    /// Part songs into their voice and their backing
    #[command(after_help = "Examples:
  moodnet separate song.mp3
  moodnet separate album --out stems")]
    Separate(Separate),

    /// Train a separator on recordings of voices and backings, and say how good it is
    #[command(after_help = "Example:
  moodnet train-separator stems --music instrumentals --out mine.safetensors")]
    TrainSeparator(TrainSeparator),

    /// Print a shell's completions
    #[command(after_help = "Examples:
  moodnet completions bash > ~/.local/share/bash-completion/completions/moodnet
  moodnet completions fish > ~/.config/fish/completions/moodnet.fish")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },

    /// Print the man page, or write one for each command
    #[command(after_help = "Examples:
  moodnet man | man -l -
  moodnet man --out ~/.local/share/man/man1")]
    Man {
        /// The folder for the pages
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Analyze {
    /// Audio files, lyrics files, or folders to search
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// The lyrics of the one song given [default: a .lrc, .srt or .txt file beside it, or its tags]
    #[arg(long, value_name = "FILE", conflicts_with = "no_lyrics")]
    pub lyrics: Option<PathBuf>,

    /// Use only the audio
    #[arg(long)]
    pub no_lyrics: bool,

    /// `builtin`; `large`, which is more accurate and first downloads 2.1 GB; or a file that `moodnet train` wrote
    #[arg(long, default_value = "builtin")]
    pub model: PathBuf,

    /// Also give the mood over time
    #[arg(long)]
    pub timeline: bool,

    /// How to print the results
    #[arg(
        long,
        value_enum,
        default_value_t,
        default_value_if("out", ArgPredicate::IsPresent, "parquet")
    )]
    pub format: SongFormat,

    /// Write the results to this Parquet file
    #[arg(long, short, value_name = "FILE.parquet")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Train {
    /// Where to write the model
    #[arg(long, short, value_name = "MODEL")]
    pub out: PathBuf,

    #[arg(long, default_value = "builtin", value_name = "NAME|FILE", help = RECIPES)]
    pub recipe: String,

    #[command(flatten)]
    pub learning: Learning,
}

#[derive(Args)]
pub struct Evaluate {
    #[arg(long, default_value = "builtin", value_name = "NAME|FILE")]
    #[arg(help = format!("{RECIPES}. May be repeated, for a comparison. `chen-li-figure-8` and `chen-li-table-2` to `-5` name all of an experiment's recipes"))]
    pub recipe: Vec<String>,

    /// Score this trained model (`builtin`, `large` or a file) in place of a recipe
    #[arg(long, conflicts_with_all = ["recipe", "set", "epochs", "word_vectors", "folds", "repeats", "songs_per_label"])]
    #[arg(conflicts_with_all = ["split", "import_folds", "export_folds", "predictions"])]
    pub model: Option<PathBuf>,

    /// Also score a CSV file of another method's predictions, with a paired test. May be repeated
    #[arg(long, value_name = "FILE")]
    pub predictions: Vec<PathBuf>,

    /// Train on only this many songs of each label, to see what more songs are worth
    #[arg(long, value_name = "N")]
    pub songs_per_label: Option<usize>,

    /// Write each song's fold to a CSV file, for another method to train on
    #[arg(long, value_name = "FILE")]
    pub export_folds: Option<PathBuf>,

    /// Also write the results as an HTML page
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,

    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    pub format: ScoreFormat,

    #[command(flatten)]
    pub learning: Learning,
}

#[derive(Args)]
pub struct Learning {
    #[arg(required = true, value_name = "DATASET", help = DATASET_HELP)]
    pub datasets: Vec<PathBuf>,

    /// Use only this label column, perhaps as the kind `one`, `many` or `number`. May be repeated [default: all]
    #[arg(long, value_name = "COLUMN[=KIND]", value_parser = label_choice)]
    pub label: Vec<(String, Option<LabelKind>)>,

    #[arg(
        long,
        value_name = "FILE",
        help = "GloVe or word2vec vectors. MoodNet needs them, and other models then read words that the songs lack"
    )]
    pub word_vectors: Option<PathBuf>,

    /// Change a recipe's setting, such as `fusion.input=labels`. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,

    /// The most passes over the songs: short for `--set training.epochs=N`
    #[arg(long, value_name = "N")]
    pub epochs: Option<u32>,

    /// Decides the folds, and everything random in a network's training
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// Which songs are scored [default: folds; to train a network, holdout]
    #[arg(long, value_enum)]
    pub split: Option<Split>,

    /// Take the split from a CSV file with the columns `id` and `fold`
    #[arg(long, value_name = "FILE")]
    pub import_folds: Option<PathBuf>,

    /// How many folds to score with
    #[arg(long, value_name = "N", default_value_t = Study::USUAL_FOLDS)]
    pub folds: usize,

    /// How many times to score, with other folds each time
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub repeats: usize,

    /// For Last.fm tags: the folder of audio and lyrics named by track id [default: that of the tags]
    #[arg(long, value_name = "FOLDER")]
    pub media: Option<PathBuf>,

    /// For Last.fm tags: use only the N commonest tags [default: all]
    #[arg(long, value_name = "N")]
    pub top_tags: Option<usize>,

    /// Where to keep the songs' features and networks' checkpoints between runs [default: the user's cache folder]
    #[arg(long, value_name = "FOLDER", env = "MOODNET_CACHE", hide_env_values = true)]
    pub cache: Option<PathBuf>,
}

#[derive(Args)]
pub struct Models {
    #[command(subcommand)]
    pub action: Option<ModelsAction>,
}

#[derive(Subcommand)]
pub enum ModelsAction {
    /// List the models and encoders, and say which are on this machine [the default]
    List,
    /// Give a model's labels, languages, encoders and scores
    #[command(alias = "describe")]
    Show {
        /// `builtin`, `large`, a model file, or an encoder
        name: PathBuf,
    },
    /// Download what models need, and check what is here already
    Fetch {
        /// `large`, model files, or encoders
        #[arg(required = true, value_name = "NAME")]
        names: Vec<PathBuf>,
    },
}

#[derive(Args)]
pub struct Features {
    /// Audio files, or folders to search
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// The folder to write NAME.mel.npy, NAME.descriptors.npy and NAME.mel.svg in
    #[arg(long, short, value_name = "FOLDER", default_value = ".")]
    pub out: PathBuf,

    /// How to save the numbers
    #[arg(long, value_enum, default_value_t)]
    pub format: ArrayFormat,

    /// Write only this. May be repeated [default: all]
    #[arg(long, value_enum, value_delimiter = ',')]
    pub only: Vec<FeatureKind>,
}

#[derive(Args)]
pub struct Separate {
    /// Audio files, or folders to search
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// The folder to write NAME.voice.wav and NAME.backing.wav in
    #[arg(long, short, value_name = "FOLDER", default_value = ".")]
    pub out: PathBuf,

    /// Replace files of those names
    #[arg(long)]
    pub overwrite: bool,

    /// A file that `moodnet train-separator` wrote [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    pub separator: Option<PathBuf>,
}

#[derive(Args)]
pub struct TrainSeparator {
    #[arg(value_name = "FOLDER")]
    #[arg(
        help = "Pairs of audio files named like SINGER_SONG.voice.wav and SINGER_SONG.backing.wav"
    )]
    pub stems: PathBuf,

    /// Music without singing, to mix the voices over. May be repeated
    #[arg(long, value_name = "FOLDER")]
    pub music: Vec<PathBuf>,

    /// Where to write the separator
    #[arg(long, short, value_name = "FILE")]
    pub out: PathBuf,

    /// How many batches of mixtures to learn from
    #[arg(long, value_name = "N", default_value_t = 16_000, value_parser = value_parser!(u32).range(1..))]
    pub steps: u32,

    /// Decides the network's start and the mixtures
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ArrayFormat {
    #[default]
    Npy,
    Csv,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FeatureKind {
    Spectrogram,
    Descriptors,
    Picture,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum SongFormat {
    #[default]
    Text,
    Json,
    Csv,
    Parquet,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ScoreFormat {
    #[default]
    Text,
    Json,
}

/// A label set's name, and perhaps its kind after `=`.
fn label_choice(text: &str) -> Result<(String, Option<LabelKind>), String> {
    let Some((name, kind)) = text.rsplit_once('=') else { return Ok((text.into(), None)) };
    let mut kinds = [LabelKind::One, LabelKind::Many, LabelKind::Number].into_iter();
    let kind =
        kinds.find(|known| known.name() == kind).ok_or("the kind must be one, many or number")?;
    Ok((name.into(), Some(kind)))
}
