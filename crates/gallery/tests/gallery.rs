//! The embedded store, as its callers use it. The command line's tests hold both stores to one contract.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crosspose_gallery::*;
use tempfile::TempDir;

/// Wide enough that a few hundred rows fill several blocks.
const WIDTH: usize = 1000;

fn design(model: &str) -> Design {
    Design { model: model.into(), width: WIDTH, euclidean: true }
}

fn new() -> (TempDir, PathBuf, Gallery) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("g");
    let gallery = Gallery::open_or_create(&file, &design("model")).unwrap();
    (folder, file, gallery)
}

/// Row `i` is filled with `i + 0.25` and belongs to `person<i % 7>`.
fn add(gallery: &mut Gallery, rows: std::ops::Range<usize>) -> Result<Added> {
    let owned: Vec<_> = rows.map(|row| (format!("person{}", row % 7), vec![row as f32 + 0.25; WIDTH])).collect();
    gallery.add(
        &owned
            .iter()
            .map(|(identity, template)| Entry { identity, source: "x.png".into(), template })
            .collect::<Vec<_>>(),
    )
}

fn contents(snapshot: &Snapshot<'_>) -> Result<BTreeSet<(String, usize)>> {
    let mut rows = BTreeSet::new();
    snapshot.for_each(|entry| {
        rows.insert((entry.identity.to_owned(), entry.template.iter().sum::<f32>() as usize / WIDTH));
        Result::Ok(())
    })?;
    Ok(rows)
}

fn expected(rows: impl Iterator<Item = usize>) -> BTreeSet<(String, usize)> {
    rows.map(|row| (format!("person{}", row % 7), row)).collect()
}

#[test]
fn rows_survive_reopening_and_are_never_doubled() {
    let (_folder, file, mut gallery) = new();
    assert_eq!(add(&mut gallery, 0..150).unwrap(), Added { templates: 150, duplicates: 0 });
    assert_eq!(add(&mut gallery, 140..300).unwrap(), Added { templates: 150, duplicates: 10 });
    drop(gallery);
    let gallery = Gallery::open(&file).unwrap();
    let snapshot = gallery.snapshot().unwrap();
    assert_eq!(contents(&snapshot).unwrap(), expected(0..300));
    assert_eq!(snapshot.check().unwrap(), Counts { identities: 7, templates: 300 });
    assert_eq!(snapshot.identities().unwrap()[6], ("person6".into(), 42));
}

#[test]
fn a_removed_identity_is_erased_from_the_file() {
    let (folder, _, mut gallery) = new();
    add(&mut gallery, 0..200).unwrap();
    assert_eq!(gallery.remove(&["person3", "person3"]).unwrap(), 29);
    add(&mut gallery, 200..203).unwrap();
    assert_eq!(contents(&gallery.snapshot().unwrap()).unwrap(), expected((0..203).filter(|row| row % 7 != 3)));
    gallery.snapshot().unwrap().check().unwrap();

    let bytes: Vec<u8> = std::fs::read_dir(folder.path())
        .unwrap()
        .flat_map(|entry| std::fs::read(entry.unwrap().path()).unwrap())
        .collect();
    let holds = |needle: &[u8]| bytes.windows(needle.len()).any(|window| window == needle);
    assert!(holds(b"person4") && holds(&4.25f32.to_le_bytes().repeat(2)));
    assert!(
        !holds(b"person3") && !holds(&3.25f32.to_le_bytes().repeat(2)) && !holds(&199.25f32.to_le_bytes().repeat(2))
    );
}

#[test]
fn a_refused_change_changes_nothing() {
    let (_folder, _, mut gallery) = new();
    add(&mut gallery, 0..10).unwrap();
    assert!(
        matches!(gallery.remove(&["person1", "zed"]).unwrap_err().problem, Problem::UnknownIdentity(name) if name == "zed")
    );
    let entry = |template| Entry { identity: "new", source: "".into(), template };
    for bad in [&[1.0; WIDTH - 1][..], &[f32::NAN; WIDTH]] {
        assert!(matches!(
            gallery.add(&[entry(&[1.0; WIDTH]), entry(bad)]).unwrap_err().problem,
            Problem::BadTemplate(WIDTH)
        ));
    }
    assert_eq!(contents(&gallery.snapshot().unwrap()).unwrap(), expected(0..10));
}

#[test]
fn a_reader_keeps_its_view_while_two_writers_take_turns() {
    let (_folder, file, mut gallery) = new();
    add(&mut gallery, 0..5).unwrap();
    let snapshot = gallery.snapshot().unwrap();
    std::thread::scope(|scope| {
        for start in [5, 25] {
            let mut writer = Gallery::open(&file).unwrap();
            scope.spawn(move || {
                (start..start + 20).for_each(|row| assert_eq!(add(&mut writer, row..row + 1).unwrap().templates, 1))
            });
        }
    });
    assert_eq!(contents(&snapshot).unwrap(), expected(0..5));
    drop(snapshot);
    assert_eq!(contents(&gallery.snapshot().unwrap()).unwrap(), expected(0..45));
}

#[test]
fn other_files_are_refused_and_left_alone() {
    let (folder, file, gallery) = new();
    drop(gallery);
    assert!(matches!(Gallery::open_or_create(&file, &design("other")).unwrap_err().problem, Problem::OtherModel));
    assert!(matches!(Gallery::open(&folder.path().join("none")).unwrap_err().problem, Problem::Missing));

    let mut bytes = std::fs::read(&file).unwrap();
    // The last byte of SQLite's user version.
    bytes[63] = 2;
    std::fs::write(&file, bytes).unwrap();
    assert!(matches!(Gallery::open(&file).unwrap_err().problem, Problem::NewerVersion(2)));

    std::fs::write(&file, "path,identity\n".repeat(50)).unwrap();
    assert!(matches!(Gallery::open_or_create(&file, &design("model")).unwrap_err().problem, Problem::NotAGallery));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "path,identity\n".repeat(50));
}

#[test]
fn a_flipped_template_or_name_is_an_error() {
    let (_folder, file, mut gallery) = new();
    add(&mut gallery, 0..10).unwrap();
    drop(gallery);
    let whole = std::fs::read(&file).unwrap();
    for needle in [&8.25f32.to_le_bytes().repeat(4)[..], b"person5"] {
        let mut bytes = whole.clone();
        bytes[whole.windows(needle.len()).position(|window| window == needle).unwrap()] ^= 1;
        std::fs::write(&file, bytes).unwrap();
        let gallery = Gallery::open(&file).unwrap();
        let snapshot = gallery.snapshot().unwrap();
        assert!(matches!(contents(&snapshot).unwrap_err().problem, Problem::Damaged(_)));
        assert!(matches!(snapshot.check().unwrap_err().problem, Problem::Damaged(_)));
    }
}
