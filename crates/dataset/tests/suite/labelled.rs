//! Vectors in files that also hold labels.

use crosspose_dataset::{Listing, ReadOptions, Record, VectorFile};

use crate::{assert_error, fixture, read, stating};

const NAMES: [&str; 4] = ["ada", "ada", "cr\u{e8}me", "cr\u{e8}me"];

fn expected() -> VectorFile {
    VectorFile { values: (0..12u8).map(|index| f32::from(index) / 4.0).collect(), width: 3 }
}

fn listing() -> Listing {
    let record = |row: usize| Record {
        path: Some(format!("photos/{row}.jpg").into()),
        identity: Some(NAMES[row].into()),
        ..Record::default()
    };
    Listing::from_records("".as_ref(), (0..4).map(record).collect())
}

/// A line for each of `rows`, in which V is its vector, R its number, N its identity and L its identity's number.
fn lines(header: &str, line: &str, rows: [usize; 4]) -> String {
    let fill = |row: usize| {
        let vector: Vec<String> = expected().values[3 * row..][..3].iter().map(|value| format!("{value:.2}")).collect();
        let line = line.replace('V', &vector.join(",")).replace('R', &row.to_string());
        line.replace('L', &(row / 2).to_string()).replace('N', NAMES[row])
    };
    format!("{header}\n{}\n", rows.map(fill).join("\n"))
}

fn table(name: &str, content: &str, columns: &[&str]) -> Result<VectorFile, String> {
    read(name, content, |file| VectorFile::read_for(file, &listing(), &stating(columns)))
}

const IN_ORDER: [usize; 4] = [0, 1, 2, 3];
const SHUFFLED: [usize; 4] = [2, 0, 3, 1];

#[test]
fn every_format_gives_its_vectors_and_its_own_labels() {
    let mut names = vec!["named.npz", "named-cells.mat", "named-characters.mat", "named-v4.mat"];
    for (is_built, more) in [
        (cfg!(feature = "hdf5"), ["named.h5", "named-v73.mat"]),
        (cfg!(feature = "parquet"), ["named-lists.parquet", "named-wide.parquet"]),
        (cfg!(feature = "workbooks"), ["named.xlsx", "named.ods"]),
    ] {
        if is_built {
            names.extend(more);
        } else {
            assert_error(VectorFile::read(&fixture(more[0]), 4, &ReadOptions::default()), "lacks the cargo feature");
        }
    }
    for name in names {
        let (own, vectors) = VectorFile::read_labelled(&fixture(name), &ReadOptions::default()).unwrap();
        assert_eq!((vectors, [0, 1, 2, 3].map(|row| own.identity(row).unwrap())), (expected(), NAMES), "{name}");
        assert_eq!(VectorFile::read_for(&fixture(name), &listing(), &ReadOptions::default()).unwrap(), expected());
    }
    let (own, vectors) = VectorFile::read_labelled(&fixture("numbered.safetensors"), &ReadOptions::default()).unwrap();
    assert_eq!((vectors, own.identity(3).unwrap()), (expected(), "1099511627777"));
    assert_error(VectorFile::read_labelled(&fixture("f4.npy"), &ReadOptions::default()), "beside a manifest");
}

#[test]
fn labels_and_text_are_left_out_of_the_features() {
    for (header, line) in [
        ("f0,f1,f2,person_id,camid,image_id,frame", "V,L,1,R,R"),
        ("y,x1,x2,x3", "L,V"),
        ("0,1,2,label", "V,L"),
        ("a,b,c,note", "V,\"fine, really\""),
        ("x,y,z", "V"),
        ("x1,y1,x2,y2,confidence,e0,e1,e2", "1,2,3,R,0.9,V"),
        ("", "N,V"),
        ("label,embedding", "N,\"[V]\""),
        ("embedding", "\"tensor([[V]])\""),
        ("", "[V]"),
    ] {
        assert_eq!(table("v.csv", &lines(header, line, IN_ORDER), &[]), Ok(expected()), "{header} {line}");
    }
    let wrapped = "id;vector\n1;\"[0.   0.25\n 0.5 ]\"\n2;[0.75 1 1.25]\n3;[1.5 1.75 2]\n4;[2.25 2.5 2.75]\n";
    assert_eq!(table("v.csv", wrapped, &[]), Ok(expected()));
    assert_error(table("v.csv", &wrapped.replace("1.75", "..."), &[]), "row 4: column vector");
}

#[test]
fn a_column_that_may_be_a_label_is_an_error_until_it_is_explained() {
    for (header, line, name) in [
        ("", "V,L", "4"),
        ("", "R.0,V", "1"),
        ("0,1,2,3", "V,7L", "3"),
        ("f0,f1,f2,weight", "V,0.5", "weight"),
        ("a,b,c,kind", "V,L", "kind"),
    ] {
        let content = lines(header, line, IN_ORDER);
        assert_error(table("v.csv", &content, &[]), &format!("the column \"{name}\""));
        assert_eq!(table("v.csv", &content, &[&format!("{name}=ignore")]), Ok(expected()));
        assert_eq!(table("v.csv", &content, &["*=feature"]).unwrap().width, 4);
    }
    assert_error(table("v.csv", "5,9,3\n5,1,4\n2,7,1\n2,8,8\n", &[]), "the column \"1\" holds whole numbers");
    assert_error(table("v.csv", "0.5\t1,234\n0.5\t2\n0.5\t3\n0.5\t4.5\n", &[]), "row 1: column 2 is \"1,234\"");
}

#[test]
fn rows_are_matched_by_path_or_their_order_is_checked() {
    for (name, header, line) in [
        ("v.csv", "path,f0,f1,f2", "photos/R.jpg,V"),
        ("v.csv", "f0,f1,f2,crop", "V,C:\\crops\\R.png"),
        ("v.csv", "", "R.jpg,V"),
        ("v.csv", "key,f0,f1,f2\nunlisted,9.5,9.5,9.5", "photos/R,V"),
        ("v.jsonl", "", "{\"image\": \"R.jpg\", \"embedding\": [V], \"area\": {\"x\": 1}}"),
    ] {
        assert_eq!(table(name, &lines(header, line, SHUFFLED), &[]), Ok(expected()), "{line}");
    }
    assert_eq!(VectorFile::read_for(&fixture("keyed.npz"), &listing(), &ReadOptions::default()).unwrap(), expected());
    let missing = lines("path,f0,f1,f2", "R.jpg,V", IN_ORDER).replace("2.jpg", "9.jpg");
    assert_error(table("v.csv", &missing, &[]), "no row of its own for \"photos/2.jpg\"");
    assert_eq!(table("v.csv", &missing, &["path=ignore"]), Ok(expected()));
    assert_error(table("v.csv", &lines("name,f0,f1,f2", "N,V", [2, 3, 0, 1]), &[]), "the name of vector 1");
    assert_error(table("v.csv", &lines("label,f0,f1,f2", "L,V", SHUFFLED), &[]), "the label of vector 2");
}
