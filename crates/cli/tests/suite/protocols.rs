//! Pairs, cameras, folds, and reports for a paper.

use serde_json::{Value, json};

use crate::Desk;

/// Pairs of the photos of 16 heads in 4 folds of 4 heads. Each fold has 8 genuine and 8 impostor pairs.
fn pairs() -> String {
    let mut table = "a,b,same,fold\n".to_owned();
    for (who, yaw) in (0..16).flat_map(|who| [(who, -40), (who, 40)]) {
        let fold = who / 4;
        for other in [who, 4 * fold + (who + 1) % 4] {
            table += &format!("p{who:02}/0/0.png,p{other:02}/{yaw}/0.png,{},{fold}\n", u8::from(who == other));
        }
    }
    table
}

fn evaluate(desk: &Desk, arguments: &str) -> Value {
    desk.json(&format!("evaluate {arguments}")).remove(0)
}

/// The lines of a file of scores that are of one fold.
fn fold_scores(desk: &Desk, file: &str, fold: &str) -> Vec<String> {
    desk.text(file).lines().filter(|line| line.split(',').nth(3) == Some(fold)).map(String::from).collect()
}

#[test]
fn each_folds_threshold_comes_from_the_other_folds_with_no_identities_given() {
    let desk = Desk::new();
    // Squared distances of 1 and 9 in the first fold, and of 16 and 36 in the second. The thresholds are then 26 and 5.
    let places = [2, 3, 2, 5, 2, 6, 2, 8];
    let rows: String = (0..places.len()).map(|row| format!("{row}.png\n")).collect();
    desk.write("set.csv", format!("path\n{rows}"));
    desk.write("x.txt", places.map(|place| format!("{place} 1\n")).concat());
    let list = "a,b,same,fold\n0.png,1.png,1,x\n2.png,3.png,0,x\n4.png,5.png,1,y\n6.png,7.png,0,y\n";
    desk.write("pairs.csv", list);
    let arguments = "set.csv --vectors x.txt --pairs pairs.csv --method nearest";
    let evaluation = evaluate(&desk, arguments);
    assert_eq!(evaluation["pairs"], json!({"folds": 2, "genuine": 2, "impostor": 2}));
    let result = &evaluation["results"][0];
    assert_eq!((&result["accuracy_by_fold"], &result["auc"]), (&json!([0.5, 0.5]), &json!(1.0)));

    // Once the folds share an image, too little is left to set a threshold.
    desk.write("pairs.csv", list.replace("6.png", "0.png"));
    let evaluation = evaluate(&desk, arguments);
    assert!(evaluation["results"][0]["accuracy"].is_null() && evaluation["notes"].to_string().contains("share"));
    desk.write("pairs.csv", list.replace(",0,", ",1,"));
    desk.fails(&format!("evaluate {arguments}"), &["both genuine and impostor"]);
}

#[test]
fn no_identity_or_copy_of_a_folds_images_is_learned_from() {
    let desk = Desk::with_photos();
    desk.write("pairs.csv", pairs());
    let result = &evaluate(&desk, "photos --pairs pairs.csv --method kissme --scores plain")["results"][0];
    assert_eq!(result["accuracy_by_fold"].as_array().unwrap().len(), 4);

    // The third fold trains the first one's model. It gains another photo of one of the first one's heads, and copies.
    for (copy, original) in [("8.png", "p00/0/0.png"), ("9.png", "p01/40/0.png")] {
        std::fs::copy(desk.path(&format!("photos/{original}")), desk.path(&format!("photos/p08/0/{copy}"))).unwrap();
    }
    desk.write("pairs.csv", pairs() + "p00/0/1.png,p00/40/1.png,1,2\np08/0/8.png,p08/0/9.png,1,2\n");
    desk.run("evaluate photos --pairs pairs.csv --method kissme --scores leaky");
    let [plain, leaky] = ["plain", "leaky"].map(|folder| fold_scores(&desk, &format!("{folder}/kissme.csv"), "0"));
    assert!(plain.len() == 16 && plain == leaky);
    // The third fold validates the second one's model, which therefore loses that head.
    assert_ne!(fold_scores(&desk, "plain/kissme.csv", "1"), fold_scores(&desk, "leaky/kissme.csv", "1"));

    let imported = evaluate(&desk, "--import-scores plain/kissme.csv --import-scores plain/kissme.txt");
    assert!(imported["results"][0]["auc"].is_f64() && imported["results"][0]["auc"] == imported["results"][1]["auc"]);
}

#[test]
fn lfws_list_is_an_input_by_itself() {
    let desk = Desk::with_photos();
    for (who, number) in [(0, 1), (0, 2), (1, 1), (1, 2)] {
        std::fs::create_dir_all(desk.path(&format!("lfw/n{who}"))).unwrap();
        let photo = desk.path(&format!("photos/p0{who}/0/{}.png", number - 1));
        std::fs::copy(photo, desk.path(&format!("lfw/n{who}/n{who}_000{number}.png"))).unwrap();
    }
    desk.write("lfw/pairs.txt", "1\t2\nn0\t1\t2\nn1\t1\t2\nn0\t1\tn1\t1\nn0\t2\tn1\t2\n");
    for arguments in ["lfw/pairs.txt", "--pairs lfw/pairs.txt", "lfw --pairs lfw/pairs.txt"] {
        assert!(desk.run(&format!("evaluate {arguments} --method nearest")).contains("2 genuine and 2 impostor pairs"));
    }
    desk.fails("evaluate lfw/pairs.txt --method kissme", &["kissme needs other identities"]);
}

#[test]
fn the_camera_rule_leaves_out_a_probes_own_camera_even_for_the_same_image() {
    let desk = Desk::new();
    let rows =
        "a.png,ada,gallery,1\nb.png,ada,gallery,2\nc.png,bob,gallery,1\nd.png,bob,gallery,2\na.png,ada,probe,1\n";
    desk.write("set.csv", format!("path,identity,split,camera\n{rows}"));
    desk.write("x.txt", "1 1\n5 1\n2 1\n3 1\n1 1\n");
    let evaluation = evaluate(&desk, "set.csv --vectors x.txt --method nearest --scores out");
    assert_eq!(evaluation["results"][0]["cmc"], json!([0.0, 0.0, 1.0, 1.0]));
    assert!(evaluation["notes"].to_string().contains("camera rule"));
    assert_eq!(desk.text("out/nearest.txt"), "1 -16\n-1 -1\n");
    desk.fails("evaluate set.csv --vectors x.txt --method nearest --columns camera=ignore", &["leak"]);
}

#[test]
fn each_fold_gives_what_the_same_split_gives_by_itself() {
    let desk = Desk::with_photos();
    let rows: Vec<String> = desk.text("set.csv").lines().skip(1).map(String::from).collect();
    let expected = evaluate(&desk, "set.csv --method kissme")["results"][0]["rank1"].clone();
    let second_fold = |table: String| {
        desk.write("folds.csv", table);
        let evaluation = evaluate(&desk, "folds.csv --method kissme");
        assert_eq!(evaluation["protocol"]["splits"], 2);
        evaluation["results"][0]["rank1_by_split"][1].clone()
    };
    let by_identity =
        rows.iter().map(|row| format!("{},{}\n", row.rsplit_once(',').unwrap().0, row.ends_with("train")));
    assert_eq!(second_fold(format!("path,identity,pose,fold\n{}", by_identity.collect::<String>())), expected);
    desk.fails("evaluate folds.csv --method kissme --splits 3", &["its own \"fold\" column"]);

    let first = rows.iter().filter(|row| !row.contains("p03") && !row.contains("p12")).map(|row| format!("{row},1\n"));
    let whole: String = first.chain(rows.iter().map(|row| format!("{row},2\n"))).collect();
    assert_eq!(second_fold(format!("path,identity,pose,split,fold\n{whole}")), expected);
}

#[test]
fn all_methods_lists_those_that_need_poses_and_tests_the_rest_against_the_best() {
    let desk = Desk::with_photos();
    let evaluation = evaluate(&desk, "set.csv --columns pose=ignore --all-methods --features pixels --image-size 8");
    let [results, skipped] = ["results", "skipped"].map(|key| evaluation[key].as_array().unwrap());
    assert_eq!(results.len() + skipped.len(), crosspose::Method::ALL.len());
    assert!(skipped.iter().any(|one| one["method"] == "adpr" && one["reason"].as_str().unwrap().contains("pose")));
    assert_eq!(results.iter().filter(|result| result["paired_test"]["p_value"].is_f64()).count(), results.len() - 1);
    desk.fails("evaluate set.csv --columns pose=ignore --method adpr", &["pose"]);
}

#[test]
fn a_reports_format_follows_its_extension_and_data_is_not_replaced() {
    let desk = Desk::with_photos();
    desk.write("=a_b&50%.txt", "1 0.9\n-1 0.1\n");
    let line = "set.csv --method kissme --import-scores =a_b&50%.txt --report t.tex --report t.md --report t.csv";
    evaluate(&desk, line);
    let rank1 = evaluate(&desk, line)["results"][0]["rank1"].as_f64().unwrap();
    assert!(desk.text("t.tex").contains(r"=a\_b\&50\% & - & ") && desk.text("t.tex").contains(r"\toprule"));
    assert!(desk.text("t.md").contains("| Method | Rank-1 |"));
    assert!(desk.text("t.csv").contains(&format!("\nkissme,{rank1},")) && desk.text("t.csv").contains("\n'=a_b&50%,,"));
    desk.write("other.csv", "method,notes\n");
    desk.fails("evaluate set.csv --method nearest --report other.csv", &["exists already"]);
    desk.fails("evaluate set.csv --method nearest --report t.pdf", &[".tex"]);
}
