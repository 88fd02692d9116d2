//! The JSON API, which `page/openapi.json` describes.

mod media;
mod parameters;
mod playlist;
mod song;
mod tracks;
mod upload;
mod wanted;
mod wav;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post, put};

use crate::refusal;
use crate::shared::Shared;

type State = axum::extract::State<Arc<Shared>>;

pub fn router(shared: Arc<Shared>) -> Router {
    let uploads = DefaultBodyLimit::max(shared.upload_bytes);
    Router::new()
        .route("/library", get(tracks::library))
        .route("/map", get(tracks::map))
        .route("/tracks", get(tracks::list))
        .route("/tracks/{id}", get(tracks::one))
        .route("/tracks/{id}/similar", get(tracks::similar))
        .route("/tracks/{id}/correction", put(tracks::correct).delete(tracks::clear))
        .route("/tracks/{id}/analysis", get(song::analysis))
        .route("/tracks/{id}/audio", get(media::audio))
        .route("/tracks/{id}/wav", get(media::wav))
        .route("/tracks/{id}/cover", get(media::cover))
        .route("/tracks/{id}/spectrogram", get(media::spectrogram))
        .route("/playlist", get(playlist::make))
        .route("/m3u8", post(playlist::of_ids))
        .route("/analyze", post(song::analyze).layer(uploads))
        .route("/decode", post(media::decode).layer(uploads))
        .method_not_allowed_fallback(refusal::no_such_method)
        .with_state(shared)
}
