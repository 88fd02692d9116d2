//! An answer that says what went wrong, as `{"error": "..."}`.

use std::fmt::Display;

use axum::Json;
use axum::extract::OriginalUri;
use axum::extract::rejection::JsonRejection;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use moodnet::Error;
use moodnet_audio::AudioError;
use moodnet_library::LibraryError;
use serde_json::json;

pub type Answer<T = Response> = Result<T, Refusal>;

#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub cause: String,
}

impl Refusal {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, cause: cause.to_string() }
    }

    /// The request makes no sense.
    pub fn mistake(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    /// The server is to blame.
    pub fn fault(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        let advice = advice.map(|(name, value)| [(name, HeaderValue::from_static(value))]);
        (self.status, advice, Json(json!({ "error": self.cause }))).into_response()
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        use AudioError::{Empty, NeedsFfmpeg, NoAudioTrack, NotAudio};
        let status = match &error {
            Error::Audio { cause: Empty | NotAudio | NoAudioTrack | NeedsFfmpeg(_), .. } => {
                StatusCode::UNSUPPORTED_MEDIA_TYPE
            }
            Error::Audio { .. } | Error::File { .. } | Error::Lyrics(_) => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<LibraryError> for Refusal {
    fn from(error: LibraryError) -> Self {
        match error {
            LibraryError::Input(error) => error.into(),
            // The command line's `--year` is `year` here.
            LibraryError::Request(cause) => Self::mistake(cause.trim_start_matches('-')),
            error => Self::fault(format!("the index cannot be used: {error}")),
        }
    }
}

impl From<JsonRejection> for Refusal {
    fn from(rejection: JsonRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

pub async fn no_such_route(OriginalUri(uri): OriginalUri) -> Refusal {
    let cause = format!("there is no `{}` here; /openapi.json describes the API", uri.path());
    Refusal::new(StatusCode::NOT_FOUND, cause)
}

pub async fn no_such_method(method: Method, OriginalUri(uri): OriginalUri) -> Refusal {
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, format!("`{}` takes no {method}", uri.path()))
}
