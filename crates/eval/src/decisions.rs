//! What a system's own decisions do to mates and to strangers.

use serde::{Deserialize, Serialize};

/// The false accept rates at which decisions are also counted.
const RATES: [f64; 8] = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25];

/// What a system answered for one probe. The default is no answer for a stranger.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Attempt {
    /// Whether the probe's identity is enrolled.
    pub has_mate: bool,
    /// Whether that identity was ranked first.
    pub is_right: bool,
    /// Whether the first identity was given as a match.
    pub is_named: bool,
    /// Whether it was given as a possible match.
    pub is_possible: bool,
    /// The least false accept rate at which it would be a match. None if it would be at none.
    pub far: Option<f64>,
}

/// The answers against one gallery.
#[derive(Debug, Clone, PartialEq)]
pub struct OpenSetTrial {
    /// The number of enrolled identities.
    pub identities: usize,
    /// One for each probe.
    pub attempts: Vec<Attempt>,
}

/// What a user gets from a system's decisions. Rates are fractions, over the probes of all trials.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct NamingRates {
    /// The mean number of enrolled identities.
    pub gallery_identities: usize,
    /// The share of probes with a mate that are given its name as a match.
    pub mates_named: f64,
    /// The share of them that are given it as a match or as a possible one.
    pub mates_named_or_possible: f64,
    /// The share of probes with no mate that are given any name as a match. None if there are no such probes.
    pub strangers_named: Option<f64>,
}

/// What a system's decisions would do at one false accept rate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct DecisionPoint {
    /// The rate that is asked for.
    pub far: f64,
    /// The share of strangers that are then named.
    pub strangers_named: f64,
    /// The share of mates that are then named.
    pub mates_named: f64,
    /// The share of mates that the best threshold in hindsight names, while it names at most `far` of the strangers.
    pub mates_named_in_hindsight: f64,
}

/// A system's decisions under its own rule, and at other rates.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Decisions {
    /// NIST's false positive identification rate: the share of strangers named.
    pub fpir: Option<f64>,
    /// NIST's false negative identification rate: the share of mates that are not named.
    pub fnir: f64,
    /// The same in plain words, and the gallery's size.
    #[serde(flatten)]
    pub rates: NamingRates,
    /// In rising order of rate. It is empty if there are no strangers.
    pub by_far: Vec<DecisionPoint>,
}

/// The share of the mates, or of the strangers, for which something holds. None if there are none.
fn share(trials: &[OpenSetTrial], of_mates: bool, holds: impl Fn(&Attempt) -> bool) -> Option<f64> {
    let attempts = || trials.iter().flat_map(|trial| &trial.attempts).filter(|attempt| attempt.has_mate == of_mates);
    let count = attempts().count();
    (count > 0).then(|| attempts().filter(|attempt| holds(attempt)).count() as f64 / count as f64)
}

impl NamingRates {
    /// None if no probe has a mate.
    pub fn of(trials: &[OpenSetTrial]) -> Option<Self> {
        let mates_named = share(trials, true, |mate| mate.is_right && mate.is_named)?;
        let identities: usize = trials.iter().map(|trial| trial.identities).sum();
        Some(Self {
            gallery_identities: (identities as f64 / trials.len() as f64).round() as usize,
            mates_named,
            mates_named_or_possible: share(trials, true, |mate| mate.is_right && (mate.is_named || mate.is_possible))?,
            strangers_named: share(trials, false, |stranger| stranger.is_named),
        })
    }
}

impl Decisions {
    /// None if no probe has a mate.
    pub fn of(trials: &[OpenSetTrial]) -> Option<Self> {
        let rates = NamingRates::of(trials)?;
        let point = |far: f64| {
            let is_within = |attempt: &Attempt| attempt.far.is_some_and(|least| least <= far);
            Some(DecisionPoint {
                far,
                strangers_named: share(trials, false, is_within)?,
                mates_named: share(trials, true, |mate| mate.is_right && is_within(mate))?,
                mates_named_in_hindsight: mates_named_in_hindsight(trials, far)?,
            })
        };
        let by_far = RATES.into_iter().filter_map(point).collect();
        Some(Self { fpir: rates.strangers_named, fnir: 1.0 - rates.mates_named, rates, by_far })
    }
}

/// The share of mates that are named if each trial has the best threshold that names at most `rate` of its strangers.
/// None unless some trial has both mates and strangers.
pub fn mates_named_in_hindsight(trials: &[OpenSetTrial], rate: f64) -> Option<f64> {
    let mut mates = 0;
    let mut named = 0;
    for OpenSetTrial { attempts, .. } in trials {
        let score = |attempt: &Attempt| attempt.far.unwrap_or(f64::INFINITY);
        let mut strangers: Vec<f64> = attempts.iter().filter(|attempt| !attempt.has_mate).map(score).collect();
        strangers.sort_by(f64::total_cmp);
        // Everything that scores better than the first stranger too many is named.
        if let Some(&limit) = strangers.get((strangers.len() as f64 * rate) as usize) {
            mates += attempts.iter().filter(|attempt| attempt.has_mate).count();
            named += attempts.iter().filter(|attempt| attempt.is_right && score(attempt) < limit).count();
        }
    }
    (mates > 0).then(|| named as f64 / mates as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decisions_count_right_names_for_mates_and_any_name_for_strangers() {
        let attempt = |has_mate, is_right, far: f64| Attempt {
            has_mate,
            is_right,
            is_named: far <= 0.01,
            is_possible: far > 0.01 && far <= 0.25,
            far: Some(far),
        };
        let mates =
            [(true, 0.001), (false, 0.001), (true, 0.07), (true, 0.5)].map(|(right, far)| attempt(true, right, far));
        let strangers = [0.005, 0.6, 0.7, 0.8].map(|far| attempt(false, false, far));
        let decisions =
            Decisions::of(&[OpenSetTrial { identities: 3, attempts: [mates, strangers].concat() }]).unwrap();
        let rates = NamingRates {
            gallery_identities: 3,
            mates_named: 0.25,
            mates_named_or_possible: 0.5,
            strangers_named: Some(0.25),
        };
        assert_eq!((decisions.rates, decisions.fnir), (rates, 0.75));
        let last = DecisionPoint { far: 0.25, strangers_named: 0.25, mates_named: 0.5, mates_named_in_hindsight: 0.75 };
        assert_eq!(decisions.by_far.last(), Some(&last));
    }
}
