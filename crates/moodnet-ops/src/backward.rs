//! candle's backward pass, without the copy that it makes of every gradient by adding it to zeros.

use std::cell::RefCell;

use candle_core::backprop::GradStore;
use candle_core::{Result, Tensor};

thread_local! {
    /// Variables' gradients, while [`backward`] runs on this thread.
    static HANDED_OVER: RefCell<Option<GradStore>> = const { RefCell::new(None) };
}

/// The same gradients as [`Tensor::backward`], in less time and memory.
pub fn backward(loss: &Tensor) -> Result<GradStore> {
    let outer = HANDED_OVER.replace(Some(GradStore::default()));
    let gradients = loss.backward();
    let handed_over = HANDED_OVER.replace(outer).unwrap_or_default();
    let mut gradients = gradients?;
    gradients.extend(handed_over)?;
    Ok(gradients)
}

/// What an operation returns to candle as the gradient of `weights`: nothing, if [`backward`] takes it.
pub fn hand_over(weights: &Tensor, gradient: Tensor) -> Result<Option<Tensor>> {
    HANDED_OVER.with_borrow_mut(|store| {
        let Some(store) = store.as_mut().filter(|_| weights.is_variable()) else {
            return Ok(Some(gradient));
        };
        let sum = match store.remove(weights) {
            Some(earlier) => (earlier + gradient)?,
            None => gradient,
        };
        store.insert(weights, sum);
        Ok(None)
    })
}
