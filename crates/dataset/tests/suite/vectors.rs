use std::path::Path;

use crosspose_dataset::{Orientation, ReadOptions, Result, VectorFile, write_npy};

use crate::{assert_error, fixture, read};

const CSV: &str = "1,8,15,22\n29,36,43,50\n57,64,71,78\n";

fn expected() -> VectorFile {
    VectorFile { values: (0..12).map(|index| index as f32 * 7.0 + 1.0).collect(), width: 4 }
}

fn three(file: &Path) -> Result<VectorFile> {
    VectorFile::read(file, 3, &ReadOptions::default())
}

#[test]
fn every_type_order_and_container_reads_the_same() {
    let npy = ["f2", "f4", "f8-big", "i2-big", "i8", "u1", "fortran", "columns", "images-fortran"]
        .map(|name| format!("{name}.npy"));
    for name in npy.iter().map(String::as_str).chain(["labelled.npz", "v6.mat", "v7-columns.mat"]) {
        assert_eq!(three(&fixture(name)).unwrap(), expected(), "{name}");
    }
    let mut written = Vec::new();
    write_npy(&expected().values, 4, &mut written).unwrap();
    assert_eq!(read("a.NPY", written, three).unwrap(), expected());
}

#[test]
fn text_forms_read_the_same() {
    let indexed: String = CSV.lines().enumerate().map(|(row, line)| format!("{row},{line}\n")).collect();
    for form in [
        CSV.into(),
        format!("\u{feff}{}", CSV.replace('\n', ",\r\n\r\n,,,\r\n")),
        CSV.replace(',', ",0;"),
        CSV.replace(',', "\t"),
        CSV.replace(',', ".0e0  "),
        CSV.replace(',', ", "),
        format!("Features of run 2\nf1,f2,f3,f4\n{CSV}"),
        format!("0,1,2,3\n{CSV}"),
        format!("Unnamed: 0,0,1,2,3\n{indexed}"),
        format!("Identity,a,b,c,d\n{indexed}"),
        format!(",0,1,2,3\n{indexed}"),
        format!("\"\",\"a\",\"b\",\"c\",\"d\"\n{indexed}"),
    ] {
        assert_eq!(read("a.csv", &form, three), Ok(expected()), "{form}");
    }
    assert_error(read("a.csv", CSV.replace("1,8,15,22", "0,1,2,3"), three), "row 1: this may be a header");
    assert_error(read("a.txt", "0 1\n1 0\n0 1\n", three), "row 1: this may be a header");
    assert_error(read("a.csv", CSV.replace("43,", ""), three), "row 2: there are 3 values");
    assert_error(read("a.csv", CSV.replace("64", "x"), three), "row 3: column 2 is \"x\"");
}

#[test]
fn ambiguity_is_settled_by_an_option_and_never_by_a_guess() {
    assert_error(three(&fixture("two.npz")), "choose with `variable` among first (3 x 4), second (3 x 4)");
    let named = |name: &str| ReadOptions { variable: Some(name.into()), ..ReadOptions::default() };
    assert_eq!(VectorFile::read(&fixture("two.npz"), 3, &named("second")).unwrap(), expected());
    assert_error(
        VectorFile::read(&fixture("v6.mat"), 3, &named("x")),
        "no numeric array \"x\", only Y (3 x 1), X (3 x 4)",
    );

    assert_error(three(&fixture("square.mat")), "`samples_in`");
    let columns = ReadOptions { samples_in: Some(Orientation::Columns), ..ReadOptions::default() };
    assert_eq!(VectorFile::read(&fixture("square.mat"), 3, &columns).unwrap().values[..4], [1.0, 8.0, 15.0, 29.0]);
}

#[test]
fn an_array_that_is_a_row_short_is_not_read_transposed() {
    let mut written = Vec::new();
    write_npy(&[0.5; 31 * 32], 32, &mut written).unwrap();
    let read_as = |samples_in| {
        read("a.npy", &written, |file| VectorFile::read(file, 32, &ReadOptions { samples_in, ..Default::default() }))
    };
    assert_error(read_as(None), "rows may be lost or extra; if its columns are the samples, add `samples_in` columns");
    assert_eq!(read_as(Some(Orientation::Columns)).unwrap().width, 31);
}

#[test]
fn wrong_files_are_named() {
    assert_error(
        VectorFile::read(&fixture("f4.npy"), 5, &ReadOptions::default()),
        "is 3 x 4, but the manifest has 5 rows",
    );
    assert_error(VectorFile::read(&fixture("labelled.npz"), 5, &ReadOptions::default()), "no array has features");
    assert_error(three(&fixture("complex.npy")), "not real numbers");
    assert_error(read("a.mat", "a note", three), "not a whole MATLAB file");
    assert_error(read("a.json", "[[1, 2], [3], [4, 5, 6]]", three), "differ in length");
    assert_error(read("a.pt", "PK", three), "numpy.save");
}

#[test]
fn a_huge_claim_is_refused_by_the_limit() {
    let header = |shape: &str| {
        [
            b"\x93NUMPY\x01\x00\x76\x00",
            format!("{:117}\n", format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape})}}")).as_bytes(),
        ]
        .concat()
    };
    assert_error(read("a.npy", header("3, 9000000000"), three), "above the limit");
    assert_error(read("a.npy", header("3, 4294967296, 4294967296"), three), "above the limit");
    assert_error(read("a.npy", header("3, 1048577"), three), "above the limit of 1048576");
    assert_error(read("a.npy", header("3, 1048576"), three), "cut short");
    assert_error(read("a.npy", header(&"[".repeat(40)), three), "nests brackets");
    let many = |file: &Path| VectorFile::read(file, 2049, &ReadOptions::default());
    assert_error(read("a.npy", header("2049, 1048576"), many), "above the limit of 2147483648");
    assert_error(crosspose_dataset::require_memory("a".as_ref(), 1 << 50), "MB of memory");
    assert_error(read("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", three), "limit");
}

#[test]
fn truncation_is_an_error_and_no_flipped_byte_panics() {
    for name in ["f4.npy", "labelled.npz", "v6.mat", "v7-columns.mat"] {
        let whole = std::fs::read(fixture(name)).unwrap();
        for at in 0..whole.len() {
            // A MATLAB file cut between variables is whole, and may still hold the labels.
            assert!(read(name, &whole[..at], three).map_or(true, |found| found.width == 1), "{name} cut at {at}");
            let mut flipped = whole.clone();
            flipped[at] ^= 1 << (at % 8);
            assert!(read(name, flipped, three).map_or(true, |found| found.values.len() == 3 * found.width));
        }
    }
}
