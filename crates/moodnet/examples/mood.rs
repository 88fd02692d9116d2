//! Prints the mood of each song that is named.

use moodnet::{LyricsChoice, Model, Song};

fn main() -> Result<(), moodnet::Error> {
    for path in std::env::args_os().skip(1) {
        let song = Song::read(&path, &LyricsChoice::Find)?;
        let analysis = Model::builtin().analyze(&song, false);
        match analysis.labels.get("mood") {
            Some(mood) => println!("{}: {}", analysis.path, mood.best),
            None => println!("{}: {}", analysis.path, analysis.status.name()),
        }
    }
    Ok(())
}
