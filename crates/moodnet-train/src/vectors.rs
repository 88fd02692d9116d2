//! The part of a word-vector file that a recipe takes.

use std::path::Path;

use moodnet::model::Modality;
use moodnet::recipe::Method;
use moodnet::{Error, Recipe};
use moodnet_lyrics::{WordVectors, tokenize};

const ADVICE: &str =
    "name a GloVe or word2vec file, such as glove.6B.100d.txt, with --word-vectors";

pub(crate) fn read_for(recipe: &Recipe, path: Option<&Path>) -> Result<Option<WordVectors>, Error> {
    let count = match &recipe.method {
        _ if !recipe.uses(Modality::Lyrics) => return Ok(None),
        Method::Network(_) if path.is_none() => {
            let name = &recipe.name;
            return Err(Error::Recipe(format!(
                "recipe {name} reads lyrics as word vectors; {ADVICE}, or use a recipe without lyrics, such as moodnet-4-audio"
            )));
        }
        Method::Stacking(method) => method.lyrics.vector_words,
        Method::Network(method) => method.lyrics.vector_words,
        Method::Combined(method) => method.vectors.vocabulary,
        Method::Shallow(_) | Method::Fused(_) => return Ok(None),
    };
    let is_network = recipe.is_network();
    let is_ending = |word: &str| {
        is_network && word.strip_prefix('\'').is_some_and(|rest| tokenize(rest) == [rest])
    };
    let is_wanted = |position: usize, word: &str| {
        position < count && (tokenize(word) == [word] || is_ending(word))
    };
    let read = |path| {
        WordVectors::read(path, is_wanted)
            .map_err(|error| Error::file(path, format!("{error}; {ADVICE}")))
    };
    path.map(read).transpose()
}
