//! Runs a kernel with the processor's widest vectors.

use pulp::{Arch, Simd, WithSimd};

/// Sums run in this many lanes, which lets them become vector instructions.
const LANES: usize = 16;

/// The vectors of one row of a panel: some neighbouring output channels.
pub type Panel<S, const VECTORS: usize> = [<S as Simd>::f32s; VECTORS];

/// Work that is compiled once for each instruction set. `run` and all that it calls must be
/// `#[inline(always)]`.
pub trait Kernel {
    type Output;

    fn run<S: Simd, const VECTORS: usize>(self, simd: S) -> Self::Output;
}

/// An instruction set, and how many of its vectors make a panel.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    arch: Arch,
    pub lanes: usize,
    vectors: usize,
}

impl Isa {
    /// Panels are as wide as six rows of them fit the registers, and as `channels` can fill.
    pub fn new(arch: Arch, channels: usize) -> Self {
        struct Measure;
        impl WithSimd for Measure {
            type Output = (usize, usize);

            fn with_simd<S: Simd>(self, _: S) -> Self::Output {
                (S::F32_LANES, S::REGISTER_COUNT)
            }
        }
        let (lanes, registers) = arch.dispatch(Measure);
        Self { arch, lanes, vectors: if registers >= 32 && channels > 2 * lanes { 4 } else { 2 } }
    }

    /// The channels in a panel.
    pub fn panel(self) -> usize {
        self.lanes * self.vectors
    }

    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        struct Sized<K, const VECTORS: usize>(K);
        impl<K: Kernel, const VECTORS: usize> WithSimd for Sized<K, VECTORS> {
            type Output = K::Output;

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) -> K::Output {
                self.0.run::<S, VECTORS>(simd)
            }
        }
        match self.vectors {
            4 => self.arch.dispatch(Sized::<K, 4>(kernel)),
            _ => self.arch.dispatch(Sized::<K, 2>(kernel)),
        }
    }
}

/// Runs plain loops with these vector instructions. `work` must be `#[inline(always)]`. pulp takes
/// closures too, but calls them through a shim that is not inlined and so has none.
pub fn vectorized(arch: Arch, work: impl FnMut()) {
    struct Loops<F>(F);
    impl<F: FnMut()> WithSimd for Loops<F> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(mut self, _: S) {
            self.0();
        }
    }
    arch.dispatch(Loops(work));
}

/// The vector at `first`, with zeros for what lies past the end.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], first: usize) -> S::f32s {
    match values.get(first..first + S::F32_LANES) {
        Some(whole) => bytemuck::pod_read_unaligned(bytemuck::cast_slice(whole)),
        None => simd.partial_load_f32s(values.get(first..).unwrap_or_default()),
    }
}

/// The panel at `first`, with zeros for what lies past the end.
#[inline(always)]
pub fn load_panel<S: Simd, const V: usize>(simd: S, values: &[f32], first: usize) -> Panel<S, V> {
    let mut panel = [simd.splat_f32s(0.0); V];
    for vector in 0..V {
        panel[vector] = load(simd, values, first + vector * S::F32_LANES);
    }
    panel
}

/// Asks for the cache line of `values[index]`, for reads too far apart for the processor to foresee.
#[inline(always)]
pub fn prefetch(values: &[f32], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that never faults, and x86-64 always has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(values.as_ptr().wrapping_add(index).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (values, index);
}

#[inline(always)]
pub fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    reduce(values, 0.0, term, |sum, term| sum + term)
}

#[inline(always)]
pub fn reduce(
    values: &[f32],
    start: f32,
    term: impl Fn(f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let ((whole, rest), mut lanes) = (values.as_chunks::<LANES>(), [start; LANES]);
    for values in whole {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(values[lane]));
        }
    }
    lanes.into_iter().chain(rest.iter().map(|value| term(*value))).fold(start, &join)
}
