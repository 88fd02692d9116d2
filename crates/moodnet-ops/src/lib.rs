//! Fused tensor operations for moodnet, with their gradients.
//!
//! Tensors are contiguous `f32` with the channels last. Every operation runs on rayon's current
//! pool, chooses its vector instructions at run time, and gives the same result on any number of
//! threads.
//!
//! ```
//! use candle_core::{DType, Device, Tensor};
//! use moodnet_ops::ConvPool;
//!
//! let ones = |shape: &[usize]| Tensor::ones(shape, DType::F32, &Device::Cpu);
//! let block = ConvPool { padding: [[1, 1], [1, 1]], groups: 1, pool: [2, 4] };
//! let output = block.apply(&ones(&[1, 96, 1366, 1])?, &ones(&[3, 3, 1, 8])?, &ones(&[8])?)?;
//! assert_eq!(output.dims(), [1, 48, 341, 8]);
//! # Ok::<(), candle_core::Error>(())
//! ```

#![expect(unsafe_code, reason = "inner loops check their bounds once, and threads share outputs")]
#![expect(
    clippy::inline_always,
    reason = "code gets a kernel's vector instructions only by being inlined into it"
)]
#![expect(clippy::needless_range_loop, reason = "indexed loops over arrays unroll into registers")]

mod adam;
mod attention;
mod backward;
mod batch_norm;
mod channel_max;
mod conv;
pub mod frozen;
mod lstm;
mod matmul;
mod multiply;
mod product;
mod simd;
mod squash;
mod storage;
#[cfg(test)]
mod testing;

pub use adam::Moments;
pub use attention::attention_pool;
pub use backward::backward;
pub use batch_norm::{ChannelStatistics, batch_norm};
pub use channel_max::channel_max;
pub use conv::{ConvPool, conv_pool_pair, conv_pool_rows};
pub use lstm::BiLstm;
pub use product::product;
pub use squash::sigmoid;

/// Sizes candle's own pool of threads, which reads an environment variable on first use.
///
/// It does nothing once the program has started other threads.
pub fn size_tensor_pool(threads: usize) {
    if cfg!(windows) || num_threads::is_single_threaded() == Some(true) {
        // SAFETY: no other thread can be reading the environment, and Windows locks it.
        unsafe { std::env::set_var("CANDLE_NUM_THREADS", threads.to_string()) };
    }
}
