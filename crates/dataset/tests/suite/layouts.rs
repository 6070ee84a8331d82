use crosspose_dataset::layouts::{coil20, multipie, rgbd, scface};
use crosspose_dataset::{Pose, Record};

use crate::{assert_error, touch};

fn labels<'a>(records: impl Iterator<Item = &'a Record>) -> Vec<String> {
    records
        .map(|record| {
            format!("{} {}", record.identity.as_ref().unwrap(), record.pose.as_ref().map(Pose::to_string).unwrap())
        })
        .collect()
}

#[test]
fn coil20_views_become_angles() {
    let root = tempfile::tempdir().unwrap();
    assert_error(coil20::read(root.path()), "obj1__0.png");
    touch(
        root.path(),
        &["coil-20-proc/obj10__36.png", "coil-20-proc/obj2__71.png", "coil-20-proc/obj2__9.png", "logo.png"],
    );
    assert_eq!(
        labels(coil20::read(root.path()).unwrap().iter().map(|shot| &shot.record)),
        ["obj2 45", "obj2 -5", "obj10 180"]
    );
}

#[test]
fn multipie_keeps_neutral_images_and_shares_landmarks_between_illuminations() {
    let root = tempfile::tempdir().unwrap();
    let names = ["001_01_01_051_07", "001_01_01_130_00", "001_01_02_051_07", "001_01_01_081_07", "346_04_02_240_19"];
    names.iter().for_each(|name| touch(root.path(), &[&format!("data/session/multiview/{name}.png")]));
    touch(root.path(), &["marks/051/001_01_01_051_06_lm.mat", "idiap/346_04_02_240_00.pos"]);
    let shots = multipie::read(root.path()).unwrap();
    assert_eq!(labels(shots.iter().map(|shot| &shot.record)), ["001 0", "001 -30", "346 90"]);
    assert_eq!(
        shots.iter().map(|shot| (shot.illumination, shot.record.region.is_some())).collect::<Vec<_>>(),
        [(7, true), (0, false), (19, true)]
    );
}

#[test]
fn scface_lists_each_image_once_with_a_box_from_its_landmarks() {
    let root = tempfile::tempdir().unwrap();
    touch(
        root.path(),
        &["mugshot_frontal_original_all/001_frontal.jpg", "mugshot_frontal_cropped_all/001_frontal.JPG"],
    );
    touch(
        root.path(),
        &["surveillance_cameras_all/001_cam2_3.jpg", "surveillance_cameras_distance_3/cam_2/001_cam2_3.jpg"],
    );
    touch(root.path(), &["surveillance_cameras_all/001_cam6_1.jpg", "surveillance_cameras_all/001_cam8.jpg"]);
    std::fs::write(root.path().join("all.txt"), "001_cam2_3\t44\t42\t56\t42\t44\t58\t56\t58\r\n").unwrap();
    let [camera, mugshot] = &scface::read(root.path()).unwrap()[..] else { panic!() };
    assert_eq!(
        (camera.surveillance, camera.record.region.as_ref().unwrap().crop),
        (Some((2, 3)), Some([28.0, 28.0, 45.0, 45.0]))
    );
    assert!(
        mugshot.surveillance.is_none()
            && mugshot.record.path.as_ref().unwrap().ends_with("mugshot_frontal_cropped_all/001_frontal.JPG")
    );
}

#[test]
fn rgbd_names_are_read_from_the_right_and_missing_poses_are_filled() {
    let root = tempfile::tempdir().unwrap();
    for (frame, kind) in
        [1, 2, 10].into_iter().flat_map(|frame| ["crop", "depthcrop", "maskcrop"].map(|kind| (frame, kind)))
    {
        touch(root.path(), &[&format!("cell_phone/cell_phone_2/cell_phone_2_4_{frame}_{kind}.png")]);
    }
    std::fs::write(root.path().join("cell_phone/cell_phone_2/cell_phone_2_4_2_pose.txt"), "50\n").unwrap();
    let shots = rgbd::read(root.path(), rgbd::Channel::Depth).unwrap();
    assert_eq!(
        labels(shots.iter().map(|shot| &shot.record)),
        ["cell_phone_2 14", "cell_phone_2 50", "cell_phone_2 -22"]
    );
    assert!(
        (shots[0].instance, shots[0].video) == (2, 4)
            && shots[0].record.path.as_ref().unwrap().ends_with("cell_phone_2_4_1_depthcrop.png")
    );
}
