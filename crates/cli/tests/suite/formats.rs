//! Files of each released format, which every later release must open to the same answers, and damage to them.
//!
//! The fixtures in `format1` and `format2` hold rendered heads. They are never made again.

use std::path::{Path, PathBuf};

use crosspose::dataset::{Listing, ReadOptions, VectorFile};
use crosspose::{IdentifyOptions, Input, Job, Model, Recogniser};
use serde_json::Value;

use crate::Desk;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format1").join(name)
}

fn desk() -> Desk {
    desk_with(&fixture(""))
}

fn desk_with(folder: &Path) -> Desk {
    let desk = Desk::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        std::fs::copy(entry.as_ref().unwrap().path(), desk.0.path().join(entry.unwrap().file_name())).unwrap();
    }
    desk
}

/// The files of format 2, and the answers that they gave when written.
fn version_2() -> (Desk, Value) {
    let desk = desk_with(&fixture("../format2"));
    let expected = serde_json::from_slice(&desk.read("answers.json")).unwrap();
    (desk, expected)
}

fn close(a: &Value, b: &Value) -> bool {
    (a.as_f64().unwrap() / b.as_f64().unwrap() - 1.0).abs() < 1e-3
}

#[track_caller]
fn assert_same_ranking(found: &Value, expected: &Value) {
    let [found, expected] = [found, expected].map(|answer| answer["matches"].as_array().unwrap());
    let is_same = |(a, b): (&Value, &Value)| a["identity"] == b["identity"] && close(&a["distance"], &b["distance"]);
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_same), "{found:?}");
}

/// The gallery of format 2 has learned a layer, and has boxes, a known stranger and a rule of its own.
fn assert_version_2_gallery(desk: &Desk, gallery: &str, expected: &Value) {
    assert_same_ranking(&desk.json(&format!("identify {gallery} side.png"))[0], &expected["identify"]);
    assert_eq!(desk.run(&format!("gallery list {gallery} --samples")), expected["samples"].as_str().unwrap());
    let answers = desk.json(&format!("identify {gallery} front.png stranger.png"));
    assert!(answers[0]["status"] == "match" && answers[1]["far"] == 1.0, "{answers:?}");
    desk.run(&format!("enroll {gallery} side.png --identity new"));
    assert_eq!(desk.run(&format!("gallery check {gallery}")), expected["check"].as_str().unwrap());
}

#[test]
fn version_2_files_give_the_answers_that_they_gave_when_written() {
    let (desk, expected) = version_2();
    for (model, distance) in expected["verify"].as_object().unwrap() {
        assert!(close(&desk.json(&format!("verify {model} side.png front.png"))[0]["distance"], distance), "{model}");
    }
    assert_version_2_gallery(&desk, "heads.gallery", &expected);
}

#[test]
#[cfg(unix)]
#[cfg_attr(not(postgres), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn version_2_tables_give_the_answers_that_they_gave_when_written() {
    let (desk, expected) = version_2();
    let server = crate::servers::Server::start();
    server.restore(&desk.text("heads.sql"));
    assert_version_2_gallery(&desk, &server.url(), &expected);
}

#[test]
fn version_1_files_give_the_answers_that_they_gave_when_written() {
    let desk = desk();
    let expected: Value = serde_json::from_slice(&desk.read("answers.json")).unwrap();
    for (model, distance) in expected["verify"].as_object().unwrap() {
        assert!(close(&desk.json(&format!("verify {model} side.png front.png"))[0]["distance"], distance), "{model}");
        let migrated = Model::load(&desk.path(model)).unwrap();
        assert!(Model::from_bytes(&migrated.to_bytes(), Path::new(model)).unwrap() == migrated, "{model}");
        desk.run(&format!("enroll {model}.new front.png --identity one --model {model}"));
        assert_eq!(desk.json(&format!("identify {model}.new front.png"))[0]["status"], "match", "{model}");
    }
    assert_same_ranking(&desk.json("identify heads.gallery side.png")[0], &expected["identify"]);
    desk.run("enroll heads.gallery side.png --identity new --model adpr.model");
    assert_eq!(desk.run("gallery check heads.gallery"), "ok: 7 templates of 7 identities\n");
}

/// `names.gallery` has the model `auto.model`. It holds `front.png` as "crème" in Unicode's composed form, and `side.png`
/// as the same name in its decomposed form.
#[test]
fn a_version_1_gallery_is_read_unchanged_and_its_two_spellings_of_a_name_are_one() {
    let desk = desk();
    let whole = desk.read("names.gallery");
    let read = || (desk.run("gallery list names.gallery"), desk.json("identify names.gallery front.png side.png"));
    let (listed, answers) = read();
    assert_eq!(listed, "crème\t2\n");
    assert!(
        answers.iter().all(|answer| answer["identity"] == "crème" && answer["matches"].as_array().unwrap().len() == 1)
    );
    desk.fails("learn names.gallery", &["before galleries kept features"]);
    desk.run("gallery create copy --model auto.model");
    desk.run("gallery copy names.gallery copy");
    assert!(desk.read("names.gallery") == whole && desk.run("gallery list copy") == listed);

    desk.run("gallery rule names.gallery --far 0.01");
    assert!(read() == (listed, answers) && desk.json("gallery info names.gallery")[0]["gallery_format"] == 2);
    desk.write("names.gallery", whole);
    assert!(desk.run("gallery remove names.gallery cre\u{300}me").starts_with("removed 2 "));
}

/// Seeded damage: one time in five the file is cut, and otherwise a byte is changed. Where `whole` is mostly empty
/// pages, the bytes in use are picked three times in four.
fn damaged(whole: &[u8], count: u64) -> impl Iterator<Item = Vec<u8>> {
    let used: Vec<usize> = (0..whole.len())
        .filter(|&at| whole[at.saturating_sub(2)..whole.len().min(at + 3)].iter().any(|&byte| byte != 0))
        .collect();
    (1..=count).map(move |seed| {
        let draw = |salt: u64| {
            ((seed * 7 + salt).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
                >> 33) as usize
        };
        let (mut bytes, at) =
            (whole.to_vec(), if seed % 4 == 0 { draw(0) % whole.len() } else { used[draw(0) % used.len()] });
        if seed % 5 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] ^= 1 + (draw(1) % 255) as u8
        }
        bytes
    })
}

#[test]
fn a_damaged_model_is_an_error() {
    let whole = std::fs::read(fixture("auto.model")).unwrap();
    assert!(damaged(&whole, 2000).all(|bytes| Model::from_bytes(&bytes, Path::new("m")).is_err()));
}

#[test]
fn a_damaged_gallery_gives_an_error_or_the_same_answers() {
    let (desk, probe) = (desk(), Input::images(Listing::open(&[fixture("side.png")]).unwrap()));
    let read = || -> [Option<String>; 3] {
        let Ok(recogniser) = Recogniser::open(desk.path("heads.gallery")) else { return [None, None, None] };
        let answers = recogniser
            .identify_all(&probe, &IdentifyOptions { top: 9, ..Default::default() }, &Job::default())
            .ok()
            .map(|answers| format!("{answers:?}"));
        let Ok(snapshot) = recogniser.gallery().snapshot() else { return [answers, None, None] };
        let mut entries = Vec::new();
        let listed = snapshot.for_each(|entry| {
            entries.push(format!("{entry:?}"));
            crosspose::Result::Ok(())
        });
        let found =
            [answers, snapshot.identities().ok().map(|all| format!("{all:?}")), listed.ok().map(|()| entries.concat())];
        assert!(found.iter().all(Option::is_some) || snapshot.check().is_err(), "the check missed damage");
        found
    };
    let (whole, expected, mut noticed) = (desk.read("heads.gallery"), read(), 0);
    for (seed, bytes) in damaged(&whole, 5000).enumerate() {
        desk.write("heads.gallery", bytes);
        let found = read();
        assert!(
            found.iter().zip(&expected).all(|(found, expected)| found.is_none() || found == expected),
            "damage {seed}"
        );
        noticed += usize::from(found != expected);
    }
    assert!(expected.iter().all(Option::is_some) && noticed > 2500, "{noticed}");
}

#[test]
fn a_damaged_vector_file_is_an_error_or_has_a_row_for_each_sample() {
    let desk = Desk::new();
    for name in ["f8-big.npy", "fortran.npy", "labelled.npz", "two.npz", "v6.mat", "v7-columns.mat"] {
        for bytes in damaged(&std::fs::read(fixture("../../../../dataset/tests/fixtures").join(name)).unwrap(), 500) {
            desk.write(name, bytes);
            let found = VectorFile::read(&desk.path(name), 3, &ReadOptions::default());
            assert!(found.map_or(true, |found| found.values.len() == 3 * found.width), "{name}");
        }
    }
}
