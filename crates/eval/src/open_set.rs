//! Identification when some probes are not enrolled, as NIST defines it.

use serde::Serialize;

use crate::outcome::Outcome;

/// The two error rates of open-set identification at one threshold.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct OpenSetPoint {
    /// The FPIR asked for.
    pub target: f64,
    /// The share of probes with no mate that are given any identity.
    pub fpir: f64,
    /// The share of probes with a mate that do not get it at rank 1 within the threshold.
    pub fnir: f64,
}

/// The least FNIR with FPIR at or under `target`. None with fewer than `1 / target` probes that have no mate.
pub fn fnir_at_fpir(outcomes: &[Outcome], target: f64) -> Option<OpenSetPoint> {
    let mut strangers: Vec<f32> =
        outcomes.iter().filter(|o| o.mate.is_none()).filter_map(|o| Some(o.rival?.1)).collect();
    strangers.sort_by(f32::total_cmp);
    let allowed = (strangers.len() as f64 * target * (1.0 + 1e-12)) as usize;
    let mates = || outcomes.iter().filter_map(|outcome| outcome.mate);
    if allowed == 0 || mates().count() == 0 {
        return None;
    }
    // Everything strictly closer than the first stranger too many is accepted.
    let limit = strangers.get(allowed).copied().unwrap_or(f32::INFINITY);
    let missed = mates().filter(|mate| mate.rank > 1 || mate.distance >= limit).count();
    let fpir = strangers.partition_point(|&distance| distance < limit) as f64 / strangers.len() as f64;
    Some(OpenSetPoint { target, fpir, fnir: missed as f64 / mates().count() as f64 })
}
