//! The laws that strangers' scores follow.

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};

/// What is believed of the mean of an exponential law: a Gamma distribution of its rate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lomax {
    /// The estimate of the mean.
    pub mean: f64,
    /// The number of observations that the estimate is worth.
    pub weight: f64,
}

impl Lomax {
    /// The belief after `count` more observations with this mean: the conjugate update.
    pub fn updated(self, mean: f64, count: f64) -> Self {
        let weight = self.weight + count;
        Self { mean: (self.weight * self.mean + count * mean) / weight, weight }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { mean: factor * self.mean, ..self }
    }

    /// Of two laws, the one whose 99th percentile is lower.
    pub fn or_lighter(self, other: Self) -> Self {
        let percentile = |law: Self| law.weight * law.mean * (100f64.ln() / law.weight).exp_m1();
        if percentile(other) < percentile(self) { other } else { self }
    }

    /// The chance that the next observation exceeds `value`. This posterior predictive law is Lomax's. It is heavier than
    /// the exponential while there are few observations, which is what makes a small gallery cautious.
    pub fn survival(self, value: f64) -> f64 {
        (-self.weight * (value / (self.weight * self.mean)).ln_1p()).exp()
    }
}

/// A normal law.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gaussian {
    pub mean: f64,
    pub deviation: f64,
}

impl Gaussian {
    const STANDARD: Self = Self { mean: 0.0, deviation: 1.0 };

    /// The mean and deviation of some values, of which there must be at least one.
    pub fn fit(values: &[f64]) -> Self {
        let mean = mean(values.iter().copied());
        Self { mean, deviation: self::mean(values.iter().map(|value| (value - mean).powi(2))).sqrt() }
    }

    /// The weighted average of two laws' means and variances. `other` has this `share` of the weight.
    pub fn blended(self, other: Self, share: f64) -> Self {
        let blend = |own: f64, other: f64| own + share * (other - own);
        let variance = blend(self.deviation.powi(2), other.deviation.powi(2));
        Self { mean: blend(self.mean, other.mean), deviation: variance.sqrt() }
    }

    /// The chance that an observation exceeds `value`.
    pub fn survival(self, value: f64) -> f64 {
        0.5 * libm::erfc((value - self.mean) / (self.deviation * SQRT_2))
    }

    /// The median of the greatest of `count` standard normal observations.
    pub fn median_maximum(count: usize) -> f64 {
        last_where(0.0, 10.0, |value| any_of(Self::STANDARD.survival(value), count as f64) > 0.5)
    }
}

pub(crate) fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}

/// The chance that any of `trials` independent events happens: Šidák's correction.
pub(crate) fn any_of(chance: f64, trials: f64) -> f64 {
    -(trials * (-chance).ln_1p()).exp_m1()
}

/// The point between `low` and `high` where `holds` stops being true, by bisection.
pub(crate) fn last_where(mut low: f64, mut high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..32 {
        let middle = low.midpoint(high);
        if holds(middle) {
            low = middle;
        } else {
            high = middle;
        }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are from SciPy 1.17: `lomax(4, scale=2).sf(3)`, `norm(0.1, 0.2).sf(0.9)` and
    /// `norm.ppf(0.5 ** (1 / 50))`.
    #[test]
    fn the_laws_agree_with_scipy() {
        assert!((Lomax { mean: 0.5, weight: 4.0 }.survival(3.0) - 0.0256).abs() < 1e-12);
        assert!((Gaussian { mean: 0.1, deviation: 0.2 }.survival(0.9) - 3.167124183311986e-5).abs() < 1e-15);
        assert!((Gaussian::median_maximum(50) - 2.2038).abs() < 1e-3);
    }
}
