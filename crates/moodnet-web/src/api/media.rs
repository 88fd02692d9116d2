//! A track's sound and pictures.

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use moodnet::{Error, contain_panic, read_tags};
use moodnet_audio::SpectrogramImage;
use moodnet_lyrics::Cover;
use tower_http::services::ServeFile;

use super::State;
use super::parameters::Parameters;
use super::upload::Upload;
use super::wanted::Named;
use super::wav::Wav;
use crate::refusal::{Answer, Refusal};

/// An id names its audio, so a picture of that never changes.
const KEEP_LONG: &str = "private, max-age=86400";
const KEEP_BRIEFLY: &str = "private, max-age=300";

pub async fn audio(shared: State, Named(wanted, _): Named, request: Request) -> Answer {
    let path = wanted.playable(&shared).await?.path();
    let response =
        ServeFile::new(&path).try_call(request).await.map_err(|error| Error::file(&path, error))?;
    match response.status() {
        StatusCode::NOT_FOUND => {
            Err(Refusal::new(StatusCode::CONFLICT, Error::file(&path, "it cannot be opened")))
        }
        status @ StatusCode::RANGE_NOT_SATISFIABLE => {
            let size = response
                .headers()
                .get(header::CONTENT_RANGE)
                .map(|size| [(header::CONTENT_RANGE, size.clone())]);
            Ok((size, Refusal::new(status, "give one range that lies inside the file"))
                .into_response())
        }
        _ => Ok(response.map(Body::new)),
    }
}

pub async fn wav(shared: State, Named(wanted, _): Named, headers: HeaderMap) -> Answer {
    let track = wanted.playable(&shared).await?;
    let wav = Wav::new(track.path(), track.start.unwrap_or(0.0), track.duration.unwrap_or(0.0))?;
    wav.answer(&headers, shared.streams.turn().await?, |error| error).await
}

pub async fn decode(shared: State, mut parameters: Parameters, request: Request) -> Answer {
    let seconds = parameters
        .one("seconds")?
        .ok_or_else(|| Refusal::mistake("give the song's length as seconds"))?;
    parameters.finish()?;
    let upload = Upload::receive(&shared, request).await?;
    let wav = Wav::new(upload.audio()?.path.clone(), 0.0, seconds)?;
    wav.answer(&HeaderMap::new(), shared.streams.turn().await?, move |error| upload.named(error))
        .await
}

pub async fn cover(shared: State, Named(wanted, _): Named) -> Answer {
    let path = wanted.playable(&shared).await?.path();
    let cover = shared.files.run(move || Ok(read_tags(&path, Cover::find)?)).await?;
    let Some(Cover { media_type, bytes }) = cover else {
        return Ok(StatusCode::NO_CONTENT.into_response());
    };
    Ok(([(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, KEEP_BRIEFLY)], bytes)
        .into_response())
}

pub async fn spectrogram(shared: State, Named(wanted, _): Named) -> Answer {
    let track = wanted.playable(&shared).await?;
    let (start, length) = (track.start.unwrap_or(0.0), track.duration.unwrap_or(0.0));
    let png = shared.analyse(move |_| spectrogram_png(&track.path(), start, length)).await?;
    Ok(([(header::CONTENT_TYPE, "image/png"), (header::CACHE_CONTROL, KEEP_LONG)], png)
        .into_response())
}

pub fn spectrogram_png(path: &std::path::Path, start: f64, length: f64) -> Answer<Vec<u8>> {
    let read =
        || SpectrogramImage::read(path, start, length).map_err(|cause| Error::audio(path, cause));
    contain_panic(path, read)?.png().map_err(Refusal::fault)
}
