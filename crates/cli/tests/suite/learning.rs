//! A gallery that learns, and corrections to it.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crosspose::{Image, Recogniser, Status};
use serde_json::Value;

use crate::Desk;

/// With `known.csv`, which has four pictures of each head, enrolled untrained in `g`, and the others as `probes.csv`.
fn desk() -> Desk {
    let desk = Desk::with_photos();
    let text = desk.text("set.csv");
    let rows = text.lines().skip(1).map(|line| line.rsplit_once(',').unwrap().0);
    let (probes, known): (Vec<&str>, Vec<&str>) = rows.partition(|row| row.contains("40/1.png"));
    desk.write("known.csv", format!("path,identity,pose\n{}\n", known.join("\n")));
    desk.write("probes.csv", format!("path,identity,pose\n{}\n", probes.join("\n")));
    desk.run("train known.csv --method cosine --features color --image-size 8 -o m");
    assert!(desk.run("enroll g known.csv --model m").contains("crosspose learn g"));
    desk
}

fn ranked_first(desk: &Desk, gallery: &str) -> usize {
    let is_right = |answer: &&Value| answer["matches"][0]["identity"] == answer["probe"].as_str().unwrap()[7..10];
    desk.json(&format!("identify {gallery} probes.csv")).iter().filter(is_right).count()
}

#[test]
fn a_gallery_learns_without_its_images_and_only_once_from_the_same_samples() {
    let desk = desk();
    let before = ranked_first(&desk, "g");
    std::fs::rename(desk.path("photos"), desk.path("away")).unwrap();
    let learning = desk.json("learn g").remove(0);
    std::fs::rename(desk.path("away"), desk.path("photos")).unwrap();
    assert!(
        learning["outcome"] == "learned"
            && learning["learned"]["rank1"].as_f64() > learning["before"]["rank1"].as_f64()
    );
    assert!(ranked_first(&desk, "g") >= before + 5, "{before} and then {}", ranked_first(&desk, "g"));
    assert!(desk.json("identify g known.csv").iter().all(|answer| answer["status"] == "match"));
    assert_eq!(desk.run("gallery check g"), "ok: 64 templates of 16 identities\n");

    let bytes = desk.read("g");
    assert!(desk.run("learn g").contains("unchanged") && desk.read("g") == bytes);
    // The model that it was created with still names it, and a sample is still known after it was encoded again.
    assert!(desk.run("enroll g known.csv --model m").contains("64 were there already"));
}

#[test]
fn learning_keeps_a_model_that_it_cannot_beat_and_says_when_there_is_too_little() {
    let desk = desk();
    desk.run("train photos --features color --image-size 8 -o trained");
    desk.run("enroll t known.csv --model trained");
    assert_eq!(desk.json("learn t")[0]["outcome"], "kept");

    desk.run("enroll few set.csv --model m");
    desk.fails("learn few", &["few", "too little to learn from"]);
    assert_eq!(desk.json("learn few set.csv")[0]["outcome"], "learned");
    assert_eq!(desk.json("gallery info few")[0]["identities"], 6);
}

#[test]
fn a_removed_identity_leaves_the_learned_layer_too() {
    let desk = desk();
    desk.run("learn g");
    desk.run("enroll g photos/p00/40/1.png --identity late");
    desk.run("gallery remove g late");
    let (success, _, warning) = desk.output("gallery remove g p01");
    assert!(success && warning.contains("crosspose learn g"), "{warning}");
    assert_eq!(desk.json("learn g")[0]["outcome"], "learned");
    let facts = desk.json("gallery info g").remove(0);
    assert!(facts["training_identities"] == 15 && facts["layer_holds_removed_samples"] == false);

    desk.run("gallery rename g p00 first");
    assert_eq!(desk.json("identify g photos/p00/-40/1.png --far 0.2")[0]["identity"], "first");
    assert_eq!(desk.json("learn g")[0]["outcome"], "learned");

    let others: Vec<String> = (2..15).map(|who| format!("p{who:02}")).collect();
    assert!(desk.output(&format!("gallery remove g {}", others.join(" "))).0);
    assert_eq!(desk.json("learn g")[0]["outcome"], "reverted");
    assert_eq!(desk.json("gallery info g")[0]["method"], "cosine");
}

#[test]
fn a_killed_learn_leaves_the_old_gallery_or_the_new_one() {
    let desk = desk();
    let (whole, old) = (desk.read("g"), desk.run("identify g probes.csv"));
    let start = std::time::Instant::now();
    desk.run("learn g");
    let (mut span, new) = (start.elapsed(), desk.run("identify g probes.csv"));
    let mut outcomes = Vec::new();
    while outcomes.len() < 8 || !(outcomes.contains(&true) && outcomes.contains(&false)) {
        assert!(outcomes.len() < 40, "{outcomes:?}");
        desk.write("g", &whole);
        let mut child = desk.command("learn g").stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(span);
        child.kill().unwrap();
        child.wait().unwrap();
        let found = desk.run("identify g probes.csv");
        assert!((found == old || found == new) && desk.run("gallery check g").starts_with("ok"));
        // The moments close in on the commit, from both sides.
        outcomes.push(found == new);
        span = span.mul_f64(if found == new { 0.85 } else { 1.15 });
    }
}

#[test]
fn samples_can_be_listed_relabelled_and_removed_and_identities_renamed_and_merged() {
    let desk = desk();
    let samples = desk.json("gallery list g --samples");
    assert_eq!(
        samples[1],
        serde_json::json!({"id": 2, "identity": "p00", "source": "photos/p00/0/0.png", "box": null})
    );
    let name_of_second = || desk.json("identify g photos/p00/0/0.png")[0]["identity"].clone();
    desk.fails("enroll g photos/p00/0/0.png --identity other", &["photos/p00/0/0.png", "enrolled as \"p00\""]);
    desk.write("twice.csv", "path,identity\nphotos/p00/40/1.png,a\nphotos/p00/40/1.png,b\n");
    desk.fails("enroll new twice.csv --model m", &["row 3", "enrolled as \"a\""]);
    assert!(!desk.path("new").exists());

    desk.run("gallery relabel g 2 cre\u{300}me");
    assert_eq!(name_of_second(), "crème");
    desk.run("gallery rename g crème p01");
    assert!(name_of_second() == "p01" && desk.run("gallery list g").starts_with("p00\t3\np01\t5\n"));
    assert_eq!(desk.run("gallery remove g --sample 2"), "removed 1 template from g\n");
    desk.fails("gallery remove g p02 --sample 999", &["no sample 999"]);
    assert_eq!(desk.run("gallery check g"), "ok: 63 templates of 16 identities\n");
}

#[test]
fn eight_threads_share_a_recogniser_while_another_process_enrols_and_learns() {
    let desk = desk();
    let recogniser = Recogniser::open(desk.path("g")).unwrap();
    let [known, late] =
        ["p05/0/0", "p00/40/1"].map(|name| Image::open(desk.path(&format!("photos/{name}.png"))).unwrap());
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    let answer = recogniser.identify(&known).unwrap().remove(0);
                    assert_eq!((answer.status, answer.identity.as_deref()), (Status::Match, Some("p05")));
                    std::thread::sleep(std::time::Duration::from_millis(5));
                }
                assert_eq!(recogniser.identify(&late).unwrap()[0].identity.as_deref(), Some("late"));
            });
        }
        let changes = ["learn g", "enroll g photos/p00/40/1.png --identity late"].map(|line| desk.output(line));
        is_done.store(true, Relaxed);
        assert!(changes.iter().all(|change| change.0), "{changes:?}");
    });
    assert_eq!(recogniser.model().unwrap().method(), crosspose::Method::Auto);
}

#[test]
fn audit_finds_a_wrong_label_and_an_identity_under_two_names() {
    let desk = desk();
    desk.run("train photos --features color --image-size 8 -o trained");
    desk.run("enroll t photos --model trained");
    assert_eq!(desk.run("gallery audit t"), "nothing looks wrong\n");
    desk.run("gallery relabel t 1 p07");
    (13..16).for_each(|sample| drop(desk.run(&format!("gallery relabel t {sample} twin"))));
    let expected =
        "sample 1 (photos/p00/-40/0.png) is enrolled as p07, but looks like p00\np02 and twin may be one identity\n";
    assert_eq!(desk.run("gallery audit t"), expected);
}

#[test]
fn cluster_sorts_a_pile_into_a_manifest_that_enrols() {
    let desk = desk();
    desk.run("train photos --features color --image-size 8 -o trained");
    let subjects = desk.json("cluster photos --model trained -o photos/pile.csv");
    assert!(subjects.iter().enumerate().all(|(row, subject)| subject["cluster"] == row / 6 + 1), "{subjects:?}");
    desk.run("enroll piled photos/pile.csv --model trained");
    assert!(
        desk.run("gallery list piled").starts_with("cluster-1\t6\n") && desk.text("photos/pile.csv").contains("\np00/")
    );
    assert!(
        desk.json("cluster photos/p00 --model trained --threshold 0")
            .iter()
            .all(|subject| subject["cluster"].is_null())
    );
    desk.fails("cluster photos --model trained -o photos/pile.csv", &["exists already"]);
    desk.fails("cluster photos/p00", &["--faces", "--objects"]);
}
