use crosspose_dataset::{ReadOptions, ScoreFile, ScoreKind, Search};

use crate::{assert_error, read, stating};

fn scores(content: &str, options: &ReadOptions) -> Result<Vec<(bool, f32)>, String> {
    let found = read("s.txt", content, |file| ScoreFile::read(file, options))?;
    Ok(found.comparisons.iter().map(|comparison| (comparison.genuine, comparison.distance)).collect())
}

const EXPECTED: [(bool, f32); 3] = [(true, -2.5), (false, -0.5), (false, 1.0)];

#[test]
fn every_form_gives_the_same_comparisons() {
    for content in [
        "1 2.5\n-1 0.5\n-1 -1\n",
        "My scores\n# run 2\n1  2,5\n0 0,5\n0 -1\n",
        "0,1\n1,2.5\n-1,0.5\n-1,-1\n",
        "1;2,5\r-1;0,5\r-1;-1",
        "1, 2.5\n-1, 0.5\n-1, -1\n",
        "Score,Label\n2.5,genuine\n0.5,impostor\n-1,impostor\n",
        ",distance,same\n0,-2.5,True\n1,-0.5,False\n2,1,False\n",
        "a a p1 2.5\nb a p1 0.5\na b p2 -1\n",
        "a m1 a p1 2.5\nb m2 a p1 0.5\na m1 b p2 -1\n",
        "Bio Ref Subject Id;Probe Subject Id;Score\n'-1;-1;2,5\nb;a;0,5\na;b;-1\n",
    ] {
        assert_eq!(scores(content, &ReadOptions::default()), Ok(EXPECTED.into()), "{content}");
    }
}

#[test]
fn failures_to_acquire_are_counted_and_searches_are_numbered() {
    let found = read("s.txt", "a a p1 2.5\nb a p1 0.5\na c p3 nan\na b p2 -1\n", |file| {
        ScoreFile::read(file, &ReadOptions::default())
    })
    .unwrap();
    assert_eq!((found.failures, found.comparisons.len()), (1, 3));
    assert_eq!(found.comparisons[2].search, Some(Search { probe: 1, probe_identity: 1, reference_identity: 0 }));
}

#[test]
fn scores_that_run_the_other_way_and_unknown_headings_need_an_option() {
    let distances = "1 -2.5\n-1 -0.5\n-1 1\n";
    assert_error(
        scores(distances, &ReadOptions::default()),
        "look like distances; say which they are with `scores_are`",
    );
    let options = ReadOptions { scores_are: Some(ScoreKind::Distances), ..ReadOptions::default() };
    assert_eq!(scores(distances, &options), Ok(EXPECTED.into()));

    let headed = "mate,cost\n1,-2.5\n0,-0.5\n0,1\n";
    assert_error(scores(headed, &ReadOptions::default()), "`columns`");
    assert_eq!(scores(headed, &stating(&["mate=same", "cost=distance"])), Ok(EXPECTED.into()));
    assert_error(scores("1 2.5\n2 0.5\n", &ReadOptions::default()), "row 2: label is \"2\"");
    assert_error(scores("1 2.5x\n1 2.5\n-1 0.5\n", &ReadOptions::default()), "row 1");
    assert_error(scores("1 2.5\n-1\n", &ReadOptions::default()), "row 2");
    assert_error(scores("1 2.5\n-1 inf\n", &ReadOptions::default()), "row 2");
}
