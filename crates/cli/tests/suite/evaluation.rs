use std::process::Command;

use crate::Desk;

#[test]
fn nearest_and_cosine_stand_beside_the_chosen_methods_with_times() {
    let evaluation = Desk::with_photos().json("evaluate set.csv --method KISSME --method aam").remove(0);
    let results = evaluation["results"].as_array().unwrap();
    assert_eq!(
        results.iter().map(|result| &result["method"]).collect::<Vec<_>>(),
        ["kissme", "aam", "nearest", "cosine"]
    );
    assert!(results.iter().all(|result| result["fit_seconds"].is_f64() && result["match_seconds"].is_f64()));
    assert_eq!((&results[0]["by_pose"][0]["pose"], &results[0]["by_pose"][0]["probes"]), (&"-40".into(), &12.into()));
}

#[test]
fn input_with_no_splits_is_split_by_identity() {
    let desk = Desk::with_photos();
    let by_split = |options: &str| {
        desk.json(&format!("evaluate photos {options} --method adpr"))[0]["results"][1]["rank1_by_split"].clone()
    };
    assert!(by_split("") == by_split("--seed 0") && by_split("") != by_split("--seed 1"));
    assert_ne!(by_split(""), by_split("--downscale 8"));

    let open = desk.json("evaluate photos --splits 2 --unenrolled-share 0.5 --method adpr").remove(0);
    assert_eq!(
        open["protocol"],
        serde_json::json!({"splits": 2, "train": 48, "gallery": 4, "probes": 40, "gallery_identities": 4, "shared_identities": 0})
    );
    assert_eq!(
        (&open["results"][0]["probes_without_mate"], &open["results"][0]["fnir_at_fpir"][0]["fpir"]),
        (&40.into(), &0.1.into())
    );
    assert_eq!(
        desk.json("evaluate photos --gallery-pose all --method adpr")[0]["results"][0]["pose_matrix"]
            .as_array()
            .unwrap()
            .len(),
        9
    );
    desk.fails("evaluate photos --method adpr --gallery-pose 90", &["no sample is in the pose"]);
    desk.fails("evaluate set.csv --splits 2 --method adpr", &["its own \"split\" column"]);
}

#[test]
fn softening_changes_training_alike_in_train_and_evaluate() {
    let desk = Desk::with_photos();
    // Images must be larger than the softened size for it to do anything.
    for line in desk.text("set.csv").lines().skip(1) {
        let file = desk.path(line.split(',').next().unwrap());
        image::open(&file).unwrap().resize(160, 160, image::imageops::Nearest).save(&file).unwrap();
    }
    for soften in [true, false] {
        desk.run(&format!("evaluate set.csv --method kissme --image-size 64 --scores {soften} --soften={soften}"));
    }
    assert!(
        desk.read("true/kissme.txt") != desk.read("false/kissme.txt")
            && desk.read("true/nearest.txt") == desk.read("false/nearest.txt")
    );
    desk.run("train set.csv --method kissme --image-size 64 --soften -o m");
    let distance = &desk.json("verify m photos/p10/-40/0.png photos/p10/0/0.png")[0]["distance"];
    assert_eq!(desk.text("true/kissme.txt").lines().next().unwrap(), format!("1 -{distance}"));
}

#[test]
fn a_leaked_probe_is_an_error_under_any_name_and_shared_identities_are_reported() {
    let desk = Desk::with_photos();
    std::fs::copy(desk.path("photos/p10/0/0.png"), desk.path("copy.png")).unwrap();
    for (row, expected) in [("photos/../photos/p00/0/0.png,p10", "training image"), ("copy.png,p10", "gallery image")] {
        desk.write("leaky.csv", format!("{}{row},0,probe\n", desk.text("set.csv")));
        desk.fails("evaluate leaky.csv --method adpr", &["row 98", expected, "leak"]);
    }
    desk.write("shared.csv", desk.text("set.csv").replacen("p10,-40,probe", "p10,-40,train", 1));
    assert!(desk.run("evaluate shared.csv --method adpr").contains("1 of the test identities"));
}

fn hostile_desk() -> Desk {
    let desk = Desk::with_photos();
    desk.write(
        "set.csv",
        desk.text("set.csv").replace(",p10,", ",<script>document.title=1</script>,").replace(",p11,", ",=1+1,"),
    );
    desk
}

#[test]
fn exported_scores_import_to_the_same_figures_and_names_stay_text() {
    let desk = hostile_desk();
    desk.run("evaluate set.csv --scores out --method adpr");
    let text = desk.text("out/adpr.csv");
    assert!(text.contains(",'=1+1,") && !text.contains(",=1+1") && text.lines().count() == 1 + 30 * 6);
    desk.write("pairs.csv", text.lines().take(100).map(|line| format!("{line}\n")).collect::<String>());

    let all = desk
        .json("evaluate set.csv --import-scores out/adpr.csv --import-scores out/adpr.txt --import-scores pairs.csv --method adpr")
        .remove(0);
    let [own, _, _, named, labelled, partial] = &all["results"].as_array().unwrap()[..] else { panic!("{all}") };
    assert!(["rank1", "cmc", "map", "auc", "eer", "tar_at_far"].iter().all(|key| own[key] == named[key]));
    assert!(["auc", "eer", "tar_at_far"].iter().all(|key| own[key] == labelled[key]) && labelled["rank1"].is_null());
    assert!(partial["rank1"].is_null() && partial["auc"].is_f64());
    desk.fails("evaluate set.csv --method adpr --scores out --import-scores out/adpr.csv", &["written over"]);
    desk.write("bad.txt", "1 0.5\n-1 inf\n");
    desk.fails("evaluate --import-scores bad.txt", &["bad.txt, row 2"]);
}

#[test]
#[cfg_attr(not(chromium), ignore = "set CROSSPOSE_CHROMIUM to a Chromium to run this")]
fn the_report_shows_its_parts_in_a_browser_and_runs_no_names() {
    let desk = hostile_desk();
    desk.run("evaluate set.csv --method nearest --report r.html");
    // The page's policy forbids scripts, so a copy without it both shows a name that runs and lets this one look.
    let probe = "<script>onload = () => document.body.dataset.seen = [
        [...document.images].filter(image => image.naturalWidth == 112).length == document.images.length && document.images.length > 2,
        [...document.querySelectorAll('svg')].filter(svg => svg.getBoundingClientRect().width > 300).length,
        document.querySelectorAll('.heat td').length, document.scripts.length,
        document.body.innerText.includes('<script>document.title'), performance.getEntriesByType('resource').length]</script>";
    desk.write("probed.html", desk.text("r.html").replace("Content-Security-Policy", "none") + probe);

    let mut browser = Command::new(std::env::var_os("CROSSPOSE_CHROMIUM").unwrap());
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args(["--disable-component-update", "--disable-sync", "--dump-dom"]);
    // Chromium refuses to run as root with its sandbox on.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&desk.path("r.html").metadata().unwrap()) == 0 {
        browser.arg("--no-sandbox");
    }
    let output = browser
        .arg(format!("--user-data-dir={}", desk.path("profile").display()))
        .arg(desk.path("probed.html"))
        .output()
        .unwrap();
    let page = String::from_utf8(output.stdout).unwrap();
    assert!(page.contains("<title>crosspose: set.csv</title>"), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(page.split("data-seen=\"").nth(1).and_then(|rest| rest.split('"').next()), Some("true,4,6,1,true,0"));
}
