//! Tensors and fused operations for moodnet, with their gradients.
//!
//! Tensors are contiguous, with the channels last. On the CPU every operation runs on rayon's current
//! pool, chooses its vector instructions at run time, and gives the same result on any number of
//! threads. With the `cuda` feature, each also runs on an NVIDIA GPU: see [`Device`].
//!
//! ```
//! use moodnet_ops::{ConvPool, Device, Tensor};
//!
//! let ones = |shape: &[usize]| Tensor::filled(1.0, shape, Device::CPU);
//! let block = ConvPool { padding: [[1, 1], [1, 1]], groups: 1, pool: [2, 4] };
//! let output = block.apply(&ones(&[1, 96, 1366, 1])?, &ones(&[3, 3, 1, 8])?, &ones(&[8])?)?;
//! assert_eq!(output.dims(), [1, 48, 341, 8]);
//! # Ok::<(), moodnet_ops::Error>(())
//! ```

#![expect(unsafe_code, reason = "inner loops check their bounds once, and threads share outputs")]
#![expect(
    clippy::inline_always,
    reason = "code gets a kernel's vector instructions only by being inlined into it"
)]
#![expect(clippy::needless_range_loop, reason = "indexed loops over arrays unroll into registers")]

mod adam;
mod arrange;
mod attention;
mod batch_norm;
mod channel_max;
mod conv;
#[cfg(feature = "cuda")]
mod cuda;
mod dense;
mod device;
mod error;
pub mod frozen;
mod graph;
mod lstm;
mod matmul;
mod multiply;
mod simd;
mod squash;
mod storage;
mod tensor;
#[cfg(test)]
mod testing;
mod thin;

pub use adam::Moments;
pub use arrange::{add, join, pick_rows};
pub use attention::attention_pool;
pub use batch_norm::{ChannelStatistics, batch_norm};
pub use channel_max::channel_max;
pub use conv::{ConvPool, conv_pool_rows};
pub use dense::{Activation, dense};
pub use device::Device;
pub use error::{Error, Result};
pub use graph::{Gradients, backward};
pub use lstm::BiLstm;
pub use squash::sigmoid;
pub use tensor::Tensor;
pub use thin::{thin_times, times_thin};
