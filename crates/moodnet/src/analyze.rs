//! A song and a model to an analysis.

use indexmap::IndexMap;
use moodnet_audio::{MIN_SECONDS, Segment, Sound, mean_descriptors};
use moodnet_lyrics::{Language, Lyrics, Unusable};

use crate::model::{Features, Sides, argmax};
use crate::{
    Analysis, Error, Label, LabelKind, LyricsReport, Model, Position, Scores, Song, Status,
};

const REPORTED_WORDS: usize = 6;
/// Words that over half of all songs have, such as "the", explain nothing.
const MIN_REPORTED_IDF: f32 = 1.7;

/// Lyrics that the model can read.
pub(crate) struct ReadableLyrics<'a> {
    pub lyrics: &'a Lyrics,
    pub words: Vec<String>,
    language: Option<&'a str>,
}

/// Every head's answer for one set of features.
#[derive(Default)]
pub(crate) struct Verdict {
    pub labels: IndexMap<String, Label>,
    pub position: Position,
    audio_position: Position,
    lyrics_position: Position,
}

impl Model {
    /// Tells the song's mood, and with `timeline` its mood over time too.
    pub fn analyze(&self, song: &Song, timeline: bool) -> Analysis {
        let mut analysis = Analysis {
            path: song.path.to_string_lossy().into_owned(),
            model: self.name.clone(),
            duration: song.audio.as_ref().map(|audio| (audio.duration * 1000.0).round() / 1000.0),
            notes: song.audio.iter().flat_map(|audio| audio.notes.clone()).collect(),
            ..Analysis::default()
        };
        let segments: &[Segment] = match song.audio.as_ref().map(|audio| &audio.sound) {
            Some(_) if self.audio.is_none() => {
                analysis.note("this model does not listen to audio", &[])
            }
            None => analysis.note("there is no audio", &[]),
            Some(Sound::Segments(segments)) => segments,
            Some(Sound::Silent) => {
                return analysis.ended(Status::Silent, "there is nothing to hear".into());
            }
            Some(Sound::TooShort) => {
                return analysis
                    .ended(Status::TooShort, format!("there are under {MIN_SECONDS} s of sound"));
            }
        };
        analysis.notes.extend_from_slice(&song.notes);
        let lyrics = match song.lyrics.as_ref().map(|lyrics| (lyrics, self.read(lyrics))) {
            Some((_, Ok(readable))) => Some(readable),
            Some((lyrics, Err(reason))) if segments.is_empty() => {
                return match lyrics.unusable {
                    Some(Unusable::Placeholder | Unusable::TooFewWords) => {
                        analysis.ended(Status::TooShort, reason)
                    }
                    _ => analysis.failed(&Error::file(&song.path, reason)),
                };
            }
            Some((lyrics, Err(reason))) => {
                analysis.note(&format!("{} was not used: {reason}", lyrics.source), None)
            }
            None => None,
        };

        let features = Sides {
            audio: self.encode_audio(segments),
            lyrics: self
                .lyrics
                .as_ref()
                .zip(lyrics.as_ref())
                .map(|(encoder, lyrics)| encoder.encode(&lyrics.words)),
        };
        let verdict = self.judge(&features);
        if verdict.labels.is_empty() {
            return analysis.failed(&Error::file(
                &song.path,
                "this model needs lyrics, and the song has none",
            ));
        }
        for head in self.heads.iter().filter(|head| !verdict.labels.contains_key(&head.name)) {
            analysis.notes.push(format!(
                "`{}` was learned from the modality that this song lacks",
                head.name
            ));
        }
        if timeline {
            analysis.timeline = Some(self.timeline(segments, lyrics.as_ref()));
            if segments.is_empty() && analysis.timeline.as_ref().is_some_and(Vec::is_empty) {
                analysis.notes.push("the lyrics have no times, so there is no timeline".into());
            }
        }
        analysis.audio = features.audio.as_ref().map(|_| verdict.audio_position);
        analysis.lyrics = lyrics.map(|lyrics| LyricsReport {
            source: lyrics.lyrics.source.clone(),
            language: lyrics.language.map(String::from),
            words: self.strongest_words(&features).unwrap_or_default(),
            position: verdict.lyrics_position,
        });
        Analysis { position: verdict.position, labels: verdict.labels, ..analysis }
    }

    /// The lyrics' words, or why this model sets them aside.
    fn read<'a>(&'a self, lyrics: &'a Lyrics) -> Result<ReadableLyrics<'a>, String> {
        let encoder = self.lyrics.as_ref().ok_or("this model does not read lyrics")?;
        if let Some(reason) = lyrics.unusable {
            return Err(reason.to_string());
        }
        let (words, language) = (lyrics.words(), lyrics.language());

        if encoder.can_read(&words, language) {
            let known = || encoder.languages.iter().map(String::as_str);
            let detected =
                known().find(|code| language.is_some_and(|language| language.code == *code));
            return Ok(ReadableLyrics { lyrics, words, language: detected.or(known().next()) });
        }
        let known: Vec<&str> =
            encoder.languages.iter().map(|code| Language::name_of(code)).collect();
        let verb =
            if language.is_some_and(|language| language.is_certain) { "are" } else { "seem to be" };
        let name = language.map_or("another language", |language| language.name);
        Err(format!(
            "the lyrics {verb} in {name}, and this model reads only {}",
            known.join(" and ")
        ))
    }

    pub(crate) fn encode_audio(&self, segments: &[Segment]) -> Option<Features> {
        let scaler = self.audio.as_ref().filter(|_| !segments.is_empty())?;
        Some(scaler.encode_with_sizes(&mean_descriptors(segments)))
    }

    pub(crate) fn judge(&self, features: &Sides<Features>) -> Verdict {
        let mut verdict = Verdict::default();
        for head in &self.heads {
            let Some(prediction) = head.predict(features) else { continue };
            let (audio, lyrics) =
                (prediction.sides.audio.as_deref(), prediction.sides.lyrics.as_deref());
            if let Some(plane) = head.plane.as_ref().filter(|_| verdict.position.valence.is_none())
            {
                verdict.position = plane.locate(&prediction.fused);
                verdict.audio_position =
                    audio.map(|scores| plane.locate(scores)).unwrap_or_default();
                verdict.lyrics_position =
                    lyrics.map(|scores| plane.locate(scores)).unwrap_or_default();
            }
            let named = |scores: &[f32]| -> Scores {
                head.classes.iter().cloned().zip(scores.iter().copied()).collect()
            };
            let label = Label {
                kind: LabelKind::One,
                best: head.classes[argmax(&prediction.fused)].clone(),
                scores: named(&prediction.fused),
                audio: audio.map(named),
                lyrics: lyrics.map(named),
            };
            verdict.labels.insert(head.name.clone(), label);
        }
        verdict
    }

    /// The words that pull hardest towards the lyrics' best label in the first set that reads them.
    fn strongest_words(&self, features: &Sides<Features>) -> Option<Vec<String>> {
        let vocabulary = &self.lyrics.as_ref()?.vocabulary;
        let (head, side) =
            self.heads.iter().find_map(|head| Some((head, head.sides.lyrics.as_ref()?)))?;
        let best = argmax(&head.predict(features)?.sides.lyrics?);
        let is_telling = |word: u32| {
            vocabulary.idf().get(word as usize).is_some_and(|idf| *idf >= MIN_REPORTED_IDF)
        };
        let telling = features.lyrics.as_ref()?.iter().filter(|(word, _)| is_telling(*word));
        let mut pulls: Vec<(f32, u32)> =
            telling.map(|&(word, weight)| (weight * side.pull(word, best), word)).collect();
        pulls.sort_by(|a, b| b.0.total_cmp(&a.0));
        let strongest = pulls.iter().take(REPORTED_WORDS).filter(|(pull, _)| *pull > 0.0);
        Some(strongest.map(|(_, word)| vocabulary.words()[*word as usize].clone()).collect())
    }
}

impl Analysis {
    /// Adds a note on why `stand_in` takes the place of something.
    fn note<T>(&mut self, note: &str, stand_in: T) -> T {
        self.notes.push(note.to_owned());
        stand_in
    }

    fn ended(mut self, status: Status, reason: String) -> Self {
        self.notes.push(reason);
        Self { status, ..self }
    }

    pub(crate) fn failed(self, error: &Error) -> Self {
        Self { status: Status::Error, error: Some(error.to_string()), ..self }
    }
}
