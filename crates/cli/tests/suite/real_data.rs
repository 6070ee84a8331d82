//! Tests on the real sets in the folder `CROSSPOSE_DATA`, which is relative to the workspace.

use std::path::{Path, PathBuf};

use crosspose::Method;
use crosspose::dataset::{ReadOptions, VectorFile};

use crate::Desk;

/// The folder that a variable names.
pub fn in_workspace(variable: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(std::env::var_os(variable).unwrap())
}

pub fn data(set: &str) -> PathBuf {
    in_workspace("CROSSPOSE_DATA").join(set)
}

/// With the set's manifest as `set.csv` and a copy of each of `files`.
fn desk(set: &str, files: &[&str]) -> Desk {
    let (desk, text) = (Desk::new(), std::fs::read_to_string(data(set).join("manifest.csv")).unwrap());
    let rows: String = text.lines().skip(1).map(|line| format!("{}/{line}\n", data(set).display())).collect();
    desk.write("set.csv", format!("path,identity,pose,split\n{rows}"));
    files.iter().for_each(|name| desk.write(name, std::fs::read(data(set).join(name)).unwrap()));
    desk
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs CROSSPOSE_DATA")]
fn adpr_reaches_85_on_coil20_from_images_and_from_the_mat_file() {
    let desk = desk("coil20", &["COIL20.mat"]);
    let from_images = desk.rank1("set.csv --method adpr --features pixels");
    assert!(from_images >= 0.85, "{from_images}");
    assert_eq!(desk.rank1_step_by_step("set.csv", "", "adpr"), from_images);

    // The file has all 72 views of each object, so the protocol's rows are picked out of it.
    let all = VectorFile::read(&desk.path("COIL20.mat"), 1440, &ReadOptions::default()).unwrap();
    let row = |line: &str| {
        let (object, view) =
            line.split(".png").next().unwrap().rsplit("/obj").next().unwrap().split_once("__").unwrap();
        &all.values[(72 * (object.parse::<usize>().unwrap() - 1) + view.parse::<usize>().unwrap()) * 1024..][..1024]
    };
    let picked: Vec<f32> = desk.text("set.csv").lines().skip(1).flat_map(row).copied().collect();
    crosspose::dataset::write_npy(
        &picked,
        1024,
        std::io::BufWriter::new(std::fs::File::create(desk.path("x.npy")).unwrap()),
    )
    .unwrap();
    let from_mat = desk.rank1("set.csv --method adpr --vectors x.npy");
    assert!((from_mat - from_images).abs() <= 0.02, "{from_mat} against {from_images}");
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs CROSSPOSE_DATA")]
fn every_method_runs_step_by_step_on_coil20_and_london() {
    for set in ["coil20", "london"] {
        let desk = desk(set, &[]);
        desk.run("extract set.csv --features pixels -o pixels.npy");
        let evaluation = desk.json("evaluate set.csv --vectors pixels.npy --all-methods --closed-set").remove(0);
        let results = evaluation["results"].as_array().unwrap();
        let rank1 = |method: Method| {
            results.iter().find(|result| result["method"] == method.name()).unwrap()["rank1"].as_f64().unwrap()
        };
        for method in Method::ALL {
            let step_by_step = desk.rank1_step_by_step("set.csv --vectors pixels.npy", "", method.name());
            assert!((step_by_step - rank1(method)).abs() < 1e-12, "{method} on {set}");
            let may_tie = set == "coil20" || !method.learns() || method == Method::Pca;
            assert!(may_tie || rank1(method) > rank1(Method::Nearest), "{method}: {}", rank1(method));
        }
    }
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs CROSSPOSE_DATA")]
fn aam_reaches_85_on_london_with_or_without_the_probes_poses() {
    let desk = desk("london", &["dinov2_cls.npy"]);
    let [told, withheld] = ["", "--withhold-poses"]
        .map(|option| desk.rank1(&format!("set.csv --vectors dinov2_cls.npy --method aam {option}")));
    assert!(told >= 0.85 && withheld >= told - 0.02, "{told} and {withheld}");
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs CROSSPOSE_DATA")]
fn auto_has_well_under_the_errors_of_kissme_on_london_pixels() {
    let evaluation = desk("london", &[]).json("evaluate set.csv --features pixels --method auto,kissme").remove(0);
    let [auto, kissme] = [0, 1].map(|index| 1.0 - evaluation["results"][index]["rank1"].as_f64().unwrap());
    assert!(auto <= 0.6 * kissme, "{auto} against {kissme}");
}

/// Downloads the weights on first use.
#[test]
#[cfg_attr(not(real_data), ignore = "needs CROSSPOSE_DATA")]
fn dinov2_matches_pytorch() {
    for set in ["coil20", "london", "eth80"] {
        let desk = desk(set, &[]);
        let text = desk.text("set.csv");
        let expected =
            VectorFile::read(&data(set).join("dinov2_cls.npy"), text.lines().count() - 1, &ReadOptions::default())
                .unwrap();
        desk.write("some.csv", text.lines().step_by(199).map(|line| format!("{line}\n")).collect::<String>());
        let count = desk.text("some.csv").lines().count() - 1;
        for pooling in ["class", "stripes"] {
            let mut extract = desk.command(&format!("extract some.csv --features dinov2 --pooling {pooling} -o f.npy"));
            assert!(extract.env_remove("HF_HUB_OFFLINE").env_remove("HF_HUB_CACHE").output().unwrap().status.success());
            let found = VectorFile::read(&desk.path("f.npy"), count, &ReadOptions::default()).unwrap();
            for (found, expected) in
                found.values.chunks(found.width).zip(expected.values.chunks(384).skip(198).step_by(199))
            {
                let dot = |a: &[f32], b: &[f32]| a[..384].iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
                assert!(dot(found, expected) / (dot(found, found) * dot(expected, expected)).sqrt() >= 0.999, "{set}");
            }
        }
    }
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs CROSSPOSE_DATA")]
fn the_official_layouts_list_and_real_depth_maps_tell_objects_apart() {
    let desk = Desk::new();
    let list = |layout: &str, set| {
        desk.command(&format!("manifest -o {layout}.csv {layout}")).arg(data(set)).status().unwrap().success()
    };
    assert!(list("coil20", "coil20") && list("rgbd-depth", "rgbd_sample"));
    assert_eq!(["coil20.csv", "rgbd-depth.csv"].map(|name| desk.text(name).lines().count()), [1441, 21]);
    assert!(desk.rank1("rgbd-depth.csv --features depth --method nearest --train-share 0") >= 0.9);
}
