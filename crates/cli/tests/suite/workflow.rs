use std::process::Stdio;

use crosspose::Method;
use crosspose::dataset::{ReadOptions, VectorFile};
use crosspose::search::squared_distance;

use crate::Desk;

#[test]
fn the_demo_shows_adpr_beating_nearest_and_its_suggested_commands_work() {
    let desk = Desk::new();
    let printed = desk.run("demo");
    let rate = |method| printed.lines().find_map(|line| line.strip_prefix(method)?.trim().parse::<f64>().ok()).unwrap();
    assert!(printed.contains("rendered") && rate("nearest") < 50.0 && rate("adpr") > 85.0, "{printed}");
    assert!(image::open(desk.path("crosspose-demo/matches.png")).unwrap().width() > 1000);
    let results: Vec<String> =
        printed.lines().filter_map(|line| line.strip_prefix("  crosspose ")).map(|line| desk.run(line)).collect();
    assert_eq!(results[2].lines().count(), 180);

    desk.write("manifest.csv", "mine");
    desk.fails("demo --out .", &["not the demo's"]);
    assert_eq!(desk.text("manifest.csv"), "mine");
}

#[test]
fn every_method_gives_the_same_answers_step_by_step_as_in_evaluate() {
    let desk = Desk::with_photos();
    let evaluation = desk.json("evaluate set.csv --all-methods --features pixels").remove(0);
    assert_eq!(evaluation["results"].as_array().unwrap().len(), Method::ALL.len());
    for result in evaluation["results"].as_array().unwrap() {
        assert_eq!(
            result["rank1"],
            desk.rank1_step_by_step("set.csv", "--features pixels", result["method"].as_str().unwrap()),
            "{}",
            result["method"]
        );
    }
}

#[test]
fn a_folder_of_photos_takes_three_commands_and_the_gallery_can_change() {
    let desk = Desk::with_photos();
    assert!(desk.run("train photos -o m --features color --threshold 9").contains("auto"));
    desk.run("enroll g photos/p01/0/0.png photos/p01/0/1.png --model m --identity -1");
    assert_eq!(desk.run("enroll g photos/p02/0/0.png --identity 007"), "enrolled 1 sample in g\n");
    assert_eq!(
        desk.run("enroll g photos/p02/0/0.png --identity 007 --model m"),
        "enrolled 0 samples in g; 1 was there already\n"
    );
    assert_eq!(desk.run("gallery list g"), "-1\t2\n007\t1\n");
    std::fs::remove_dir_all(desk.path("photos/p02/0")).unwrap();
    std::fs::remove_file(desk.path("m")).unwrap();

    let answers = desk.json("identify g photos/p02/40/0.png photos/p01/-40 --top 9");
    assert_eq!(answers.iter().map(|answer| &answer["identity"]).collect::<Vec<_>>(), ["007", "-1", "-1"]);
    assert_eq!(
        (&answers[0]["probe"], answers[0]["matches"].as_array().unwrap().len()),
        (&"photos/p02/40/0.png".into(), 2)
    );
    assert!(desk.run("identify g photos/p02/40/0.png").starts_with("photos/p02/40/0.png\t007\t007 ("));

    assert_eq!(desk.run("gallery remove g -1"), "removed 2 templates from g\n");
    assert_eq!(desk.run("gallery check g"), "ok: 1 template of 1 identity\n");
    assert_eq!(desk.json("gallery info g")[0]["templates"], 1);
    desk.run("gallery remove g 007");
    let (success, stdout, stderr) = desk.output("identify g photos/p01/0/0.png --json");
    assert!(
        success
            && stdout.contains("\"identity\":null")
            && stdout.contains("\"matches\":[]")
            && stderr.contains("empty")
    );
}

#[test]
fn a_written_manifest_lists_a_folder_and_is_never_written_over() {
    let desk = Desk::with_photos();
    assert_eq!(desk.run("manifest folders photos -o all.csv"), "wrote 96 rows to all.csv\n");
    assert!(desk.text("all.csv").starts_with("path,identity,pose\nphotos/p00/-40/0.png,p00,-40\n"));
    assert_eq!(desk.rank1("all.csv --splits 1 --method adpr"), desk.rank1("photos --splits 1 --method adpr"));
    desk.fails("manifest folders photos -o all.csv", &["exists already"]);
}

#[test]
fn verify_embed_and_identify_agree_and_a_threshold_decides() {
    let desk = Desk::with_photos();
    let (a, b) = ("photos/p11/40/0.png", "photos/p11/0/0.png");
    desk.run("train set.csv -o m --method adpr");
    let distance = desk.json(&format!("verify m {a} {b}"))[0]["distance"].as_f64().unwrap();
    desk.run(&format!("embed m {a} {b} -o e.npy"));
    let VectorFile { values, width } = VectorFile::read(&desk.path("e.npy"), 2, &ReadOptions::default()).unwrap();
    assert_eq!(squared_distance(&values[..width], &values[width..]), distance as f32);

    desk.run(&format!("train set.csv -o m --threshold {distance} --method adpr"));
    desk.run(&format!("enroll g {b} --identity x --model m"));
    assert!(desk.run(&format!("verify m {a} {b}")).starts_with("same"));
    assert!(desk.run(&format!("verify m {a} {b} --threshold 0")).starts_with("different"));
    assert_eq!(desk.json(&format!("identify g {a}"))[0]["identity"], "x");
    let refused = &desk.json(&format!("identify g {a} --threshold 0"))[0];
    assert!(refused["identity"].is_null() && refused["matches"][0]["distance"] == distance);
}

#[test]
fn auto_shows_what_it_chose_and_decides_by_a_false_accept_rate() {
    let desk = Desk::with_photos();
    desk.run("train photos --features pixels -o m");
    let facts = desk.json("inspect m").remove(0);
    assert!(
        facts["validated_rank1"].as_f64() > facts["validated_rank1_of_nearest"].as_f64()
            && facts["false_accept_rate"] == 0.01
    );
    assert!(facts.as_object().unwrap().keys().any(|key| key.starts_with("channel_pixels")));
    let verify = |other: &str| desk.json(&format!("verify m photos/p01/40/0.png photos/{other}")).remove(0);
    let (same, other) = (verify("p01/0/0.png"), verify("p02/0/0.png"));
    assert!(same["same"] == true && other["same"] == false, "{same} {other}");
    assert!(verify("p02/0/0.png --far 0.2")["threshold"].as_f64() > verify("p02/0/0.png")["threshold"].as_f64());

    desk.run("enroll g photos/p01/0/0.png --identity one --model m");
    let answers = desk.json("identify g photos/p01/40/0.png photos/p02/40/0.png");
    assert!(
        answers[0]["identity"] == "one"
            && answers[1]["identity"].is_null()
            && answers[1]["matches"][0]["identity"] == "one"
    );
    desk.run("embed m photos/p01/40/0.png --probes -o a.npy");
    desk.run("embed m photos/p01/0/0.png -o b.npy");
    let [a, b] =
        ["a.npy", "b.npy"].map(|name| VectorFile::read(&desk.path(name), 1, &ReadOptions::default()).unwrap().values);
    assert_eq!(squared_distance(&a, &b), answers[0]["matches"][0]["distance"].as_f64().unwrap() as f32);

    desk.run("train photos --method kissme --with histograms,unit-length,cohort --far 0.05 -o plain");
    assert!(desk.run("verify plain photos/p01/40/0.png photos/p02/0/0.png").starts_with("different"));
    desk.write("few.csv", desk.text("set.csv").lines().take(31).collect::<Vec<_>>().join("\n"));
    let (success, _, warning) = desk.output("train few.csv --features pixels -o few");
    assert!(success && warning.contains("too few identities to calibrate"), "{warning}");
}

#[test]
fn features_extracted_once_give_the_same_model() {
    let desk = Desk::with_photos();
    desk.run("extract set.csv --features sift+color -o f.npy");
    desk.run("train set.csv --features sift+color --feature-weights 1,0.25 -o from-images --method adpr");
    desk.run(
        "train set.csv --features sift+color --feature-weights 1,0.25 --vectors f.npy -o from-vectors --method adpr",
    );
    assert_eq!(desk.json("inspect from-images")[0]["fingerprint"], desk.json("inspect from-vectors")[0]["fingerprint"]);

    desk.run("train set.csv --vectors f.npy -o bare --method adpr");
    assert_eq!(desk.json("inspect bare")[0]["features"], "ready vectors");
    desk.fails("enroll g set.csv --model bare", &["made for ready vectors"]);
    desk.write(
        "labels.csv",
        desk.text("set.csv").lines().map(|line| format!("{}\n", line.split_once(',').unwrap().1)).collect::<String>(),
    );
    desk.run("enroll g labels.csv --vectors f.npy --model bare");
    assert_eq!(desk.json("identify g labels.csv --vectors f.npy")[0]["probe"], "row 62");
}

#[test]
fn named_poses_and_missing_poses_train() {
    let desk = Desk::with_photos();
    let text = desk.text("set.csv");
    desk.write("named.csv", text.replace(",-40,", ",Left,").replace(",0,", ",front,").replace(",40,", ",right,"));
    desk.fails("train named.csv -o m --method adpr", &["row 2", "\"Left\"", "--pose-order"]);
    assert_eq!(
        desk.rank1("named.csv --pose-order left,front,right --method adpr"),
        desk.rank1("set.csv --method adpr")
    );
    desk.run("train named.csv --method cca --pose-order left,front,right -o m");
    desk.run("enroll g named.csv --model m");
    let identify = |pose: &str| desk.run(&format!("identify g photos/p12/40/0.png {pose}"));
    assert!(identify("") == identify("--pose RIGHT") && identify("") != identify("--pose left"));

    desk.write("plain.csv", text.replace("pose", "age"));
    assert_eq!(
        desk.json("evaluate plain.csv --features pixels --columns age=ignore")[0]["results"][0]["method"],
        "auto"
    );
    desk.fails("train plain.csv --method adpr -o m --columns age=ignore", &["needs the pose"]);
}

#[test]
fn landmarks_make_adpr_learn_a_block_for_each() {
    let desk = Desk::with_photos();
    desk.write("points.txt", "11 13\n20 13\n16 22\n");
    desk.write(
        "marked.csv",
        desk.text("set.csv").replace('\n', ",points.txt\n").replacen("points.txt", "landmarks", 1),
    );
    desk.run("train marked.csv --features sift --align -o m --method adpr");
    let facts = &desk.json("inspect m")[0];
    assert_eq!((&facts["blocks"], &facts["feature_values"]), (&3.into(), &384.into()));
    desk.write("other.txt", "11 11\n20 15\n14 22\n");
    desk.write("one.csv", "path,landmarks\nphotos/p00/0/0.png,other.txt\n");
    desk.run("extract one.csv --model m -o one.npy");
    desk.run("embed m one.csv -o direct.npy");
    desk.run("embed m one.csv --vectors one.npy -o reused.npy");
    assert!(desk.read("direct.npy") == desk.read("reused.npy"));
    desk.fails("enroll g photos --model m", &["p00", "need 3 landmarks"]);
}

#[cfg(unix)]
#[test]
fn models_and_galleries_are_for_their_owner_alone() {
    use std::os::unix::fs::PermissionsExt;

    let desk = Desk::with_photos();
    desk.write("m", "an older file that anyone could read");
    desk.run("train set.csv -o m --method adpr");
    desk.run("enroll g set.csv --model m");
    assert_eq!(["m", "g"].map(|name| desk.path(name).metadata().unwrap().permissions().mode() & 0o777), [0o600; 2]);
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 4, "nothing else is left behind");
}

#[test]
#[cfg(unix)]
fn bash_completes_commands_and_options() {
    let desk = Desk::new();
    desk.write("completions", desk.run("completions bash"));
    for (typed, expected) in [("ide", "identify\n"), ("identify --to", "--top\n"), ("gallery exp", "export\n")] {
        let script = format!(
            "source completions; COMP_WORDS=(crosspose {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _crosspose crosspose ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[@]}}"
        );
        let output = std::process::Command::new("bash").args(["-c", &script]).current_dir(desk.path("")).output();
        assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), expected);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let desk = Desk::with_photos();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = desk.command("evaluate set.csv --method adpr").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}
