//! A manifest's column is understood, or plainly irrelevant, or an error that names it.

use crosspose_dataset::{Listing, Pose, Record, Split};

use crate::{assert_error, read, stating};

fn open(content: &str, columns: &[&str]) -> Result<Listing, String> {
    read("m.csv", content, |file| Listing::open_with(&[file], &stating(columns)))
}

fn records(content: &str, columns: &[&str]) -> Vec<Record> {
    let listing = open(content, columns).unwrap_or_else(|error| panic!("{content}: {error}"));
    listing.records().iter().map(|record| Record { row: None, ..record.clone() }).collect()
}

const ROWS: &str = "a.png,7,-45,train\nb.png,8,0,probe\n";

#[test]
fn usual_headings_and_telling_cells_are_understood() {
    let expected = records(&format!("path,identity,pose,split\n{ROWS}"), &[]);
    for header in [
        "File Name,Person ID,Yaw (deg),Subset",
        "img,label,view_angle,phase",
        "Datei,pid,azimuth,fold",
        "name,y,angle,Teil",
    ] {
        assert_eq!(records(&format!("{header}\n{ROWS}"), &[]), expected, "{header}");
    }
    assert_eq!(records(&format!("Bild,Wer,Winkel,Teil\n{ROWS}"), &["wer=identity", "Winkel=pose"]), expected);
    assert_eq!(records(ROWS, &["2=identity", "3=pose"]), expected);
    let beside = "id,file,subject,label,age,note,yaw,roll,split,width,height\n\
                  0,a.png,7,sad,25,left early,-45,5,train,640,480\n\
                  1,b.png,8,glad,30,,0,10,probe,640,480\n";
    assert_eq!(records(beside, &[]), expected);
    let labelled = records("path,identity\na.png,7\nb.png,8\n", &[]);
    for list in
        ["a.png 7\nb.png  8\n", "a.png;7\nb.png;8", "7\ta.png\n8\tb.png\n", "Images\n\npath label\na.png 7\nb.png 8"]
    {
        assert_eq!(records(list, &[]), labelled, "{list}");
    }
    let record = &records("pid,CamID,kfold,is_train\n7,c2,3,False\n", &[])[0];
    assert_eq!(
        (record.camera.as_deref(), record.fold.as_deref(), record.split),
        (Some("c2"), Some("3"), Some(Split::Test))
    );
}

#[test]
fn a_column_that_may_matter_is_an_error_until_it_is_explained() {
    for (heading, cells) in [
        ("head_rotation", ["12.5", "3"]),
        ("Yaw (rad)", ["0.5", "0"]),
        ("yaw", ["0.5", "-0.7"]),
        ("Winkel", ["-45", "90"]),
        ("direction", ["left", "frontal"]),
        ("set", ["A", "B"]),
        ("in_gallery", ["1", "0"]),
        ("bbox", ["1 2 3 4", "1 2 3 4"]),
        ("xmin", ["1", "2"]),
    ] {
        let content = format!("path,identity,{heading}\na,7,{}\nb,8,{}\n", cells[0], cells[1]);
        assert_error(open(&content, &[]), &format!("\"{heading}\""));
        assert_error(open(&content, &[]), "`columns`");
        assert_eq!(records(&content, &[&format!("{heading}=ignore")]), records("path,identity\na,7\nb,8", &[]));
    }
    assert_eq!(records("path,turn_deg\na,12.5\n", &["turn_deg=pose"])[0].pose, Some(Pose::Degrees(12.5)));
    assert_eq!(records("path,turn_deg\na,12.5\n", &["*=ignore"])[0].pose, None);
    assert_error(open("path,yaw,azimuth\na,10,20\n", &[]), "both \"yaw\" and \"azimuth\" could be the pose");
    assert_error(open("a.png 7 3\n", &[]), "the column \"2\" is not understood");
    assert_error(open("path,who\na,7\n", &[]).unwrap().identity(0), "as in who=identity");
}

#[test]
fn every_form_of_box_gives_the_same_pixels() {
    for (content, columns) in [
        ("x,y,w,h\na,10,5,20,15", &[][..]),
        ("width,height,x_min,y_min,x_max,y_max\na,40,20,10,5,30,20", &[]),
        ("x0,y0,x1,y1\na,10,5,30,20", &[]),
        ("x_1,y_1,width,height\na,10,5,20,15", &[]),
        ("Top,Right,Bottom,Left\na,5,30,20,10", &[]),
        ("width,height,bbox_x,bbox_y,bbox_width,bbox_height\na,40,20,10,5,20,15", &[]),
        ("x_center,y_center,width,height\na,0.5,0.625,0.5,0.75", &[]),
        ("x,y,width,height\na,25%,25%,50%,75%", &[]),
        ("bbox\na,\"[10, 5, 30, 20]\"", &["bbox=xyxy"]),
        ("box\na,\"(10, 5, 20, 15)\"", &["box=xywh"]),
        ("x,y,breite,hoehe\na,10,5,20,15", &["breite=width", "hoehe=height"]),
    ] {
        let found = records(&format!("path,{content}"), columns);
        assert_eq!(found[0].crop_in_pixels([40, 20]), Some([10.0, 5.0, 20.0, 15.0]), "{content}");
    }
    assert_error(open("path,width,height,x,y,w,h\na,40,20,10,5,20,15", &[]), "do not make one box");
}

#[test]
fn test_and_validation_rows_stand_in_for_missing_splits() {
    let select = |rows: &str| {
        let listing = open(&format!("identity,split\n{}", rows.replace(' ', "\n")), &[]).unwrap();
        [Split::Train, Split::Gallery, Split::Probe].map(|split| listing.select(split).unwrap_or_default())
    };
    assert_eq!(select("a,train b,gallery b,test b,val"), [[0], [1], [2]]);
    assert_eq!(select("a,train b,test b,query"), [[0], [1], [2]]);
    assert_eq!(select("a,train a,val"), [[0], [0], [1]]);
    assert_eq!(select("a,train b,test"), [vec![0], vec![], vec![1]]);
}
