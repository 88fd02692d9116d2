//! Receives a song into a private temporary folder, which goes when the request is done.

use std::path::PathBuf;
use std::time::Duration;

use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::{StatusCode, header};
use moodnet::{Error, LyricsChoice, Model, Song};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use crate::lane::Turn;
use crate::refusal::{Answer, Refusal};
use crate::shared::Shared;

/// For the next bytes of an upload.
const PATIENCE: Duration = Duration::from_secs(30);
const HOW: &str =
    "send a form with the field `audio`, `lyrics` or both, as in curl -F audio=@song.mp3";

pub struct Upload {
    pub audio: Option<Part>,
    lyrics: Option<Part>,
    _folder: TempDir,
    _turn: Turn,
}

pub struct Part {
    pub path: PathBuf,
    /// What the client calls it, which is never a path here.
    name: String,
}

fn too_large(limit: usize) -> Refusal {
    let cause =
        format!("the upload is over the limit of {} MiB; --max-upload raises it", limit >> 20);
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
}

async fn in_time<T>(
    reading: impl Future<Output = Result<T, MultipartError>>,
    limit: usize,
) -> Answer<T> {
    match tokio::time::timeout(PATIENCE, reading).await {
        Ok(Ok(read)) => Ok(read),
        Ok(Err(error)) if error.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(too_large(limit)),
        Ok(Err(error)) => {
            Err(Refusal::mistake(format!("the form is damaged: {}", error.body_text())))
        }
        Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the upload has stalled")),
    }
}

impl Upload {
    pub async fn receive(shared: &Shared, request: Request) -> Answer<Self> {
        let (limit, length) = (shared.upload_bytes, request.headers().get(header::CONTENT_LENGTH));
        if length.and_then(|length| length.to_str().ok()?.parse().ok()) > Some(limit as u64) {
            return Err(too_large(limit));
        }
        let form = Multipart::from_request(request, &()).await;
        let mut form = form.map_err(|_| Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, HOW))?;
        let turn = shared.uploads.turn().await?;
        let (folder, mut audio, mut lyrics) = (private_folder().map_err(cannot_store)?, None, None);
        while let Some(field) = in_time(form.next_field(), limit).await? {
            let (part, file_name) = match field.name() {
                Some("audio") if audio.is_none() => (&mut audio, "audio"),
                Some("lyrics") if lyrics.is_none() => (&mut lyrics, "lyrics.txt"),
                _ => {
                    return Err(Refusal::mistake(format!(
                        "the form has another field, or one twice; {HOW}"
                    )));
                }
            };
            *part = Some(Part::store(field, folder.path().join(file_name), limit).await?);
        }
        Ok(Self { audio, lyrics, _folder: folder, _turn: turn })
    }

    pub fn audio(&self) -> Answer<&Part> {
        self.audio.as_ref().ok_or_else(|| Refusal::mistake("the form has no field `audio`"))
    }

    /// Without lyrics of its own, a song has those in its tags.
    pub fn song(&self, model: &Model) -> Answer<Song> {
        let main =
            self.audio.as_ref().or(self.lyrics.as_ref()).ok_or_else(|| Refusal::mistake(HOW))?;
        let choice = self
            .lyrics
            .as_ref()
            .map_or(LyricsChoice::Find, |own| LyricsChoice::File(own.path.clone()));
        let mut song =
            Song::read_for(model, &main.path, &choice).map_err(|error| self.named(error))?;
        song.path = main.name.clone().into();
        if let Some((lyrics, part)) = song.lyrics.as_mut().zip(self.lyrics.as_ref()) {
            lyrics.source.clone_from(&part.name);
        }
        Ok(song)
    }

    /// The error, with the client's name for the file.
    pub fn named(&self, mut error: Error) -> Error {
        if let Error::File { path, .. } | Error::Audio { path, .. } = &mut error
            && let Some(part) =
                self.audio.iter().chain(&self.lyrics).find(|part| part.path == *path)
        {
            *path = part.name.clone().into();
        }
        error
    }
}

impl Part {
    async fn store(mut field: Field<'_>, path: PathBuf, limit: usize) -> Answer<Self> {
        let name = field.file_name().or(field.name()).unwrap_or_default().to_owned();
        let file = tokio::fs::File::create(&path).await.map_err(cannot_store)?;
        let mut file = tokio::io::BufWriter::with_capacity(1 << 20, file);
        while let Some(bytes) = in_time(field.chunk(), limit).await? {
            file.write_all(&bytes).await.map_err(cannot_store)?;
        }
        file.flush().await.map_err(cannot_store)?;
        Ok(Self { path, name })
    }
}

fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("moodnet-upload-").tempdir()
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn cannot_store(error: std::io::Error) -> Refusal {
    Refusal::fault(format!("the upload cannot be stored in the temporary folder: {error}"))
}
