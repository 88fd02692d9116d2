//! `moodnet models`, and the model that a name stands for.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use moodnet::model::Modality;
use moodnet::{Error, Hub, Model};
use moodnet_encoders::Known;

use crate::arguments::{Models, ModelsAction};
use crate::device::DeviceChoice;
use crate::print::{self, models};
use crate::{Completion, progress};

pub const EVERY_MODALITY: [Modality; 2] = [Modality::Audio, Modality::Lyrics];

pub fn run(arguments: &Models) -> anyhow::Result<Completion> {
    let (hub, mut completion) = (Hub::from_env(), Completion::Whole);
    match &arguments.action {
        None | Some(ModelsAction::List) => {
            anstream::stdout().write_all(models::list(&hub).as_bytes())?;
        }
        Some(ModelsAction::Show { name }) => {
            let page = match known_encoder(name) {
                Some(known) => models::encoder(known, &hub),
                None => models::describe(&*Model::named(name)?, &hub),
            };
            anstream::stdout().write_all(page.as_bytes())?;
        }
        Some(ModelsAction::Fetch { names }) => {
            for name in names {
                let fetched = match known_encoder(name) {
                    Some(known) => hub
                        .fetch(&known.pin(), &progress::downloads())
                        .map(drop)
                        .map_err(Error::from),
                    None => load_ready(name, &EVERY_MODALITY).map(drop),
                };
                match fetched {
                    Ok(()) => print::message(&format!(
                        "{} is here and whole, and needs no network.",
                        name.display()
                    )),
                    Err(error) => {
                        print::error(&error.to_string());
                        completion = Completion::SomeFailed;
                    }
                }
            }
        }
    }
    Ok(completion)
}

/// The model that a `--model` value names, with its encoders for these modalities checked or downloaded.
pub fn load_ready(name: &Path, modalities: &[Modality]) -> Result<Cow<'static, Model>, Error> {
    let model = Model::named(name)?;
    if !model.embedders().only(modalities).is_empty() {
        model.fetch_encoders(modalities, &Hub::from_env(), &progress::downloads())?;
    }
    Ok(model)
}

/// The model on the chosen device.
pub fn placed(
    model: Cow<'static, Model>,
    choice: DeviceChoice,
) -> Result<Cow<'static, Model>, Error> {
    let device = choice.open(model.classifier.has_network())?;
    if device.is_gpu() { model.on(device).map(Cow::Owned) } else { Ok(model) }
}

pub fn is_shipped(name: &Path) -> bool {
    matches!(name.to_str(), Some("builtin" | "large"))
}

fn known_encoder(name: &Path) -> Option<&'static Known> {
    name.to_str().and_then(Known::find)
}
