//! Arithmetic on f32 slices. It is inlined, so that it is vectorised with the caller's instruction set.

/// `sum += factor * term`, as far as the shorter slice goes.
#[inline(always)]
pub fn axpy(sum: &mut [f32], factor: f32, term: &[f32]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
}

/// `|a|²`, the same to the last bit on every processor.
#[inline]
pub fn squared_norm(a: &[f32]) -> f32 {
    let (chunks, rest) = a.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, value)| *sum += value * value);
    }
    sum_lanes(sums) + rest.iter().map(|value| value * value).sum::<f32>()
}

/// Adds up partial sums pairwise, in an order that does not depend on the width of a register.
#[inline(always)]
pub fn sum_lanes(mut sums: [f32; 16]) -> f32 {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] += sums[lane + half];
        }
    }
    sums[0]
}

/// Bits whose low 16 are the nearest integer in two's complement, for a value within the range of `i16`. Unlike a
/// cast, this is one vector instruction.
#[inline(always)]
pub fn round_to_low_bits(value: f32) -> u32 {
    // From 2²³ on, consecutive floats are consecutive integers.
    const SHIFT: f32 = 1.5 * (1 << 23) as f32;
    (value + SHIFT).to_bits()
}
