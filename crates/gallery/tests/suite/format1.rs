//! Files of format 1, as release 0.1.0 wrote them. The gallery holds rows 0 to 19, and its `-wal` adds rows 20 to 29.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crosspose_gallery::*;
use crosspose_search::{Euclidean, Rows};
use tempfile::TempDir;

use crate::actor::Actor;
use crate::support::*;

const GALLERY: &[u8] = include_bytes!("../fixtures/format1.gallery");
const WAL: &[u8] = include_bytes!("../fixtures/format1.gallery-wal");

/// The file `g` of a new folder, with this much of its `-wal` left beside it.
fn fixture_with(wal: &[u8]) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("g");
    std::fs::write(&file, GALLERY).unwrap();
    if !wal.is_empty() {
        std::fs::write(folder.path().join("g-wal"), wal).unwrap();
        std::fs::write(folder.path().join("g-shm"), [0; 32_768]).unwrap();
    }
    (folder, file)
}

/// The gallery with all 30 rows.
pub fn fixture() -> (TempDir, PathBuf) {
    fixture_with(WAL)
}

fn assert_holds_rows(snapshot: &Snapshot<'_>, count: usize) {
    let mut samples = all_samples(snapshot).unwrap();
    samples.sort_by(|a, b| a.template[0].total_cmp(&b.template[0]));
    assert_eq!(snapshot.check().unwrap(), Counts { identities: 7, samples: count, strangers: 0 });
    for (row, sample) in samples.iter().enumerate() {
        assert_eq!(*sample.template, [row as f32 + 0.25, (row % 3) as f32, -(row as f32), 0.5]);
        assert_eq!(sample.identity, format!("person{}", row % 7));
        assert_eq!(sample.source, format!("row {}", row % 20 + 2));
    }
}

/// Reads a gallery that has all 30 rows, migrates it, and changes it.
pub fn assert_migrates(location: &Path) {
    let gallery = open(location).with_index();
    let assert_whole = |snapshot: &Snapshot<'_>, version| {
        assert_eq!(snapshot.format_version(), version);
        assert_holds_rows(snapshot, 30);
        // What release 0.1.0 answers.
        let found = snapshot.search(&Query::new(&Euclidean, Rows::new(&[24.0, 1.0, -24.0, 0.0], 4), 3)).unwrap();
        assert_eq!(found, [[("person3".into(), 1.3125), ("person4".into(), 2.8125), ("person2".into(), 2.8125)]]);
        (all_samples(snapshot).unwrap(), snapshot.schema().clone(), snapshot.first_samples(3).unwrap())
    };
    let search = gallery.snapshot().unwrap();
    let before = assert_whole(&search, 1);
    gallery.write(SILENT).unwrap().add(&samples("abandoned", 3, 4)).unwrap();
    assert!(assert_whole(&gallery.snapshot().unwrap(), 1) == before);

    let mut writer = gallery.write(SILENT).unwrap();
    assert_eq!(writer.add(&before.0).unwrap(), Added { samples: 0, duplicates: 30 });
    assert!(assert_whole(&gallery.snapshot().unwrap(), 1) == before);
    writer.commit().unwrap();
    assert!(assert_whole(&gallery.snapshot().unwrap(), 2) == before && assert_whole(&search, 1) == before);
    drop(search);

    add(&gallery, "new", 2).unwrap();
    assert_eq!(gallery.remove(&["person1"]).unwrap(), 5);
    assert_eq!(census(&gallery).values().sum::<usize>(), 27);
}

#[test]
fn it_is_read_without_a_write_and_with_what_a_crash_left_beside_it() {
    for (wal, rows) in [(&[][..], 20), (WAL, 30), (&WAL[..WAL.len() - 1], 20)] {
        let (folder, file) = fixture_with(wal);
        let files = files_in(&folder);
        assert_holds_rows(&open(&file).snapshot().unwrap(), rows);
        assert!(std::fs::read(&file).unwrap() == GALLERY && files_in(&folder) == files);

        let set_mode = |mode| std::fs::set_permissions(&folder, PermissionsExt::from_mode(mode)).unwrap();
        set_mode(0o555);
        let mut reader = Actor::at(&file);
        reader.order("unprivileged");
        assert!(reader.order("search").contains("person6="));
        set_mode(0o700);

        open(&file).write(SILENT).unwrap().commit().unwrap();
        assert_holds_rows(&open(&file).snapshot().unwrap(), rows);
        assert_eq!(files_in(&folder), ["g"]);
    }
}

#[test]
fn the_first_change_migrates_it_whole() {
    let (folder, file) = fixture();
    assert_migrates(&file);
    assert!(files_in(&folder) == ["g"] && !has_trace_of("person1", &file));
}

#[test]
fn a_change_waits_until_the_earlier_release_has_closed_it() {
    let (_folder, file) = fixture();
    let mut writer = Actor::at(&file);
    // That release holds the file as any SQLite connection does.
    let earlier = rusqlite::Connection::open(&file).unwrap();
    earlier.execute_batch("BEGIN IMMEDIATE; UPDATE totals SET templates = 0").unwrap();
    assert!(writer.order("search").contains("person0=5"));
    writer.send("add new 1");
    std::thread::sleep(std::time::Duration::from_millis(200));
    assert_eq!(open(&file).snapshot().unwrap().format_version(), 1);
    drop(earlier);
    writer.receive().unwrap().unwrap();
    assert_eq!(census(&open(&file)).values().sum::<usize>(), 31);
}

#[test]
fn a_damaged_one_is_not_migrated() {
    let (_folder, file) = fixture_with(&[]);
    let mut bytes = GALLERY.to_vec();
    // The last byte of the page count.
    bytes[31] -= 1;
    std::fs::write(&file, &bytes).unwrap();
    assert_problem!(Gallery::open(&file).and_then(|gallery| add(&gallery, "new", 1)), Problem::Damaged(_));
    assert!(std::fs::read(&file).unwrap() == bytes);
}
