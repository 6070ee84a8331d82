use crosspose_dataset::{Listing, Pose, ReadOptions, Split, render};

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

/// Lists a folder of these files. Each sample comes back as its identity, pose, split and camera, where it has them.
fn labels(files: &[&str], options: &ReadOptions) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    touch(folder.path(), files);
    let listing = Listing::open_with(&[folder.path()], options).map_err(|error| error.to_string())?;
    let labels = listing.records().iter().map(|record| {
        let (pose, split) = (record.pose.as_ref().map(Pose::to_string), record.split.map(|split| split.to_string()));
        let parts = [record.identity.clone(), pose, split, record.camera.as_deref().map(String::from)];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    });
    Ok(labels.collect())
}

#[test]
fn splits_dates_and_bins_are_not_taken_for_identities_or_poses() {
    let cases: [(&[&str], &[&str]); 8] = [
        (&["Test/ada/1.png", "train/ada/45/0.png"], &["ada test", "ada 45 train"]),
        (&["ada/train/0.png", "ada/valid/0.png"], &["ada train", "ada val"]),
        (&["ada/0.png", "test/0.png"], &["ada", "test"]),
        (&["ada/05.2021/0.png", "ada/20220301/0.png", "bob/1999 trip/0.png"], &["ada", "ada", "bob"]),
        (&["ada/100/0.png", "bob/700/0.png"], &["ada", "bob"]),
        (&["$Recycle.Bin/S-1/a.png", "@Recycle/a.png", ".Trash-0/a.png", "ada/0.png"], &["ada"]),
        (&["cre\u{300}me/0.png"], &["cr\u{e8}me"]),
        (
            &[
                "bounding_box_test/-1_c1s1_0.jpg",
                "bounding_box_train/0007_c2s1_0.jpg",
                "gt_bbox/0007_c2s1_0.jpg",
                "query/0009_c3s1_0.jpg",
            ],
            &["0007 train 2", "0009 probe 3"],
        ),
    ];
    for (files, expected) in cases {
        assert_eq!(labels(files, &ReadOptions::default()).unwrap(), expected);
    }
    for (files, expected) in [
        (&["train/ada/0.png", "extra/bob/0.png"], "\"train\" looks like a split"),
        (&["images/ada/0.png", "images/bob/0.png"], "\"images\" looks like a folder of identities"),
        (&["ada/0.png", "bob/0.cr2"], "bob: there are no images in this folder"),
        (&["train/ada/0.png", "train/bob/notes.txt"], "bob: there are no images in this folder"),
    ] {
        assert_error(labels(files, &ReadOptions::default()), expected);
    }
    let ignoring = ReadOptions { ignore_folders: vec!["notes".into()], ..ReadOptions::default() };
    assert_eq!(labels(&["ada/0.png", "notes/a.txt"], &ignoring).unwrap(), ["ada"]);
}

#[test]
fn images_are_known_by_their_content() {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in [
        ("a.happy", &b"GIF89a\x10\0\x10\0"[..]),
        ("b", b"\xff\xd8\xff\xe0\0\x10JFIF\0"),
        ("c.raw", b"P5\n2 1\n255\nab"),
        ("cars.txt", b"BMW,Audi"),
        ("d.nef", b"II*\0\x08\0\0\0\0\0\0\0"),
    ] {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    let listing = Listing::open(&[folder.path()]).unwrap();
    let paths: Vec<_> = listing.records().iter().map(|record| record.path.clone().unwrap()).collect();
    assert_eq!(paths, ["a.happy", "b", "c.raw"].map(|name| folder.path().join(name)));
}

#[test]
fn a_pattern_takes_labels_from_paths_unless_it_is_ambiguous() {
    let with = |pattern: &str, file: &str| {
        labels(&[file], &ReadOptions { path_pattern: Some(pattern.into()), ..ReadOptions::default() })
    };
    assert_eq!(with("{identity}_#", "Ada_King_0001.jpg").unwrap(), ["Ada_King"]);
    assert_eq!(with("{identity}_**", "ada_at_home.jpg").unwrap(), ["ada"]);
    assert_eq!(with("cam{camera}/{identity}({pose}).png", "cam2/a.b(-45).png").unwrap(), ["a.b -45 2"]);
    assert_error(with("{identity}_*", "Ada_King_0001.jpg"), "could give \"Ada\" or \"Ada_King\"");
    assert_error(with("{identity}_#", "ada.jpg"), "ada.jpg: this path does not end as `path_pattern` says");
    assert_error(with("{name}", "ada.jpg"), "it needs fields");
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
