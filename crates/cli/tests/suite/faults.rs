//! Kills and a full disk.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Instant;

use crosspose::Model;
use crosspose::gallery::Gallery;

use crate::Desk;

const KILLS: usize = 200;
const BATCH: usize = 1500;

/// Each identity's number of templates, once the whole file has been checked.
fn contents(desk: &Desk) -> BTreeMap<String, usize> {
    let gallery = Gallery::open(&desk.path("g")).unwrap();
    let snapshot = gallery.snapshot().unwrap();
    snapshot.check().unwrap();
    snapshot.identities().unwrap().into_iter().collect()
}

#[test]
fn a_killed_command_has_done_all_or_nothing_and_an_acknowledged_one_all() {
    let desk = Desk::new();
    let (training, batch) = (desk.vectors("training", 0..600), desk.vectors("batch", 0..BATCH));
    let train = |ridge: usize| format!("train {training} --method kissme --ridge {} -o m", 1 + ridge % 2);
    let models = [0, 1].map(|ridge| {
        desk.run(&train(ridge));
        desk.read("m")
    });
    let start = Instant::now();
    desk.run(&format!("enroll g {batch} --identity first --model m"));
    let (mut span, mut held) = (start.elapsed(), contents(&desk));
    let size = held["first"];

    let (mut killed, mut round) = (0, 0usize);
    while killed < KILLS {
        round += 1;
        let (mut after, name) = (held.clone(), format!("person{round}"));
        let line = match round % 3 {
            0 => train(round),
            1 if held.len() > 2 => {
                format!("gallery remove g {} {}", after.pop_first().unwrap().0, after.pop_last().unwrap().0)
            }
            _ => {
                after.insert(name.clone(), size);
                format!("enroll g {batch} --identity {name}")
            }
        };
        let mut child = desk.command(&line).stdout(Stdio::null()).spawn().unwrap();
        // Moments spread evenly, over a span that follows how long commands take here, so that about half finish.
        std::thread::sleep(span.mul_f64((round as f64 * 0.618_034).fract()));
        child.kill().unwrap();
        let status = child.wait().unwrap();
        assert!(status.success() || status.code().is_none(), "{line} failed");
        killed += usize::from(!status.success());
        span = span.mul_f64(if status.success() { 0.95 } else { 1.05 });

        let found = contents(&desk);
        assert!(found == after || (found == held && !status.success()), "{line}: {found:?}");
        assert!(models.contains(&desk.read("m")) && Model::load(&desk.path("m")).is_ok(), "{line}");
        held = found;
    }
    assert!(round - killed > KILLS / 4, "only {} of {round} commands finished", round - killed);
}

#[test]
fn a_full_disk_is_an_error_and_loses_nothing() {
    let desk = Desk::new();
    let (small, large) = (desk.vectors("small", 0..60), desk.vectors("large", 0..30_000));
    desk.run(&format!("train {small} --method kissme -o m"));
    desk.run(&format!("enroll g {small} --model m"));
    let before = (contents(&desk), desk.read("m"));
    // A limit on the size of files makes writes fail part of the way, as a full disk does, and needs no privilege.
    for (blocks, line) in [
        (1, format!("train {small} --method aam -o m")),
        (64, format!("enroll new {small} --model m")),
        (64, "gallery remove g id1".into()),
    ]
    .into_iter()
    .chain([80, 400, 2000].map(|blocks| (blocks, format!("enroll g {large}"))))
    {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {line}");
        let output = Command::new("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_crosspose")])
            .current_dir(desk.path(""))
            .output()
            .unwrap();
        assert!(output.status.code() == Some(1) && output.stdout.is_empty(), "{line}: {output:?}");
        assert!((contents(&desk), desk.read("m")) == before && !desk.path("new").exists(), "{line}");
    }
    assert!(desk.run(&format!("enroll g {large}")).starts_with("enrolled"));
}
