//! One song in full: its timeline, its lines, and what each side of it says.

use axum::Json;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use moodnet::{Analysis, LineMood, LyricsChoice, Model, Song, Status, read_tags};
use moodnet_audio::SpectrogramImage;
use moodnet_library::{Filter, TrackJson};
use moodnet_lyrics::Details;
use serde::Serialize;

use super::State;
use super::media::spectrogram_png;
use super::parameters::Parameters;
use super::tracks::{USUAL_SIMILAR, with_distances};
use super::upload::Upload;
use super::wanted::Named;
use crate::refusal::{Answer, Refusal};

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    analysis: Analysis,
    lines: Vec<LineMood>,
}

#[derive(Serialize)]
struct UploadReport<'a> {
    #[serde(flatten)]
    report: Report,
    title: Option<String>,
    artist: Option<String>,
    similar: Vec<TrackJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spectrogram: Option<String>,
}

impl Report {
    fn of(model: &Model, song: &Song) -> Answer<Self> {
        let analysis = model.analyze(song, true);
        if let Some(error) = analysis.error {
            return Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, error));
        }
        let lines = song.lyrics.as_ref().map(|lyrics| model.analyze_lines(lyrics)).transpose()?;
        Ok(Self { analysis, lines: lines.unwrap_or_default() })
    }
}

pub async fn analysis(shared: State, Named(wanted, _): Named) -> Answer {
    let track = wanted.playable(&shared).await?;
    shared
        .analyse(move |shared| {
            shared.with_model(|loaded| {
                let (model, path) = (&loaded.model, track.path());
                let song = match track.start {
                    Some(_) => Song::read_part(model, &path, track.seconds())?,
                    None => Song::read_for(model, &path, &LyricsChoice::Find)?,
                };
                Ok(Json(Report::of(model, &song)?).into_response())
            })
        })
        .await
}

pub async fn analyze(shared: State, mut parameters: Parameters, request: Request) -> Answer {
    let has_spectrogram = parameters.flag("spectrogram")?.unwrap_or(false);
    parameters.finish()?;
    let upload = Upload::receive(&shared, request).await?;
    shared
        .analyse(move |shared| {
            shared.with_model(|loaded| {
                let song = upload.song(&loaded.model)?;
                let report = Report::of(&loaded.model, &song)?;
                let audio = upload.audio.as_ref().map(|audio| &audio.path);
                let details = audio.and_then(|path| read_tags(path, Details::read).ok());
                let Details { title, artist, .. } = details.unwrap_or_default();
                let drawn = audio.zip(report.analysis.duration).filter(|_| has_spectrogram);
                let png =
                    drawn.map(|(path, seconds)| spectrogram_png(path, 0.0, seconds)).transpose()?;
                let spectrogram = png.map(|png| SpectrogramImage::data_url(&png));
                shared.library.snapshot().with_file(|index| {
                    let is_comparable = loaded.fits_index && report.analysis.status == Status::Ok;
                    let examples = Vec::from_iter(
                        is_comparable.then(|| index.analysed_example(&song, &report.analysis)),
                    );
                    let similar = index.similar(&examples, &Filter::default(), USUAL_SIMILAR)?;
                    let similar = with_distances(index, &similar);
                    Ok(Json(UploadReport { report, title, artist, similar, spectrogram })
                        .into_response())
                })
            })
        })
        .await
}
