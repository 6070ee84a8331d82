use crosspose_dataset::{landmarks_to_pixels, read_landmarks};

use crate::{assert_error, fixture, read};

const POINTS: [[f64; 2]; 3] = [[1.5, 2.0], [10.0, 20.0], [30.0, 4.0]];

#[test]
fn every_form_gives_the_same_points() {
    for (name, content) in [
        ("a.txt", "1.5 2\n10   20\n30 4"),
        ("a.csv", "\u{feff}x,y\r\n1.5,2\r\n\r\n10, 20\r\n30,4\r\n"),
        ("a.csv", "X;Y\n1,5;2\n10;20\n30;4\n"),
        ("a.txt", "1,5 2,0\n10\t20\n30 4\n"),
        ("a.csv", "0,1\n1.5,2\n10,20\n30,4\n"),
        ("a.txt", "3\n1.5 2\n10 20\n30 4\n"),
        ("a.txt", "1.5 2 10 20 30 4"),
        ("a.txt", "1.5 2 0.9\r10 20 0.8\r30 4 0.7"),
        ("a.txt", "1 1.5 2\n2 10 20\n3 30 4"),
        ("a.csv", "Y,X\n2,1.5\n20,10\n4,30\n"),
        ("a.csv", "row,col\n2,1.5\n20,10\n4,30\n"),
        ("a.csv", ",x,y,z\n0,1.5,2,7\n1,10,20,7\n2,30,4,7\n"),
        ("a.csv", "name,x,y\neye,1.5,2\nnose,10,20\nchin,30,4\n"),
        ("a.csv", "frame, x_0, x_1, x_2, y_0, y_1, y_2\n9, 1.5, 10, 30, 2, 20, 4\n"),
        ("a.json", "{\"name\": \"ada\", \"landmarks\": [[1.5, 2], [10, 20], [30, 4]]}"),
        ("a.csv", "x,y,note\n1.5,2,ok\n10,20,\n30,4,ok\n"),
        ("a.PTS", "version: 1\nn_points:  3\n{\n2.5 3\n11 21\n31 5\n}\n"),
    ] {
        assert_eq!(read(name, content, read_landmarks).unwrap(), POINTS, "{content}");
    }
    assert_eq!(read_landmarks(&fixture("points.mat")).unwrap(), POINTS);
}

#[test]
fn shares_are_scaled_by_the_image_and_pixels_need_no_image() {
    let shares = read("a.txt", "0.0375 0.1\n0.25 1\n0.75 0.2", read_landmarks).unwrap();
    assert_eq!(landmarks_to_pixels(shares, || Ok::<_, ()>([40, 20])), Ok(POINTS.to_vec()));
    assert_eq!(landmarks_to_pixels(POINTS.to_vec(), || Err(())), Ok(POINTS.to_vec()));
}

#[test]
fn a_sparse_matrix_that_claims_millions_of_points_is_refused() {
    let mut bytes = std::fs::read(fixture("named-characters.mat")).unwrap();
    // The top byte of the number of rows.
    bytes[0xa3] = 0x20;
    assert_error(read("a.mat", bytes, read_landmarks), "above the limit");
}

#[test]
fn bad_points_are_named() {
    for (content, expected) in [
        ("", "no points"),
        ("1 2\n3\n", "row 2"),
        ("1 2\nnan 3\n", "row 2"),
        ("x,y\nn/a,2\n3,4\n", "row 2"),
        ("#DIV/0!,2\n3,4\n", "row 1"),
        ("1,5;2\n1.022;4\n", "row 2"),
        ("1 2 3\n", "row 1"),
        ("3\n1 2\n", "announces 3"),
    ] {
        assert_error(read("a.txt", content, read_landmarks), expected);
    }
    assert_error(read_landmarks(&fixture("v6.mat")), "one variable with a row of x and y");
}
