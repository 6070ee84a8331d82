//! `cargo bench`, or `cargo bench -- matching` for one group.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion};
use crosspose::core::Progress;
use crosspose::search::{Euclidean, Index, Search};
use crosspose::{Method, Training};
use crosspose_benches::{Matching, Posed, gaussian};

/// One probe against 80 gallery rows, as the number of subspaces grows.
fn matching(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("matching");
    for subspaces in [2, 4, 6, 8, 16, 32, 64] {
        let cases = LazyCell::new(|| Matching::descriptors(subspaces).unwrap());
        for (index, name) in ["dpfd-explicit", "dpfd-compact", "adpr-unfolded", "adpr-folded"].into_iter().enumerate() {
            group.bench_function(BenchmarkId::new(name, subspaces), |bencher| {
                let case = &cases[index];
                bencher.iter(|| case.run().unwrap());
            });
        }
    }
}

/// Every method, at the size of the COIL-20 protocol and ten times that.
fn fitting(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("fitting");
    for identities in [20, 200] {
        let set = Posed::new(identities, 3, 5, 1024);
        for method in Method::ALL.into_iter().filter(|method| method.learns()) {
            group.bench_function(BenchmarkId::new(method.name(), set.identities.len()), |bencher| {
                let training = Training { method, ..Training::default() };
                bencher.iter(|| training.fit_vectors(&set.data().unwrap(), Progress::SILENT).unwrap());
            });
        }
    }
}

/// The ten nearest identities among 100,000 rows of 256 values.
fn searching(criterion: &mut Criterion) {
    let (gallery, identities) = (LazyCell::new(|| gaussian(100_000, 256, 0)), (0..100_000).collect::<Vec<u64>>());
    let mut group = criterion.benchmark_group("searching");
    for probes in [1, 1000].map(|count| gaussian(count, 256, 1)) {
        group.bench_function(BenchmarkId::from_parameter(probes.len()), |bencher| {
            let index = Index::new(gallery.rows(), &identities);
            bencher.iter(|| {
                let mut search = Search::new(&Euclidean, probes.rows(), 10);
                search.scan_index(&index);
                search.finish()
            });
        });
    }
}

fn main() {
    let quick = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300));
    let mut criterion = quick.measurement_time(Duration::from_secs(1)).configure_from_args();
    [matching, fitting, searching].into_iter().for_each(|group| group(&mut criterion));
    criterion.final_summary();
}
