use crosspose_dataset::read_landmarks;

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
        ("a.PTS", "version: 1\nn_points:  3\n{\n2.5 3\n11 21\n31 5\n}\n"),
    ] {
        assert_eq!(read(name, content, read_landmarks).unwrap(), POINTS, "{content}");
    }
    assert_eq!(read_landmarks(&fixture("points.mat")).unwrap(), POINTS);
}

#[test]
fn bad_points_are_named() {
    for (content, expected) in [
        ("", "no points"),
        ("1 2\n3\n", "row 2"),
        ("1 2\nnan 3\n", "row 2"),
        ("1 2 3\n", "row 1"),
        ("3\n1 2\n", "announces 3"),
    ] {
        assert_error(read("a.txt", content, read_landmarks), expected);
    }
    assert_error(read_landmarks(&fixture("v6.mat")), "one variable with a row of x and y");
}
