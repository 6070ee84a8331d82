//! The choice of vector instructions. Each kernel is written once, and compiled for AVX-512, AVX2, NEON and plain Rust.

use rten_simd::ops::BitOps;
use rten_simd::{Isa, SimdOp};

/// Runs a kernel with the processor's widest instructions.
#[cfg(not(test))]
pub fn dispatch<K: SimdOp>(kernel: K) -> K::Output {
    kernel.dispatch()
}

#[cfg(test)]
pub use self::tests::{dispatch, for_each_instruction_set};

/// The number of f32 values in a vector register.
pub fn lanes() -> usize {
    struct Lanes;

    impl SimdOp for Lanes {
        type Output = usize;

        fn eval<I: Isa>(self, isa: I) -> usize {
            isa.f32().len()
        }
    }

    dispatch(Lanes)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use rten_simd::{SimdOp, isa};

    thread_local! {
        static MAX_LANES: Cell<usize> = const { Cell::new(16) };
    }

    /// Runs a kernel with the widest instructions that this thread is allowed.
    pub fn dispatch<K: SimdOp>(kernel: K) -> K::Output {
        #[cfg(target_arch = "x86_64")]
        if let (8, Some(avx2)) = (MAX_LANES.get(), isa::Avx2Isa::new()) {
            return kernel.eval(avx2);
        }
        if MAX_LANES.get() == 4 { kernel.eval(isa::GenericIsa::new()) } else { kernel.dispatch() }
    }

    /// Runs a test with the processor's widest instructions, with AVX2 if it has that, and with plain Rust.
    pub fn for_each_instruction_set(test: impl Fn() + Sync) {
        for lanes in [16, 8, 4] {
            let threads = rayon::ThreadPoolBuilder::new().num_threads(2).start_handler(move |_| MAX_LANES.set(lanes));
            threads.build().unwrap().install(&test);
        }
    }
}
