//! Named tensors on their way into and out of a model file.

use std::collections::HashMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

/// Far above any trained weight, and low enough that no layer's sum of products overflows.
pub const MAX_WEIGHT: f32 = 1e7;

/// Each tensor's name, type, shape and bytes.
#[derive(Default)]
pub(super) struct Writer(Vec<(String, Dtype, Vec<usize>, Vec<u8>)>);

impl Writer {
    pub fn floats(&mut self, name: &str, values: &[f32], shape: &[usize]) {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.0.push((name.into(), Dtype::F32, shape.to_vec(), bytes));
    }

    pub fn row(&mut self, name: &str, values: &[f32]) {
        self.floats(name, values, &[values.len()]);
    }

    pub fn hashes(&mut self, name: &str, values: &[u64]) {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.0.push((name.into(), Dtype::U64, vec![values.len()], bytes));
    }

    pub fn finish(self, metadata: HashMap<String, String>) -> Result<Vec<u8>, SafeTensorError> {
        let mut views = Vec::new();
        for (name, dtype, shape, bytes) in &self.0 {
            views.push((name, TensorView::new(*dtype, shape.clone(), bytes)?));
        }
        safetensors::serialize(views, Some(metadata))
    }
}

/// Checks every shape and value, so that a model that loads cannot fail in use.
pub(super) struct Reader<'a>(pub SafeTensors<'a>);

impl Reader<'_> {
    pub fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, String> {
        let tensor = self
            .0
            .tensor(name)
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

    pub fn hashes(&self, name: &str) -> Result<Vec<u64>, SafeTensorError> {
        Ok(self
            .0
            .tensor(name)?
            .data()
            .as_chunks()
            .0
            .iter()
            .map(|bytes| u64::from_le_bytes(*bytes))
            .collect())
    }
}
