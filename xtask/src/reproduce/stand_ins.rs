//! Small rendered sets, laid out as the official ones are.

use std::path::Path;

use anyhow::Result;
use crosspose::dataset::layouts::multipie::CAMERAS;
use crosspose::dataset::render::{Head, Light, Shot};
use image::DynamicImage;
use rayon::prelude::*;

const SUBJECTS: u64 = 24;
const OBJECTS: u64 = 8;

pub fn render(root: &Path) -> Result<()> {
    (1..=SUBJECTS).into_par_iter().try_for_each(|number| {
        let head = Head::new(number);
        multipie(&root.join("multipie"), number, &head)?;
        scface(&root.join("scface"), number, &head)?;
        if number <= OBJECTS {
            coil20(&root.join("coil20"), number, &head)?;
            rgbd(&root.join("rgbd-dataset"), number, &head)?;
        }
        Ok(())
    })
}

fn shot(yaw: f32, light: u64, side: u32) -> Shot {
    Shot { yaw, light: Light::new(light), side }
}

fn ready(file: &Path) -> Result<&Path> {
    Ok(std::fs::create_dir_all(file.with_file_name("")).map(|()| file)?)
}

fn coil20(root: &Path, object: u64, head: &Head) -> Result<()> {
    (0..72).try_for_each(|view| {
        let grey = DynamicImage::from(shot(5.0 * view as f32, 0, 32).colour(head)).into_luma8();
        Ok(grey.save(ready(&root.join(format!("coil-20-proc/obj{object}__{view}.png")))?)?)
    })
}

fn multipie(root: &Path, subject: u64, head: &Head) -> Result<()> {
    for (index, camera) in CAMERAS.iter().enumerate().take(10).skip(3) {
        let yaw = 15.0 * index as f32 - 90.0;
        let stem = format!("{subject:03}_01_01_{camera}");
        let folder = format!("session01/multiview/{subject:03}/01/{}_{}", &camera[..2], &camera[2..]);
        for light in [0, 6, 7, 19] {
            shot(yaw, light, 60)
                .colour(head)
                .save(ready(&root.join(format!("data/{folder}/{stem}_{light:02}.png")))?)?;
        }
        let points: String = shot(yaw, 0, 60).landmarks(head).iter().map(|[x, y]| format!("{x} {y}\n")).collect();
        std::fs::write(ready(&root.join(format!("landmarks/{folder}/{stem}_07.pos")))?, format!("15\n{points}"))?;
    }
    Ok(())
}

fn scface(root: &Path, subject: u64, head: &Head) -> Result<()> {
    let mut views = vec![("mugshot_frontal_cropped_all".to_owned(), format!("{subject:03}_frontal"), shot(0.0, 0, 96))];
    for (camera, distance) in (1..=5u32).flat_map(|camera| (1..=3).map(move |distance| (camera, distance))) {
        let folder = format!("surveillance_cameras_distance_{distance}/cam_{camera}");
        let yaw = 8.0 * camera as f32 - 20.0;
        views.push((
            folder,
            format!("{subject:03}_cam{camera}_{distance}"),
            shot(yaw, camera.into(), 12 + 12 * distance),
        ));
    }
    let mut rows = String::new();
    for (folder, stem, shot) in views {
        shot.colour(head).save(ready(&root.join(folder).join(format!("{stem}.jpg")))?)?;
        // The eyes, the nose tip and the mouth.
        let points = [3, 8, 14, 12].map(|index| shot.landmarks(head)[index]).map(|[x, y]| format!("\t{x:.0}\t{y:.0}"));
        rows += &format!("{stem}{}\n", points.concat());
    }
    Ok(std::fs::write(ready(&root.join(format!("landmarks/{subject:03}.txt")))?, rows)?)
}

fn rgbd(root: &Path, object: u64, head: &Head) -> Result<()> {
    let category = format!("rendered_head{object}");
    for frame in 1..=48 {
        let shot = shot(7.5 * (frame - 1) as f32, 0, 40);
        let file = |kind| root.join(format!("{category}/{category}_1/{category}_1_1_{frame}_{kind}"));
        shot.colour(head).save(ready(&file("crop.png"))?)?;
        shot.depth(head).save(file("depthcrop.png"))?;
        if frame % 5 == 1 {
            std::fs::write(file("pose.txt"), shot.yaw.to_string())?;
        }
    }
    Ok(())
}
