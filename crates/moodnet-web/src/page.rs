//! The page's files, which are inside the binary.

use axum::Router;
use axum::http::header;
use axum::routing::get;

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "api.js",
    "app.js",
    "base.css",
    "browser.js",
    "correction.js",
    "dom.js",
    "dots.js",
    "filters.js",
    "gestures.js",
    "icon.svg",
    "index.html",
    "layout.css",
    "lyrics.js",
    "map.js",
    "moods.js",
    "openapi.json",
    "overlay.js",
    "player.js",
    "playlist.js",
    "points.js",
    "sketch.js",
    "song.css",
    "song.js",
    "tabs.js",
    "timeline.js",
    "tracks.js",
    "upload.js",
    "verdict.js",
    "view.js",
    "words.js"
];

pub fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let media_type = match name.rsplit_once('.').unwrap_or_default().1 {
            "html" => "text/html; charset=utf-8",
            "css" => "text/css; charset=utf-8",
            "svg" => "image/svg+xml",
            "json" => "application/json",
            _ => "text/javascript; charset=utf-8",
        };
        let path = format!("/{}", name.trim_start_matches("index.html"));
        router.route(&path, get(([(header::CONTENT_TYPE, media_type)], text)))
    })
}
