//! The track that a request names.

use axum::extract::{FromRequestParts, Path};
use axum::http::StatusCode;
use axum::http::request::Parts;
use moodnet_library::{LibraryError, Snapshot, Track, TrackStatus};

use super::parameters::Parameters;
use crate::refusal::{Answer, Refusal};
use crate::shared::Shared;

pub struct Wanted {
    pub id: String,
    /// Picks one of the tracks with that id, which may differ in tags and lyrics. It is compared, and never opened.
    pub copy: Option<String>,
}

/// From a route with `{id}`, with the rest of its query.
pub struct Named(pub Wanted, pub Parameters);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
        let Path(id) = Path::from_request_parts(parts, state).await.unwrap_or(Path("?".into()));
        let mut parameters = Parameters::from_request_parts(parts, state).await?;
        Ok(Self(Wanted { id, copy: parameters.one("copy")? }, parameters))
    }
}

impl Wanted {
    /// That copy, then those that are there, and then the missing ones.
    fn copies(&self, snapshot: &Snapshot) -> Vec<Track> {
        let mut copies: Vec<Track> =
            self.id.parse().into_iter().flat_map(|sound| snapshot.copies(sound)).collect();
        copies.sort_by_cached_key(|track| {
            let is_named = self.copy.as_deref() == Some(&track.path().to_string_lossy());
            (!is_named, track.status == TrackStatus::Missing)
        });
        copies
    }

    pub fn track(&self, snapshot: &Snapshot) -> Answer<Track> {
        self.copies(snapshot).into_iter().next().ok_or_else(|| self.unknown())
    }

    /// The first whose file is there, and is the audio that was scanned. No other file is ever opened.
    pub async fn playable(self, shared: &Shared) -> Answer<Track> {
        let snapshot = shared.library.snapshot();
        shared
            .files
            .run(move || {
                let mut first_problem = None;
                for track in self.copies(&snapshot) {
                    let checked = match &track.error {
                        Some(cause) => Err(moodnet::Error::file(&track.path(), cause).into()),
                        None => snapshot.with_file(|index| index.check_file(&track)),
                    };
                    match checked {
                        Ok(()) => return Ok(track),
                        Err(LibraryError::Input(error)) => _ = first_problem.get_or_insert(error),
                        Err(error) => return Err(error.into()),
                    }
                }
                Err(first_problem.map_or_else(
                    || self.unknown(),
                    |error| Refusal::new(StatusCode::CONFLICT, error),
                ))
            })
            .await
    }

    fn unknown(&self) -> Refusal {
        Refusal::new(
            StatusCode::NOT_FOUND,
            format!("the library has no track with the id `{}`", self.id),
        )
    }
}
