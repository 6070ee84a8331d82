//! An AVX-512 register as two of AVX2's, so that both kernels share one layout.

use std::arch::x86_64::*;

#[inline]
#[target_feature(enable = "avx512f")]
pub fn join([low, high]: [__m256i; 2]) -> __m512i {
    _mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high)
}

#[inline]
#[target_feature(enable = "avx512f")]
pub fn split(whole: __m512i) -> [__m256i; 2] {
    [_mm512_castsi512_si256(whole), _mm512_extracti64x4_epi64::<1>(whole)]
}
