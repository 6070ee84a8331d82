//! The choice of vector instructions for products of 16-bit integers.

use super::quantised::{BAND, PANEL, Quantised};

/// Instructions that this processor has for products of 16-bit integers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kernel {
    /// Whether it uses AVX-512 with VNNI. Otherwise it uses AVX2.
    vnni: bool,
}

impl Kernel {
    /// The processor's kernels, fastest first. There are none without AVX2.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self { vnni: true }, Self { vnni: false }].into_iter().filter(|kernel| kernel.is_supported())
    }
}

#[cfg(target_arch = "x86_64")]
impl Kernel {
    fn is_supported(self) -> bool {
        let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let vnni = is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni");
        avx2 && (vnni || !self.vnni)
    }

    /// Writes the product of `rows` and `columns` into `out`, whose rows have `width` values.
    #[allow(unsafe_code)]
    pub(super) fn multiply(self, rows: &Quantised<BAND>, columns: &Quantised<PANEL>, out: &mut [f32], width: usize) {
        let multiply = if self.vnni { super::x86::with_avx512 } else { super::x86::with_avx2 };
        // SAFETY: a `Kernel` exists only where the instructions that it is compiled for were detected.
        unsafe { multiply(rows, columns, out, width) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Kernel {
    fn is_supported(self) -> bool {
        false
    }

    pub(super) fn multiply(self, _: &Quantised<BAND>, _: &Quantised<PANEL>, _: &mut [f32], _: usize) {
        unreachable!("{self:?} cannot exist on this processor");
    }
}
