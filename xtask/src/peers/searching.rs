//! The ten nearest rows, against faiss's IndexFlatL2.

use anyhow::Result;
use crosspose::core::{Rows, Side, Vectors};
use crosspose::eval::TextTable;
use crosspose::search::{Euclidean, Index, Search};
use crosspose::{IdentifyOptions, Input, Job, Method, Recogniser, Training, unlabelled};
use crosspose_benches::gaussian;

use super::scratch::{BUDGET_SECONDS, Scratch};
use super::{race, race_table};
use crate::machine::best_time;

pub const SIZES: [(usize, usize); 3] = [(1_000, 128), (100_000, 256), (1_000_000, 128)];
const TOP: usize = 10;

/// As many rows as are wanted, each on the line through two real templates, with a little noise.
fn like_real(real: &Vectors, rows: usize, width: usize, seed: u64) -> Vectors {
    let (mut values, picks) = (gaussian(rows, width, seed), gaussian(rows, 3, seed + 1));
    for (row, pick) in picks.rows().iter().enumerate() {
        let [a, b] = [0, 1].map(|index| real.row(pick[index].to_bits() as usize % real.len()));
        for (j, value) in values.row_mut(row).iter_mut().enumerate() {
            *value = a[j] + (0.5 * pick[2] + 0.3 * *value) * (b[j] - a[j]);
        }
    }
    values
}

/// The times of these cases of peers.py, whose answers must be ours, and our own.
pub fn time_search(scratch: &Scratch, gallery: &Vectors, probes: &Vectors, cases: &[&str]) -> Result<(Vec<f64>, f64)> {
    let index = Index::new(gallery.rows(), (0..gallery.len() as u64).collect::<Vec<_>>());
    let search = || {
        let mut search = Search::new(&Euclidean, probes.rows(), TOP);
        search.scan_index(&index);
        search.finish()
    };
    scratch.save("gallery.npy", gallery.rows())?;
    scratch.save("probes.npy", probes.rows())?;
    let distances: Vec<f32> = search().concat().iter().map(|found| found.distance).collect();
    let checked = |case: &&str| {
        let time = scratch.peer(case)?;
        scratch.require_close(Rows::new(&distances, TOP), 1e-4).map(|()| time)
    };
    Ok((cases.iter().map(checked).collect::<Result<_>>()?, best_time(BUDGET_SECONDS, search)))
}

pub fn in_memory(scratch: &Scratch) -> Result<TextTable> {
    let (input, job) = (Input::images(scratch.london.clone()), Job::default());
    let real = Training { method: Method::Adpr, ..Training::default() }.train(&input, &job)?.embed(
        Side::Gallery,
        &input,
        &job,
    )?;
    let mut table = race_table("Search in memory");
    for ((rows, width), kind) in ["Gaussian", "ADPR-like"].into_iter().flat_map(|kind| SIZES.map(|size| (size, kind))) {
        let draw = |rows, seed| {
            if kind == "Gaussian" { gaussian(rows, width, seed) } else { like_real(&real, rows, width, seed) }
        };
        let gallery = draw(rows, 0);
        for probes in [1, 1000].map(|count| draw(count, 7)) {
            let (faiss, ours) = time_search(scratch, &gallery, &probes, &["search"])?;
            table.rows.push(race(
                &format!("{kind}, {rows} x {width}, {} at once", probes.len()),
                "faiss",
                faiss[0],
                ours,
            ));
        }
    }
    Ok(table)
}

/// One probe through a gallery that is open, with its names and its decision.
pub fn open_gallery(scratch: &Scratch) -> Result<TextTable> {
    scratch.install_package()?;
    let mut table = race_table("An open gallery");
    for (rows, width) in [SIZES[0], (200_000, 256)] {
        let (gallery, probe) = (gaussian(rows, width, 0), gaussian(1, width, 7));
        let (faiss, _) = time_search(scratch, &gallery, &probe, &["search"])?;
        write_identities(scratch, "gallery.csv", rows)?;
        scratch.prepare("train gallery.csv --vectors gallery.npy --method nearest --closed-set -o nearest.model")?;
        scratch.prepare("enroll open.gallery gallery.csv --vectors gallery.npy --model nearest.model")?;
        scratch.prepare("gallery rule open.gallery --far 0.01")?;

        let recogniser = Recogniser::open(scratch.path("open.gallery"))?;
        let input = Input::with_vectors(unlabelled(1), probe.rows())?;
        let (options, job) = (IdentifyOptions { top: TOP, ..IdentifyOptions::default() }, Job::default());
        let identify = || recogniser.identify_all(&input, &options, &job);
        let distances: Vec<f32> = identify()?[0].matches.iter().map(|found| found.distance).collect();
        scratch.require_close(Rows::new(&distances, TOP), 1e-4)?;
        let job = format!("one probe, {rows} x {width}");
        table.rows.push(race(&format!("{job}, Rust"), "faiss", faiss[0], best_time(BUDGET_SECONDS, identify)));
        table.rows.push(race(&format!("{job}, Python"), "faiss", faiss[0], scratch.peer("our_gallery")?));
        scratch.require_close(Rows::new(&distances, TOP), 1e-4)?;
        std::fs::remove_file(scratch.path("open.gallery"))?;
    }
    Ok(table)
}

/// A manifest in which each row is an identity of its own.
fn write_identities(scratch: &Scratch, name: &str, rows: usize) -> std::io::Result<()> {
    std::fs::write(scratch.path(name), (0..rows).fold("identity\n".to_owned(), |text, row| text + &format!("{row}\n")))
}

pub fn whole_process(scratch: &Scratch) -> Result<TextTable> {
    let ((rows, width), mut table) = (SIZES[2], race_table("A whole process"));
    write_identities(scratch, "gallery.csv", rows)?;
    scratch.save("gallery.npy", gaussian(rows, width, 0).rows())?;
    scratch.prepare("train gallery.csv --vectors gallery.npy --method nearest -o nearest.model")?;
    scratch.prepare("enroll million.gallery gallery.csv --vectors gallery.npy --model nearest.model")?;
    scratch.peer("write_index")?;
    for count in [1, 1000] {
        write_identities(scratch, "probes.csv", count)?;
        scratch.save("probes.npy", gaussian(count, width, 7).rows())?;
        let theirs = scratch.peer_process("read_and_search")?;
        let (ours, _) = scratch.command("identify million.gallery probes.csv --vectors probes.npy --top 10 --json")?;
        let mut distances = Vec::new();
        for line in std::fs::read_to_string(scratch.path("stdout.txt"))?.lines() {
            let answer: serde_json::Value = serde_json::from_str(line)?;
            distances
                .extend((0..TOP).map(|rank| answer["matches"][rank]["distance"].as_f64().unwrap_or(f64::MAX) as f32));
        }
        scratch.require_close(Rows::new(&distances, TOP), 1e-4)?;
        table.rows.push(race(
            &format!("identify, {rows} x {width}, {count} at once"),
            "Python and faiss",
            theirs,
            ours,
        ));
    }
    Ok(table)
}
