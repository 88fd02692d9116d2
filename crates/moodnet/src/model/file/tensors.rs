//! Named tensors on their way into and out of a model file.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use moodnet_lyrics::WordVectors;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

/// Far above any trained weight, and low enough that no layer's sum of products overflows.
pub const MAX_WEIGHT: f32 = 1e7;

#[derive(Default)]
pub(super) struct Writer {
    /// Each tensor's name, type, shape and bytes.
    tensors: Vec<(String, Dtype, Vec<usize>, Vec<u8>)>,
    /// Starts the name of each tensor from now on.
    pub prefix: String,
    /// The word vectors that were written last, and their prefix.
    pub last_vectors: Option<(Arc<WordVectors>, String)>,
}

impl Writer {
    pub fn floats(&mut self, name: &str, values: &[f32], shape: &[usize]) {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.tensors.push((self.prefix.clone() + name, Dtype::F32, shape.to_vec(), bytes));
    }

    pub fn row(&mut self, name: &str, values: &[f32]) {
        self.floats(name, values, &[values.len()]);
    }

    pub fn indices(&mut self, name: &str, values: impl Iterator<Item = u32>) {
        let bytes: Vec<u8> = values.flat_map(u32::to_le_bytes).collect();
        self.tensors.push((self.prefix.clone() + name, Dtype::U32, vec![bytes.len() / 4], bytes));
    }

    pub fn hashes(&mut self, name: &str, values: &[u64]) {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.tensors.push((self.prefix.clone() + name, Dtype::U64, vec![values.len()], bytes));
    }

    pub fn finish(self, metadata: HashMap<String, String>) -> Result<Vec<u8>, SafeTensorError> {
        let mut views = Vec::new();
        for (name, dtype, shape, bytes) in &self.tensors {
            views.push((name, TensorView::new(*dtype, shape.clone(), bytes)?));
        }
        safetensors::serialize(views, Some(metadata))
    }
}

/// Checks every shape and value, so that a model that loads cannot fail in use.
pub(super) struct Reader<'a> {
    pub file: &'a SafeTensors<'a>,
    /// Starts the name of each tensor.
    pub prefix: String,
    /// The word vectors that were read last, and their prefix.
    pub last_vectors: &'a RefCell<Option<(Arc<WordVectors>, String)>>,
}

impl Reader<'_> {
    pub fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, String> {
        let name = self.prefix.clone() + name;
        let tensor = self
            .file
            .tensor(&name)
            .ok()
            .filter(|tensor| tensor.dtype() == Dtype::F32 && tensor.shape() == shape);
        let values = tensor.map(|tensor| {
            tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect()
        });
        // Without an early exit the check runs on whole vectors.
        let are_ordinary = |values: &Vec<f32>| {
            values.iter().fold(true, |all, value| all & (value.abs() <= MAX_WEIGHT))
        };
        values.filter(are_ordinary).ok_or_else(|| {
            format!("the model is damaged: `{name}` is not {shape:?} ordinary numbers")
        })
    }

    /// Whole numbers under `limit`.
    pub fn indices(&self, name: &str, limit: usize) -> Result<Vec<u32>, String> {
        let name = self.prefix.clone() + name;
        let tensor = self.file.tensor(&name).ok().filter(|tensor| tensor.dtype() == Dtype::U32);
        let values = tensor.map(|tensor| {
            tensor.data().as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect()
        });
        let are_within = |values: &Vec<u32>| values.iter().all(|value| (*value as usize) < limit);
        values
            .filter(are_within)
            .ok_or_else(|| format!("the model is damaged: `{name}` is missing or out of range"))
    }

    pub fn hashes(&self, name: &str) -> Result<Vec<u64>, SafeTensorError> {
        Ok(self
            .file
            .tensor(name)?
            .data()
            .as_chunks()
            .0
            .iter()
            .map(|bytes| u64::from_le_bytes(*bytes))
            .collect())
    }
}
