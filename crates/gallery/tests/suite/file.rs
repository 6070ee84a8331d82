//! A file, within one process: erasure, damage, and other files in its place.

use std::assert_matches;
use std::cell::RefCell;
use std::ops::ControlFlow;

use crosspose_gallery::*;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;

#[test]
fn what_is_removed_leaves_no_trace_in_the_bytes() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let names: Vec<_> = (0..20).map(|number| format!("person{number}.")).collect();
    for _ in 0..3 {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("g");
        let gallery = Gallery::create(&file, &schema(4), &[], &[]).unwrap();
        // Interleaved rows of many sizes make SQLite move them within their pages, as the pages empty.
        let mut batch: Vec<_> = names.iter().flat_map(|name| samples(name, 25, 4)).collect();
        batch.shuffle(&mut random);
        for sample in &mut batch {
            sample.source = sample.identity.repeat(random.random_range(1..270)).into();
        }
        let mut writer = gallery.write(SILENT).unwrap();
        writer.add(&batch).unwrap();
        writer.commit().unwrap();
        for name in &names {
            assert!(has_trace_of(name, &file));
            gallery.remove(&[name]).unwrap();
            assert!(!has_trace_of(name, &file), "{name}");
        }
        assert!(census(&gallery).is_empty() && files_in(&folder) == ["g"]);
    }
}

#[test]
fn what_is_replaced_or_abandoned_leaves_no_trace_in_the_bytes() {
    let (_folder, file, gallery) = new_file();
    let holds = |text: &str| position_of(text.as_bytes(), &std::fs::read(&file).unwrap()).is_some();
    let mut writer = gallery.write(SILENT).unwrap();
    writer.add(&[Sample { identity: "misspelt".into(), ..samples("ada", 1, WIDTH).remove(0) }]).unwrap();
    writer.add_strangers(&samples("passer-by", 1, WIDTH)).unwrap();
    writer.commit().unwrap();
    assert!(holds("misspelt") && holds("a model of 500") && has_trace_of("passer-by", &file));

    let mut writer = gallery.write(SILENT).unwrap();
    writer.rename("misspelt", "ada").unwrap();
    writer.remove_samples(&[2]).unwrap();
    writer.reencode(&Schema { model: "another".into(), ..schema(WIDTH) }, |_| Result::Ok(())).unwrap();
    writer.commit().unwrap();
    gallery.write(SILENT).unwrap().add(&samples("abandoned", 50, WIDTH)).unwrap();
    assert!(!holds("misspelt") && !holds("a model of 500"));
    assert!(!has_trace_of("passer-by", &file) && !has_trace_of("abandoned", &file));
}

#[test]
fn a_removal_during_a_search_says_that_it_waits_and_lets_writers_in() {
    let (_folder, file, gallery) = new_file();
    add(&gallery, "ada lovelace", 40).unwrap();
    let search = RefCell::new(Some(gallery.snapshot().unwrap()));
    let progress = |step| {
        if let Some(search) = search.take().filter(|_| step == Step::WaitingForReaders) {
            add(&gallery, "bo", 3).unwrap();
            assert_eq!(census(&gallery), census_of(&[("bo", 3)]));
            assert_eq!(search_all(&search).unwrap(), census_of(&[("ada lovelace", 40)]));
        }
        ControlFlow::Continue(())
    };
    let mut writer = gallery.write(&progress).unwrap();
    writer.remove_identities(&["ada lovelace"]).unwrap();
    writer.commit().unwrap();
    assert!(!has_trace_of("ada lovelace", &file) && census(&gallery).contains_key("bo"));
}

#[test]
fn a_cancelled_removal_says_that_it_has_not_erased_and_can_be_repeated() {
    let (_folder, file, gallery) = new_file();
    add(&gallery, "ada lovelace", 40).unwrap();
    let search = gallery.snapshot().unwrap();
    assert_problem!(remove_impatiently(&gallery, "ada lovelace"), Problem::NotErased(_));
    assert!(has_trace_of("ada lovelace", &file) && census(&gallery).is_empty());
    drop(search);
    assert_eq!(gallery.remove(&["ada lovelace"]).unwrap(), 0);
    assert!(!has_trace_of("ada lovelace", &file));
    assert_problem!(gallery.remove(&["ada lovelace"]), Problem::UnknownIdentity(_));
}

#[test]
fn a_gallery_put_in_the_place_of_an_open_one_is_whole_and_is_used() {
    let (folder, file, service) = new_file();
    let service = service.with_index();
    let new = folder.path().join("new");
    add(&service, "old", 5).unwrap();
    let search = service.snapshot().unwrap();
    let mut writer = service.write(SILENT).unwrap();
    writer.add(&samples("late", 5, WIDTH)).unwrap();
    add(&create(&new), "new", 70).unwrap();
    std::fs::rename(&new, &file).unwrap();

    assert_problem!(writer.commit(), Problem::Replaced);
    assert_eq!(search_all(&search).unwrap(), census_of(&[("old", 5)]));
    add(&service, "next", 1).unwrap();
    assert_eq!(census(&service), census_of(&[("new", 70), ("next", 1)]));

    // Copying over it keeps the inode.
    add(&create(&new), "restored", 2).unwrap();
    std::fs::copy(&new, &file).unwrap();
    assert_eq!(census(&service), census_of(&[("restored", 2)]));
}

#[test]
fn the_file_alone_is_the_whole_gallery_while_it_is_in_use() {
    let (folder, file, gallery) = new_file();
    let _search = gallery.snapshot().unwrap();
    add(&gallery, "ada", 40).unwrap();
    let mut writer = gallery.write(SILENT).unwrap();
    writer.add(&samples("bo", 40, WIDTH)).unwrap();
    assert_eq!(files_in(&folder), ["g"]);
    std::fs::copy(file, folder.path().join("copy")).unwrap();
    writer.commit().unwrap();
    assert_eq!(census(&open(folder.path().join("copy"))), census_of(&[("ada", 40)]));
}

#[test]
fn threads_share_one_gallery() {
    let (_folder, _, gallery) = new_file();
    let gallery = &gallery.with_index();
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || {
                for round in 0..5 {
                    let name = format!("{thread}-{round}");
                    add(gallery, &name, 3).unwrap();
                    let found = search_all(&gallery.snapshot().unwrap()).unwrap();
                    assert!(found.contains_key(&name) && found.values().all(|&count| count == 3));
                }
            });
        }
    });
    assert_eq!(census(gallery).len(), 40);
}

#[test]
fn an_index_of_several_segments_follows_another_handle() {
    let (_folder, file, gallery) = new_file();
    let service = open(&file).with_index();
    let mut writer = gallery.write(SILENT).unwrap();
    // A segment holds about 8,400 of these.
    for name in ["ada", "bo", "cy"] {
        writer.add(&samples(name, 4400, WIDTH)).unwrap();
    }
    writer.commit().unwrap();
    let found = || search_all(&service.snapshot().unwrap()).unwrap();
    assert_eq!(found(), census_of(&[("ada", 4400), ("bo", 4400), ("cy", 4400)]));
    add(&gallery, "di", 1).unwrap();
    assert_eq!(found().len(), 4);
    gallery.remove(&["ada", "bo"]).unwrap();
    assert_eq!(found(), census_of(&[("cy", 4400), ("di", 1)]));
}

#[test]
fn a_refused_step_spoils_its_whole_change() {
    let (_folder, _, gallery) = new_file();
    add(&gallery, "ada", 2).unwrap();
    assert_problem!(gallery.remove(&["ada", "zed"]), Problem::UnknownIdentity(name) if name == "zed");
    for template in [vec![1.0; WIDTH - 1], vec![f32::NAN; WIDTH]] {
        let mut writer = gallery.write(SILENT).unwrap();
        writer.add(&samples("bo", 2, WIDTH)).unwrap();
        let bad = Sample { template: template.into(), ..Sample::default() };
        assert_problem!(writer.add(&[bad]), Problem::BadTemplate(WIDTH));
        assert_problem!(writer.commit(), Problem::Aborted);
    }
    assert_problem!(gallery.build_index(), Problem::Unsupported(_));
    assert_eq!(census(&gallery), census_of(&[("ada", 2)]));
}

#[test]
fn other_files_are_refused_and_left_alone() {
    let (folder, file, gallery) = new_file();
    assert_problem!(Gallery::create(&file, &schema(WIDTH), &[], &[]), Problem::Exists);
    assert_problem!(Gallery::open(&folder.path().join("none")), Problem::Missing);
    assert_problem!(Gallery::open(folder.path()), Problem::NotAGallery);

    let mut newer = std::fs::read(&file).unwrap();
    // The last byte of SQLite's user version.
    newer[63] = 3;
    std::fs::write(&file, newer).unwrap();
    assert_problem!(gallery.write(SILENT), Problem::NewerVersion(3));

    for text in [String::new(), "path,identity\n".repeat(50)] {
        std::fs::write(&file, &text).unwrap();
        assert_problem!(Gallery::open_or_create(&file, &schema(WIDTH), &[]), Problem::NotAGallery);
        assert_problem!(gallery.write(SILENT), Problem::NotAGallery);
        assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn damage_is_an_error_or_changes_no_answer() {
    let (_folder, file, gallery) = new_file();
    add(&gallery, "ada", 4).unwrap();
    // An earlier reader keeps the next change in the log, so that the log is damaged too.
    let search = gallery.snapshot().unwrap();
    add(&gallery, "bo", 4).unwrap();
    drop(search);
    let read_all = || {
        let gallery = Gallery::open(&file)?;
        let snapshot = gallery.snapshot()?;
        let found = search_all(&snapshot);
        snapshot.check()?;
        Result::Ok((found.ok(), all_samples(&snapshot)?, snapshot.schema().clone(), snapshot.decision().clone()))
    };
    let whole = std::fs::read(&file).unwrap();
    let expected = read_all().unwrap();

    let mut random = ChaCha8Rng::seed_from_u64(2);
    let used: Vec<usize> = (100..whole.len()).filter(|&offset| whole[offset] != 0).collect();
    let table = whole.len() / 16_384 * 16_384;
    // The ends of pages hold the rows' names, ids and checksums.
    let rows =
        used.iter().copied().filter(|offset| offset % 16_384 > 16_200 || offset % 16_384 < 20 || *offset > table);
    let mut refused = 0;
    for offset in rows.step_by(3).chain(used.iter().copied().step_by(499)) {
        let mut bytes = whole.clone();
        bytes[offset] ^= 1 << random.random_range(0..8);
        std::fs::write(&file, bytes).unwrap();
        match read_all() {
            Ok(found) => assert!(found == expected, "byte {offset}"),
            Err(error) => {
                assert_matches!(error.problem, Problem::Damaged(_) | Problem::NotAGallery, "byte {offset}: {error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 200, "{refused}");
    for length in [100, whole.len() / 2, whole.len() - 1] {
        std::fs::write(&file, &whole[..length]).unwrap();
        assert_problem!(read_all(), Problem::Damaged(_));
    }
}

#[test]
fn a_writer_does_not_cut_the_file_to_a_damaged_page_count() {
    let (_folder, file, gallery) = new_file();
    add(&gallery, "ada", 40).unwrap();
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[31] -= 2;
    std::fs::write(&file, &bytes).unwrap();
    assert_problem!(add(&gallery, "bo", 1), Problem::Damaged(_));
    assert!(std::fs::read(&file).unwrap() == bytes);
}
