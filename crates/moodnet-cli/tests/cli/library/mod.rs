//! The commands that use the library index.

mod crashes;
mod queries;
mod real_data;
mod scanning;
mod served;
mod serving;
mod tagging;

use std::fs;

use lofty::config::WriteOptions;
use lofty::tag::{ItemKey, Tag, TagExt, TagType};
use serde_json::Value;

use crate::support::{Run, Scratch, song};

const HAPPY_WORDS: &str =
    "We dance in the sunshine and laugh all day\nhappy and free, we have fun and we play";
const SAD_WORDS: &str =
    "Cold rain on the grave, and I cry alone\nwith my sorrow and tears, you are gone";

impl Scratch {
    /// `music/0.wav` and so on, calm and wild in turn.
    fn with_library(songs: u64) -> Self {
        let scratch = Self::new();
        for seed in 0..songs {
            scratch.write(&format!("music/{seed}.wav"), song(seed % 2 == 0, seed));
        }
        scratch
    }

    #[track_caller]
    fn scan(&self, options: &str, says: &str) -> Run {
        self.run_line(&format!("scan {options}")).assert(0, &[says])
    }

    #[track_caller]
    fn list(&self, options: &str) -> Vec<Value> {
        self.run_line(&format!("list --format json {options}")).assert(0, &[]).json()
    }

    /// The matching tracks' paths inside the scratch folder, without `music/`.
    #[track_caller]
    fn names(&self, options: &str) -> Vec<String> {
        self.list(options).iter().map(|track| self.short(track["path"].as_str().unwrap())).collect()
    }

    fn short(&self, path: &str) -> String {
        let root = self.path("").canonicalize().unwrap();
        path.strip_prefix(root.to_str().unwrap()).unwrap()[1..].trim_start_matches("music/").into()
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn rename(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Replaces a file's tag, as another tagger would.
    fn retag(&self, name: &str, kind: TagType, fields: &[(ItemKey, &str)]) {
        let mut tag = Tag::new(kind);
        for (key, text) in fields {
            assert!(tag.insert_text(*key, (*text).into()), "{key:?}");
        }
        tag.save_to_path(self.path(name), WriteOptions::default()).unwrap();
    }
}
