//! What `identify` and `verify` answer with defaults.

use crosspose::Method;
use crosspose::dataset::render::{Head, Light, Shot};
use image::imageops::{self, FilterType};
use image::{DynamicImage, RgbImage};
use proptest::prelude::*;
use serde_json::Value;

use crate::Desk;

fn statuses(answers: &[Value]) -> Vec<&str> {
    answers.iter().map(|answer| answer["status"].as_str().unwrap()).collect()
}

#[test]
fn every_enrolled_sample_is_a_match_for_every_method_gallery_size_and_format() {
    let desk = Desk::with_photos();
    let samples: Vec<String> =
        desk.text("set.csv").lines().skip(1).map(|line| line.rsplit_once(',').unwrap().0.into()).collect();
    let variants = ["kissme --with cohort", "aam --preset paper", "auto --closed-set"];
    let format1 = ["aam.model", "adpr.model", "auto.model", "cca.model", "dpfd.model", "levered.model", "scdl.model"];
    for (seed, method) in Method::ALL.map(Method::name).into_iter().chain(variants).chain(format1).enumerate() {
        if format1.contains(&method) {
            std::fs::copy(crate::formats::fixture(method), desk.path("m")).unwrap();
        } else {
            desk.run(&format!("train set.csv --features pixels --image-size 12 --method {method} -o m"));
        }
        let rng = proptest::test_runner::RngSeed::Fixed(seed as u64);
        let draws = prop_oneof![
            prop::sample::subsequence(samples.clone(), 1..4),
            prop::sample::subsequence(samples.clone(), 4..96)
        ];
        proptest!(ProptestConfig { cases: 4, rng_seed: rng, failure_persistence: None, ..Default::default() }, |(rows in draws)| {
            desk.write("some.csv", format!("path,identity,pose\n{}\n", rows.join("\n")));
            desk.run("enroll g some.csv --model m");
            let answers = desk.json("identify g some.csv --far 0.0001");
            std::fs::remove_file(desk.path("g")).unwrap();
            for (answer, row) in answers.iter().zip(&rows) {
                prop_assert!(answer["identity"] == row.split(',').nth(1).unwrap() && answer["far"] == 0.0, "{method}: {answer}");
            }
        });
    }
}

#[test]
fn vectors_need_no_model_and_images_are_offered_the_choices() {
    let desk = Desk::with_photos();
    desk.fails("enroll g set.csv", &["--faces", "--objects", "--vectors", "--model"]);
    desk.fails("enroll g set.csv --faces --objects", &["--faces and --objects"]);
    assert!(!desk.path("g").exists());

    desk.write("two.csv", "identity\nunknown\nbob\n");
    desk.write("two.txt", "1 0 0\n0 1 0\n");
    desk.run("enroll g two.csv --vectors two.txt");
    desk.write("probes.txt", "7 0 0\n1 1.01 9\n");
    assert_eq!(desk.json("gallery info g")[0]["method"], "cosine");
    let printed = desk.run("identify g two.csv --vectors probes.txt");
    let lines: Vec<Vec<&str>> = printed.lines().map(|line| line.split('\t').collect()).collect();
    assert_eq!(lines[0], ["row 2", "\"unknown\"", "\"unknown\" (0, far 0), bob (2)"]);
    assert!(
        lines[1].len() == 3 && lines[1][1] == "unknown" && lines[1][2].starts_with("bob (1.778, far 1)"),
        "{printed}"
    );
    desk.fails("enroll g set.csv --faces", &["compares ready vectors"]);
}

#[test]
fn a_rule_can_be_given_to_a_call_or_stored_and_too_little_evidence_is_only_possible() {
    let desk = Desk::with_photos();
    desk.run("train set.csv --method adpr --closed-set -o closed");
    desk.run("enroll g photos/p10/0/0.png --identity one --model closed");
    let stranger = |rule: &str| desk.json(&format!("identify g photos/p11/40/0.png {rule}")).remove(0);
    assert_eq!(stranger("")["identity"], "one");
    desk.run("gallery rule g --far 0.01");
    let answer = stranger("");
    assert!(answer["status"] == "possible" && answer["far"].is_null() && answer["identity"].is_null(), "{answer}");
    assert_eq!(stranger("--closed-set")["identity"], "one");
    assert!(desk.run("identify g photos/p11/40/0.png").contains("\tunknown\tpossible: one ("));
    assert!(desk.run("verify closed photos/p11/40/0.png photos/p10/0/0.png").starts_with("undecided"));
    desk.fails("identify g photos/p11 --far 0.1 --closed-set", &["--far and --closed-set"]);

    // The rule is not part of what a gallery knows its model by.
    desk.run("train set.csv --method adpr --far 0.2 -o open");
    desk.run("enroll g photos/p12/0/0.png --identity two --model open");
}

#[test]
fn far_is_the_least_rate_that_makes_a_match() {
    let desk = Desk::with_photos();
    desk.run("train set.csv --features color -o m");
    desk.run("enroll g set.csv --model m");
    let fars: Vec<f64> = desk.json("identify g set.csv").iter().map(|answer| answer["far"].as_f64().unwrap()).collect();
    let mut sorted = fars.clone();
    sorted.sort_by(f64::total_cmp);
    let rate = sorted[14].midpoint(sorted[15]);
    let answers = desk.json(&format!("identify g set.csv --far {rate}"));
    for (answer, far) in answers.iter().zip(fars) {
        assert_eq!(answer["status"] == "match", far <= rate);
        assert_eq!(answer["matches"][0]["distance"].as_f64() <= answer["threshold"].as_f64(), far <= rate);
    }
}

#[test]
fn a_spoiled_picture_does_not_name_strangers_that_are_spoiled_alike() {
    let desk = Desk::with_photos();
    let head = |who: u64| Shot { yaw: 0.0, light: Light::new(who), side: 64 }.colour(&Head::new(who));
    std::fs::create_dir(desk.path("strangers")).unwrap();
    desk.run("train photos --features color -o m");
    let spoilers: [(&str, &dyn Fn(RgbImage) -> DynamicImage); 4] = [
        ("tiny", &|image| imageops::resize(&image, 8, 8, FilterType::Triangle).into()),
        ("dark", &|image| RgbImage::from_fn(64, 64, |x, y| image::Rgb(image[(x, y)].0.map(|value| value / 8))).into()),
        ("grey", &|image| imageops::grayscale(&image).into()),
        ("blurred", &|image| imageops::blur(&image, 4.0).into()),
    ];
    let mut manifest = "path,identity\n".to_owned();
    for who in 100..120 {
        head(who).save(desk.path(&format!("{who}.png"))).unwrap();
        manifest += &format!("{who}.png,{who}\n");
    }
    desk.write("good.csv", manifest);
    for (kind, spoil) in spoilers {
        spoil(head(150)).save(desk.path("spoiled.png")).unwrap();
        (200..230).for_each(|who| spoil(head(who)).save(desk.path(&format!("strangers/{who}.png"))).unwrap());
        desk.run(&format!("enroll {kind} good.csv --model m"));
        desk.run(&format!("enroll {kind} spoiled.png --identity spoiled"));
        let answers = desk.json(&format!("identify {kind} strangers"));
        assert!(statuses(&answers).iter().filter(|&&status| status == "match").count() <= 2, "{kind}: {answers:?}");
    }
}

#[test]
fn a_blank_picture_is_refused_and_neither_it_nor_noise_is_ever_a_match() {
    let desk = Desk::with_photos();
    desk.run("train set.csv --method kissme -o m");
    desk.run("enroll g set.csv --model m");
    let mut state = 1u32;
    let mut random = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    RgbImage::from_fn(96, 96, |_, _| image::Rgb([random(), random(), random()])).save(desk.path("noise.png")).unwrap();
    RgbImage::from_pixel(96, 96, image::Rgb([200, 30, 30])).save(desk.path("red.jpg")).unwrap();
    RgbImage::new(96, 96).save(desk.path("black.png")).unwrap();
    assert_eq!(statuses(&desk.json("identify g noise.png red.jpg black.png --far 0.99")), ["unknown"; 3]);
    desk.fails("enroll g red.jpg --identity red", &["red.jpg", "blank"]);
    assert!(desk.run("verify m black.png black.png").starts_with("different"));
}

#[test]
fn a_known_stranger_is_never_listed_and_is_not_named() {
    let desk = Desk::with_photos();
    desk.run("train set.csv --features color -o m");
    desk.run("enroll g set.csv --model m");
    let before = desk.run("gallery list g");
    assert_eq!(desk.run("enroll g photos/p03/40 --strangers"), "enrolled as strangers 2 samples in g\n");
    assert_eq!(desk.run("gallery list g"), before);
    assert_eq!(statuses(&desk.json("identify g photos/p03/40 --far 0.99")), ["unknown"; 2]);
    desk.fails("enroll g photos/p10/0/0.png --strangers", &["enrolled as \"p10\""]);
}

#[test]
fn train_and_evaluate_report_what_the_rule_does() {
    let desk = Desk::with_photos();
    let printed = desk.run("train photos --features color -o m");
    assert!(
        ["mates named", "strangers named", "validation gallery identities"].iter().all(|fact| printed.contains(fact))
    );

    // Three of the six test identities are left out of the gallery.
    let text = desk.text("set.csv");
    let open: Vec<&str> = text.lines().filter(|line| !(line.ends_with("gallery") && line > &"photos/p13")).collect();
    desk.write("open.csv", open.join("\n"));
    let decisions = &desk.json("evaluate open.csv --features color --far 0.1")[0]["results"][0]["decisions"];
    desk.run("train open.csv --features color --far 0.1 -o m");
    desk.run("enroll g open.csv --model m");
    let answers = desk.json("identify g open.csv");
    let (mates, strangers) = answers.split_at(15);
    let is_right = |answer: &&Value| answer["identity"] == answer["probe"].as_str().unwrap()[7..10];
    let count = |rate: &str| (15.0 * decisions[rate].as_f64().unwrap()).round() as usize;
    assert_eq!(count("mates_named"), mates.iter().filter(is_right).count());
    assert_eq!(count("strangers_named"), strangers.iter().filter(|answer| answer["status"] == "match").count());
    assert!(decisions["gallery_identities"] == 3 && decisions["mates_named"].as_f64() > Some(0.3), "{decisions}");
}

#[test]
fn a_fold_that_fails_is_an_error_that_offers_a_way_round() {
    let desk = Desk::with_photos();
    let text = desk.text("set.csv");
    let one_frontal: Vec<&str> = text.lines().filter(|line| !line.contains(",0,") || line.contains("p00")).collect();
    desk.write("few.csv", one_frontal.join("\n"));
    desk.fails("train few.csv --method adpr -o m", &["two thirds of the identities", "frontal", "--closed-set"]);
    desk.run("train few.csv --method adpr --closed-set -o m");
}
