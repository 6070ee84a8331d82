//! The hardware that figures were measured on, and timing on it.

use std::hint::black_box;
use std::time::Instant;

fn field(name: &str) -> Option<String> {
    let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    info.lines().find_map(|line| line.strip_prefix(name)?.split_once(':')).map(|(_, value)| value.trim().into())
}

/// Whether Linux reports this processor flag.
pub fn has(flag: &str) -> bool {
    field("flags").is_some_and(|flags| flags.split(' ').any(|own| own == flag))
}

/// Such as "AMD EPYC, family 26 (AVX-512), 2 threads, linux".
pub fn describe() -> String {
    let vectors = [("avx512f", " (AVX-512)"), ("avx2", " (AVX2, no AVX-512)")].into_iter().find(|(flag, _)| has(flag));
    let (name, threads) = (field("model name").unwrap_or(std::env::consts::ARCH.into()), rayon::current_num_threads());
    // Virtual machines give many generations one name.
    let family = field("cpu family").map_or_default(|family| format!(", family {family}"));
    format!("{name}{family}{}, {threads} threads, {}", vectors.map_or("", |(_, name)| name), std::env::consts::OS)
}

/// The least time in seconds of as many runs as fit in `budget` seconds, and at least two, since the first
/// pays for fresh memory.
pub fn best_time<T>(budget: f64, mut run: impl FnMut() -> T) -> f64 {
    let (start, mut best) = (Instant::now(), f64::INFINITY);
    for _ in (0..).take_while(|&runs| runs < 2 || start.elapsed().as_secs_f64() < budget) {
        let one = Instant::now();
        black_box(run());
        best = best.min(one.elapsed().as_secs_f64());
    }
    best
}
