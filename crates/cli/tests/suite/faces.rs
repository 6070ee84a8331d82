//! Faces in real photos, with the networks in the folder `CROSSPOSE_MODELS`.

use image::Rgb;
use serde_json::Value;

use crate::Desk;
use crate::real_data::{data, in_workspace};

/// With the networks' flags, and with `people/<identity>/` holding the first frontal photo of six cfp people.
fn desk() -> (Desk, String) {
    let (desk, models) = (Desk::new(), in_workspace("CROSSPOSE_MODELS"));
    let manifest = std::fs::read_to_string(data("cfp").join("manifest.csv")).unwrap();
    let rows: Vec<Vec<&str>> = manifest.lines().map(|line| line.split(',').collect()).collect();
    let mut probes = "path,identity,pose\n".to_owned();
    for enrolled in rows.iter().filter(|row| row[3] == "gallery").take(6) {
        std::fs::create_dir_all(desk.path(&format!("people/{}", enrolled[1]))).unwrap();
        std::fs::copy(data("cfp").join(enrolled[0]), desk.path(&format!("people/{}/0.jpg", enrolled[1]))).unwrap();
        for row in rows.iter().filter(|row| row[1] == enrolled[1] && row[3] == "probe") {
            probes += &format!("{},{},{}\n", data("cfp").join(row[0]).display(), row[1], row[2]);
        }
    }
    desk.write("probes.csv", probes);
    let [detector, network] = ["face_detection_yunet_2023mar.onnx", "mobilefacenet.onnx"].map(|name| models.join(name));
    (desk, format!("--face-detector {} --face-network {}", detector.display(), network.display()))
}

/// The frontal probes' paths and identities.
fn frontal(desk: &Desk) -> Vec<(String, String)> {
    let cells = |line: &str| line.strip_suffix(",0")?.split_once(',').map(|(path, name)| (path.into(), name.into()));
    desk.text("probes.csv").lines().filter_map(cells).collect()
}

fn group() -> std::path::PathBuf {
    let photos = std::fs::read_dir(data("groups")).unwrap().map(|entry| entry.unwrap().path());
    photos.filter(|path| path.extension().is_some_and(|kind| kind == "jpg")).min().unwrap()
}

#[test]
#[cfg_attr(not(all(real_data, face_networks)), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn each_face_of_a_photo_is_named_or_turned_away_with_no_training() {
    let (desk, networks) = desk();
    desk.run(&format!("enroll g people --faces {networks}"));
    let mates = frontal(&desk);
    let mut party = image::RgbImage::from_pixel(1100, 800, Rgb([120, 140, 160]));
    image::imageops::replace(&mut party, &image::open(group()).unwrap().to_rgb8(), 0, 400);
    for (place, (path, _)) in [(100, &mates[0]), (700, &mates[3])] {
        let face = image::open(path).unwrap().resize(160, 160, image::imageops::FilterType::Triangle);
        image::imageops::replace(&mut party, &face.to_rgb8(), place, 80);
    }
    party.save(desk.path("party.png")).unwrap();
    image::RgbImage::from_fn(200, 200, |x, y| Rgb([x as u8, y as u8, 0])).save(desk.path("wall.png")).unwrap();

    // The gallery remembers where its networks are.
    let answers = desk.json("identify g wall.png party.png --draw drawn");
    assert!(answers[0]["status"] == "no_face" && answers[0]["probe"] == "wall.png" && answers.len() > 5);
    let named: Vec<&Value> = answers.iter().filter(|answer| answer["status"] == "match").collect();
    assert_eq!(named.iter().map(|answer| &answer["identity"]).collect::<Vec<_>>(), [&mates[0].1, &mates[3].1]);
    assert!((700..760).contains(&named[1]["box"][0].as_i64().unwrap()));
    assert_eq!(image::open(desk.path("drawn/party-boxes.jpg")).unwrap().width(), 1100);
    let detector = networks.split(" --face-network").next().unwrap();
    let boxes = |lines: &[Value]| lines.iter().map(|line| line["box"].clone()).collect::<Vec<_>>();
    assert_eq!(boxes(&desk.json(&format!("detect party.png {detector}"))), boxes(&answers[1..]));

    desk.fails("enroll g party.png --identity all", &["party.png", "none stands out"]);
    desk.fails("enroll g wall.png --identity none", &["wall.png", "no face"]);
    desk.write("boxed.csv", "path,identity,x,y,width,height\nparty.png,picked,690,70,180,180\n");
    assert_eq!(desk.json("identify g boxed.csv")[0]["identity"], mates[3].1);
    desk.run("enroll g boxed.csv");
    assert!(desk.run("gallery list g --samples").ends_with("picked\tparty.png\t690,70,180,180\n"));

    let verify = |other: &str| desk.run(&format!("verify --faces {} {other} {networks}", mates[0].0));
    assert!(verify(&mates[1].0).starts_with("same") && verify(&mates[3].0).starts_with("different"));
}

#[test]
#[cfg_attr(not(all(real_data, face_networks)), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn nobody_is_named_once_the_faces_are_painted_grey() {
    let (desk, networks) = desk();
    desk.run(&format!("enroll g people --faces {networks}"));
    std::fs::create_dir(desk.path("painted")).unwrap();
    let answers = desk.json("identify g probes.csv");
    assert!(answers.iter().filter(|answer| answer["status"] == "match").count() >= 20);
    for (index, answer) in answers.iter().enumerate().filter(|(_, answer)| answer["status"] != "no_face") {
        let mut photo = image::open(answer["probe"].as_str().unwrap()).unwrap().to_rgb8();
        let [x, y, width, height] = [0, 1, 2, 3].map(|at| answer["box"][at].as_i64().unwrap());
        image::imageops::replace(
            &mut photo,
            &image::RgbImage::from_pixel(width as u32, height as u32, Rgb([128; 3])),
            x,
            y,
        );
        photo.save(desk.path(&format!("painted/{index}.png"))).unwrap();
    }
    assert!(desk.json("identify g painted").iter().all(|answer| answer["identity"].is_null()));
}

#[test]
#[cfg_attr(not(all(real_data, face_networks)), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn the_papers_system_trains_on_photos_with_no_poses_or_landmarks() {
    let (desk, networks) = desk();
    let detector = networks.split(" --face-network").next().unwrap();
    let manifest = std::fs::read_to_string(data("london").join("manifest.csv")).unwrap();
    let cells = manifest.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>());
    let rows: String =
        cells.map(|row| format!("{},{},{}\n", data("london").join(row[0]).display(), row[1], row[3])).collect();
    desk.write("set.csv", format!("path,identity,split\n{rows}"));
    let results =
        &desk.json(&format!("evaluate set.csv --faces --method adpr --features sift {detector}"))[0]["results"];
    let [adpr, nearest] = [0, 1].map(|index| results[index]["rank1"].as_f64().unwrap());
    assert!(adpr > 1.3 * nearest, "{adpr} against {nearest}");
}

#[test]
#[cfg_attr(not(all(real_data, face_networks)), ignore = "needs CROSSPOSE_DATA and CROSSPOSE_MODELS")]
fn cluster_joins_a_persons_profiles_to_their_frontal_photos() {
    let (desk, networks) = desk();
    let manifest = std::fs::read_to_string(data("cfp").join("manifest.csv")).unwrap();
    let paths = manifest.lines().filter_map(|line| line.strip_suffix(",train")?.split(',').next()).take(400);
    let rows: String = paths.map(|path| format!("{}\n", data("cfp").join(path).display())).collect();
    desk.write("pile.csv", format!("path\n{rows}"));
    let subjects = desk.json(&format!("cluster pile.csv --faces {networks}"));

    let person = |subject: &Value| subject["probe"].as_str().unwrap().rsplitn(3, '_').last().unwrap().to_owned();
    let (mut same, mut joined, mut both) = (0.0, 0.0, 0.0);
    for (index, a) in subjects.iter().enumerate() {
        for b in &subjects[..index] {
            let (is_same, is_joined) = (person(a) == person(b), a["cluster"].is_u64() && a["cluster"] == b["cluster"]);
            same += f64::from(is_same);
            joined += f64::from(is_joined);
            both += f64::from(is_same && is_joined);
        }
    }
    let (precision, recall) = (both / joined, both / same);
    assert!(precision > 0.8 && recall > 0.6, "precision {precision}, recall {recall}");
}

#[test]
fn missing_face_networks_are_an_error_that_says_how_to_name_a_file() {
    let desk = Desk::with_photos();
    desk.fails("enroll g set.csv --faces", &["--face-detector"]);
    assert!(!desk.path("g").exists());
}
