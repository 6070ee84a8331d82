use crosspose_dataset::{Listing, Pair, ReadOptions, Record, read_pairs};

use crate::{assert_error, read, touch};

fn listing(paths: [&str; 4]) -> Listing {
    Listing::from_records(
        "data".as_ref(),
        paths.map(|path| Record { path: Some(path.into()), ..Record::default() }).into(),
    )
}

fn expected() -> Vec<Pair> {
    [(0, 1, true, 0), (0, 2, false, 0), (2, 3, true, 1), (1, 3, false, 1)]
        .map(|(a, b, same, fold)| Pair { a, b, same, fold })
        .into()
}

#[test]
fn lfw_and_tables_give_the_same_pairs() {
    let listing = listing(["Al/Al_0001.jpg", "Al/Al_0002.jpg", "Bo/Bo_0001.jpg", "Bo/Bo_0012.jpg"]);
    let pairs = |content: &str| read("pairs.txt", content, |file| read_pairs(file, &listing, &ReadOptions::default()));
    let lfw = "2\t1\nAl\t1\t2\nAl\t1\tBo\t1\nBo\t1\t12\nAl\t2\tBo\t12\n";
    let rows = "Al_0001.jpg,Al/Al_0002.jpg,1,7\nAl_0001.jpg,Bo_0001.jpg,0,7\nBo_0001.jpg,Bo_0012.jpg,1,3\nAl_0002.jpg,Bo_0012.jpg,0,3\n";
    for content in [
        lfw.into(),
        lfw.replace('\t', " ").replace('\n', "\r\n"),
        format!("a,b,same,fold\n{rows}"),
        format!("Image 1,Image 2,Is same,Fold\n{rows}").replace(",1,", ",TRUE,").replace(',', ";"),
        rows.replace(',', " "),
    ] {
        assert_eq!(pairs(&content), Ok(expected()), "{content}");
    }
    assert_error(pairs(&lfw.replace("12", "13")), "row 4: \"Bo/Bo_0013\" is not the path of exactly one sample");
    assert_error(pairs(&lfw.replace("2\t1\n", "3\t1\n")), "announces 6 pairs but holds 4");
    assert_error(pairs(&format!("a,b,same,fold\n{}", rows.replace(",1,", ",2,"))), "row 2: same is \"2\"");
    assert_error(pairs(&format!("a,b,same,split\n{rows}")), "split=fold");
}

#[test]
fn cfp_protocol_gives_its_frontal_profile_pairs() {
    let root = tempfile::tempdir().unwrap();
    for (name, content) in [
        ("Pair_list_F.txt", "1 ../Data/Images/001/frontal/01.jpg\n2 ../Data/Images/002/frontal/01.jpg\n"),
        ("Pair_list_P.txt", "1 ../Data/Images/001/profile/01.jpg\n2 ../Data/Images/002/profile/01.jpg\n"),
        ("Split/FP/01/same.txt", "1,1\n"),
        ("Split/FP/01/diff.txt", "1,2\n"),
        ("Split/FP/02/same.txt", "2,2\n"),
        ("Split/FP/02/diff.txt", "2,1\n"),
        ("Split/FF/01/same.txt", ""),
        ("Split/FF/01/diff.txt", "1,2\n"),
    ] {
        touch(root.path(), &[name]);
        std::fs::write(root.path().join(name), content).unwrap();
    }
    let listing = listing(["001/frontal/01.jpg", "001/profile/01.jpg", "002/frontal/01.jpg", "002/profile/01.jpg"]);
    let pairs = |folder: &str| {
        let pairs = read_pairs(&root.path().join(folder), &listing, &ReadOptions::default()).unwrap();
        pairs.iter().map(|pair| (pair.a, pair.b, pair.same, pair.fold)).collect::<Vec<_>>()
    };
    assert_eq!(pairs(""), [(0, 1, true, 0), (0, 3, false, 0), (2, 3, true, 1), (2, 1, false, 1)]);
    assert_eq!(pairs("Split/FF"), [(0, 2, false, 0)]);
}
