//! Which lyrics a model reads, and what it takes from them.

use moodnet_lyrics::{Language, Line, Lyrics, SHAPE_COUNT, shape};

use crate::model::{Classify, Modality, Passage, Reading};
use crate::{Error, Model};

/// Lyrics that the model can read.
pub(crate) struct ReadableLyrics<'a> {
    model: &'a Model,
    pub lyrics: &'a Lyrics,
    pub language: Option<&'a str>,
    /// `None` if only the encoder reads them.
    shape: Option<[f32; SHAPE_COUNT]>,
}

impl ReadableLyrics<'_> {
    /// Some or all of their lines, as the classifier takes them.
    pub fn encode<C: Classify>(
        &self,
        classifier: &C,
        lines: &[Line],
    ) -> Result<Option<C::Lyrics>, Error> {
        let words = Line::words_of(lines);
        if words.is_empty() {
            return Ok(None);
        }
        let embedded = self.model.classifier.embedded().lyrics;
        let embedding = &embedded.map_or(Ok(Vec::new()), |embedded| embedded.read(lines))?;
        classifier.encode_lyrics(match &self.shape {
            Some(song_shape) => Passage { lines: &words, song_shape, embedding },
            None => Passage { embedding, ..Passage::default() },
        })
    }
}

impl Model {
    /// The lyrics, or why this model sets them aside.
    pub(crate) fn read<'a>(&'a self, lyrics: &'a Lyrics) -> Result<ReadableLyrics<'a>, String> {
        if !self.uses(Modality::Lyrics) {
            return Err("this model does not read lyrics".into());
        }
        if let Some(reason) = lyrics.unusable {
            return Err(reason.to_string());
        }
        let (words, language) = (lyrics.words(), lyrics.language());
        let (code, known) = (language.map(|language| language.code), || {
            self.languages.0.iter().map(String::as_str)
        });
        let readable =
            |language, shape| Ok(ReadableLyrics { model: self, lyrics, language, shape });
        let embedded = self.classifier.embedded().lyrics;
        match self.languages.reading(
            &words,
            language,
            || self.classifier.coverage(&words),
            embedded,
        ) {
            Some(Reading::Words) => {
                let detected = known().find(|known| code == Some(known));
                return readable(detected.or(known().next()), Some(shape(&words)));
            }
            Some(Reading::Meaning) => return readable(code, None),
            None => {}
        }
        let verb =
            if language.is_some_and(|language| language.is_certain) { "are" } else { "seem to be" };
        let name = language.map_or("another language", |language| language.name);
        let limit = if embedded.is_some_and(|embedded| embedded.embedder.translates("eng")) {
            if verb == "are" {
                "does not read that"
            } else {
                "reads only lyrics whose language is clear"
            }
            .into()
        } else {
            format!(
                "reads only {}",
                known().map(Language::name_of).collect::<Vec<_>>().join(" and ")
            )
        };
        Err(format!("the lyrics {verb} in {name}, and this model {limit}"))
    }
}
