use crosspose_dataset::{Listing, Pose, Split, render};

use crate::{assert_error, touch};

#[test]
fn folders_give_identities_and_poses_and_clutter_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    touch(folder.path(), &["007/-45/A.JPG", "José 김/photo 1.PnG", "José 김/left/b.heic", "loose.webp"]);
    touch(
        folder.path(),
        &[".DS_Store", "007/Thumbs.db", "007/-45/._A.JPG", "__MACOSX/007/a.jpg", ".cache/a.png", "007/notes.txt"],
    );
    #[cfg(unix)]
    for (target, link) in [("..", "007/loop"), ("self", "007/self"), ("gone", "007/dangling")] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    let listing = Listing::open(&[folder.path()]).unwrap();
    let labels: Vec<_> =
        listing.records().iter().map(|record| (record.identity.as_deref(), record.pose.clone())).collect();
    let expected = [
        (Some("007"), Some(Pose::Degrees(-45.0))),
        (Some("José 김"), Some(Pose::Named("left".into()))),
        (Some("José 김"), None),
        (None, None),
    ];
    assert_eq!(labels, expected);
    assert_error(listing.identity(3), "loose.webp: this image has no identity");
    assert_error(Listing::open(&[folder.path().join("missing")]), "missing");
    std::fs::create_dir(folder.path().join("empty")).unwrap();
    assert_error(Listing::open(&[folder.path().join("empty")]), "no images");
}

#[test]
fn several_inputs_keep_their_order_and_their_own_roots() {
    let folder = tempfile::tempdir().unwrap();
    touch(folder.path(), &["z.png", "lists/m.csv"]);
    std::fs::write(folder.path().join("lists/m.csv"), "path,split\na.png,train\nb.png,probe\n").unwrap();
    let listing = Listing::open(&[folder.path().join("z.png"), folder.path().join("lists/m.csv")]).unwrap();
    assert_eq!(listing.select(Split::Probe).unwrap(), [0, 2]);
    assert_eq!((listing.name(2), listing.image_path(2)), ("b.png".into(), Some(folder.path().join("lists/b.png"))));
}

#[test]
fn a_rendered_head_turns_with_its_landmarks() {
    let (head, shot) = (render::Head::new(3), |yaw| render::Shot { yaw, light: render::Light::new(0), side: 64 });
    assert_eq!(shot(30.0).colour(&head), shot(30.0).colour(&render::Head::new(3)));
    assert_ne!(shot(30.0).colour(&head), shot(30.0).colour(&render::Head::new(4)));
    for yaw in [-40.0, 0.0, 40.0f32] {
        let [x, y] = shot(yaw).landmarks(&head)[14];
        assert!((x - 31.5) * yaw >= 0.0 && (yaw == 0.0) == ((x - 31.5).abs() < 5.0));
        // Just inside the nose's tip is the face, well in front of the head's centre at 720 mm.
        let depth = shot(yaw).depth(&head).get_pixel((x - 2.0 * yaw.signum()) as u32, y as u32).0[0];
        assert!((590..680).contains(&depth), "{depth}");
    }
}
