//! Ten million rows in one gallery file. It takes 17 GB of disk.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Instant;

use anyhow::{Result, ensure};
use crosspose::dataset::NpyWriter;
use crosspose::eval::TextTable;
use crosspose_benches::gaussian;

use super::duration;
use super::scratch::Scratch;

const ROWS: usize = 10_000_000;
const PART_ROWS: usize = 100_000;
const WIDTH: usize = 128;
/// The time to add one row is the best of this many.
const ADDED_ROWS: u64 = 10;

/// The first `rows` rows, each its own identity. Later parts are the first with its values shifted along.
fn write_rows(scratch: &Scratch, name: &str, rows: usize) -> Result<String> {
    let create = |kind| File::create(scratch.path(&format!("{name}.{kind}"))).map(BufWriter::new);
    let (mut array, mut labels, values) =
        (NpyWriter::new(rows, WIDTH, create("npy")?)?, create("csv")?, gaussian(PART_ROWS + 1, WIDTH, 0).into_values());
    for (part, first) in (0..rows).step_by(PART_ROWS).enumerate() {
        array.push(&values[part..][..PART_ROWS.min(rows - first) * WIDTH])?;
    }
    array.finish()?;
    writeln!(labels, "identity")?;
    (0..rows).try_for_each(|row| writeln!(labels, "{row}"))?;
    labels.flush()?;
    Ok(format!("{name}.csv --vectors {name}.npy"))
}

pub fn ten_million(scratch: &Scratch) -> Result<TextTable> {
    let mut table =
        TextTable::new("A large gallery", [format!("{ROWS} x {WIDTH}"), "Time".into(), "Peak memory".into()]);
    let mut measure = |job: &str, line: String| {
        scratch
            .command(&line)
            .map(|(time, memory)| table.rows.push(vec![job.into(), duration(time), format!("{memory:.0} MB")]))
    };
    let (one, thousand) = (write_rows(scratch, "one", 1)?, write_rows(scratch, "thousand", 1000)?);
    scratch.prepare(&format!("train {thousand} --method nearest -o model"))?;
    measure(
        "enroll them all at once",
        format!("enroll scratch.gallery {} --model model", write_rows(scratch, "all", ROWS)?),
    )?;
    std::fs::rename(scratch.path("scratch.gallery"), scratch.path("large.gallery"))?;
    std::fs::remove_file(scratch.path("all.npy"))?;
    measure("identify 1 probe", format!("identify large.gallery {one}"))?;
    measure("identify 1,000 probes", format!("identify large.gallery {thousand}"))?;
    let answers = std::fs::read_to_string(scratch.path("stdout.txt"))?;
    ensure!(
        answers.lines().map(|line| line.split('\t').nth(1)?.parse().ok()).eq((0..1000).map(Some)),
        "a probe did not find itself"
    );

    scratch.prepare("gallery create empty.gallery --model model")?;
    for (job, gallery) in [("add one row to it", "large"), ("add one row to an empty gallery", "empty")] {
        let mut time = f64::INFINITY;
        for seed in 1..=ADDED_ROWS {
            // One vector cannot be enrolled under two names.
            scratch.save("new.npy", gaussian(1, WIDTH, seed).rows())?;
            let start = Instant::now();
            scratch.prepare(&format!("enroll {gallery}.gallery one.csv --vectors new.npy --identity new{seed}"))?;
            time = time.min(start.elapsed().as_secs_f64());
        }
        table.rows.push(vec![job.into(), duration(time), "-".into()]);
    }
    Ok(table)
}
