//! Fills a new gallery with random templates in one change, and times one probe at a time.
//!
//! ```sh
//! cargo bench -p crosspose-gallery --features postgres --bench timing -- SAMPLES WIDTH GALLERY [SHARD...]
//! ```

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use crosspose_gallery::{Gallery, Query, SILENT, Sample, Schema, is_database};
use crosspose_search::{Euclidean, Index, Rows, Search};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SAMPLES_PER_IDENTITY: usize = 4;
const BATCH: usize = 4096;
const TOP: usize = 3;
/// A larger gallery is only filled.
const MAX_SEARCHED_VALUES: usize = 1 << 27;

fn template(seed: usize, width: usize) -> Vec<f32> {
    ChaCha8Rng::seed_from_u64(seed as u64).random_iter().take(width).collect()
}

fn fill(gallery: &Gallery, count: usize, width: usize) -> crosspose_gallery::Result<()> {
    let sample = |row: usize| Sample {
        identity: format!("person{}", row / SAMPLES_PER_IDENTITY).into(),
        source: format!("row {row}").into(),
        template: template(row, width).into(),
        ..Sample::default()
    };
    let mut writer = gallery.write(SILENT)?;
    for start in (0..count).step_by(BATCH) {
        writer.add(&(start..count.min(start + BATCH)).map(sample).collect::<Vec<_>>())?;
    }
    writer.commit()
}

/// The median time over two seconds of probes, each of which is new.
fn median(width: usize, search: impl Fn(Rows<'_>)) -> Duration {
    let mut times = Vec::new();
    while times.len() < 9 || times.iter().sum::<Duration>() < Duration::from_secs(2) && times.len() < 5000 {
        let probe = template(usize::MAX - times.len(), width);
        let start = Instant::now();
        search(Rows::new(&probe, width));
        times.push(start.elapsed());
    }
    times.sort();
    times[times.len() / 2]
}

/// Takes a snapshot, searches it, and reads the samples of the identities that are found.
fn identify(gallery: &Gallery, probe: Rows<'_>) {
    let snapshot = gallery.snapshot().unwrap();
    let found = snapshot.search(&Query::new(&Euclidean, probe, TOP)).unwrap();
    let names: Vec<&str> = found[0].iter().map(|(name, _)| name.as_str()).collect();
    black_box(snapshot.samples_of(&names).unwrap());
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [count, width, location, shards @ ..] = arguments.as_slice() else {
        println!("give SAMPLES WIDTH GALLERY [SHARD...]");
        return Ok(());
    };
    let (count, width): (usize, usize) = (count.parse()?, width.parse()?);
    let shards: Vec<&Path> = shards.iter().map(Path::new).collect();
    let schema = Schema { model: Vec::new(), fingerprint: 0, width, euclidean: true };
    let gallery = Gallery::create(location.as_ref(), &schema, &[], &shards)?;
    let start = Instant::now();
    fill(&gallery, count, width)?;
    println!("enrolling        {:.1?}", start.elapsed());
    if count * width > MAX_SEARCHED_VALUES {
        return Ok(());
    }
    println!("a probe          {:.1?}", median(width, |probe| identify(&gallery, probe)));
    if is_database(gallery.location()) {
        return Ok(());
    }
    let gallery = gallery.with_index();
    println!("with its index   {:.1?}", median(width, |probe| identify(&gallery, probe)));

    let values: Vec<f32> = (0..count).flat_map(|row| template(row, width)).collect();
    let identities: Vec<u64> = (0..count).map(|row| (row / SAMPLES_PER_IDENTITY) as u64).collect();
    let index = Index::new(Rows::new(&values, width), identities);
    let search_index = |probe: Rows<'_>| {
        let mut search = Search::new(&Euclidean, probe, TOP);
        search.scan_index(&index);
        black_box(search.finish());
    };
    println!("a bare index     {:.1?}", median(width, search_index));
    Ok(())
}
