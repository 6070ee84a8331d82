use crosspose::dataset::write_npy;

use crate::Desk;

fn keep_rows(desk: &Desk, name: &str, wanted: impl Fn(&str) -> bool) {
    let text = desk.text("set.csv");
    desk.write(
        name,
        text.lines()
            .filter(|line| line.starts_with("path") || wanted(line))
            .map(|line| format!("{line}\n"))
            .collect::<String>(),
    );
}

fn write_vectors(desk: &Desk, name: &str, width: usize, nan_row: Option<usize>) {
    let value = |index: usize| if Some(index / width) == nan_row { f32::NAN } else { ((index * index) as f32).sin() };
    write_npy(&(0..96 * width).map(value).collect::<Vec<_>>(), width, std::fs::File::create(desk.path(name)).unwrap())
        .unwrap();
}

#[test]
fn bad_labels_are_found_before_any_image_is_read() {
    let desk = Desk::with_photos();
    std::fs::remove_dir_all(desk.path("photos")).unwrap();
    keep_rows(&desk, "one-identity.csv", |line| line.contains("p00"));
    keep_rows(&desk, "one-pose.csv", |line| line.contains(",0,"));
    keep_rows(&desk, "no-front.csv", |line| !line.contains(",0,"));
    keep_rows(&desk, "no-train.csv", |line| !line.contains("train"));
    desk.write("gap.csv", desk.text("set.csv").replacen(",-40,", ",,", 1));
    desk.write("nameless.csv", desk.text("set.csv").replacen(",p01,", ",,", 1));
    for (name, expected) in [
        ("one-identity", "only one identity"),
        ("one-pose", "only one pose"),
        ("no-front", "no frontal pose"),
        ("no-train", "no row has the split \"train\""),
        ("gap", "row 2: there is no pose"),
        ("nameless", "row 8: there is no identity"),
        ("set", "row 2: photos/p00/-40/0.png: "),
    ] {
        desk.fails(&format!("train {name}.csv -o m --method adpr"), &[name, expected]);
    }
    assert!(!desk.path("m").exists());
}

#[test]
fn a_broken_image_is_named_and_changes_nothing_or_is_skipped_and_counted() {
    let desk = Desk::with_photos();
    desk.run("train set.csv -o m --method adpr");
    desk.run("enroll g set.csv --model m");
    let before = (desk.read("m"), desk.read("g"));
    desk.write("photos/p03/0/1.png", &desk.read("photos/p03/0/1.png")[..200]);
    desk.fails("train set.csv -o m --method adpr", &["set.csv, row 23", "p03/0/1.png", "broken"]);
    desk.fails("enroll g photos", &["p03/0/1.png", "broken"]);
    desk.fails("enroll new photos --model m", &["p03/0/1.png"]);
    assert!(before == (desk.read("m"), desk.read("g")) && !desk.path("new").exists());

    for (line, expected) in [
        ("enroll new photos --model m", "enrolled 95 samples"),
        ("evaluate set.csv --method adpr", "59 training samples"),
        ("extract set.csv -o f.npy --features pixels", "96 x 1024"),
        ("evaluate set.csv --vectors f.npy --method adpr", "59 training samples"),
    ] {
        let (success, stdout, stderr) = desk.output(&format!("{line} --skip-broken"));
        assert!(
            success && stdout.contains(expected) && stderr.contains("skipped 1 broken sample"),
            "{line}: {stdout}{stderr}"
        );
    }
}

#[test]
fn bad_vectors_are_named() {
    let desk = Desk::with_photos();
    write_vectors(&desk, "good.npy", 8, None);
    write_vectors(&desk, "wide.npy", 9, None);
    write_vectors(&desk, "nan.npy", 8, Some(5));
    desk.fails("train set.csv --vectors nan.npy -o m --method adpr", &["set.csv, row 7", "nan.npy", "NaN"]);
    desk.run("train set.csv --vectors good.npy -o m --method adpr");
    desk.fails(
        "enroll g set.csv --vectors wide.npy --model m",
        &["wide.npy", "9 values each, where the model takes 8"],
    );
    keep_rows(&desk, "short.csv", |line| line.contains("train"));
    desk.fails("train short.csv --vectors good.npy -o m --method adpr", &["96 x 8", "60 rows"]);
    desk.fails("evaluate set.csv --vectors good.npy --downscale 3 --method adpr", &["needs images"]);
}

#[test]
fn wrong_models_and_galleries_are_named_and_left_as_they_were() {
    let desk = Desk::with_photos();
    desk.run("train set.csv -o m --method adpr");
    desk.run("train set.csv --method aam -o other");
    desk.run("enroll g set.csv --model m");
    let (model, gallery, manifest) = (desk.read("m"), desk.read("g"), desk.read("set.csv"));
    desk.write("cut", &model[..model.len() / 2]);
    let mut newer = model.clone();
    newer[model.windows(7).position(|window| window == b"version").unwrap() + 7] = 3;
    desk.write("newer", newer);
    for (line, expected) in [
        ("inspect cut", "truncated"),
        ("inspect newer", "newer format version 3"),
        ("inspect set.csv", "not a crosspose model"),
        ("inspect g", "this is a gallery"),
        ("enroll g photos --model other", "another model"),
        ("enroll m photos --model m", "not a crosspose gallery"),
        ("enroll none photos", "--model"),
        ("enroll g photos/p00/0/0.png", "--identity"),
        ("identify none photos", "no gallery"),
        ("identify g photos --top 0", "--top"),
        ("gallery remove g p10 nobody", "\"nobody\""),
        ("train set.csv -o g --method adpr", "this is a gallery"),
        ("train set.csv -o set.csv --method adpr", "one of the inputs"),
        ("train set.csv -o nowhere/m --method adpr", "cannot be written"),
        ("train photos --method adpr -o set.csv", "exists already"),
        ("train photos --method adpr -o photos/p00/0/0.png", "exists already"),
        ("extract photos --features pixels -o set.csv", "end the name in .npy"),
        ("embed m set.csv -o m", "this is a model"),
        ("embed other set.csv -o e.npy", "no embedding"),
        ("verify m photos photos/p00/0/0.png", "several samples"),
    ] {
        desk.fails(line, &[expected]);
    }
    assert!(
        (model, gallery, manifest) == (desk.read("m"), desk.read("g"), desk.read("set.csv"))
            && !desk.path("none").exists()
    );
}

#[test]
fn bad_options_are_named() {
    let desk = Desk::with_photos();
    for (options, expected) in [
        ("lsml", "kissme"),
        ("auto", "--weights"),
        ("auto --without unit-length", "one of histograms"),
        ("kissme --root-sift", "no effect without the features sift"),
        ("auto --far 5", "between 0 and 1"),
        ("auto --with kernel", "--with has no effect on auto"),
        ("aam --with cohort", "plain vectors"),
        ("adpr --ridge -1", "--ridge is -1"),
        ("adpr --ridge nan", "--ridge is \"nan\""),
        ("adpr --dimension 0", "at least 1"),
        ("adpr --blocks 7", "divisor"),
        ("adpr --alpha 2", "--alpha has no effect on adpr"),
        ("adpr --features hog", "\"hog\""),
        ("adpr --image-size 99999", "from 1 to 1024"),
        ("adpr --align", "needs landmarks"),
        ("adpr --features pixels+color --feature-weights 1", "for each part"),
        ("adpr --features dinov2 --weights photos", "model.safetensors"),
        ("aam --anchor 0", "collapsed"),
    ] {
        desk.fails(&format!("train set.csv -o m --method {options}"), &[expected]);
    }
}

#[test]
fn a_url_in_the_wrong_place_does_not_show_its_password() {
    for line in ["gallery list g URL", "URL", "identify g p --top URL", "inspect URL"] {
        let (success, _, stderr) = Desk::new().output(&line.replace("URL", "postgres://ada:s3cret@db/faces"));
        assert!(!success && stderr.contains("ada:***@") && !stderr.contains("s3cret"), "{line}: {stderr}");
    }
}
