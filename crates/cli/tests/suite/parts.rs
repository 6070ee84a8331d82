//! Enrolling a manifest and its vectors a part at a time.

use crosspose::dataset::{ReadOptions, VectorStream, write_npy};
use crosspose::{Enrolment, Input, Job, ModelSource};

use crate::Desk;

const WIDTH: usize = 40;
const ROWS: usize = 100;

/// Writes `all.csv` and `all.npy` with two rows for each identity, after `change` has had the rows' values.
fn write(desk: &Desk, change: impl Fn(&mut [[f32; WIDTH]])) {
    let mut rows: Vec<[f32; WIDTH]> =
        (0..ROWS).map(|row| std::array::from_fn(|column| ((row + 1) as f32 * (column + 1) as f32).sin())).collect();
    change(&mut rows);
    let mut array = Vec::new();
    write_npy(rows.as_flattened(), WIDTH, &mut array).unwrap();
    desk.write("all.npy", array);
    let lines: String = (0..ROWS).map(|row| format!("id{};{row}.png\r\n\r\n", row / 2)).collect();
    desk.write("all.csv", format!("Our people\r\nIdentity;Path\r\n{lines}"));
}

/// In parts of seven rows.
fn stream(desk: &Desk) -> Option<VectorStream> {
    VectorStream::open(&desk.path("all.csv"), &desk.path("all.npy"), &ReadOptions::default(), 7 * WIDTH).unwrap()
}

fn enroll(desk: &Desk, gallery: &str) -> crosspose::Result<Enrolment> {
    let mut stream = stream(desk).unwrap();
    crosspose::enroll_parts(&desk.path(gallery), ModelSource::Default, Input::parts(&mut stream), &Job::default())
}

#[test]
fn parts_give_the_gallery_that_the_whole_input_gives() {
    let desk = Desk::new();
    write(&desk, |_| {});
    desk.run("enroll whole all.csv --vectors all.npy");
    assert_eq!(enroll(&desk, "parts").unwrap().added.samples, ROWS);
    for line in
        ["gallery list GALLERY --samples", "identify GALLERY all.csv --vectors all.npy", "gallery check GALLERY"]
    {
        assert_eq!(desk.run(&line.replace("GALLERY", "parts")), desk.run(&line.replace("GALLERY", "whole")));
    }
    assert_eq!(enroll(&desk, "parts").unwrap().added.samples, 0);
}

#[test]
fn a_fault_in_a_late_part_is_named_and_adds_nothing() {
    let desk = Desk::new();
    let fails_with = |cause: &str| {
        let error = enroll(&desk, "g").unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(desk.run("gallery list g"), "");
    };
    write(&desk, |rows| rows[95][3] = f32::NAN);
    fails_with("value 4 of its vector (row 95 of");
    write(&desk, |rows| rows[95] = rows[2]);
    fails_with("enrolled as \"id1\"");
    write(&desk, |_| {});
    desk.write("all.npy", &desk.read("all.npy")[..ROWS * WIDTH * 4]);
    fails_with("cut short");
}

#[test]
fn a_manifest_with_splits_or_another_length_is_left_to_be_read_whole() {
    let desk = Desk::new();
    write(&desk, |_| {});
    desk.write("all.csv", format!("identity,split\n{}", "ada,gallery\n".repeat(ROWS)));
    assert!(stream(&desk).is_none());
    for rows in [ROWS - 1, ROWS, ROWS + 1] {
        desk.write("all.csv", format!("identity\n{}", "ada\n".repeat(rows)));
        assert_eq!(stream(&desk).is_some(), rows == ROWS);
    }
}
