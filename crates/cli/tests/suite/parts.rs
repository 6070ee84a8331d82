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
}

#[test]
fn a_part_that_is_all_broken_can_be_skipped_but_not_every_part() {
    let desk = Desk::new();
    let enroll_skipping = |broken: std::ops::Range<usize>| {
        write(&desk, |rows| rows[broken.clone()].fill([f32::NAN; WIDTH]));
        let job = Job { skip_broken: Some(&|_| {}), ..Job::default() };
        let gallery = desk.path(&format!("{broken:?}"));
        crosspose::enroll_parts(&gallery, ModelSource::Default, Input::parts(&mut stream(&desk).unwrap()), &job)
    };
    assert_eq!(enroll_skipping(0..14).unwrap().added.samples, ROWS - 14);
    assert_eq!(enroll_skipping(98..ROWS).unwrap().added.samples, 98);
    assert!(enroll_skipping(0..ROWS).unwrap_err().to_string().contains("none of the samples"));
}

#[test]
fn the_command_gives_its_identity_to_every_part_of_a_large_array() {
    const WIDTH: usize = 1 << 18;
    const ROWS: usize = 8 * VectorStream::PART_VALUES / WIDTH + 1;
    let desk = Desk::new();
    let mut values = vec![0.0; ROWS * WIDTH];
    (0..ROWS).for_each(|row| values[row * WIDTH + row] = 1.0);
    write_npy(&values, WIDTH, std::io::BufWriter::new(std::fs::File::create(desk.path("all.npy")).unwrap())).unwrap();
    desk.write("all.csv", format!("identity\n{}", "bob\n".repeat(ROWS)));
    desk.run("enroll g all.csv --vectors all.npy --identity ada");
    assert_eq!(desk.run("gallery list g"), format!("ada\t{ROWS}\n"));
}

#[test]
fn samples_with_splits_or_without_a_row_each_are_left_to_be_read_whole() {
    let desk = Desk::new();
    write(&desk, |_| {});
    let by_path = ReadOptions { path_pattern: Some("{split}/*".into()), ..ReadOptions::default() };
    assert!(VectorStream::open(&desk.path("all.csv"), &desk.path("all.npy"), &by_path, WIDTH).unwrap().is_none());
    desk.write("all.npy", &desk.read("all.npy")[..(ROWS - 1) * WIDTH * 4]);
    assert!(stream(&desk).is_none());

    write(&desk, |_| {});
    desk.write("all.csv", format!("identity,split\n{}", "ada,gallery\n".repeat(ROWS)));
    assert!(stream(&desk).is_none());
    for rows in [ROWS - 1, ROWS, ROWS + 1] {
        desk.write("all.csv", format!("identity\n{}", "ada\n".repeat(rows)));
        assert_eq!(stream(&desk).is_some(), rows == ROWS);
    }
}
