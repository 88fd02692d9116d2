//! `moodnet models`, and the model that a name stands for.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use moodnet::model::Modality;
use moodnet::{DeviceChoice, Error, Hub, Model};
use moodnet_encoders::Known;

use crate::arguments::{Models, ModelsAction};
use crate::print::{self, models};
use crate::{Completion, progress};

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
                    None => load_ready(name).map(drop),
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

/// The model that a `--model` value names, with its encoders checked or downloaded.
fn load_ready(name: &Path) -> Result<Cow<'static, Model>, Error> {
    let model = Model::named(name)?;
    if !model.embedders().is_empty() {
        let sides = [Modality::Audio, Modality::Lyrics];
        model.fetch_encoders(&sides, &Hub::from_env(), &progress::downloads())?;
    }
    Ok(model)
}

/// The same on the chosen device.
pub fn load_onto(name: &Path, device: DeviceChoice) -> Result<Cow<'static, Model>, Error> {
    device.place(load_ready(name)?, &print::notice)
}

pub fn is_shipped(name: &Path) -> bool {
    matches!(name.to_str(), Some("builtin" | "large"))
}

fn known_encoder(name: &Path) -> Option<&'static Known> {
    name.to_str().and_then(Known::find)
}
