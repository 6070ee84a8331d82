//! The Python package, against the crate that it wraps.

use anyhow::Result;
use crosspose::core::{Progress, TrainingSet};
use crosspose::eval::TextTable;
use crosspose::{Method, Training};
use crosspose_benches::{Posed, gaussian};

use super::duration;
use super::fitting::{distances, save, timed};
use super::scratch::Scratch;
use super::searching::{SIZES, time_search};

fn row(job: String, rust: f64, python: f64, faiss: Option<f64>) -> Vec<String> {
    let against_faiss = faiss.map_or("-".into(), |faiss| format!("{:.1}", faiss / python));
    vec![job, duration(rust), duration(python), format!("{:.2}", python / rust), against_faiss]
}

pub fn against_rust(scratch: &Scratch) -> Result<TextTable> {
    scratch.install_package()?;
    let mut table = TextTable::new("Python", ["Job", "Rust", "Python", "Python over Rust", "Times as fast as faiss"]);
    for (rows, width) in SIZES {
        let gallery = gaussian(rows, width, 0);
        for count in [1, 1000] {
            let (times, rust) = time_search(scratch, &gallery, &gaussian(count, width, 7), &["search", "our_search"])?;
            table.rows.push(row(format!("search, {rows} x {width}, {count} at once"), rust, times[1], Some(times[0])));
        }
    }
    for (set, methods) in [
        (Posed::new(20, 3, 5, 1024), &[Method::Adpr][..]),
        (Posed::new(2000, 3, 5, 1920), &[Method::Adpr, Method::Kissme]),
        (Posed::new(2000, 3, 5, 384), &[Method::Auto]),
    ] {
        save(scratch, &set)?;
        let (features, first) = (set.features.rows(), set.features.rows().slice(0..10));
        for method in methods {
            let python = scratch.peer(&format!("our_fit {method}"))?;
            let (rust, fitted) = timed(|| {
                let samples = features.to_f64();
                let data = TrainingSet::new(samples.as_ref(), &set.identities)?.with_poses(&set.poses)?;
                Ok(Training { method: *method, ..Training::default() }.fit_vectors(&data, Progress::SILENT)?)
            })?;
            scratch.require_close(distances(fitted.matcher(), first, first)?.rows(), 1e-4)?;
            table.rows.push(row(format!("{method}, {} x {}", features.len(), features.width()), rust, python, None));
        }
    }
    Ok(table)
}
