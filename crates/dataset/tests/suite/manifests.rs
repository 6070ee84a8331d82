use crosspose_dataset::{Listing, Pose, PoseNames, Record, Region, Split, escape_cell, write_manifest};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_error, read};

const CLEAN: &str = "path,identity,pose,split,x,y,width,height\n\
                     é 한글/a.png,007,-22.5,train,1.5,2,30,40\n\
                     b.png,-1,,probe,,,,\n";

fn records(content: impl AsRef<[u8]>) -> Result<Vec<Record>, String> {
    let without_rows =
        |listing: Listing| listing.records().iter().map(|record| Record { row: None, ..record.clone() }).collect();
    read("m.csv", content, |file| Listing::open(&[file])).map(without_rows)
}

#[test]
fn a_clean_manifest_reads_and_writes_back() {
    let found = records(CLEAN).unwrap();
    let first = Record {
        path: Some("é 한글/a.png".into()),
        identity: Some("007".into()),
        pose: Some(Pose::Degrees(-22.5)),
        split: Some(Split::Train),
        region: Some(Box::new(Region { crop: Some([1.5, 2.0, 30.0, 40.0]), landmarks: None })),
        ..Record::default()
    };
    let second = Record {
        path: Some("b.png".into()),
        identity: Some("-1".into()),
        split: Some(Split::Probe),
        ..Record::default()
    };
    assert_eq!(found, [first, second]);
    let mut written = Vec::new();
    write_manifest(&found, &mut written).unwrap();
    assert_eq!(String::from_utf8(written).unwrap(), CLEAN.replace("-1", "'-1"));
}

#[test]
fn spreadsheet_forms_read_the_same() {
    let european = CLEAN.replace(',', ";").replace(".5", ",5");
    let (header, body) = CLEAN.split_once('\n').unwrap();
    let forms = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        format!("sep=;\n{european}"),
        european,
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(",007", ", \"007\""),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace('\n', "\n\n,,,,,,,\n"),
        CLEAN.replace('/', "\\"),
        CLEAN.replace("-22.5", "−22.5°").replace("train", "Train").replace("-1,,", "-1,N/A,"),
        CLEAN.replace("-22.5", "\"-22,5\""),
        format!("{}\n{body}", header.to_uppercase()),
        format!("Photos by identity, spring\npath\n\n{CLEAN}{header}\n"),
        CLEAN.lines().map(|line| format!("\"a, note\",{line}\n")).collect(),
    ];
    for form in forms {
        assert_eq!(records(&form), records(CLEAN), "{form}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(records(utf16), records(CLEAN));
}

#[test]
fn what_is_wrong_or_ambiguous_is_named_with_its_row() {
    for (content, expected) in [
        ("", "no header row"),
        ("foo,bar\na,1\n", "no header row"),
        ("path,identity\na,1.23457E+11\n", "which a spreadsheet put in a name's place"),
        ("path,identity\n", "no rows"),
        ("path,pose\na,0\nb,22.5-\n", "row 3: the pose is \"22.5-\""),
        ("path;x;y;w;h\na;1.200;2,5;30;40\n", "the point may mark thousands"),
        ("path,Identity,identity\na,b,c\n", "two columns are called \"identity\""),
        ("Title\n\npath,identity,split\r\n\r\na,b,train\r\n\r\nc,d,other\n", "m.csv, row 7: the split is \"other\""),
        ("path,identity,split\na,b,train\nc,d,\n", "row 3: the split is empty"),
        ("path,identity,pose\na,b,22,5\n", "row 2: there are 4 cells but 3 columns"),
        ("path,identity\na,\"b\nc,d\n", "row 2: a cell runs over several lines"),
        ("path,identity,note\na,b,\"5 inch\nc,d,e\n", "row 2: a cell runs over several lines"),
        ("path,left,top,width\na,1,2,30\n", "\"left\" looks like part of a box"),
        ("path,x,y,width,height\na,1,2,30,\n", "row 2: a box needs all"),
        ("path,x,y,width,height\na,10,20,0.5,0.5\n", "must be above 1 pixel"),
        ("path,x,y,width,height\na,inf,2,30,40\n", "x is \"inf\""),
        ("path,x,y,width,height\na,\"1,234\",2,30,40\n", "the comma may mark thousands"),
    ] {
        assert_error(records(content), expected);
    }
    assert_error(records(b"path,identity\na.png,Ren\xe9\n"), "CSV UTF-8");
    assert_error(read("m", b"\0\0\0\x18ftypmp42\0\0\0\0", |file| Listing::open(&[file])), "this is a video");
    assert_error(read("m.xlsx", "PK", |file| Listing::open(&[file])), "CSV UTF-8");
}

#[test]
fn one_name_in_two_spellings_is_one_identity() {
    let found = records("path,identity\na,cr\u{e8}me\nb,cre\u{300}me\n").unwrap();
    assert_eq!(found[0].identity, found[1].identity);
    let made = vec![Record { identity: Some("cre\u{300}me".into()), ..Record::default() }];
    assert_eq!(Listing::from_records("".as_ref(), made).identity(0).unwrap(), "cr\u{e8}me");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn any_name_comes_back_from_a_manifest(names in prop::collection::vec("[-=+@'\",; \t\r\n1a]{1,6}", 1..4)) {
        let record = |name: &String| Record { path: Some("a.png".into()), identity: Some(name.clone()), ..Record::default() };
        let given: Vec<Record> = names.iter().map(record).collect();
        let mut written = Vec::new();
        write_manifest(&given, &mut written).unwrap();
        prop_assert_eq!(records(written).unwrap(), given);
        prop_assert!(names.iter().all(|name| !escape_cell(name).trim_start().starts_with(['=', '+', '-', '@'])));
    }
}

#[cfg(feature = "workbooks")]
#[test]
fn a_workbook_is_read_as_its_sheet_shows() {
    for (name, last_row) in [("named.xlsx", 7), ("named.ods", 5)] {
        let listing = Listing::open(&[crate::fixture(name)]).unwrap();
        assert_eq!((listing.name(3), listing.identity(3).unwrap()), ("photos/3.jpg".into(), "cr\u{e8}me"));
        assert_eq!(listing.records()[3].row, Some(last_row));
    }
    let file = [crate::fixture("two-sheets.xlsx")];
    assert_error(Listing::open(&file), "choose with `sheet` among Old, New");
    for (sheet, identity) in [("old", "7"), ("New", "007")] {
        let options = crosspose_dataset::ReadOptions { sheet: Some(sheet.into()), ..Default::default() };
        assert_eq!(Listing::open_with(&file, &options).unwrap().identity(0).unwrap(), identity);
    }
}

#[test]
fn named_poses_take_their_order_and_the_frontal_one_is_zero() {
    let order = |names: &str| names.split(',').map(String::from).collect::<Vec<_>>();
    let degrees = |names: &PoseNames, pose| names.degrees(&Pose::parse(pose));
    let names = PoseNames::new(&order("front,Half,side"), None).unwrap();
    assert_eq!(["FRONT", "half", "side"].map(|pose| degrees(&names, pose)), [Ok(0.0), Ok(45.0), Ok(90.0)]);
    assert_error(degrees(&names, "back"), "not in the pose order");
    assert_eq!(degrees(&PoseNames::new(&order("3,1,2"), Some("2")).unwrap(), "3"), Ok(-90.0));
    assert_eq!(degrees(&PoseNames::new(&[], Some("90")).unwrap(), "45"), Ok(-45.0));
    assert_error(degrees(&PoseNames::default(), "left"), "`pose_order`");
    assert_error(PoseNames::new(&order("a,b,A"), None), "twice");
}
