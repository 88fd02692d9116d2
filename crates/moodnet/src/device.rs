//! Where networks run.

use std::borrow::Cow;

use crate::{Device, Error, Model, Notice, OpsError};

/// Which device to ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum DeviceChoice {
    /// An NVIDIA GPU if this build and machine have one, and else the CPU
    #[default]
    Auto,
    /// The processor
    Cpu,
    /// An NVIDIA GPU, or an error
    #[cfg_attr(feature = "clap", value(alias = "gpu"))]
    #[serde(alias = "gpu")]
    Cuda,
}

impl DeviceChoice {
    /// The model on the device that this choice gives it.
    pub fn place<'a>(
        self,
        model: Cow<'a, Model>,
        notify: &dyn Fn(Notice<'_>),
    ) -> Result<Cow<'a, Model>, Error> {
        let device = self.open(model.classifier.has_network(), notify)?;
        if device.is_gpu() { model.on(device).map(Cow::Owned) } else { Ok(model) }
    }

    /// Opening a GPU takes time and memory, so `Auto` opens none for a job without a network.
    pub fn open(self, has_network: bool, notify: &dyn Fn(Notice<'_>)) -> Result<Device, Error> {
        if self == Self::Cpu || (self == Self::Auto && !has_network) {
            return Ok(Device::CPU);
        }
        match Device::cuda() {
            Ok(device) if has_network => {
                notify(Notice::Info(&format!("Using the {device:?}.")));
                return Ok(device);
            }
            Ok(_) => {
                notify(Notice::Info("This job has no network for the GPU, and runs on the CPU."));
            }
            Err(error) if self == Self::Cuda => return Err(error.into()),
            Err(OpsError::NoGpu(_)) => {}
            Err(error) => notify(Notice::Warning(&format!("running on the CPU, because {error}"))),
        }
        Ok(Device::CPU)
    }
}
