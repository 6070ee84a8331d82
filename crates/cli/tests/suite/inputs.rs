//! The options and readers for users' files, through the commands. The dataset crate tests each form of file.

use crate::Desk;

const PIXELS: &str = "--features pixels";

#[test]
fn boxes_and_landmarks_in_shares_give_the_features_of_those_in_pixels() {
    let desk = Desk::with_photos();
    let features = |columns: &str, cells: &str, options: &str| {
        desk.write("one.csv", format!("path,{columns}\nphotos/p00/0/0.png,{cells}\n"));
        desk.run(&format!("extract one.csv {PIXELS} {options} -o one.npy"));
        desk.read("one.npy")
    };
    let boxed = features("x,y,width,height", "8,4,16,24", "");
    assert_ne!(boxed, features("note", "whole", ""));
    assert_eq!(boxed, features("xmin,ymin,xmax,ymax", "0.25,0.125,0.75,0.875", ""));
    assert_eq!(boxed, features("bbox", "8 4 24 28", "--columns bbox=xyxy"));

    desk.write("pixels.txt", "8 12\n24 12\n16 24\n");
    desk.write("shares.txt", "0.25 0.375 0.75 0.375 0.5 0.75");
    assert_eq!(features("landmarks", "pixels.txt", "--align"), features("landmarks", "shares.txt", "--align"));
}

#[test]
fn alignment_takes_landmarks_of_two_schemes_and_refuses_a_file_that_is_cut() {
    let desk = Desk::with_photos();
    for count in [9, 8, 6] {
        let points: String =
            (0..count).map(|index| format!("{} {}\n", 10 + index % 3 * 6, 10 + index / 3 * 6)).collect();
        desk.write(&format!("{count}.txt"), points);
    }
    let manifest = |counts: [u8; 3]| {
        let rows = counts.map(|count| format!("photos/p00/0/0.png,{count}.txt\n"));
        desk.write("views.csv", format!("path,landmarks\n{}", rows.concat()));
    };
    manifest([9, 9, 6]);
    assert!(desk.run(&format!("extract views.csv {PIXELS} --align -o a.npy")).contains("3 x 1024"));
    desk.fails("extract views.csv --features sift -o a.npy", &["row 4", "need 9 landmarks"]);
    manifest([9, 9, 8]);
    desk.fails(&format!("extract views.csv {PIXELS} --align -o a.npy"), &["row 4", "need 9 landmarks"]);
}

#[test]
fn a_file_of_vectors_with_its_own_labels_needs_no_manifest() {
    let desk = Desk::new();
    let row =
        |row: usize| format!("{{\"person\": \"p{}\", \"embedding\": [{}.{}, 1.5]}}\n", row / 3, row / 3 * 5, row % 3);
    desk.write("set.jsonl", (0..24).map(row).collect::<String>());
    assert_eq!(desk.rank1("set.jsonl --method nearest"), 1.0);
}

#[test]
fn a_pattern_names_the_identities_of_a_flat_folder() {
    let desk = Desk::with_photos();
    std::fs::create_dir(desk.path("flat")).unwrap();
    desk.write("flat/Ada_King_01.png", desk.read("photos/p00/0/0.png"));
    desk.run("manifest folders flat --path-pattern {identity}_# -o flat.csv");
    assert_eq!(desk.text("flat.csv"), "path,identity\nflat/Ada_King_01.png,Ada_King\n");
    desk.fails(&format!("train flat {PIXELS} --method nearest -o m"), &["--path-pattern"]);
}

#[test]
fn imported_distances_need_an_option_and_failures_are_counted() {
    let desk = Desk::new();
    desk.write("s.txt", "a a p1 0.1\nb a p1 0.9\na b p2 0.8\nb b p2 0.2\na b p3 nan\n");
    desk.fails("evaluate --import-scores s.txt", &["--scores-are distances"]);
    let evaluation = &desk.json("evaluate --import-scores s.txt --scores-are distances")[0];
    assert_eq!(
        (evaluation["results"][0]["rank1"].as_f64(), evaluation["results"][0]["auc"].as_f64()),
        (Some(1.0), Some(1.0))
    );
    assert!(evaluation["notes"][0].as_str().unwrap().contains("failed to acquire 1 of 5 comparisons"));
}

#[test]
fn features_past_the_limit_are_refused_before_any_image_is_read() {
    let desk = Desk::new();
    desk.write("broken.png", "");
    desk.fails("extract broken.png --features color --image-size 592 -o a.npy", &["limit of 1048576", "--image-size"]);
}

#[test]
fn test_rows_of_new_identities_are_split_into_a_frontal_gallery_and_probes() {
    let desk = Desk::with_photos();
    desk.write("test.csv", desk.text("set.csv").replace("gallery", "test").replace("probe", "test"));
    let evaluate = |manifest: &str| {
        let evaluation = &desk.json(&format!("evaluate {manifest} {PIXELS} --method nearest"))[0];
        (evaluation["protocol"].clone(), evaluation["results"][0]["cmc"].clone())
    };
    assert_eq!(evaluate("test.csv"), evaluate("set.csv"));
}
