//! Parts a song's singing from its backing. See `docs/separate.md`.

mod mask;
mod pieces;
mod stems;

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use half::f16;
use moodnet_audio::{Spectra, Stft};
use moodnet_ops::{Device, Tensor, sigmoid};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::model::MAX_WEIGHT;
use crate::{Error, write_whole};
pub use mask::{MASK_BINS, MaskNetwork};
pub use pieces::Stems;

const HEADER_KEY: &str = "moodnet-separator";
const FORMAT: u64 = 1;
const MAX_FILE_BYTES: u64 = 16 << 20;
/// Above the network's range, the mask is the mean of this many of its highest bins.
const TREBLE_BINS: usize = 160;

/// A trained mask network.
///
/// ```
/// use moodnet::separator::Separator;
///
/// let hum: Vec<f32> = (0..32_000).map(|sample| (0.02 * sample as f32).sin()).collect();
/// let voice = Separator::builtin().voice(&[&hum], 16_000)?;
/// assert_eq!(voice[0].len(), hum.len());
/// # Ok::<(), moodnet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Separator {
    network: MaskNetwork,
    /// Its data, seed and measured scores, as a record for people.
    pub provenance: serde_json::Value,
}

impl Separator {
    /// The separator inside the binary, parsed on first use.
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Separator> = LazyLock::new(|| {
            Separator::from_bytes(include_bytes!("../../models/separator.safetensors"))
                .expect("a test checks the built-in separator")
        });
        &BUILTIN
    }

    /// A network with its weights rounded to the 16 bits that a file holds.
    pub fn new(trained: &MaskNetwork) -> Result<Self, Error> {
        let network = MaskNetwork::new(&mut |name, shape, _| {
            let tensor = &trained.tensors[name];
            Tensor::new(widened(&narrowed(tensor)?), shape, tensor.device())
        })?;
        Ok(Self { network, provenance: serde_json::Value::Null })
    }

    /// A copy that runs on this device.
    pub fn on(&self, device: Device) -> Result<Self, Error> {
        let network =
            MaskNetwork::new(&mut |name, _, _| self.network.tensors[name].copy_to(device))?;
        Ok(Self { network, provenance: self.provenance.clone() })
    }

    /// Frames of about 64 ms that overlap by half, whose bins are about 15.6 Hz apart at any rate.
    pub fn stft(rate_hz: u32) -> Stft {
        // A multiple of a power of two is quick to transform.
        let step = if rate_hz >= 22_000 { 128 } else { 2 };
        let size = (0.064 * f64::from(rate_hz) / step as f64).round() as usize * step;
        Stft::new(size, size / 2)
    }

    /// The singing in each of one or more channels of one length. The backing is the rest.
    ///
    /// It holds the spectra of all of them. [`Self::write_stems`] takes a file of any length.
    pub fn voice(&self, channels: &[&[f32]], rate_hz: u32) -> Result<Vec<Vec<f32>>, Error> {
        let mut stft = Self::stft(rate_hz);
        let mut spectra: Vec<Spectra> =
            channels.iter().map(|samples| stft.spectra(samples)).collect();
        let levels = MaskNetwork::levels(&MaskNetwork::relative_power(&spectra));
        let mut masks: Vec<f32> = self.network.forward(levels, &[spectra[0].nrows()])?.to_vec()?;
        for mask in &mut masks {
            *mask = sigmoid(*mask);
        }
        let masked = |(spectra, samples): (&mut Spectra, &&[f32])| {
            for (mut spectrum, mask) in spectra.rows_mut().into_iter().zip(masks.chunks(MASK_BINS))
            {
                let treble =
                    mask[MASK_BINS - TREBLE_BINS..].iter().sum::<f32>() / TREBLE_BINS as f32;
                let shares = mask.iter().copied().chain(std::iter::repeat(treble));
                spectrum.iter_mut().zip(shares).for_each(|(value, share)| *value *= share);
            }
            stft.inverse(spectra, samples.len())
        };
        Ok(spectra.iter_mut().zip(channels).map(masked).collect())
    }

    /// Reads a file that [`Self::save`] wrote.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let read = || {
            let metadata = path.metadata().map_err(|error| error.to_string())?;
            if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
                return Err("not a moodnet separator, which is a file of at most 16 MiB".into());
            }
            Self::from_bytes(&std::fs::read(path).map_err(|error| error.to_string())?)
        };
        read().map_err(|cause| Error::file(path, cause))
    }

    /// Writes it, replacing any earlier file only once the new one is whole.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let write = || -> Result<(), Box<dyn std::error::Error>> {
            let tensors = &self.network.tensors;
            let values: Vec<Vec<u8>> = tensors.values().map(narrowed).collect::<Result<_, _>>()?;
            let views = tensors.iter().zip(&values).map(|((name, tensor), bytes)| {
                TensorView::new(Dtype::F16, tensor.dims().to_vec(), bytes).map(|view| (name, view))
            });
            let header = serde_json::json!({ "format": FORMAT, "provenance": self.provenance });
            let metadata = HashMap::from([(HEADER_KEY.to_owned(), header.to_string())]);
            let bytes =
                safetensors::serialize(views.collect::<Result<Vec<_>, _>>()?, Some(metadata))?;
            Ok(write_whole(path, |file| file.write_all(&bytes))?)
        };
        write().map_err(|cause| Error::file(path, format!("cannot write the separator: {cause}")))
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        const BROKEN: &str = "not a moodnet separator, or a damaged one";
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(|_| BROKEN)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let mut header: serde_json::Map<_, _> =
            header.and_then(|header| serde_json::from_str(header).ok()).ok_or(BROKEN)?;
        if header.get("format").is_none_or(|format| *format != FORMAT) {
            return Err(
                "the separator has a format that this moodnet does not read; upgrade moodnet"
                    .into(),
            );
        }
        let tensors = SafeTensors::deserialize(bytes).map_err(|_| BROKEN)?;
        let network = MaskNetwork::new(&mut |name, shape, _| {
            let view = tensors
                .tensor(name)
                .ok()
                .filter(|view| view.dtype() == Dtype::F16 && view.shape() == shape);
            let values = view
                .map(|view| widened(view.data()))
                .filter(|values| values.iter().all(|value| value.abs() <= MAX_WEIGHT));
            Tensor::new(values.ok_or(moodnet_ops::Error::Invalid(name.into()))?, shape, Device::CPU)
        });
        Ok(Self {
            network: network.map_err(|_| BROKEN)?,
            provenance: header.remove("provenance").unwrap_or_default(),
        })
    }
}

/// The values as a file holds them.
fn narrowed(tensor: &Tensor) -> moodnet_ops::Result<Vec<u8>> {
    Ok(tensor.to_vec()?.into_iter().flat_map(|value| f16::from_f32(value).to_le_bytes()).collect())
}

fn widened(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|bytes| f16::from_le_bytes(*bytes).to_f32()).collect()
}
